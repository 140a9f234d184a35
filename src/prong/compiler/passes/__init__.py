"""Passes over array values. Each has a function that rewrites a whole function and counts its rewrites in it."""
