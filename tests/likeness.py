"""Compare all that a caller can see of two calls: types, order, which objects are one, errors, text and streams."""

import array
import collections
import contextlib
import copy
import enum
import io
import random

import numpy as np


def example(*inputs, rounding=False, messages=True):
    """Mark a program, with a tuple of arguments for each call. Each call gets a deep copy."""

    def mark(function):
        function.inputs, function.rounding, function.messages = inputs or [()], rounding, messages
        return function

    return mark


def outline(value, seen, rounding=False):
    """Plain data that is equal for two values just if nothing tells them apart."""

    def inner(part):
        return outline(part, seen, rounding)

    cls = type(value)
    if isinstance(value, float | np.floating):
        return cls.__name__, f"{value:.9g}" if rounding else repr(float(value))
    if isinstance(value, int | complex | str | bytes | np.generic | enum.Enum | type | None) or callable(value):
        return cls.__name__, repr(value)
    if isinstance(value, tuple | frozenset):
        return cls.__name__, *map(inner, value)
    identity = _place_of(value) if cls is np.ndarray else id(value)
    if identity in seen:
        return "again", seen[identity][0]
    if cls is not np.ndarray or value.size:
        seen[identity] = len(seen), value
    if cls is np.ndarray:
        shares = [k for k, other in seen.values() if type(other) is cls and np.shares_memory(value, other)]
        return str(value.dtype), value.shape, shares, *map(inner, value.ravel())
    if isinstance(value, dict):
        return cls.__name__, *((inner(key), inner(item)) for key, item in value.items())
    if cls in (list, set, bytearray, collections.deque, array.array):
        return cls.__name__, getattr(value, "maxlen", None), *map(inner, value)
    if cls in (random.Random, np.random.RandomState, np.random.Generator):
        return repr(value.getstate() if cls is random.Random else _numpy_state(value))
    names = sorted([*getattr(value, "__dict__", ()), *getattr(cls, "__slots__", ())])
    return cls.__name__, *((name, inner(getattr(value, name, "absent"))) for name in names)


def _place_of(view):
    """An array is known by its memory and layout, as in compiled code."""
    return view.ctypes.data, view.dtype, view.shape, *(view.strides[k] for k, n in enumerate(view.shape) if n > 1)


def _numpy_state(rng):
    state = rng.get_state(legacy=False) if isinstance(rng, np.random.RandomState) else rng.bit_generator.state
    with np.printoptions(threshold=10**6):
        return repr(state)


def behaviour(function, arguments, rounding=False, messages=True, passing=()):
    """`passing` are exceptions that are no part of it."""
    random.seed(5)
    np.random.seed(5)
    with contextlib.redirect_stdout(io.StringIO()) as printed, np.errstate(all="ignore"):
        try:
            result = function(*arguments)
        except passing:
            raise
        except Exception as error:
            result = type(error), error.args if messages else ()
    streams = random.random(), random.gauss(0, 1), np.random.randn(), np.random.rand()
    parts = {"result": result, "arguments": arguments, "streams": streams, "printed": printed.getvalue()}
    seen = {}
    return {name: outline(part, seen, rounding) for name, part in parts.items()}


def assert_alike(function, compiled, passing=()):
    for arguments in function.inputs:
        terms = function.rounding, function.messages
        wanted = behaviour(function, copy.deepcopy(arguments), *terms)
        assert behaviour(compiled, copy.deepcopy(arguments), *terms, passing) == wanted, arguments
