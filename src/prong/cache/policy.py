"""Whether the work in progress may use the disk. The runtime is loaded for whichever function needs it first."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from prong.cache import store
from prong.target import memo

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


def _remembered(folder: str, description: object, build: Callable[[], bytes], even_if_off: bool) -> bytes:
    return store.obtain(f"{folder}/{store.digest(description)}", build) if even_if_off or is_in_use() else build()


memo.remembered = _remembered
