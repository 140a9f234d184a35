"""Count the time that an interpreted call spends compiling or in compiled code. `entry.ll` reads and adds to it."""

import ctypes
import time
from collections.abc import Iterator
from contextlib import contextmanager

LONG_CALL = 500_000_000  # nanoseconds
COMPILED_NANOSECONDS = ctypes.c_int64()


@contextmanager
def outside_the_interpreter() -> Iterator[None]:
    start, before = time.monotonic_ns(), COMPILED_NANOSECONDS.value
    try:
        yield
    finally:
        COMPILED_NANOSECONDS.value = max(COMPILED_NANOSECONDS.value, before + time.monotonic_ns() - start)
