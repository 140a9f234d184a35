"""Ufuncs, and the other elementwise functions."""
