"""Describe objects in terms that mean the same in another process, and number them on the way.

Two processes that get equal descriptions have numbered corresponding objects alike. So stored data can name a user's
class, or the globals of a helper, by its number, and nothing is ever imported or looked up by a user's name.
An object that is met again is described by its number, so descriptions also agree on which objects are the same one.

A description holds all that the front end reads of an object *without* a guard. The rest, such as the values of a
function's globals, is described when its guard is. A new unguarded read in the front end needs a line here.
"""

import abc
import builtins
import dataclasses
import functools
import struct
import sys
from types import BuiltinFunctionType, CodeType, FunctionType, MethodDescriptorType, ModuleType
from typing import Any

import numpy as np

from prong.abi import closures, references
from prong.abi.routines.ufunc_loops import SPECIAL
from prong.abi.signature.groups import is_enum, members_of
from prong.abi.signature.keys import CONSTANT, GROUP, Key, Nesting

Description = Any  # a nest of tuples, strings, bytes, small ints, bools and None

# What these define is settled by the versions of Python and NumPy.
_VERSIONED = ("builtins", "numpy", "math", "cmath", "operator", "_operator", "functools", "dataclasses", "typing",
    "collections", "itertools", "heapq", "_heapq", "bisect", "_bisect", "array", "random", "types", "copy")  # fmt: skip
_INDEXED = ("mgrid", "ogrid", "r_", "c_", "s_", "index_exp")
_HEAP_TYPE = 1 << 9
_CODE_FIELDS = (
    "co_code", "co_names", "co_varnames", "co_freevars", "co_cellvars", "co_argcount", "co_posonlyargcount",
    "co_kwonlyargcount", "co_flags", "co_exceptiontable", "co_name", "co_qualname", "co_filename", "co_firstlineno",
    "co_linetable",
)  # fmt: skip
# Python adds these to a class as it is used, or makes them differently in each process.
_INCIDENTAL_MEMBERS = ("__doc__", "__annotations__", "__slotnames__", "__static_attributes__")


class Indescribable(Exception):
    """Another process could not tell whether it has the same thing."""


class ObjectTable:
    def __init__(self) -> None:
        self.objects: list[Any] = [vars(builtins)]
        self._numbers = {id(vars(builtins)): 0}

    def copy(self) -> "ObjectTable":
        other = ObjectTable()
        other.objects, other._numbers = list(self.objects), dict(self._numbers)
        return other

    def number_of(self, held: object) -> int | None:
        return self._numbers.get(id(held))

    def add(self, held: object) -> int:
        """Gives the first number that it got."""
        self.objects.append(held)
        return self._numbers.setdefault(id(held), len(self.objects) - 1)

    def describe_key(self, key: Key) -> Description:
        if key[0] == CONSTANT:
            return self.describe(key[1].held)
        if key[0] == GROUP:
            return key[0], self.describe(key[1]), *map(self.describe_key, key[2:])
        return key[0], self.describe(key[1]), *map(str, key[2:])

    def describe(self, held: object) -> Description:
        if (value := plain(held)) is not None:
            self.add(held)  # a native entry tests for this very object first
            return value
        if (number := self.number_of(held)) is not None:
            return "again", number
        self.add(held)
        return type(held).__name__, self._parts(held)

    def _identity(self, held: object) -> int:
        return self.add(held) if (number := self.number_of(held)) is None else number

    def _parts(self, held: Any) -> Description:
        cls = type(held)
        if cls is FunctionType:
            return self._function(held), _release_of_scipy(held)
        if not isinstance(held, type) and (release := _release_of_scipy(held)):
            return scipy_name(held), release
        if cls is CodeType:
            return describe_code(held)
        if isinstance(held, ModuleType):
            return held.__name__, repr(vars(held).get("__file__")), self.describe(cls)
        if name := versioned_name(held):
            return name
        if isinstance(held, type):
            return self._class(held)
        if cls is closures.Template:
            return self.describe(held.function), held.default_names
        if cls is property:
            return self.describe(held.fget)
        if cls is functools.partial:
            return len(held.args), tuple(held.keywords)
        if cls is np.vectorize:
            return bool(held.signature), bool(held.excluded)
        if cls is np.finfo or cls is np.iinfo:
            return self.describe(held.dtype)
        if cls is BuiltinFunctionType and isinstance(held.__self__, np.ufunc):
            return self.describe(held.__self__), held.__name__
        if cls is MethodDescriptorType:
            return self.describe(held.__objclass__), held.__name__
        if (original := references.uncompiled(held)) is not held:
            return cls.__module__, self.describe(original)
        raise Indescribable(f"a {cls.__name__}")

    def _function(self, function: FunctionType) -> Description:
        return (
            function.__name__,
            function.__qualname__,
            repr(function.__module__),
            versioned_name(function),
            self.describe(function.__code__),
            tuple(references.defaults_of(function)),
            *map(self._identity, (function.__globals__, *(function.__closure__ or ()))),
        )

    def _class(self, cls: type) -> Description:
        """That a class lacks a method matters too, so every member is named."""
        names = cls.__name__, cls.__qualname__, repr(cls.__module__)
        if not cls.__flags__ & _HEAP_TYPE:
            return names
        if is_enum(cls):
            own = sorted(item for item in vars(cls).items() if type(item[1]) in (FunctionType, property))
            members = tuple((member.name, plain(member.value)) for member in members_of(cls))
            return names, [base.__name__ for base in cls.__mro__], members, *((n, self.describe(f)) for n, f in own)
        if type(cls) is not type and (
            type(cls) is not abc.ABCMeta or hasattr(vars(cls).get("__subclasshook__"), "__func__")
        ):  # it could answer `isinstance` in any way
            raise Indescribable(f"the metaclass of {cls.__name__}")
        members = tuple(sorted(item for item in vars(cls).items() if item[0] not in _INCIDENTAL_MEMBERS))
        return names, *map(self.describe, cls.__bases__), *((name, self._member(name, own)) for name, own in members)

    def _member(self, name: str, member: Any) -> Description:
        if name == "__dataclass_fields__":
            return tuple(map(self._field, member.values()))
        if name == "__dataclass_params__":
            return repr(member)
        if type(member) in (staticmethod, classmethod):
            return type(member).__name__, self._member(name, member.__func__)
        is_function = type(member) in (FunctionType, property) or references.uncompiled(member) is not member
        if is_function or plain(member) or versioned_name(member):
            return self.describe(member)
        return type(member).__qualname__, hasattr(member, "__get__")  # its value is read through a guard

    def _field(self, field: "dataclasses.Field[Any]") -> Description:
        lacks = [default is dataclasses.MISSING for default in (field.default, field.default_factory)]
        kind = getattr(getattr(field, "_field_type", None), "name", None)  # a field, a ClassVar or an InitVar
        return self._identity(field), field.name, kind, bool(field.init), bool(field.compare), *lacks


