"""Find the routines of OpenBLAS and its LAPACK for compiled code to call, from any number of threads.

The library comes from the `scipy-openblas32` package, which is never imported: that would export its symbols to the
whole process. NumPy and SciPy each carry a separate copy, which nothing here affects.

It runs single-threaded, because its results vary with its thread count and its spinning threads would fight with the
pool. It starts its threads as it loads, so the environment says "one thread" for just that moment.
"""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import mmap
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prong.runtime import machine

_ROUTINES = ("sgemm", "dgemm", "sgemv", "dgemv")
_RTLD_DI_LINKMAP, _DT_FINI_ARRAYSZ = 2, 28  # from dlfcn.h and elf.h


def symbols() -> dict[str, int]:
    """The addresses of `prong_sgemm`, `prong_dgemm`, `prong_sgemv` and `prong_dgemv`: CBLAS, with 32-bit integers."""
    return {f"prong_{name}": address_of(f"scipy_cblas_{name}") for name in _ROUTINES}


def address_of(name: str) -> int:
    return ctypes.cast(_library()[name], ctypes.c_void_p).value or 0


@machine.once
def _library() -> ctypes.CDLL:
    # NumPy's own OpenBLAS must have read the environment before it changes.
    importlib.import_module("numpy")
    path = _library_path()
    with _native_environment("OPENBLAS_NUM_THREADS", "1"):
        library = ctypes.CDLL(str(path), mode=os.RTLD_LOCAL)
    library.scipy_openblas_set_num_threads(1)  # in case something else loaded it first
    library.scipy_LAPACKE_set_nancheck(0)  # a NaN is LAPACK's to deal with, as under NumPy
    _cancel_finalizers(library)
    return library


def _cancel_finalizers(library: ctypes.CDLL) -> None:
    """At exit OpenBLAS would unmap its buffers, though daemon threads may be multiplying in them. It does nothing else
    there that matters, and offers no way to opt out, so the loader is told that it has no finalizers."""
    if sys.platform != "linux":
        return
    libc, link_map = ctypes.CDLL(None), ctypes.POINTER(ctypes.c_size_t)()
    if libc.dlinfo(ctypes.c_void_p(library._handle), _RTLD_DI_LINKMAP, ctypes.byref(link_map)):
        return
    entry_type = ctypes.c_size_t * 2  # a tag and its value
    address = link_map[2]  # `l_ld`, the dynamic section, which ends with the tag 0
    while (entry := entry_type.from_address(address))[0] not in (0, _DT_FINI_ARRAYSZ):
        address += ctypes.sizeof(entry)
    page = ctypes.c_void_p(address - address % mmap.PAGESIZE)
    if entry[0] and not libc.mprotect(page, ctypes.c_size_t(mmap.PAGESIZE), mmap.PROT_READ | mmap.PROT_WRITE):
        entry[1] = 0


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
