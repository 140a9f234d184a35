"""Which of Python's objects can be copied to the heap and back, and what is in each."""

import abc
import array
import collections
from collections.abc import Sequence
from functools import lru_cache
from types import MemberDescriptorType, SimpleNamespace
from typing import Any, Generic

import numpy as np

from prong.abi.references import UNBOUND

_HEAP_TYPE, IMMUTABLE_TYPE = 1 << 9, 1 << 8
_HOOKS = ("__new__", "__getattribute__", "__getattr__", "__setattr__", "__delattr__", "__del__")
SETTINGS: dict[type, str] = {
    collections.defaultdict: "default_factory",
    collections.deque: "maxlen",
    array.array: "typecode",
}


@lru_cache(maxsize=256)
def why_not_plain(cls: type) -> str | None:
    """An instance of a plain class is its attributes and no more, and to read or set one runs no code."""
    if cls is SimpleNamespace:
        return None
    if any(
        base.__flags__ & (_HEAP_TYPE | IMMUTABLE_TYPE) != _HEAP_TYPE for base in cls.__mro__[:-1] if base is not Generic
    ):
        return f"`{cls.__name__}` is built into Python or an extension, or inherits from a class that is"
    if type(cls) not in (type, abc.ABCMeta):
        return f"`{cls.__name__}` has a metaclass"
    hook = next((name for name in _HOOKS if getattr(cls, name, None) is not getattr(object, name, None)), None)
    return hook and f"`{cls.__name__}` defines `{hook}`"


def own_attribute(instance: object, name: str) -> object:
    """Not its class's. UNBOUND if it has none."""
    if type(member := getattr(type(instance), name, None)) is MemberDescriptorType:
        try:
            return member.__get__(instance)
        except AttributeError:
            return UNBOUND
    return getattr(instance, "__dict__", {}).get(name, UNBOUND)


def set_own_attribute(instance: object, name: str, value: object) -> None:
    if type(getattr(type(instance), name, None)) is not MemberDescriptorType:
        if value is UNBOUND:
            getattr(instance, "__dict__", {}).pop(name, None)
        else:
            vars(instance)[name] = value
    elif value is not UNBOUND:
        setattr(instance, name, value)
    elif hasattr(instance, name):
        delattr(instance, name)


def field_values(objects: Sequence[Any], name: str) -> list[Any]:
    """What each has in the slot of this name."""
    if name[0] == "[":
        return [record[name[1:]] for record in objects]
    if type(objects[0]) is array.array:
        return [np.dtype(container.typecode) for container in objects]
    if type(objects[0]) in SETTINGS:
        return [getattr(container, name[1:]) for container in objects]
    return [own_attribute(instance, name[1:]) for instance in objects]
