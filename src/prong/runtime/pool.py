"""Load the process's one thread pool, `pool.ll`, and fill in what differs between platforms.

Workers are never joined: they sleep in the pool's code until the process ends, so that code is never unmapped.
A forked child has none of the parent's workers, so it forgets them and starts its own.
"""

import ctypes
import os
import sys
import time

from prong.runtime import loader, signals
from prong.runtime.threads import MAX_THREADS
from prong.target.host import host
from prong.target.locks import once

_SPIN_HINTS = {"x86_64": "call void @llvm.x86.sse2.pause()", "aarch64": "call void @llvm.aarch64.hint(i32 1)"}


def symbols() -> dict[str, int]:
    """The address of `prong_parallel`, which `pool.ll` documents."""
    return {"prong_parallel": _pool().address("prong_parallel")}


@once
def _pool() -> loader.NativeModule:
    architecture = host().triple.partition("-")[0].replace("arm64", "aarch64")
    pool = loader.load_permanently(
        "pool.ll",
        signals.symbols(),
        max_threads=MAX_THREADS,
        spin_hint=_SPIN_HINTS.get(architecture, ""),
        clock_monotonic=time.CLOCK_MONOTONIC,
        default_fenv=_default_fenv(),
    )
    os.register_at_fork(after_in_child=ctypes.PYFUNCTYPE(None)(pool.address("prong_pool_forget")))
    return pool


def _default_fenv() -> int:
    """The value of C's `FE_DFL_ENV`."""
    if sys.platform == "darwin":
        return ctypes.addressof(ctypes.c_char.in_dll(ctypes.CDLL(None), "_FE_DFL_ENV"))
    return -1
