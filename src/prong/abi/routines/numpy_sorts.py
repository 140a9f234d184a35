"""NumPy's own sorting routines, found through its C API, so that ties come out in the order that NumPy gives."""

import ctypes
import math
from typing import Any

import numpy as np

from prong.target import cpython

DTYPES = [np.dtype(code) for code in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16"]]
KINDS = ("quick", "heap", "stable")  # in the order of `NPY_SORTKIND`

_FIRST_SLOT = {"sort": 33, "argsort": 36}  # in a `PyArray_ArrFuncs`


def address_of(job: str, kind: str, dtype: np.dtype[Any]) -> int:
    """`sort(data, n, NULL)` or `argsort(data, order, n, NULL)`, or 0. Each gives less than 0 if memory ran out."""
    functions_of = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object)(
        cpython.address_of("_PyDataType_GetArrFuncs")
    )
    if kind == "heap" and np.lib.NumpyVersion(np.__version__) >= "2.4.0":
        kind = "quick"  # the name has meant the default sort since then
    return int(functions_of(dtype)[_FIRST_SLOT[job] + KINDS.index(kind)] or 0)


def partition(arguments: int) -> None:
    """NumPy exports its selection only for array objects, so compiled code takes the GIL and calls this."""
    data, order, kth, count, rows, length, dtype = (ctypes.c_int64 * 7).from_address(arguments)

    def array(address: int, element: np.dtype[Any], *shape: int) -> Any:
        memory: Any = (ctypes.c_char * (math.prod(shape) * element.itemsize)).from_address(address)
        return np.ndarray(shape, element, memory)

    values, positions = array(data, DTYPES[dtype], rows, length), array(kth, np.dtype(np.int64), count)
    if not order:
        values.partition(positions)
    else:
        array(order, np.dtype(np.int64), rows, length)[...] = values.argpartition(positions)
