"""What only CPython knows of strings and numbers, through its C interface. It holds the GIL for a few calls at a time.

Nothing here may loop, allocate or fail while it holds the GIL.
"""

from typing import Any

from prong.compiler.frontend.library.common.words import c_call, outlined
from prong.compiler.frontend.library.text.core import address_of, blank
from prong.compiler.frontend.values.heap.spaces import TEXT

INTS_WRAP = True


def api(name: str, *arguments: Any) -> Any:
    """They all count as writes of the strings, which keeps them in order."""
    return c_call(name, TEXT, *arguments)


def boxed(value: Any) -> Any:
    if isinstance(value, str):
        return api("PyUnicode_FromKindAndData", 4, address_of(value), len(value))
    return api("PyFloat_FromDouble", value) if isinstance(value, float) else api("PyLong_FromLongLong", value)


def _finished(gil: int, result: int, first: int, second: int) -> int:
    """Gives the length of the result, or -1 if there is none."""
    api("Py_DecRef", first)
    api("Py_DecRef", second)
    length = api("PyUnicode_GetLength", result) if result else -1
    api("PyErr_Clear")
    api("PyGILState_Release", gil)
    return length


def _taken(result: int, length: int) -> str:
    made = blank(length)
    gil = api("PyGILState_Ensure")
    api("PyUnicode_AsUCS4", result, address_of(made), length, 0)
    api("Py_DecRef", result)
    api("PyGILState_Release", gil)
    return made


@outlined
def formatted(value: Any, spec: str) -> str:
    """Of a string, an int or a float."""
    gil = api("PyGILState_Ensure")
    first, second = boxed(value), boxed(spec)
    result = api("PyObject_Format", first, second) if first and second else 0
    length = _finished(gil, result, first, second)
    if length < 0:
        raise ValueError(f"Invalid format specifier '{spec}'")
    return _taken(result, length)


def _call_method(text: str, name: str) -> tuple[int, int]:
    """The result, and the method."""
    owner, key = boxed(text), boxed(name)
    bound = api("PyObject_GetAttr", owner, key) if owner and key else 0
    api("Py_DecRef", owner)
    api("Py_DecRef", key)
    return api("PyObject_CallNoArgs", bound) if bound else 0, bound


@outlined
def converted(text: str, name: str) -> str:
    """By a method that takes no arguments."""
    gil = api("PyGILState_Ensure")
    result, bound = _call_method(text, name)
    length = _finished(gil, result, bound, 0)
    if length < 0:
        raise MemoryError
    return _taken(result, length)


@outlined
def satisfies(text: str, name: str) -> bool:
    gil = api("PyGILState_Ensure")
    result, bound = _call_method(text, name)
    holds = api("PyObject_IsTrue", result) if result else -1
    _finished(gil, 0, result, bound)
    if holds < 0:
        raise MemoryError
    return holds > 0


@outlined
def as_float(text: str) -> tuple[bool, float]:
    """Whether it is one, and its value."""
    gil = api("PyGILState_Ensure")
    source = boxed(text)
    result = api("PyFloat_FromString", source) if source else 0
    value = api("PyFloat_AsDouble", result) if result else 0.0
    _finished(gil, 0, result, source)
    return result != 0, value


@outlined
def as_int(text: str, base: int) -> tuple[bool, bool, int]:
    """Whether it is one, whether that fits, and its value."""
    gil = api("PyGILState_Ensure")
    source = boxed(text)
    result = api("PyLong_FromUnicodeObject", source, base) if source else 0
    value = api("PyLong_AsLongLong", result) if result else 0
    fits = api("PyErr_Occurred") == 0
    _finished(gil, 0, result, source)
    return result != 0, fits, value
