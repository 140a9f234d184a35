"""Passes that change whether, where and in what layout an array is stored."""
