"""Link compiled code to the inner loops of other libraries' ufuncs."""

import sys
from collections.abc import Iterable

from prong.abi.routines.ufunc_loops import SYMBOL_PREFIX, record_named
from prong.runtime import loader
from prong.target.locks import once

WRAPPERS = ("prong_ufunc_raises", "prong_call_fourier")


def symbols(declared: Iterable[str]) -> dict[str, int]:
    """The addresses of the loops' records among the names that a module declares."""
    return {name: record_named(name) for name in declared if name.startswith(SYMBOL_PREFIX)}


def wrappers() -> dict[str, int]:
    """The addresses of the functions that `ufunc_loops.ll` documents."""
    return {name: _wrappers().address(name) for name in WRAPPERS}


@once
def _wrappers() -> loader.NativeModule:
    errno_location = "__error" if sys.platform == "darwin" else "__errno_location"
    return loader.load_permanently("ufunc_loops.ll", errno_location=errno_location)
