"""Subscripts, masks and views."""
