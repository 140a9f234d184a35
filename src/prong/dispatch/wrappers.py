"""The Python function that stands for whatever `prong.jit` was given, with the same meaning."""

import functools
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from prong.abi import references
from prong.abi.signature.groups import is_record_class


def function_for(target: Callable[..., Any]) -> FunctionType:
    """A decorator's wrapper is a function in its own right, and is compiled as one."""
    if isinstance(target, FunctionType) and not references.is_under_errstate(target):
        return target
    inner = _inner(target)
    function_for(references.uncompiled(inner))  # so that a refusal comes now, and names what is at fault

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return target(*args, **kwargs)

    wrapper.__name__ = wrapper.__qualname__ = getattr(inner, "__name__", wrapper.__name__)
    assert isinstance(wrapper, FunctionType)
    return wrapper


def hint_for(function: FunctionType) -> str | None:
    """What to add to a refusal, which may be of a decorator's code and not of the user's."""
    if "__wrapped__" not in vars(function):
        return None
    return (
        f"`{function.__name__}` has a decorator, which is compiled with it. To run the decorator as Python, "
        "put `@prong.jit` below it, or pass `f.__wrapped__`."
    )


def _inner(target: Any) -> Any:
    """What it calls, for the wrappers that the front end sees through."""
    cls = type(target)
    if references.is_under_errstate(target):
        return target.__wrapped__
    if cls is functools.partial:
        return target.func
    if cls is np.vectorize:
        return target.pyfunc
    if cls is MethodType and (isinstance(target.__self__, type) or is_record_class(type(target.__self__))):
        return target.__func__
    fix = ""
    if cls is MethodType:
        fix = (
            f": compiled code cannot read a `{type(target.__self__).__name__}`, so make that a frozen dataclass or a "
            "named tuple, or pass its attributes to a plain function"
        )
    elif isinstance(getattr(target, "__wrapped__", None), FunctionType) and not target.__module__.startswith("numpy"):
        fix = ": put `@prong.jit` below its decorator, or pass `f.__wrapped__` to leave the decorator out"
    elif callable(target):
        fix = ": pass a function that calls it, such as `lambda x: f(x)`"
    raise TypeError(f"prong.jit takes a function defined in Python, not an object of type `{cls.__name__}`{fix}")
