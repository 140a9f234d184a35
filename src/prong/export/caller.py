"""Call an exported library. This text opens each module that `prong export` writes, so it imports only NumPy."""

import ast
import builtins
import collections
import ctypes
import functools
import operator
import os
import struct
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

_STRIDED, _READ_ONLY, _NEW_VIEW = 1, 2, 4
_WORDS: dict[str, Any] = {"double": ctypes.c_double, "int64_t": ctypes.c_int64, "uint64_t": ctypes.c_uint64}


class _Error(ctypes.Structure):
    _fields_ = (
        ("type", ctypes.c_char * 64),
        ("message", ctypes.c_char * 1024),
        ("file", ctypes.c_char * 128),
        ("line", ctypes.c_int64),
        ("check", ctypes.c_int64),
        ("values", ctypes.c_int64 * 16),
    )


@functools.cache
def _array_structure(rank: int) -> Any:
    sizes = ctypes.c_int64 * max(rank, 1)
    names = ("data", "shape", "strides", "flags", "owner")
    types = (ctypes.c_uint64, sizes, sizes, ctypes.c_int64, ctypes.c_void_p)
    return type("Array", (ctypes.Structure,), {"_fields_": list(zip(names, types, strict=True))})


class _Memory:
    """What NumPy views. It keeps the library's block, or else the arguments."""

    def __init__(self, interface: dict[str, Any], kept: Any, free: Any) -> None:
        self.__array_interface__, self._kept, self._free = interface, kept, free

    def __del__(self) -> None:
        if self._free:
            self._free(self._kept)


class _Function:
    """`python_module.py` says what the descriptions are."""

    def __init__(self, name: str, parameters: Any, fields: Any, result: Any, checks: Any) -> None:
        self.library = ctypes.CDLL(os.path.join(os.path.dirname(os.path.abspath(__file__)), f"lib{name}.so"))
        self._name, self._parameters, self._result, self._checks = name, parameters, result, checks
        self._call, self._free = self.library[f"{name}_call"], self.library[f"{name}_free_owner"]
        self._free.argtypes, self._free.restype = [ctypes.c_void_p], None
        types = [(field, _WORDS.get(kind) or _array_structure(kind)) for field, kind in fields]
        self._structure = type("Result", (ctypes.Structure,), {"_fields_": types})

    def __call__(self, *arguments: Any) -> Any:
        arrays: list[Any] = []
        words = [word for pair in zip(self._parameters, arguments, strict=True) for word in _passed(*pair, arrays)]
        result, error = self._structure(), _Error()
        if self._call(*words, ctypes.byref(result), ctypes.byref(error)):
            raise self._exception(error)
        return self._built(self._result, result, arrays, list(arrays))

    def set_num_threads(self, n: int) -> None:
        if not 1 <= operator.index(n) <= 256:
            raise ValueError(f"the number of threads must be from 1 to 256, not {n}")
        self.library[f"{self._name}_set_num_threads"](int(n))

    def release_memory(self) -> None:
        self.library[f"{self._name}_release_memory"]()

    def _built(self, description: Any, result: Any, arguments: list[Any], known: list[Any]) -> Any:
        tag, cases = description
        kind, detail, parts = cases[getattr(result, tag) if tag else 0]
        if kind == "number":
            values = [getattr(result, field) for field in parts]
            return detail(complex(*values) if values[1:] else values[0])
        if kind == "group":
            return detail([self._built(item, result, arguments, known) for item in parts])
        return (
            self._array(getattr(result, parts[0]), detail[0], detail[1], arguments, known)
            if kind == "array"
            else detail
        )

    def _array(self, given: Any, dtype: str, rank: int, arguments: list[Any], known: list[Any]) -> Any:
        shape, is_read_only = tuple(given.shape[:rank]), bool(given.flags & _READ_ONLY)
        interface = {"version": 3, "shape": shape, "strides": tuple(given.strides[:rank]), "typestr": dtype}
        interface["data"] = given.data, is_read_only
        memory = _Memory(interface, given.owner or arguments, given.owner and self._free)
        array = np.empty(shape, dtype) if 0 in shape else np.asarray(memory)
        if not given.flags & _NEW_VIEW:
            for other in known:
                is_alike = (other.ctypes.data, other.shape, other.dtype) == (given.data, shape, array.dtype)
                if is_alike and all(
                    a == b or n < 2 for a, b, n in zip(other.strides, array.strides, shape, strict=True)
                ):
                    return other
        if not given.owner and any(not own.flags.writeable and np.may_share_memory(own, array) for own in arguments):
            array.flags.writeable = False
        known.append(array)
        return array

    def _exception(self, error: _Error) -> BaseException:
        message = error.message.decode(errors="replace")
        if error.check < 0:
            refusal: BaseException = getattr(builtins, error.type.decode())(message)
            return refusal
        cls, template, layout = self._checks[error.check]
        values = struct.unpack_from(layout, error.values)
        arguments = _typed(ast.literal_eval(template.format(*values))) if template is not None else (message,)
        raised: BaseException = cls(*arguments)
        raised.add_note(f"Raised at {error.file.decode(errors='replace')}, line {error.line}.")
        return raised


