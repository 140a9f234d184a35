"""`--shape objects`: random programs with containers, strings, classes, generators, `try` and random streams."""
