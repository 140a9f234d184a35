"""Make example arguments from text such as `f64[512, 512]`, `f32(0.5)`, `(3, 4)` and `steps=100`."""

import ast
import math
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prong.abi.structures import NUMBER_DTYPES
from prong.cli.commands import CommandError
from prong.target.systems import SYSTEM

_DTYPES = {"bool" if d.kind == "b" else f"{d.kind}{8 * d.itemsize}": d for d in map(np.dtype, NUMBER_DTYPES)}
_SHORT_NAMES = ", ".join(sorted(_DTYPES, key=lambda name: (name[0], len(name), name)))
_DTYPES |= {dtype.name: dtype for dtype in _DTYPES.values()}
_FORMS = "write an array as 'f64[512,512]', a typed number as 'f32(0.5)', or a Python literal"


class _Flaw(Exception):
    """What is wrong with one argument's text."""


def examples_from(texts: Sequence[str]) -> tuple[list[Any], dict[str, Any]]:
    """The positional arguments and the named ones."""
    positional: list[Any] = []
    named: dict[str, Any] = {}
    for text in map(str.strip, texts):
        name, equals, rest = text.partition("=")
        if not (equals and name.isidentifier()):
            positional.append(_example(text))
        elif name in named:
            raise CommandError(f"the argument `{name}` is given twice")
        else:
            named[name] = _example(rest.strip())
    return positional, named


def _example(text: str) -> Any:
    try:
        return _value(ast.parse(text, mode="eval").body)
    except _Flaw as flaw:
        raise CommandError(f"bad argument {text!r}: {flaw}") from None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise CommandError(f"bad argument {text!r}: {_FORMS}") from None


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Subscript(ast.Name(name), extents):
            return _unfilled(_dtype(name), _shape(extents))
        case ast.Attribute(ast.Subscript() as array, "T"):
            return _value(array).T
        case ast.Call(ast.Name(name), [number], []):
            return _typed(_dtype(name), _value(number))
        case ast.Name("inf" | "nan") | ast.UnaryOp(ast.USub(), ast.Name("inf")):
            return float(ast.unparse(node))
        case ast.Name(name) if name in _DTYPES:
            return _DTYPES[name].type(1)
        case ast.Tuple(items):
            return tuple(map(_value, items))
        case ast.List(items):
            return list(map(_value, items))
    return ast.literal_eval(node)


def _dtype(name: str) -> np.dtype[Any]:
    if name not in _DTYPES:
        raise _Flaw(f"`{name}` is not a dtype: use {_SHORT_NAMES}, or NumPy's names for them")
    return _DTYPES[name]


def _typed(dtype: np.dtype[Any], number: Any) -> Any:
    if not isinstance(number, int | float | complex):
        raise _Flaw(f"{dtype} takes one number")
    try:
        with np.errstate(over="raise"):
            return dtype.type(number)
    except ArithmeticError:
        raise _Flaw(f"{number} does not fit {dtype}") from None


def _shape(node: ast.expr) -> tuple[int, ...]:
    extents = [getattr(item, "value", None) for item in (node.elts if isinstance(node, ast.Tuple) else [node])]
    shape = tuple(extent for extent in extents if type(extent) is int)
    if len(shape) < len(extents):
        raise _Flaw("each extent must be a whole number, 0 or more, as in 'f64[512,512]'")
    return shape


def _unfilled(dtype: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Zeros that take no memory, whatever their size. They claim to be writeable, which is safe as nothing runs."""
    try:
        address, pages = SYSTEM.untouched_pages(max(math.prod(shape) * dtype.itemsize, 1))
        interface = {"version": 3, "shape": shape, "typestr": dtype.str, "data": (address, False)}
        return np.asarray(SimpleNamespace(__array_interface__=interface, pages=pages))
    except (OSError, OverflowError, ValueError):
        raise _Flaw("no array of this shape fits in the address space") from None
