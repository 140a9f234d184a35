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
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prong.abi.routines.table import NO_MEMORY
from prong.runtime import loader
from prong.target.locks import once

_ROUTINES = ("sgemm", "dgemm")
_RTLD_DI_LINKMAP, _RTLD_DL_SYMENT, _DT_FINI_ARRAYSZ = 2, 1, 28  # from dlfcn.h and elf.h

MOST_CALLERS = 120
WRAPPERS = ("prong_blas_acquire", "prong_scipy_acquire", "prong_call_gufunc")


def symbols() -> dict[str, int]:
    """The addresses of `prong_sgemm` and `prong_dgemm`: CBLAS, with 32-bit integers."""
    return {f"prong_{name}": address_of(f"scipy_cblas_{name}") for name in _ROUTINES}


def address_of(name: str) -> int:
    return ctypes.cast(_library()[name], ctypes.c_void_p).value or 0


def wrappers() -> dict[str, int]:
    """The addresses of the functions that `blas.ll` documents."""
    return {name: _wrappers().address(name) for name in WRAPPERS}


@once
def _wrappers() -> loader.NativeModule:
    module = loader.load_permanently(
        "blas.ll",
        own_slots=MOST_CALLERS,
        numpy_slots=48,  # its OpenBLAS has up to 64 threads of its own, and other callers
        fe_invalid=1,  # on x86 and ARM
        unwritten=0x7FF4_A5A5_5A5A_C3C3,  # a signalling NaN, which no arithmetic gives
        no_memory=NO_MEMORY,
    )
    os.register_at_fork(after_in_child=ctypes.PYFUNCTYPE(None)(module.address("prong_blas_forget")))
    return module


@once
def _library() -> ctypes.CDLL:
    # NumPy's own OpenBLAS must have read the environment before it changes.
    importlib.import_module("numpy")
    path = _library_path()
    with _native_environment("OPENBLAS_NUM_THREADS", "1"):
        library = ctypes.CDLL(str(path), mode=os.RTLD_LOCAL)
    library.scipy_openblas_set_num_threads(1)  # in case something else loaded it first
    library.scipy_LAPACKE_set_nancheck(0)  # a NaN is LAPACK's to deal with, as under NumPy
    if sys.platform == "linux":
        _cancel_finalizers(library)
        _freeze_thread_count(library)
    return library


def _cancel_finalizers(library: ctypes.CDLL) -> None:
    """At exit OpenBLAS would unmap its buffers, though daemon threads may be multiplying in them. It does nothing else
    there that matters, and offers no way to opt out, so the loader is told that it has no finalizers."""
    libc, link_map = ctypes.CDLL(None), ctypes.POINTER(ctypes.c_size_t)()
    if libc.dlinfo(ctypes.c_void_p(library._handle), _RTLD_DI_LINKMAP, ctypes.byref(link_map)):
        return
    entry_type = ctypes.c_size_t * 2  # a tag and its value
    address = link_map[2]  # `l_ld`, the dynamic section, which ends with the tag 0
    while (entry := entry_type.from_address(address))[0] not in (0, _DT_FINI_ARRAYSZ):
        address += ctypes.sizeof(entry)
    if entry[0]:
        _overwrite(address + 8, 0)


def _freeze_thread_count(library: ctypes.CDLL) -> None:
    """threadpoolctl sets the threads of every OpenBLAS in the process, at any moment and from any thread, and offers no
    way to opt out. So from now on, who looks up the function that sets them finds the one that reads them."""

    def value_of(name: str) -> ctypes.c_size_t:
        """`st_value`, in the function's entry of the symbol table."""
        info, symbol = (ctypes.c_void_p * 4)(), ctypes.c_size_t()
        ctypes.CDLL(None).dladdr1(library[name], info, ctypes.byref(symbol), _RTLD_DL_SYMENT)
        return ctypes.c_size_t.from_address(symbol.value + 8)

    setter, getter = (value_of(f"scipy_openblas_{verb}_num_threads") for verb in ("set", "get"))
    _overwrite(ctypes.addressof(setter), getter.value)


def _overwrite(address: int, word: int) -> None:
    """In one of the loader's tables."""
    page = ctypes.c_void_p(address - address % mmap.PAGESIZE)
    if not ctypes.CDLL(None).mprotect(page, ctypes.c_size_t(mmap.PAGESIZE), mmap.PROT_READ | mmap.PROT_WRITE):
        ctypes.c_size_t.from_address(address).value = word


def _library_path() -> Path:
    package = importlib.util.find_spec("scipy_openblas32")
    for folder in (package and package.submodule_search_locations) or ():
        for path in sorted(Path(folder, "lib").glob("libscipy_openblas*")):
            if path.suffix in (".so", ".dylib"):
                return path
    raise ImportError(
        "Prong needs OpenBLAS for linear algebra; install it with `pip install scipy-openblas32`",
        name="scipy_openblas32",
    )


@contextmanager
def _native_environment(name: str, value: str) -> Iterator[None]:
    """Set a variable for C's `getenv` alone; `os.environ` never shows it."""
    getenv = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.c_char_p)(("getenv", ctypes.CDLL(None)))
    before = getenv(name.encode())
    os.putenv(name, value)
    try:
        yield
    finally:
        if before is None:
            os.unsetenv(name)
        else:
            os.putenv(name, before)
