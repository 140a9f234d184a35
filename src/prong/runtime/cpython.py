"""What native code must know of CPython and NumPy, and the loading of `entry.ll`, which relies on it.

Neither promises where its fields are, so each offset is checked against live objects before any is used.
"""

from __future__ import annotations

import ctypes
import sys
import sysconfig
from collections.abc import Callable, Iterable
from ctypes import c_char_p, c_int, c_void_p, py_object
from typing import Any

import numpy as np

from prong.runtime import heap, machine, threads, workspace

# Byte offsets. PAYLOAD is that of a NumPy scalar's value, a cell's contents, and a ctypes object's memory.
TYPE, PAYLOAD = 8, 16
LENGTH, ITEMS = 16, 24  # a tuple holds its items there, and a list a pointer to them
DATA, RANK, SHAPE, STRIDES, DTYPE, FLAGS = 16, 24, 32, 40, 56, 64  # of an array

C_CONTIGUOUS, F_CONTIGUOUS, ALIGNED, WRITEABLE = 0x1, 0x2, 0x100, 0x400
EQUAL = 2  # for `PyObject_RichCompareBool`

_NUMPY_ABI = 2
_NUMPY_TABLE = {"PyArray_Type": 2, "PyArray_Scalar": 60, "PyArray_NewFromDescr": 94, "PyArray_SetBaseObject": 282}
_FAST_CALL_WITH_KEYWORDS = 0x82


class _MethodDefinition(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("function", c_void_p), ("flags", c_int), ("doc", c_char_p))


@machine.once
def is_as_expected() -> bool:
    """Whether there is a GIL, and objects are laid out as this module says."""
    if sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED") or sys.maxsize < 2**32:
        return False
    try:
        return all(_probes())
    except (AttributeError, ImportError, ValueError):
        return False


def _probes() -> Iterable[bool]:
    """A pointer is followed only after the probes before it have passed."""
    array = np.zeros((3, 5), np.float32)[:, :4]
    pair, items, record = (array, None), [array], workspace.Workspace()
    yield _word(id(array) + TYPE) == id(np.ndarray)
    yield [_word(id(pair) + at) for at in (LENGTH, ITEMS, ITEMS + 8)] == [2, id(array), id(None)]
    yield _word(id(items) + LENGTH) == 1 and _word(_word(id(items) + ITEMS)) == id(array)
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
    yield _address("PyArray_Type") == id(np.ndarray)


def _word(address: int) -> int:
    return ctypes.c_uint64.from_address(address).value


def _api(name: str, returns: Any, *takes: Any) -> Callable[..., Any]:
    """A prototype of our own: those of `ctypes.pythonapi` are shared with the whole process."""
    return ctypes.PYFUNCTYPE(returns, *takes)((name, ctypes.pythonapi))


@machine.once
def _numpy_table() -> int:
    capsule = sys.modules["numpy._core._multiarray_umath"]._ARRAY_API
    return int(_api("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)(capsule, None))


def _address(name: str) -> int:
    if name in _NUMPY_TABLE:
        return _word(_numpy_table() + 8 * _NUMPY_TABLE[name])
    return ctypes.cast(ctypes.pythonapi[name], c_void_p).value or 0


def symbols(names: Iterable[str]) -> dict[str, int]:
    """The addresses of those of `names` that CPython, NumPy or `entry.ll` defines."""
    return {
        name: _address(name) if name.startswith("Py") else _module().address(name)
        for name in names
        if name.startswith(("Py", "prong_"))
    }


def builtin(state: tuple[object, ...]) -> Callable[..., Any]:
    """A built-in function that runs `prong_enter` on this state, which `entry.ll` documents."""
    made: Callable[..., Any] = _new_builtin()(ctypes.addressof(_definition()), state, None)
    return made


@machine.once
def _new_builtin() -> Callable[..., Any]:
    return _api("PyCFunction_NewEx", py_object, c_void_p, py_object, c_void_p)


@machine.once
def _definition() -> _MethodDefinition:
    definition = _MethodDefinition(b"compiled", _module().address("prong_enter"), _FAST_CALL_WITH_KEYWORDS, None)
    ctypes.pythonapi.Py_IncRef(py_object(definition))  # functions point to it, even while the interpreter ends
    return definition


@machine.once
def _module() -> machine.NativeModule:
    imported = {name: _address(name) for name in _NUMPY_TABLE} | {"prong_threads": ctypes.addressof(threads.COUNT)}
    return machine.load_permanently(
        "entry.ll",
        imported,
        quickly=True,
        payload=PAYLOAD,
        length=LENGTH,
        items=ITEMS,
        writeable=WRITEABLE,
        equal=EQUAL,
        cached_bytes=heap.CACHED_BYTES,
    )
