"""Recursive functions, compiled as real calls."""
