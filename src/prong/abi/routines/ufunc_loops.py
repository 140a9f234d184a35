"""The inner loops of other libraries' ufuncs. Code holds only a loop's name, and finds it when it is linked.

All have one C signature, and need no GIL: `loop(char **operands, intp *dimensions, intp *steps, void *data)`.
"""

import ctypes
import importlib
from functools import cache

import numpy as np

SYMBOL_PREFIX = "prong_loop."
SPECIAL, POCKETFFT = "scipy.special._ufuncs", "numpy.fft._pocketfft_umath"

FOURIER_LOOPS = {  # the dtypes of the input, the factor and the output
    "fft": ("Dd->D", "Ff->F"),
    "ifft": ("Dd->D", "Ff->F"),
    "rfft_n_even": ("dd->D", "ff->F"),
    "rfft_n_odd": ("dd->D", "ff->F"),
    "irfft": ("Dd->d", "Ff->f"),
}


class _UfuncObject(ctypes.Structure):
    """How the `PyUFuncObject` of NumPy's C API begins."""

    _fields_ = (
        ("head", ctypes.c_byte * object.__basicsize__),
        ("counts", ctypes.c_int * 4),
        ("functions", ctypes.POINTER(ctypes.c_void_p)),
        ("data", ctypes.POINTER(ctypes.c_void_p)),
    )


def ufunc_at(path: str) -> np.ufunc:
    """`path` is a module's name, a dot, and the ufunc's."""
    module, _, name = path.rpartition(".")
    ufunc: np.ufunc = getattr(importlib.import_module(module), name)
    return ufunc


def loop_and_data(path: str, types: str) -> tuple[int, int]:
    """Their addresses. `types` is one of the ufunc's."""
    ufunc = ufunc_at(path)
    fields, position = _UfuncObject.from_address(id(ufunc)), ufunc.types.index(types)
    return fields.functions[position], (fields.data[position] if fields.data else None) or 0


_RECORDS: dict[tuple[str, str], "ctypes.Array[ctypes.c_void_p]"] = {}


def record_of(path: str, types: str) -> int:
    """The address of two words, which hold `loop_and_data` for good."""
    return ctypes.addressof(_RECORDS.setdefault((path, types), (ctypes.c_void_p * 2)(*loop_and_data(path, types))))


def symbol_for(path: str, types: str) -> str:
    """That of the loop's record."""
    return f"{SYMBOL_PREFIX}{path}.{types.replace('->', '_')}"


def record_named(symbol: str) -> int:
    path, _, types = symbol.removeprefix(SYMBOL_PREFIX).rpartition(".")
    return record_of(path, types.replace("_", "->"))


@cache
def dtypes_of(types: str) -> tuple[tuple[np.dtype[np.generic], ...], ...]:
    """Those of the inputs, and those of the outputs."""
    return tuple(tuple(map(np.dtype, letters)) for letters in types.split("->"))