def _passed(description: Any, value: Any, arrays: list[Any]) -> Iterator[Any]:
    kind, name, detail = description
    if kind == "group":
        if not isinstance(value, tuple | list) or len(value) != len(detail):
            raise TypeError(f"`{name}` must be a tuple or a list of {len(detail)} items")
        yield from (word for pair in zip(detail, value, strict=True) for word in _passed(*pair, arrays))
    elif kind == "constant":
        if type(value) is not type(detail) or value != detail:
            raise ValueError(f"`{name}` must be {detail!r}, as it was when the function was exported")
    elif kind == "number":
        yield from _number(name, value, detail)
    else:
        dtype, rank = np.dtype(detail[0]), detail[1]
        if type(value) not in (np.ndarray, np.memmap) or (value.dtype, value.ndim) != (dtype, rank):
            given = (
                f"{value.ndim}-D {type(value).__name__} of {value.dtype}"
                if isinstance(value, np.ndarray)
                else type(value).__name__
            )
            raise TypeError(f"`{name}` must be a {rank}-D ndarray of {dtype}, not a {given}")
        arrays.append(value)
        flags = _STRIDED | _READ_ONLY * (not value.flags.writeable)
        yield ctypes.byref(_array_structure(rank)(value.ctypes.data, value.shape, value.strides, flags))


def _number(name: str, value: Any, cls: Any) -> Sequence[Any]:
    """One of a narrower kind is converted, as an int is to a float."""
    kind = np.dtype(cls).kind
    kinds = ((bool, "b"), (int, "i"), (float, "f"), (complex, "c"))
    given = (
        value.dtype.kind if isinstance(value, np.generic) else next((k for c, k in kinds if isinstance(value, c)), "")
    )
    if not given or given not in {"b": "b", "f": "biuf", "c": "biufc"}.get(kind, "biu"):
        raise TypeError(f"`{name}` must be a number that fits {cls.__name__}, not a {type(value).__name__}")
    if kind in "fc":
        return [ctypes.c_double(part) for part in (complex(value).real, complex(value).imag)[: 1 + (kind == "c")]]
    return [ctypes.c_int64(int(np.dtype(cls).type(int(value))))]


def _typed(literal: Any) -> Any:
    """A number is written as its type's name in bytes, and its text."""
    if type(literal) is not tuple:
        return literal
    if not (literal and type(literal[0]) is bytes):
        return tuple(map(_typed, literal))
    name = literal[0].decode()
    cls = getattr(builtins, name) if name in ("int", "float", "bool") else np.dtype(name.removeprefix("np.")).type
    return cls(literal[1] in ("True", "1") if "bool" in name else literal[1])


def _named_tuple(name: str, fields: Sequence[str]) -> Any:
    make: Any = collections.namedtuple
    return make(name, fields, rename=True)._make
