"""Immutable data to bytes and back. What is in the object table goes by its number.

Unlike `pickle`, it refuses all that it does not know: a copy of a user's dict or class would silently be the wrong one.
"""

import dataclasses
import functools
import importlib
import marshal
from typing import Any

import numpy as np

from prong.abi.signature.groups import is_record_class
from prong.abi.signature.keys import Constant
from prong.abi.signature.leaves import is_table
from prong.cache.object_table import Indescribable, ObjectTable, name_within, plain, scipy_name, versioned_name

# Stored data may name only what is below the compiler, so that to load it imports none.
_OWN_MODULES = ("prong.errors", "prong.target.", "prong.abi.", "prong.cache.")
_NUMBERED, _TUPLE, _NAMED, _CALL = range(4)


def encode(data: object, object_table: ObjectTable) -> bytes:
    return marshal.dumps(_encoded(data, object_table))


def decode(contents: bytes, object_table: ObjectTable) -> Any:
    return _decoded(marshal.loads(contents), object_table)


def _encoded(held: Any, object_table: ObjectTable) -> Any:
    if (number := object_table.number_of(held)) is not None:
        return _NUMBERED, number
    if held is None or held is Ellipsis or type(held) in (bool, int, float, complex, str, bytes):
        return held
    if type(held) is tuple:
        return _TUPLE, *(_encoded(item, object_table) for item in held)
    if name := _name_of(held):
        return _NAMED, *name
    return _CALL, *(_encoded(part, object_table) for part in _construction(held))


def _name_of(held: Any) -> tuple[str, str] | None:
    if held is NotImplemented:
        return "builtins", "NotImplemented"
    own = name_within(held, ("prong",))
    return own if own and own[0].startswith(_OWN_MODULES) else versioned_name(held) or scipy_name(held)


def _construction(held: Any) -> tuple[Any, ...]:
    """A function that makes it, and the arguments."""
    cls = type(held)
    if cls is functools.partial and not held.keywords:
        return cls, held.func, *held.args
    if cls is Constant:
        return cls, held.held
    if cls is range:
        return cls, held.start, held.stop, held.step
    if cls is np.ndarray and is_table(held):
        return np.ndarray, held.shape, held.dtype, held.tobytes()
    if isinstance(held, np.generic) and plain(held):
        return cls, held.item()
    if isinstance(held, np.dtype) and plain(held):
        return _dtype_construction(held)
    if cls.__module__.startswith(_OWN_MODULES) and is_record_class(cls):
        return cls, *(held if isinstance(held, tuple) else (getattr(held, f.name) for f in dataclasses.fields(held)))
    raise Indescribable(f"a {cls.__name__}")


def _dtype_construction(dtype: np.dtype[Any]) -> tuple[Any, ...]:
    if dtype.subdtype is not None:
        return np.dtype, dtype.subdtype
    if dtype.names is None or dtype.fields is None:
        return np.dtype, dtype.char if dtype.kind in "biufc" and dtype.isnative else dtype.str
    fields = [dtype.fields[name] for name in dtype.names]
    if dtype.type is not np.void or any(len(field) > 2 for field in fields):
        raise Indescribable("a dtype with titles or a class of its own")
    formats, offsets = zip(*fields, strict=True) if fields else ((), ())
    return _structured_dtype, dtype.names, formats, offsets, dtype.itemsize, dtype.isalignedstruct


def _structured_dtype(names: Any, formats: Any, offsets: Any, itemsize: int, aligned: bool) -> np.dtype[Any]:
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": itemsize}, align=aligned)


def _decoded(data: Any, object_table: ObjectTable) -> Any:
    if type(data) is not tuple:
        return data
    kind, *parts = data
    if kind == _NUMBERED:
        return object_table.objects[parts[0]]
    if kind == _NAMED:
        return functools.reduce(getattr, parts[1].split("."), importlib.import_module(parts[0]))
    items = tuple(_decoded(part, object_table) for part in parts)
    return items if kind == _TUPLE else items[0](*items[1:])
