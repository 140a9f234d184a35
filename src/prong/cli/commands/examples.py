"""Make example arguments from text such as `f64[512, 512]`, `f32(0.5)`, `(3, 4)` and `steps=100`."""

import ast
from collections.abc import Sequence
from typing import Any

import numpy as np

from prong.abi.declarations import DTYPES, SHORT_NAMES, ArrayType, with_dense_examples
from prong.cli.commands import CommandError

_SHORT_NAMES = ", ".join(sorted(SHORT_NAMES.values(), key=lambda name: (name[0], len(name), name)))
_FORMS = "write an array as 'f64[512,512]', a typed number as 'f32(0.5)', or a Python literal"


class _Flaw(Exception):
    """What is wrong with one argument's text."""


def examples_from(texts: Sequence[str]) -> tuple[list[Any], dict[str, Any]]:
    """The positional arguments and the named ones. Their arrays take no memory, and nothing may run on them."""
    positional, named = types_from(texts)
    positional, values = with_dense_examples((positional, list(named.values())))
    return positional, dict(zip(named, values, strict=True))


def types_from(texts: Sequence[str]) -> tuple[list[Any], dict[str, Any]]:
    """Likewise, with an `ArrayType` for each array."""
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
            return _array(_dtype(name), extents)
        case ast.Attribute(ast.Subscript() as array, "T"):
            return _value(array).T
        case ast.Call(ast.Name(name), [number], []):
            return _typed(_dtype(name), _value(number))
        case ast.Name("inf" | "nan") | ast.UnaryOp(ast.USub(), ast.Name("inf")):
            return float(ast.unparse(node))
        case ast.Name(name) if name in DTYPES:
            return DTYPES[name].type(1)
        case ast.Tuple(items):
            return tuple(map(_value, items))
        case ast.List(items):
            return list(map(_value, items))
    return ast.literal_eval(node)


def _dtype(name: str) -> np.dtype[Any]:
    if name not in DTYPES:
        raise _Flaw(f"`{name}` is not a dtype: use {_SHORT_NAMES}, or NumPy's names for them")
    return DTYPES[name]


def _typed(dtype: np.dtype[Any], number: Any) -> Any:
    if not isinstance(number, int | float | complex):
        raise _Flaw(f"{dtype} takes one number")
    try:
        with np.errstate(over="raise"):
            return dtype.type(number)
    except ArithmeticError:
        raise _Flaw(f"{number} does not fit {dtype}") from None


def _array(dtype: np.dtype[Any], node: ast.expr) -> ArrayType:
    items = node.elts if isinstance(node, ast.Tuple) else [node]
    shape, typical = tuple(zip(*map(_extent, items), strict=True)) or ((), ())
    try:
        (array := ArrayType(dtype, shape, typical=typical)).dense(1)
    except (OSError, OverflowError, ValueError):
        raise _Flaw("no array of this shape fits in the address space") from None
    return array


def _extent(node: ast.expr) -> tuple[int | None, int | None]:
    """The only one that is allowed, and the one to schedule for."""
    match node:
        case ast.Constant(extent) if type(extent) is int:
            return extent, extent
        case ast.Slice(None, None, None):
            return None, None
        case ast.Slice(None, ast.Constant(extent), None) if type(extent) is int:
            return None, extent
    raise _Flaw("each extent must be a whole number, 0 or more, or `:` for any, as in 'f64[:,3]'")
