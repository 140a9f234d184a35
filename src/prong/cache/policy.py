"""Whether the work in progress may use the disk. The runtime is loaded for whichever function needs it first."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from prong.cache import store

IMPORTED_AT = time.time_ns()  # `import prong` imports this module

_is_wanted = ContextVar("prong.cache", default=False)


@contextmanager
def wanting(cache: bool) -> Iterator[None]:
    token = _is_wanted.set(cache)
    try:
        yield
    finally:
        _is_wanted.reset(token)


def is_in_use() -> bool:
    return _is_wanted.get() and store.size_limit() > 0


def cached(name: str, build: Callable[[], bytes]) -> bytes:
    return store.obtain(name, build) if is_in_use() else build()
