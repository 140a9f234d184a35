"""Python's own numbers, operators, builtins and modules."""
