"""How arguments and results cross into compiled code and back, and the compiled artifact, as data."""
