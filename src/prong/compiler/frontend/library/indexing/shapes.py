"""Other views of the same elements: transposes, flips, windows and new axes."""

from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.arguments import as_array, as_stored_array, require_default
from prong.compiler.frontend.library.common.axes import (
    as_axes,
    as_axis,
    as_indices,
    integer_tuple,
    integers_of,
    items_of,
)
from prong.compiler.frontend.library.common.registry import composite, primitive
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.constants import NONE, boolean, integer, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Mixed, Number, StaticTuple, Value
from prong.compiler.frontend.values.numbers import as_index
from prong.compiler.frontend.values.views import Array, Index
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import FALSE, ONE, ZERO, Node

_ZERO, _ONE, _FALSE = integer(0), integer(1), boolean(False)


@primitive(np.transpose, np.permute_dims)
def transpose(context: Context, a: Value, axes: Value = NONE) -> Value:
    array = as_stored_array(context, a)
    order = as_axes(context, axes if is_none(axes) else StaticTuple(integers_of(context, axes)), len(array.shape))
    if len(order) != len(array.shape):
        context.fail(ValueError, "axes don't match array")
    return array.transposed(order[::-1] if is_none(axes) else order)


@primitive(np.ndarray.transpose)
def transpose_method(context: Context, a: Value, *axes: Value) -> Value:
    return transpose(context, a, axes[0] if len(axes) == 1 else StaticTuple(axes) if axes else NONE)


@primitive(np.swapaxes, np.ndarray.swapaxes)
def swapaxes(context: Context, a: Value, axis1: Value, axis2: Value) -> Value:
    array = as_stored_array(context, a)
    order = list(range(len(array.shape)))
    first, second = (as_axis(context, axis, len(order)) for axis in (axis1, axis2))
    order[first], order[second] = second, first
    return array.transposed(order)


@primitive(np.matrix_transpose)
def matrix_transpose(context: Context, x: Value, /) -> Value:
    if len(as_array(context, x).shape) < 2:
        context.fail(ValueError, "Input array must be at least 2-dimensional")
    return swapaxes(context, x, integer(-1), integer(-2))


def each_transposed(matrices: Array) -> Array:
    return matrices.transposed((*range(len(matrices.shape) - 2), -1, -2))


@primitive(np.moveaxis)
def moveaxis(context: Context, a: Value, source: Value, destination: Value) -> Array:
    array = as_stored_array(context, a)
    rank = len(array.shape)
    moved, places = (as_axes(context, StaticTuple(integers_of(context, axes)), rank) for axes in (source, destination))
    if len(moved) != len(places):
        context.fail(ValueError, "`source` and `destination` arguments must have the same number of elements")
    by_place, others = dict(zip(places, moved, strict=True)), (k for k in range(rank) if k not in moved)
    return array.transposed(by_place[place] if place in by_place else next(others) for place in range(rank))


def sliced(array: Array, axis: int, start: Node, length: Node) -> Array:
    """A stretch of one axis that is known to be in range."""
    origin = array.position(tuple(start if k == axis else ZERO for k in range(len(array.shape))))
    return replace(array, origin=origin, shape=with_item(array.shape, axis, length))


def with_item(index: Index, axis: int, item: Node) -> Index:
    return (*index[:axis], item, *index[axis + 1 :])


def with_rank(array: Array, rank: int) -> Array:
    """With leading axes of extent 1, if it has too few."""
    added = rank - len(array.shape)
    return array.with_axes((ONE,) * added + array.shape, (array.no_step,) * added + array.steps) if added > 0 else array


def at_least(context: Context, value: Value, rank: int) -> Array:
    array = as_stored_array(context, value)
    if rank == 3 and len(array.shape) < 3:  # the third axis is a depth, so it comes last
        return expand_dims(context, with_rank(array, 2), integer(2))
    return with_rank(array, rank)