def plain(held: Any, nesting: Nesting | None = None) -> Description:
    """The description of an immutable value, which needs no identity. None for anything else."""
    cls = type(held)
    if held is None or held is Ellipsis or held is NotImplemented or cls in (bool, str, bytes):
        return (repr(held),)
    if cls is int:
        return "int", hex(held)
    if cls is float or cls is complex:
        return cls.__name__, struct.pack("dd", held.real, held.imag)
    if cls is range:
        return "range", plain((held.start, held.stop, held.step))
    if isinstance(held, np.number | np.bool_) and cls is held.dtype.type:
        return "scalar", held.dtype.char, held.tobytes()
    if isinstance(held, np.dtype) and not _has_metadata(held):
        return "dtype", held.char, repr(held)
    if cls is tuple or cls is frozenset:
        within = nesting or Nesting()
        items = within.walk(lambda item: plain(item, within), held)
        return None if None in items else (cls.__name__, *(items if cls is tuple else sorted(items, key=repr)))
    return None


def _has_metadata(dtype: np.dtype[Any]) -> bool:
    parts = [dtype.base] if dtype.subdtype else [dtype[name] for name in dtype.names or ()]
    return dtype.metadata is not None or any(map(_has_metadata, parts))


def describe_code(code: CodeType) -> Description:
    constants = [describe_code(held) if isinstance(held, CodeType) else plain(held) for held in code.co_consts]
    if None in constants:
        raise Indescribable(f"a constant of {code.co_name}")
    return *(getattr(code, name) for name in _CODE_FIELDS), *constants


def versioned_name(held: Any) -> tuple[str, str] | None:
    """The module and name of something that Python or NumPy defines."""
    if isinstance(held, np.ufunc):
        name = held.__name__
        return ("numpy", name) if vars(np).get(name) is held else None
    if not callable(held):
        return next((("numpy", name) for name in _INDEXED if getattr(np, name) is held), None)
    return name_within(held, _VERSIONED)


def scipy_name(held: Any) -> tuple[str, str] | None:
    """The module and name of something that SciPy defines. Its release goes with that in a description."""
    if isinstance(held, np.ufunc):
        name = held.__name__
        return (SPECIAL, name) if getattr(sys.modules.get(SPECIAL), name, None) is held else None
    return name_within(held, ("scipy",)) if callable(held) else None


def _release_of_scipy(held: Any) -> str | None:
    return str(sys.modules["scipy"].__version__) if scipy_name(held) else None


def name_within(held: Any, packages: tuple[str, ...]) -> tuple[str, str] | None:
    module, name = getattr(held, "__module__", None), getattr(held, "__qualname__", None)
    if not (isinstance(module, str) and isinstance(name, str) and module.partition(".")[0] in packages):
        return None
    return (module, name) if getattr(sys.modules.get(module), "__dict__", {}).get(name) is held else None
