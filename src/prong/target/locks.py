"""The process's two locks, in the order in which they are taken.

`fork` waits for both. A child would otherwise inherit half a compilation, or a module of the compiler that is half
imported and locked by a thread that no longer exists.
"""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from prong.target.systems import SYSTEM

T = TypeVar("T")

COMPILING = threading.RLock()  # for a whole compilation or load, with the imports that it causes
LLVM = threading.RLock()


_depth = 0  # of `compiling`, which only the holder of the lock can see


@contextmanager
def compiling() -> Iterator[bool]:
    """Hold `COMPILING`. Gives whether this thread was compiling: the compiler may call what a user has wrapped."""
    global _depth
    with COMPILING:
        _depth += 1
        try:
            yield _depth > 1
        finally:
            _depth -= 1


def once(make: Callable[[], T]) -> Callable[[], T]:
    """Cache a function's result. Unlike `functools.cache`, racing threads never call it twice."""
    made: list[T] = []

    @functools.wraps(make)
    def get() -> T:
        if not made:
            with LLVM:
                if not made:
                    made.append(make())
        return made[0]

    return get


def _acquire() -> None:
    COMPILING.acquire()
    LLVM.acquire()


def _release() -> None:
    LLVM.release()
    COMPILING.release()


SYSTEM.on_fork(before=_acquire, after_in_parent=_release, after_in_child=_release)
