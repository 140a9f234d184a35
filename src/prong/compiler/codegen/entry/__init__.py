"""Native entries: a call that is like an earlier one reaches its machine code, and returns, without running Python.

An entry is only a short cut. It admits no call that `dispatch` would give to other code, and hands on all the rest.
"""
