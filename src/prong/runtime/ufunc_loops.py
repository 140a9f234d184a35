"""Link compiled code to the inner loops of other libraries' ufuncs."""

from collections.abc import Iterable

from prong.abi.routines.table import NO_MEMORY
from prong.abi.routines.ufunc_loops import SYMBOL_PREFIX, record_named
from prong.runtime import blas, loader
from prong.target.locks import once
from prong.target.systems import SYSTEM

WRAPPERS = ("prong_ufunc_raises", "prong_call_fourier", "prong_call_gufunc")


def symbols(declared: Iterable[str]) -> dict[str, int]:
    """The addresses of the loops' records among the names that a module declares."""
    return {name: record_named(name) for name in declared if name.startswith(SYMBOL_PREFIX)}


def wrappers() -> dict[str, int]:
    """The addresses of the functions that `ufunc_loops.ll` documents."""
    return {name: _wrappers().address(name) for name in WRAPPERS}


@once
def _wrappers() -> loader.NativeModule:
    text = loader.source_of(
        "ufunc_loops.ll",
        fe_invalid=SYSTEM.invalid_flag,
        unwritten=0x7FF4_A5A5_5A5A_C3C3,  # a signalling NaN, which no arithmetic gives
        no_memory=NO_MEMORY,
    )
    return loader.load(text, blas.wrappers())
