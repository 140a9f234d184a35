"""How many threads compiled code may use: one setting for the whole process.

Every compiled call reads it, so this module imports nothing heavy. The count affects only speed: the pool starts
workers when a loop asks for them, and leaves the others asleep.
"""

import ctypes
import operator
import os
from collections.abc import Iterator

from prong.target.systems import SYSTEM

MAX_THREADS = 256

# Native entries read it too. It is 0 until first needed, so that a bad PRONG_NUM_THREADS cannot break `import prong`.
COUNT = ctypes.c_int64(0)


def get_num_threads() -> int:
    """The number of threads, the caller among them, that a parallel loop may use.

    It starts as `PRONG_NUM_THREADS`. Else it is the number of cores that the process may use, by its affinity and
    its container's quota, or `OMP_NUM_THREADS` if that is less.
    """
    if not COUNT.value:
        set_num_threads(_default())
    return COUNT.value


def set_num_threads(n: int) -> None:
    """Let later parallel loops use up to `n` threads, from 1 to 256."""
    if isinstance(n, bool) or not hasattr(n, "__index__"):
        raise TypeError(f"the number of threads must be an integer from 1 to {MAX_THREADS}, not {n!r}")
    count = operator.index(n)
    if not 1 <= count <= MAX_THREADS:
        raise ValueError(f"the number of threads must be from 1 to {MAX_THREADS}, not {count}")
    COUNT.value = count


def _default() -> int:
    text = os.environ.get("PRONG_NUM_THREADS", "").strip()
    if not text:
        return min(SYSTEM.usable_cores(), MAX_THREADS, *_openmp_limit())
    if not text.isdecimal() or not 1 <= int(text) <= MAX_THREADS:
        raise ValueError(f"PRONG_NUM_THREADS must be an integer from 1 to {MAX_THREADS}, not {text!r}")
    return int(text)


def _openmp_limit() -> Iterator[int]:
    """Dask and joblib give each worker its share this way. The variable is not Prong's, so a bad value is ignored."""
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal() and int(outermost):
        yield int(outermost)
