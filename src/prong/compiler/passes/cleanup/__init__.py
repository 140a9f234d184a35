"""Passes that put a function in its simplest form."""
