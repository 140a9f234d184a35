"""The table of the kinds of value that cross as their items: tuples, lists, records, closures and the like.

The keys, the guards, the front end's parameters, the native entry and the results all follow from an entry here.
"""

import dataclasses
import enum
import functools
import operator
import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from prong.abi import closures, streams
from prong.errors import CompileError, limits

# Special methods that compiled code would not call where Python does.
_ODD_METHODS = ("__getattribute__", "__index__")
_ODD_FOR_A_TUPLE = ("__getitem__", "__len__", "__iter__", "__reversed__", "__contains__", "__array__")


class Named(tuple[Any, ...]):
    """What the `**` parameter of a compiled function collects: each name, and then its value."""


def _without_constructor(cls: type, items: Sequence[Any]) -> Any:
    instance: Any = object.__new__(cls)
    for name, item in zip(field_names(cls), items, strict=True):
        object.__setattr__(instance, name, item)
    return instance


class GroupKind(NamedTuple):
    includes: Callable[[Any], bool]  # a class
    fields: Callable[[Any], tuple[str, ...]] = lambda _: ()  # of a class: the attributes that name its items
    items: Callable[[Any], Sequence[Any] | None] | None = None  # of a value, if not its fields; None for a constant
    make: Callable[[Any, Sequence[Any]], Any] = _without_constructor  # a result, from its class and its items


def _is_named_tuple(cls: Any) -> bool:
    return isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields")


def is_frozen_dataclass(cls: Any) -> bool:
    return isinstance(cls, type) and dataclasses.is_dataclass(cls) and cls.__dataclass_params__.frozen  # type: ignore[attr-defined]


def is_record_class(cls: Any) -> bool:
    return is_frozen_dataclass(cls) or _is_named_tuple(cls)


def is_enum(cls: Any) -> bool:
    """Flags are left out, since they combine into values that are no members. So are values that could change."""
    is_plain = isinstance(cls, enum.EnumMeta) and not issubclass(cls, enum.Flag) and not issubclass(cls, tuple)
    return is_plain and bool(members_of(cls))


@functools.lru_cache(maxsize=256)
def members_of(cls: Any) -> tuple[Any, ...]:
    members = tuple(cls)
    return members if all(_is_immutable(member.value) for member in members) else ()


def _is_immutable(value: object) -> bool:
    return (
        all(map(_is_immutable, value)) if type(value) is tuple else type(value) in (bool, int, float, str, type(None))
    )


def _parts_of_method(method: Any) -> Sequence[Any] | None:
    """That of a random generator is known by its name."""
    if streams.kind_of(type(method.__self__)):
        return method.__self__, method.__name__
    return (method.__self__, method.__func__) if type(method) is types.MethodType else None


def _sequence(value: Sequence[Any]) -> Sequence[Any]:
    if len(value) > limits.LONGEST_SEQUENCE:
        summary = f"a {type(value).__name__} of more than {limits.LONGEST_SEQUENCE} items is not supported"
        raise CompileError(summary, fix="use an array")
    return value


GROUP_KINDS = [
    GroupKind(lambda cls: cls in (tuple, list, Named), items=_sequence, make=operator.call),
    GroupKind(_is_named_tuple, lambda cls: cls._fields, _sequence, tuple.__new__),
    GroupKind(
        is_enum, items=lambda own: (members_of(own.__class__).index(own),), make=lambda cls, at: members_of(cls)[at[0]]
    ),
    GroupKind(is_frozen_dataclass, lambda cls: tuple(field.name for field in dataclasses.fields(cls))),
    GroupKind(lambda cls: cls is slice, lambda _: ("start", "stop", "step"), make=lambda _, items: slice(*items)),
    GroupKind(lambda cls: cls is types.FunctionType, items=closures.parts_of),
    GroupKind(lambda cls: cls in (types.MethodType, types.BuiltinMethodType), items=_parts_of_method),
    # One record of a structured array is a view of it.
    GroupKind(lambda cls: cls is np.void, items=lambda item: (np.asarray(item),) if item.dtype.names else None),
]


@functools.lru_cache(maxsize=256)
def _kind_of(cls: Any) -> GroupKind | None:
    return next((kind for kind in GROUP_KINDS if kind.includes(cls)), None)


def field_names(cls: type) -> tuple[str, ...]:
    return kind.fields(cls) if (kind := _kind_of(cls)) else ()


def items_of(value: Any) -> Sequence[Any] | None:
    """None if it is no group."""
    cls: Any = type(value)
    if not (kind := _kind_of(cls)):
        return None
    if is_record_class(cls) and (oddity := oddity_of(cls) or _shadowing_in(value)):
        raise CompileError(oddity)
    return kind.items(value) if kind.items else [getattr(value, name) for name in kind.fields(cls)]


def has_maker(cls: type) -> bool:
    return _kind_of(cls) is not None and cls not in (types.FunctionType, types.MethodType, types.BuiltinMethodType)


def maker_of(cls: type) -> Callable[[Sequence[Any]], Any]:
    """From the items to the whole. No constructor runs: it already has, or there is none."""
    kind = _kind_of(cls)
    assert kind is not None
    return functools.partial(kind.make, cls)


def oddity_of(cls: type) -> str | None:
    """Why instances of this named tuple or frozen dataclass are not supported, if they are not."""
    base, names = (tuple, _ODD_METHODS + _ODD_FOR_A_TUPLE) if issubclass(cls, tuple) else (object, _ODD_METHODS)
    odd = [name for name in names if getattr(cls, name, base) is not getattr(base, name, base)]
    return f"`{cls.__name__}` defines `{odd[0]}`, which is not supported" if odd else None


def extra_attributes(value: object) -> list[str]:
    """What an instance holds beside its fields and its cached properties."""
    cls = type(value)
    others = [name for name in getattr(value, "__dict__", ()) if name not in field_names(cls)]
    return [name for name in others if not isinstance(getattr(cls, name, None), functools.cached_property)]


def _shadowing_in(value: object) -> str | None:
    hidden = [name for name in extra_attributes(value) if hasattr(type(value), name)]
    return f"`{hidden[0]}` of a {type(value).__name__} is set on the instance, but is no field" if hidden else None
