"""What native code must know of CPython and NumPy.

Neither promises where its fields are, so each offset is checked against live objects before any is used.
"""

import ctypes
import sys
import sysconfig
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from ctypes import c_char_p, c_int, c_void_p, py_object
from typing import Any

import numpy as np

from prong.target.locks import once

# Byte offsets. PAYLOAD is that of a NumPy scalar's value, a cell's or capsule's contents, and a ctypes buffer.
TYPE, PAYLOAD = 8, 16
LENGTH, LIST_ITEMS = 16, 24  # a list holds a pointer to its items
TUPLE_ITEMS = tuple.__basicsize__  # from Python 3.14 on, its hash comes before them
DATA, RANK, SHAPE, STRIDES, DTYPE, FLAGS = 16, 24, 32, 40, 56, 64  # of an array
ERROR_MODES = 0  # of the codes of the modes, in what the capsule in NumPy's context variable points to

C_CONTIGUOUS, F_CONTIGUOUS, ALIGNED, WRITEABLE = 0x1, 0x2, 0x100, 0x400
EQUAL = 2  # for `PyObject_RichCompareBool`

ERROR_STATE = "PyUFunc_ErrorState"  # our symbol for that context variable

UNEXPECTED = "Prong does not know how this Python and NumPy lay out their objects"

_NUMPY_ABI = 2
_NUMPY_TABLE = {
    "PyArray_Type": 2,
    "PyArray_Scalar": 60,
    "PyArray_NewFromDescr": 94,
    "PyArray_Zeros": 183,
    "PyArray_SetBaseObject": 282,
    "PyDataMem_SetHandler": 304,
    "PyDataMem_GetHandler": 305,
    "PyDataMem_DefaultHandler": 306,
    "_PyDataType_GetArrFuncs": 365,
}


@once
def is_as_expected() -> bool:
    """Whether there is a GIL, and objects are laid out as this module says."""
    is_usual = sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED")
    with suppress(AttributeError, ImportError, ValueError):
        if is_usual and sys.maxsize > 2**32 and all(_probes()):
            return True
    warnings.warn(f"each call of compiled code costs some microseconds more, as {UNEXPECTED}", RuntimeWarning, 1)
    return False


def _probes() -> Iterable[bool]:
    """A pointer is followed only after the probes before it have passed."""
    array = np.zeros((3, 5), np.float32)[:, :4]
    pair, items, record = (array, None), [array], (ctypes.c_int64 * 9)()
    yield _word(id(array) + TYPE) == id(np.ndarray)
    yield [_word(id(pair) + at) for at in (LENGTH, TUPLE_ITEMS, TUPLE_ITEMS + 8)] == [2, id(array), id(None)]
    yield _word(id(items) + LENGTH) == 1 and _word(_word(id(items) + LIST_ITEMS)) == id(array)
    cell = (lambda: array).__closure__[0]  # type: ignore[index]
    yield _word(id(cell) + PAYLOAD) == id(array)
    yield _word(id(record) + PAYLOAD) == ctypes.addressof(record)
    for scalar in (np.True_, np.int8(-3), np.uint64(7), np.float32(0.3), np.float64(0.3), np.complex128(0.3 + 2j)):
        yield ctypes.string_at(id(scalar) + PAYLOAD, scalar.itemsize) == scalar.tobytes()
    yield _word(id(array) + DATA) == array.ctypes.data and _word(id(array) + DTYPE) == id(array.dtype)
    yield [c_int.from_address(id(array) + at).value for at in (RANK, FLAGS)] == [2, ALIGNED | WRITEABLE]
    yield [_word(_word(id(array) + at) + 8) for at in (SHAPE, STRIDES)] == [4, 4]
    yield [_word(_word(id(array) + at)) for at in (SHAPE, STRIDES)] == [3, 20]
    yield ctypes.PYFUNCTYPE(ctypes.c_uint)(_word(_numpy_table()))() >> 24 == _NUMPY_ABI
    yield address_of("PyArray_Type") == id(np.ndarray)
    with np.errstate(divide="raise", over="call", under="ignore", invalid="log"):
        capsule = _error_state().get()
    state = api("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)(capsule, b"numpy.ufunc.extobj")
    yield _word(id(capsule) + PAYLOAD) == state and c_int.from_address(state + ERROR_MODES).value == 0o5032


def _error_state() -> Any:
    return sys.modules["numpy._core._multiarray_umath"]._extobj_contextvar


def _word(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value


def api(name: str, returns: Any, *takes: Any) -> Callable[..., Any]:
    """A prototype of our own: those of `ctypes.pythonapi` are shared with the whole process."""
    return ctypes.PYFUNCTYPE(returns, *takes)((name, ctypes.pythonapi))


@once
def _numpy_table() -> int:
    capsule = sys.modules["numpy._core._multiarray_umath"]._ARRAY_API
    return int(api("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)(capsule, None))


def address_of(name: str) -> int:
    if name == ERROR_STATE:
        return id(_error_state())
    if name in _NUMPY_TABLE:
        return _word(_numpy_table() + 8 * _NUMPY_TABLE[name])
    return ctypes.cast(ctypes.pythonapi[name], c_void_p).value or 0


def numpy_symbols() -> dict[str, int]:
    """The parts of NumPy's C interface that the runtime uses, which no linker can find."""
    return {name: address_of(name) for name in _NUMPY_TABLE}
