"""Diagonal and triangular matrices, and the indices of their parts."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from prong.compiler.frontend.library.arrays.creation import checked_shape, copy_method
from prong.compiler.frontend.library.common.arguments import as_array, as_dtype, as_stored_array
from prong.compiler.frontend.library.common.registry import composite, primitive
from prong.compiler.frontend.library.indexing.laying_out import of_triangle
from prong.compiler.frontend.library.indexing.shapes import diagonal, diagonal_of
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.casts import cast_parts
from prong.compiler.frontend.values.constants import NONE, integer, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.kinds import DType
from prong.compiler.frontend.values.model import Parts, Static, Value
from prong.compiler.frontend.values.numbers import as_index
from prong.compiler.frontend.values.views import Elementwise, Index
from prong.compiler.ir.fold import select
from prong.compiler.ir.nodes import ZERO, Node, const
from prong.compiler.ir.types import MAX_EXTENT, part_type

_ZERO, _FLOAT, _C = integer(0), Static(float), Static("C")


def _one_if(condition: Node, dtype: DType) -> Parts:
    """A choice between constants is a mask on the lanes, which is cheaper than converting a bool."""
    part = part_type(dtype)
    return cast_parts((select(condition, const(1, part), const(0, part)),), dtype)


@primitive(np.eye)
def eye(
    context: Context, N: Value, M: Value = NONE, k: Value = _ZERO, dtype: Value = _FLOAT, order: Value = _C
) -> Value:
    element, offset = as_dtype(context, dtype), as_index(context, k)
    shape = checked_shape(context, (as_index(context, N), as_index(context, N if is_none(M) else M)), element)
    ones = Elementwise(element, shape, lambda at: _one_if(at[1].eq(at[0] + offset), element))
    return copy_method(context, ones, order)


@composite(np.identity)
def identity(n: int, dtype: Any = None) -> Any:
    return np.eye(n, dtype=dtype)


@primitive(np.tri)
def tri(context: Context, N: Value, M: Value = NONE, k: Value = _ZERO, dtype: Value = _FLOAT) -> Value:
    element, offset = as_dtype(context, dtype), as_index(context, k)
    rows, columns = (context.facts.refine(as_index(context, n).max(0)) for n in (N, N if is_none(M) else M))
    shape = checked_shape(context, (rows, columns), element)
    return Elementwise(element, shape, lambda at: _one_if(at[1] - at[0] <= offset, element))


def _register_triangle(function: object, keeps: Callable[[Node, Node], Node]) -> None:
    @primitive(function, takes_elementwise=True)
    def triangle(context: Context, m: Value, k: Value = _ZERO) -> Value:
        source, offset = as_array(context, m), as_index(context, k)
        if not source.shape:
            context.fail(TypeError, "a triangle needs an array of at least one dimension")
        elements = arrays.stretched(context, source, source.shape * 2 if len(source.shape) == 1 else source.shape)

        def element(at: Index) -> Parts:
            return tuple(select(keeps(at[-1] - at[-2], offset), x, const(0, x.scalar)) for x in elements.element(at))

        return arrays.result_of(context, replace(elements, element=element, layout=of_triangle(elements)))


_register_triangle(np.tril, operator.le)
_register_triangle(np.triu, operator.ge)


@primitive(np.diag)
def diag(context: Context, v: Value, k: Value = _ZERO) -> Value:
    source, offset = as_stored_array(context, v), as_index(context, k)
    if len(source.shape) == 2:
        return diagonal(context, source, k)
    if len(source.shape) != 1:
        context.fail(ValueError, "Input must be 1- or 2-d.")
    context.require((offset >= -MAX_EXTENT) & (offset <= MAX_EXTENT), ValueError, "array is too big")
    side = source.shape[0] + context.facts.refine(offset.max(-offset))
    shape = checked_shape(context, (side, side), source.dtype)
    result = arrays.store(context, arrays.constant_array(source.dtype, cast_parts((ZERO,), source.dtype), shape))
    line = replace(diagonal_of(context, result, offset), shape=source.shape)
    arrays.fill(context, line, arrays.elements_of(context, source))
    return result


@composite(np.diagflat)
def diagflat(v: Any, k: int = 0) -> Any:
    return np.diag(np.asarray(v).flatten(), k)


@composite(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    if a.ndim < 2:
        raise ValueError("array must be at least 2-d")
    if a.ndim > 2 and min(a.shape) != max(a.shape):
        raise ValueError("All dimensions of input must be of equal length")
    if a.ndim == 2 and wrap:
        a.flat[:: a.shape[1] + 1] = val
        return
    values = np.asarray(val, a.dtype)
    for k in range(min(a.shape) if values.size else 0):
        a[(k,) * a.ndim] = values.flat[k % values.size]


@composite(np.diag_indices)
def diag_indices(n: int, ndim: int = 2) -> Any:
    return (np.arange(n),) * ndim


@composite(np.diag_indices_from)
def diag_indices_from(arr: Any) -> Any:
    if arr.ndim < 2 or min(arr.shape) != max(arr.shape):
        raise ValueError("input array must be at least 2-d, with all dimensions of equal length")
    return diag_indices(len(arr), arr.ndim)


def _band_indices(rows: int, columns: int, lowest: int, highest: int) -> Any:
    """Of the diagonals from `lowest` to `highest`, in row order."""
    count = 0
    for i in range(rows):
        count += max(min(i + highest + 1, columns) - max(i + lowest, 0), 0)
    down, across = np.empty(count, np.int64), np.empty(count, np.int64)
    start = 0
    for i in range(rows):
        first = max(i + lowest, 0)
        length = max(min(i + highest + 1, columns) - first, 0)
        down[start : start + length] = i
        across[start : start + length] = np.arange(first, first + length)
        start += length
    return down, across


@composite(np.tril_indices)
def tril_indices(n: int, k: int = 0, m: int | None = None) -> Any:
    rows = operator.index(n)
    return _band_indices(rows, operator.index(n if m is None else m), -rows, operator.index(k))


@composite(np.triu_indices)
def triu_indices(n: int, k: int = 0, m: int | None = None) -> Any:
    columns = operator.index(n if m is None else m)
    return _band_indices(operator.index(n), columns, operator.index(k), columns)


@composite(np.tril_indices_from)
def tril_indices_from(arr: Any, k: int = 0) -> Any:
    rows, columns = arr.shape
    return tril_indices(rows, k, columns)


@composite(np.triu_indices_from)
def triu_indices_from(arr: Any, k: int = 0) -> Any:
    rows, columns = arr.shape
    return triu_indices(rows, k, columns)


@composite(np.vander)
def vander(x: Any, N: int | None = None, increasing: bool = False) -> Any:
    x = np.asarray(x)
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    count = len(x) if N is None else operator.index(N)
    result = np.empty((len(x), count), np.promote_types(x.dtype, int))
    powers = result if increasing else result[:, ::-1]
    for i in range(len(x)):
        power = base = result.dtype.type(x[i])
        powers[i, :1] = 1
        for k in range(1, count):
            powers[i, k] = power
            power *= base
    return result
