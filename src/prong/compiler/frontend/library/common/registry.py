"""The table of what compiled code may call, keyed by the function itself, so that any import style finds it."""

import builtins
import cmath
import inspect
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np

from prong.compiler.frontend.values.model import Value

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(eq=False)
class Primitive:
    """Called with the context, then the arguments as values."""

    emit: Callable[..., Value]
    takes_elementwise: bool = False  # it accepts array expressions that have not been stored


FUNCTIONS: dict[object, Primitive | Callable[..., Any]] = {}
NOTES: dict[object, str] = {}  # limits that the signature does not show, for the manual

_NAMESPACES = {
    "np.": np, "np.linalg.": np.linalg, "np.lib.stride_tricks.": np.lib.stride_tricks, "ndarray.": np.ndarray,
    "ufunc.": np.ufunc, "math.": math, "cmath.": cmath, "": builtins, "operator.": operator,
}  # fmt: skip


def primitive(*targets: object, takes_elementwise: bool = False, note: str = "") -> Callable[[F], F]:
    def register(emit: F) -> F:
        FUNCTIONS.update(dict.fromkeys(targets, Primitive(emit, takes_elementwise)))
        NOTES.update(dict.fromkeys(targets, note))
        return emit

    return register


def composite(*targets: object, note: str = "") -> Callable[[F], F]:
    def register(function: F) -> F:
        FUNCTIONS.update(dict.fromkeys(targets, function))
        NOTES.update(dict.fromkeys(targets, note))
        return function

    return register


def lookup(target: object) -> Primitive | Callable[..., Any] | None:
    try:
        return FUNCTIONS.get(target)
    except TypeError:  # unhashable, so not a function of ours
        return None


@cache
def signature_of(target: object) -> inspect.Signature:
    """The parameters that a registered function has here."""
    entry = FUNCTIONS[target]
    if not isinstance(entry, Primitive):
        return inspect.signature(entry)
    return inspect.Signature(list(inspect.signature(entry.emit).parameters.values())[1:])


def array_method(name: str) -> object | None:
    """The key under which a method of arrays is registered, if it is."""
    method = getattr(np.ndarray, name, None)
    return method if lookup(method) else None


@cache
def _spellings() -> dict[int, str]:
    """By the identity of each public object. Its own name wins over an alias."""
    found: dict[int, str] = {}
    for own_name_only in (True, False):
        for prefix, namespace in _NAMESPACES.items():
            for name, member in sorted(vars(namespace).items()):
                if name[0] != "_" and not (own_name_only and getattr(member, "__name__", None) != name):
                    found.setdefault(id(member), prefix + name)
    return found


def spelling(target: object) -> str | None:
    """How a user writes a function: `np.linalg.norm`, `ndarray.sum`, `math.sin`. None if it is not public."""
    return _spellings().get(id(target))
