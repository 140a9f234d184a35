"""Find a function's syntax tree, and what it alone tells about its names."""
