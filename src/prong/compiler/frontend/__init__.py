"""From a Python function and the types of its arguments to IR, by abstract interpretation of its syntax tree."""
