"""Arithmetic on single elements, which Python's operators and NumPy's ufuncs share."""
