"""Passes that free a loop for threads and lanes, or fit it to them."""
