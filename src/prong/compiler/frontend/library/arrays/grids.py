"""Evenly spaced numbers, and grids of coordinates. They are functions of the index, so they fuse into their readers."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from prong.compiler.frontend.library.arrays.creation import checked_shape, converted
from prong.compiler.frontend.library.common.arguments import (
    as_dtype,
    as_option,
    as_stored_array,
    promoted,
    require_default,
)
from prong.compiler.frontend.library.common.axes import as_indices
from prong.compiler.frontend.library.common.installed_numpy import LINSPACE_JOINS_EQUAL_INFINITIES
from prong.compiler.frontend.library.common.registry import composite, primitive
from prong.compiler.frontend.library.indexing.reshaping import flattened
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.constants import boolean, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Parts, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import static_flag
from prong.compiler.frontend.values.views import Elementwise, Index
from prong.compiler.ir.fold import select
from prong.compiler.ir.nodes import ONE, const
from prong.compiler.ir.types import I64

_TRUE, _FALSE, _XY, _INT = boolean(True), boolean(False), Static("xy"), Static(int)


@composite(np.linspace)
def linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None, axis: int = 0
) -> Any:
    num = operator.index(num)
    if num < 0:
        raise ValueError("Number of samples must be non-negative.")
    working = np.result_type(start, stop, 1.0)
    first, last = np.asarray(start, working)[()], np.asarray(stop, working)[()]
    is_level = first == last if LINSPACE_JOINS_EQUAL_INFINITIES else False
    gaps, span = num - 1 if endpoint else num, np.where(is_level, 0, last) - np.where(is_level, 0, first)
    step = span / max(gaps, 1)
    index = np.arange(num)[(slice(None),) + (None,) * np.ndim(span)]
    # A step that underflows to zero would lose the range, so then the division comes first.
    underflows = np.any(step == 0)
    points = index.astype(working) / (max(gaps, 1) if underflows else 1) * np.where(underflows, span, step) + first
    points = np.where(index == (gaps if gaps > 0 else -1), last, points)
    if dtype is not None:
        points = (np.floor(points) if np.dtype(dtype).kind in "iu" else points).astype(dtype)
    points = np.moveaxis(points, 0, axis)
    return (points, step if gaps > 0 else math.nan) if retstep else points


@composite(np.logspace)
def logspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10.0, dtype: Any = None, axis: int = 0
) -> Any:
    if np.ndim(base) > 0:
        rank = max(np.ndim(start), np.ndim(stop), np.ndim(base))
        start, stop = np.array(start, ndmin=rank), np.array(stop, ndmin=rank)
        base = np.expand_dims(np.array(base, ndmin=rank), axis)
    powers = np.power(base, np.linspace(start, stop, num, endpoint, axis=axis))
    return powers if dtype is None else powers.astype(dtype)


@composite(np.geomspace)
def geomspace(start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0) -> Any:
    if np.any(np.equal(start, 0)) or np.any(np.equal(stop, 0)):
        raise ValueError("Geometric sequence cannot include zero")
    working = np.result_type(np.asarray(start), np.asarray(stop), 1.0, np.dtype(dtype))
    sign = np.sign(np.asarray(start, working))
    first, last = np.asarray(start, working) / sign, np.asarray(stop, working) / sign
    points = np.logspace(np.log10(first), np.log10(last), num, endpoint, dtype=working)
    points[:1] = first
    if num > 1 and endpoint:
        points[-1] = last
    return np.moveaxis((points * sign).astype(working if dtype is None else dtype), 0, axis)


def _spread(line: Elementwise, axis: int, shape: Index) -> Elementwise:
    return Elementwise(line.dtype, shape, lambda index: line.element((index[axis],)), line.sources)


def _open_grid(context: Context, lines: Sequence[Elementwise], axes: Sequence[int]) -> Value:
    shapes = (
        tuple(line.shape[0] if k == axis else ONE for k in range(len(lines)))
        for line, axis in zip(lines, axes, strict=True)
    )
    return StaticTuple(tuple(arrays.store(context, grid) for grid in map(_spread, lines, axes, shapes)))


def _dense_grid(context: Context, lines: Sequence[Elementwise]) -> Value:
    """One array, whose first index says which coordinate."""

    def element(index: Index) -> Parts:
        chosen = lines[-1].element(index[-1:])
        for k, line in enumerate(lines[:-1]):
            pairs = zip(line.element((index[k + 1],)), chosen, strict=True)
            chosen = tuple(select(index[0].eq(k), new, old) for new, old in pairs)
        return chosen

    shape = checked_shape(context, (const(len(lines)), *(line.shape[0] for line in lines)), lines[0].dtype)
    return arrays.store(context, Elementwise(lines[0].dtype, shape, element))


@primitive(np.meshgrid)
def meshgrid(context: Context, *xi: Value, copy: Value = _TRUE, sparse: Value = _FALSE, indexing: Value = _XY) -> Value:
    require_default(context, copy=(copy, (True,)))
    axes = list(range(len(xi)))
    if as_option(context, "indexing", indexing, "xy", "ij") == "xy":
        axes[:2] = axes[:2][::-1]
    is_sparse = static_flag(context, sparse)
    lines = [arrays.elements_of(context, flattened(as_stored_array(context, x))) for x in xi]
    if is_sparse:
        return _open_grid(context, lines, axes)
    shape = tuple(lines[axis].shape[0] for axis in axes)
    return StaticTuple(
        tuple(
            arrays.store(context, _spread(line, axis, checked_shape(context, shape, line.dtype)))
            for line, axis in zip(lines, axes, strict=True)
        )
    )


@primitive(np.indices)
def indices(context: Context, dimensions: Value, dtype: Value = _INT, sparse: Value = _FALSE) -> Value:
    if not isinstance(dimensions, StaticTuple) or not dimensions.items:
        context.refuse("`dimensions` must be a tuple of one or more integers")
    element, extents = as_dtype(context, dtype), as_indices(context, dimensions)
    is_sparse = static_flag(context, sparse)
    counters = [Elementwise(I64.dtype, checked_shape(context, (n,), element), lambda index: index) for n in extents]
    lines = [converted(context, counter, element) for counter in counters]
    return _open_grid(context, lines, range(len(lines))) if is_sparse else _dense_grid(context, lines)


@composite(np.fromfunction)
def fromfunction(function: Any, shape: Any, *, dtype: Any = float, **kwargs: Any) -> Any:
    return function(*np.indices(shape, dtype), **kwargs)


def _points(key: Any, dtype: Any, may_be_negative: bool) -> Any:
    """One axis of a grid. A complex step is a number of points that includes the stop."""
    start, step = 0 if key.start is None else key.start, 1 if key.step is None else key.step
    if np.iscomplexobj(step):
        count = int(abs(step))
        return (
            np.arange(count).astype(dtype) * (1 if count == 1 else (key.stop - start) / (count - 1)) + start
        ).astype(dtype)
    count = key.stop - start if key.step is None and dtype.kind == "i" else math.ceil((key.stop - start) / step)
    if count < 0 and not may_be_negative:
        raise ValueError("negative dimensions are not allowed")
    return (np.arange(count).astype(dtype) * step + start).astype(dtype)


def _bounds(key: Any) -> Any:
    return [abs(bound) for bound in (key.start, key.stop, key.step) if bound is not None]


def _lone_points(key: Any) -> Any:
    if key.step is not None and np.iscomplexobj(key.step):
        return _points(key, np.result_type(*_bounds(key)), True)
    return np.arange(0 if key.start is None else key.start, key.stop, key.step)


def _register_grid(grid: object, is_sparse: bool) -> None:
    @primitive(grid, note="It is indexed with slices.")
    def index(context: Context, key: Value, /) -> Value:
        slices = key.items if isinstance(key, StaticTuple) and key.cls is tuple else (key,)
        if not slices or not all(
            isinstance(s, StaticTuple) and s.cls is slice and not is_none(s.items[1]) for s in slices
        ):
            context.refuse("a grid is indexed with slices that have a stop")
        if slices[0] is key:
            return context.call(Static(_lone_points), [key], {})
        bounds = (bound for item in slices for bound in context.call(Static(_bounds), [item], {}).children())
        options = [Static(promoted(context, bounds)), boolean(is_sparse)]
        points = (as_stored_array(context, context.call(Static(_points), [item, *options], {})) for item in slices)
        lines = [arrays.elements_of(context, line) for line in points]
        return _open_grid(context, lines, range(len(lines))) if is_sparse else _dense_grid(context, lines)


_register_grid(np.mgrid, is_sparse=False)
_register_grid(np.ogrid, is_sparse=True)


def _expanded(item: Any) -> Any:
    if not isinstance(item, slice):
        return np.asarray(item) if isinstance(item, (list, tuple, range, str)) else item
    start = 0 if item.start is None else item.start
    if item.step is not None and np.iscomplexobj(item.step):
        return np.linspace(start, item.stop, int(abs(item.step)))
    return np.arange(start, item.stop, item.step)


def _pieces(key: Any) -> Any:
    items = [_expanded(item) for item in (key if isinstance(key, tuple) else (key,))]
    dtype = np.result_type(*items)
    return [np.atleast_1d(np.asarray(item, dtype)) for item in items]


@composite(np.r_, note="It is indexed with arrays, numbers and slices.")
def join_rows(key: Any, /) -> Any:
    return np.concatenate(_pieces(key))


@composite(np.c_, note="It is indexed with arrays, numbers and slices.")
def join_columns(key: Any, /) -> Any:
    return np.concatenate([piece[:, None] if piece.ndim == 1 else piece for piece in _pieces(key)], -1)


@composite(np.ix_)
def open_mesh(*args: Any) -> Any:
    lines = [np.asarray(arg) for arg in args]
    for line in lines:
        if line.ndim != 1:
            raise ValueError("Cross index must be 1 dimensional")
    last = len(lines) - 1
    return tuple(
        (np.nonzero(line)[0] if line.dtype == bool else line)[(None,) * k + (slice(None),) + (None,) * (last - k)]
        for k, line in enumerate(lines)
    )
