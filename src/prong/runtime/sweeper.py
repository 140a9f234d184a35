"""Give scratch memory back to the system once it has gone unused for a second or two.

The runtime keeps arenas, heap blocks and the blocks of dropped results, because fresh pages cost more than most loops.
Whoever takes or keeps memory adds its size to `STATE.bytes`. When that reaches `LEAST_BYTES` a thread starts, which
*sweeps* once a second, and ends when nothing is left to give back. So an idle program has no such thread, and a small
call does nothing for it.
"""

import _thread
import atexit
import ctypes
import time
from collections.abc import Callable
from functools import partial

from prong.abi.frame import SWEEPER
from prong.target.systems import SYSTEM

LEAST_BYTES = 8 << 20  # less than this may be kept for good

_SECONDS = 1.0


class _State(ctypes.Structure):
    """As `%Sweeper` in `result_pool.ll`. Only `bytes` is written without the GIL."""

    _fields_ = (("bytes", ctypes.c_int64), ("is_running", ctypes.c_int64), ("start", ctypes.py_object))


# Each gives back what is stale, and says whether it needs another sweep.
SWEEPS: list[Callable[[], bool]] = []


def symbols() -> dict[str, int]:
    return {SWEEPER: ctypes.addressof(STATE)}


def start_if_due() -> None:
    """As `prong_start_sweeper_if_due` in `result_pool.ll`."""
    if STATE.bytes >= LEAST_BYTES and not STATE.is_running:
        STATE.is_running = True
        try:
            STATE.start()
        except RuntimeError:  # the system refused a thread
            STATE.is_running = False


def sweep() -> bool:
    """Says whether another is needed."""
    was_busy, STATE.bytes = STATE.bytes >= LEAST_BYTES, 0
    return any([was_busy, *(each() for each in SWEEPS)])


def _run() -> None:
    time.sleep(_SECONDS)
    while sweep():
        time.sleep(_SECONDS)
    SYSTEM.release_free_memory()
    STATE.is_running = False
    start_if_due()


def _after_fork() -> None:
    if STATE.is_running:
        STATE.bytes, STATE.is_running = LEAST_BYTES, False


# `start` runs no Python code on the thread that calls it, so it is safe even where an array is deallocated.
STATE = _State(0, False, partial(_thread.start_new_thread, _run, ()))
ctypes.pythonapi.Py_IncRef(ctypes.py_object(STATE))  # an array may outlive the interpreter
atexit.register(setattr, STATE, "is_running", True)  # so that none starts while the interpreter ends
SYSTEM.on_fork(after_in_child=_after_fork)
