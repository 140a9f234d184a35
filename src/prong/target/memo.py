"""Let the compiler and the runtime keep what is slow to build, without knowing where. `cache` supplies the disk."""

from collections.abc import Callable

# (folder, description, build, even if the cache is off) -> what `build` gives, or gave for an equal description
remembered: Callable[[str, object, Callable[[], bytes], bool], bytes] = lambda _, __, build, ___: build()  # noqa: E731
