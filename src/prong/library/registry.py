"""The table of what compiled code may call, keyed by the function itself, so that any import style finds it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from prong.staging.values import Value

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(eq=False)
class Primitive:
    """Called with the context, then the arguments as values."""

    emit: Callable[..., Value]
    takes_lazy: bool = False  # it accepts array expressions that have not been stored

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.emit)


FUNCTIONS: dict[object, Primitive | Callable[..., Any]] = {}


def primitive(*targets: object, takes_lazy: bool = False) -> Callable[[F], F]:
    def register(emit: F) -> F:
        FUNCTIONS.update(dict.fromkeys(targets, Primitive(emit, takes_lazy)))
        return emit

    return register


def composite(*targets: object) -> Callable[[F], F]:
    def register(function: F) -> F:
        FUNCTIONS.update(dict.fromkeys(targets, function))
        return function

    return register


def lookup(target: object) -> Primitive | Callable[..., Any] | None:
    try:
        return FUNCTIONS.get(target)
    except TypeError:  # unhashable, so not a function of ours
        return None


def array_method(name: str) -> object | None:
    """The key under which a method of arrays is registered, if it is."""
    method = getattr(np.ndarray, name, None)
    return method if lookup(method) else None
