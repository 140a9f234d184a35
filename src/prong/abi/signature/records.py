"""Named tuples and frozen dataclasses: which classes those are, their fields, and what would make one unsupported."""

import dataclasses
import functools
from typing import Any

# Special methods that compiled code would not call where Python does.
_ODD_METHODS = ("__getattribute__", "__index__")
_ODD_FOR_A_TUPLE = ("__getitem__", "__len__", "__iter__", "__reversed__", "__contains__", "__array__")


def is_frozen_dataclass(cls: Any) -> bool:
    return isinstance(cls, type) and dataclasses.is_dataclass(cls) and cls.__dataclass_params__.frozen  # type: ignore[attr-defined]


def field_names(cls: type) -> tuple[str, ...]:
    if dataclasses.is_dataclass(cls):
        return tuple(field.name for field in dataclasses.fields(cls))
    return ("start", "stop", "step") if cls is slice else getattr(cls, "_fields", ())


def is_record_class(cls: Any) -> bool:
    """Whether it is a named tuple or a frozen dataclass."""
    return is_frozen_dataclass(cls) or (isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_fields"))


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


def shadowing_in(value: object) -> str | None:
    hidden = [name for name in extra_attributes(value) if hasattr(type(value), name)]
    return f"`{hidden[0]}` of a {type(value).__name__} is set on the instance, but is no field" if hidden else None
