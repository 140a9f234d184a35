"""What selects compiled code: the types of the arguments, and of the globals that were read."""
