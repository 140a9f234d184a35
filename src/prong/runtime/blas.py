"""Find the routines of OpenBLAS and its LAPACK for compiled code to call, from any number of threads.

The library comes from the `scipy-openblas32` package, which is never imported: that would export its symbols to the
whole process. NumPy and SciPy each carry a separate copy, which nothing here affects.

It runs single-threaded, because its results vary with its thread count and its spinning threads would fight with the
pool. It starts its threads as it loads, so the environment says "one thread" for just that moment.
Every call of it holds one of the slots of `blas.ll`.
"""

import ctypes
import importlib
import importlib.util
from pathlib import Path

from prong.runtime import loader, threadpoolctl_hook
from prong.target import cpython
from prong.target.locks import once
from prong.target.systems import SYSTEM

_ROUTINES = ("sgemm", "dgemm")

MOST_CALLERS = SYSTEM.openblas_buffers - 8
WRAPPERS = ("prong_blas_acquire", "prong_scipy_acquire")


def symbols() -> dict[str, int]:
    """The addresses of `prong_sgemm` and `prong_dgemm`: CBLAS, with 32-bit integers."""
    return {f"prong_{name}": address_of(f"scipy_cblas_{name}") for name in _ROUTINES}


def address_of(name: str) -> int:
    return ctypes.cast(_library()[name], ctypes.c_void_p).value or 0


def wrappers() -> dict[str, int]:
    """The addresses of the functions that `blas.ll` documents."""
    return {name: _wrappers().address(name) for name in WRAPPERS}


def source() -> str:
    # NumPy's OpenBLAS may use half of its buffers for threads of its own, and has other callers.
    return loader.source_of("blas.ll", own_slots=MOST_CALLERS, numpy_slots=SYSTEM.openblas_buffers * 3 // 8)


@once
def _wrappers() -> loader.NativeModule:
    module = loader.load(source())
    SYSTEM.on_fork(after_in_child=ctypes.PYFUNCTYPE(None)(module.address("prong_blas_forget")))
    cpython.api("Py_AtExit", ctypes.c_int, ctypes.c_void_p)(module.address("prong_blas_close"))
    return module


@once
def _library() -> ctypes.CDLL:
    # NumPy's own OpenBLAS must have read the environment before it changes.
    importlib.import_module("numpy")
    path = library_path()
    threadpoolctl_hook.LEFT_ALONE.add(path.resolve())
    with SYSTEM.native_variable("OPENBLAS_NUM_THREADS", "1"):
        library = ctypes.CDLL(str(path), mode=ctypes.RTLD_LOCAL)
    library.scipy_openblas_set_num_threads(1)  # in case something else loaded it first
    library.scipy_LAPACKE_set_nancheck(0)  # a NaN is LAPACK's to deal with, as under NumPy
    return library


def library_path() -> Path:
    package = importlib.util.find_spec("scipy_openblas32")
    for folder in (package and package.submodule_search_locations) or ():
        if path := next(Path(folder, "lib").glob(f"*scipy_openblas{SYSTEM.library_suffix}"), None):
            return path
    raise ImportError(
        "Prong needs OpenBLAS for linear algebra; install it with `pip install scipy-openblas32`",
        name="scipy_openblas32",
    )
