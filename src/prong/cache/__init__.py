"""The disk cache, as a store of bytes. What is kept in it, and under which names, is up to `persistence`."""

from prong.cache.housekeeping import clear, usage

__all__ = ["clear", "usage"]
