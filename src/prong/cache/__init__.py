"""The disk cache: variants and their native entries, found again without the compiler.

A stored variant is used only if compiling now would give the same one. So a look-up repeats every observation that the
compiler made, in the same order, and each must come out the same. `object_table` describes what is observed, `encoding`
stores what refers to it, and `variant_store` does the look-up. What cannot be described is not stored.
"""

from prong.cache.housekeeping import clear, usage

__all__ = ["clear", "usage"]
