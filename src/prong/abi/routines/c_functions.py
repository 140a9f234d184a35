"""Functions of the C library and of CPython's C interface that strings, containers and random numbers call.

Each signature has a pointer, so that the call has its place among the accesses to one space. Where the function takes
none, an extra one comes last, which C's conventions let it ignore.
"""

import ctypes
import sys

from prong.target.systems import SYSTEM

C_LIBRARY = {
    "memmove": ("out to, in source, i64 size", None),
    "memset": ("out to, i32 byte, i64 size", None),
    "memcmp": ("in first, in second, i64 size", "i32"),
    **{name: ("f64 x, in order", "f64") for name in ("log", "exp", "cos", "sin", "acos")},
}
HASH_BYTES = "Py_HashBuffer" if sys.version_info >= (3, 14) else "_Py_HashBytes"
_OF_AN_OBJECT = "i64 object, out order"
CPYTHON = {  # the GIL must be held, but for the first
    "PyGILState_Ensure": ("out order", "i32"),
    "PyGILState_Release": ("i32 state, out order", None),
    "PyErr_Clear": ("out order", None),
    "PyErr_Occurred": ("out order", "i64"),
    "Py_DecRef": (_OF_AN_OBJECT, None),
    "PyFloat_FromDouble": ("f64 x, out order", "i64"),
    "PyFloat_FromString": (_OF_AN_OBJECT, "i64"),
    "PyFloat_AsDouble": (_OF_AN_OBJECT, "f64"),
    "PyLong_FromLongLong": ("i64 x, out order", "i64"),
    "PyLong_FromUnicodeObject": ("i64 object, i32 base, out order", "i64"),
    "PyLong_AsLongLong": (_OF_AN_OBJECT, "i64"),
    "PyUnicode_FromKindAndData": ("i32 kind, out data, i64 length", "i64"),
    "PyUnicode_GetLength": (_OF_AN_OBJECT, "i64"),
    "PyUnicode_AsUCS4": ("i64 object, out data, i64 length, i32 with_null", None),
    "PyObject_Format": ("i64 object, i64 spec, out order", "i64"),
    "PyObject_GetAttr": ("i64 object, i64 name, out order", "i64"),
    "PyObject_CallNoArgs": (_OF_AN_OBJECT, "i64"),
    "PyObject_Vectorcall": ("i64 function, out arguments, i64 count, i64 names", "i64"),
    "PyObject_IsTrue": (_OF_AN_OBJECT, "i32"),
}


def in_cpython(name: str) -> int:
    return int(ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value or 0)


def in_c_library(name: str) -> int:
    return SYSTEM.c_function(name) or 0
