"""Python's and NumPy's values as the compiler sees them, and how operations on them become IR.

The front end walks the syntax and `library/` supplies the functions; both work through a `Context` from here.
"""
