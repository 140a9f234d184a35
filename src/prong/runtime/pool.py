"""Load the process's one thread pool, `pool.ll`.

Workers are never joined: they sleep in the pool's code until the process ends, so that code is never unmapped.
A forked child has none of the parent's workers, so it forgets them and starts its own.
"""

import ctypes

from prong.runtime import loader, signals
from prong.runtime.threads import MAX_THREADS
from prong.target.description import Target
from prong.target.host import host
from prong.target.locks import once
from prong.target.systems import SYSTEM


def symbols() -> dict[str, int]:
    """The address of `prong_parallel`, which `pool.ll` documents."""
    return {"prong_parallel": _pool().address("prong_parallel")}


@once
def _pool() -> loader.NativeModule:
    pool = loader.load(source(host()), signals.symbols())
    SYSTEM.on_fork(after_in_child=ctypes.PYFUNCTYPE(None)(pool.address("prong_pool_forget")))
    return pool


def source(target: Target) -> str:
    hint = "llvm.aarch64.hint(i32 1)" if target.is_arm else "llvm.x86.sse2.pause()"
    return loader.source_of("pool.ll", max_threads=MAX_THREADS, spin_hint=f"call void @{hint}")
