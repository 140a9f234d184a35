"""Lists, dicts, sets, strings and instances as compiled code holds them, and how they cross to and from Python."""