def _register_at_least(function: object, rank: int) -> None:
    @primitive(function)
    def widen(context: Context, *arys: Value) -> Value:
        results = tuple(at_least(context, value, rank) for value in arys)
        return results[0] if len(results) == 1 else StaticTuple(results)


for _rank, _function in enumerate((np.atleast_1d, np.atleast_2d, np.atleast_3d), 1):
    _register_at_least(_function, _rank)


@primitive(np.diagonal, np.ndarray.diagonal)
def diagonal(context: Context, a: Value, offset: Value = _ZERO, axis1: Value = _ZERO, axis2: Value = _ONE) -> Array:
    array = as_stored_array(context, a)
    if len(array.shape) < 2:
        context.fail(ValueError, "diag requires an array of at least two dimensions")
    first, second = (as_axis(context, axis, len(array.shape)) for axis in (axis1, axis2))
    if first == second:
        context.fail(ValueError, "axis1 and axis2 cannot be the same")
    matrices = array.transposed([*(k for k in range(len(array.shape)) if k not in (first, second)), first, second])
    return replace(diagonal_of(context, matrices, as_index(context, offset)), writeable=FALSE)


def diagonal_of(context: Context, matrices: Array, offset: Node) -> Array:
    """Along the last two axes."""
    *batch, rows, columns = matrices.shape
    refine = context.facts.refine
    top, left = refine(-refine(refine(offset.min(ZERO)).max(-rows))), refine(refine(offset.max(ZERO)).min(columns))
    step = tuple(down + across for down, across in zip(*matrices.steps[-2:], strict=True))
    return replace(
        matrices,
        origin=matrices.position((*(ZERO for _ in batch), top, left)),
        shape=(*batch, refine((rows - top).min(columns - left))),
        steps=(*matrices.steps[:-2], step),
    )


@primitive(np.lib.stride_tricks.sliding_window_view, note="The view is read-only.")
def sliding_window_view(
    context: Context, x: Value, window_shape: Value, axis: Value = NONE, *, writeable: Value = _FALSE
) -> Value:
    require_default(context, writeable=(writeable, (False,)))
    array, windows = as_stored_array(context, x), as_indices(context, window_shape)
    rank = len(array.shape)
    axes = list(range(rank)) if is_none(axis) else [as_axis(context, item, rank) for item in integers_of(context, axis)]
    if len(axes) != len(windows):
        context.fail(ValueError, "Must provide matching length window_shape and axis")
    shape = list(array.shape)
    for k, window in zip(axes, windows, strict=True):
        context.require(window >= 0, ValueError, "`window_shape` cannot contain negative values")
        context.require(window <= shape[k], ValueError, "window shape cannot be larger than input array shape")
        shape[k] = shape[k] - window + 1
    steps = (*array.steps, *(array.steps[k] for k in axes))
    return replace(array.with_axes((*shape, *windows), steps), writeable=FALSE)


@primitive(np.flip)
def flip(context: Context, m: Value, axis: Value = NONE) -> Value:
    array = as_stored_array(context, m)
    flipped = as_axes(context, axis, len(array.shape))
    origin = array.position(tuple(extent - 1 if k in flipped else ZERO for k, extent in enumerate(array.shape)))
    steps = tuple(tuple(-stride for stride in step) if k in flipped else step for k, step in enumerate(array.steps))
    return replace(array, origin=origin, steps=steps) if steps else arrays.read_element(context, array, ())


@primitive(np.expand_dims)
def expand_dims(context: Context, a: Value, axis: Value) -> Array:
    array = as_stored_array(context, a)
    axes = list(zip(array.shape, array.steps, strict=True))
    for new in sorted(as_axes(context, axis, len(axes) + len(items_of(axis)))):
        axes.insert(new, (ONE, array.no_step))
    return array.with_axes((extent for extent, _ in axes), (step for _, step in axes))


