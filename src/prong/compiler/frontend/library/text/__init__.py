"""Strings that are made at run time."""
