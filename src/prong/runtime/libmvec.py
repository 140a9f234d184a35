"""Find glibc's vector forms of `sin`, `pow` and the rest."""

import ctypes
import functools

from prong.runtime.machine import host


@functools.cache
def library() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libmvec.so.1") if host().triple.startswith("x86_64") else None
    except OSError:
        return None


def address_of(symbol: str) -> int | None:
    function = getattr(library(), symbol, None) if symbol.startswith("_ZGV") else None
    return ctypes.cast(function, ctypes.c_void_p).value if function else None