@primitive(np.squeeze, np.ndarray.squeeze)
def squeeze(context: Context, a: Value, axis: Value = NONE) -> Value:
    array = as_stored_array(context, a)
    dropped = as_axes(context, axis, len(array.shape))
    if is_none(axis):
        dropped = [k for k in dropped if context.require_static(array.shape[k].eq(1))]
    if isinstance(a, Number | Mixed) and not dropped:
        return a
    for k in dropped:
        context.require(
            array.shape[k].eq(1), ValueError, "cannot select an axis to squeeze out which has size not equal to one"
        )
    return array.transposed(k for k in range(len(array.shape)) if k not in dropped)


@primitive(np.broadcast_to)
def broadcast_to(context: Context, array: Value, shape: Value) -> Value:
    source, extents = as_stored_array(context, array), as_indices(context, shape)
    for extent in extents:
        context.require(extent >= 0, ValueError, "all elements of broadcast shape must be non-negative")
    arrays.check_fits(context, source.shape, extents)
    added = len(extents) - len(source.shape)
    scales = map(arrays.stretch_factor, [context] * len(source.shape), source.shape, extents[added:])
    steps = [tuple(stride * scale for stride in step) for step, scale in zip(source.steps, scales, strict=True)]
    return replace(source.with_axes(extents, [source.no_step] * added + steps), writeable=FALSE)


@primitive(np.broadcast_shapes)
def broadcast_shapes(context: Context, *args: Value) -> Value:
    shapes = [as_indices(context, shape) for shape in args]
    for extent in chain(*shapes):
        context.require(extent >= 0, ValueError, "negative dimensions are not allowed")
    return integer_tuple(arrays.common_shape(context, [(), *shapes]))


@primitive(np.broadcast_arrays, note="A result that was stretched is read-only, where NumPy warns of a write.")
def broadcast_arrays(context: Context, *args: Value) -> Value:
    sources = [as_stored_array(context, value) for value in args]
    shape = arrays.common_shape(context, [(), *(source.shape for source in sources)])

    def stretch(source: Array) -> Value:
        same = [have.eq(want) for have, want in zip(source.shape, shape, strict=False)]
        if len(source.shape) == len(shape) and context.require_static(fold.all_of(same)):
            return source
        return broadcast_to(context, source, integer_tuple(shape))

    return StaticTuple(tuple(map(stretch, sources)))


@primitive(np.shape)
def shape_of(context: Context, a: Value) -> Value:
    return integer_tuple(as_array(context, a).shape)


@primitive(np.ndim)
def ndim(context: Context, a: Value) -> Value:
    return integer(len(as_array(context, a).shape))


@primitive(np.size)
def size_of(context: Context, a: Value, axis: Value = NONE) -> Value:
    shape = as_array(context, a).shape
    return integer(fold.product(shape[k] for k in as_axes(context, axis, len(shape))))


@composite(np.flipud)
def flipud(m: Any) -> Any:
    return np.flip(m, 0)


@composite(np.fliplr)
def fliplr(m: Any) -> Any:
    return np.flip(m, 1)


@composite(np.rot90)
def rot90(m: Any, k: int = 1, axes: Any = (0, 1)) -> Any:
    first, second = axes
    if np.ndim(m) < 2 or (first - second) % np.ndim(m) == 0:
        raise ValueError("Axes must be different.")
    if k % 2 == 0:
        return np.flip(m, axes) if k % 4 else np.swapaxes(np.swapaxes(m, first, second), first, second)
    return np.swapaxes(np.flip(m, second if k % 4 == 1 else first), first, second)


@composite(np.rollaxis)
def rollaxis(a: Any, axis: int, start: int = 0) -> Any:
    if not -a.ndim <= axis < a.ndim:
        raise np.exceptions.AxisError(f"axis {axis} is out of bounds for array of dimension {a.ndim}")
    place = start + a.ndim if start < 0 else start
    if not 0 <= place <= a.ndim:
        raise np.exceptions.AxisError("'start' is out of range")
    return np.moveaxis(a, axis, place - 1 if axis % a.ndim < place else place)
