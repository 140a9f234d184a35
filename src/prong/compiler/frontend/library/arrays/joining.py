"""Putting arrays together, and inserting or deleting a part. Each piece is copied by a fork of its own."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from prong.compiler.frontend.library.arrays.creation import converted
from prong.compiler.frontend.library.common.arguments import as_array, as_dtype, as_stored_array, check_cast, promoted
from prong.compiler.frontend.library.common.axes import as_axis
from prong.compiler.frontend.library.common.positions import from_front, wrapped
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.indexing.basic_indexing import get_item
from prong.compiler.frontend.library.indexing.composing import axes_of
from prong.compiler.frontend.library.indexing.reshaping import flattened, fortran_or_c, in_c_order
from prong.compiler.frontend.library.indexing.shapes import (
    at_least,
    expand_dims,
    moveaxis,
    sliced,
    with_item,
    with_rank,
)
from prong.compiler.frontend.library.python.iteration import unpack
from prong.compiler.frontend.values import arrays as staged
from prong.compiler.frontend.values import layouts
from prong.compiler.frontend.values.constants import EVERYTHING, NONE, integer, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.kinds import DType
from prong.compiler.frontend.values.model import Mixed, Number, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import as_index
from prong.compiler.frontend.values.views import Array, Index, Layout
from prong.compiler.ir.nodes import ONE, ZERO, Node, value_of

_ZERO, _SAME_KIND = integer(0), Static("same_kind")
_MOST_ROWS_APART = 64  # that get a fork each
_ROWS_OR_CONSTANT = "The pieces are the rows of an array, or their number is a constant."
_CONSTANT_COUNT = "The number of pieces is a constant."


def _pieces(context: Context, sequence: Value) -> tuple[Value, ...]:
    if not (items := unpack(context, sequence)):
        context.fail(ValueError, "need at least one array to concatenate")
    return items


def _is_open_ended(sequence: Value) -> bool:
    """Whether the pieces are the rows of an array, and their number is large or not a constant."""
    if not (isinstance(sequence, Array) and sequence.shape):
        return False
    count = value_of(sequence.shape[0])
    return count is None or count > _MOST_ROWS_APART


def _rows_joined(context: Context, arrange: Any, rows: Value, axis: Value, *options: Value) -> Array:
    """They are joined already, so it remains to arrange their axes and to copy them."""
    context.require(as_array(context, rows).shape[0] > 0, ValueError, "need at least one array to concatenate")
    arranged = as_stored_array(context, context.call(Static(arrange), [rows, axis], {}))
    piece = as_stored_array(context, rows).row(ZERO)
    if arrange is _stacked:
        piece = expand_dims(context, piece, axis)
    rank = len(arranged.shape)
    layout = _layout_of(context, [piece]) if len(piece.shape) == rank else layouts.in_order(range(rank))
    return _joined(context, [arranged], _ZERO, *options, layout=layout)


def _stacked(rows: Any, axis: int) -> Any:
    return np.moveaxis(rows, 0, axis)


def _concatenated(rows: Any, axis: Any) -> Any:
    if axis is None:
        return rows.ravel()
    if rows.ndim == 1:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    (axis,), shape = axes_of(rows[0], operator.index(axis)), rows.shape[1:]
    return np.moveaxis(rows, 0, axis).reshape((*shape[:axis], len(rows) * shape[axis], *shape[axis + 1 :]))


def _side_by_side(rows: Any, _: Any) -> Any:
    return rows if rows.ndim == 1 else _concatenated(rows, 0 if rows.ndim == 2 else 1)


def _one_below_another(rows: Any, _: Any) -> Any:
    return rows[:, None] if rows.ndim == 1 else rows if rows.ndim == 2 else _concatenated(rows, 0)


def _as_columns(rows: Any, _: Any) -> Any:
    return rows[None] if rows.ndim == 1 else rows.T if rows.ndim == 2 else _concatenated(rows, 1)


def _joined_shape(context: Context, shapes: Sequence[Index], axis: int) -> Index:
    first, *others = shapes
    for shape in others:
        if len(shape) != len(first):
            context.fail(ValueError, "all the input arrays must have same number of dimensions")
        for k, (have, want) in enumerate(zip(shape, first, strict=True)):
            if k != axis:
                message = f"the input arrays must match, but along dimension {k} they have sizes {{}} and {{}}"
                context.require_equal(have, want, ValueError, message, want, have)
    return with_item(first, axis, sum((shape[axis] for shape in shapes), ZERO))


def _layout_of(context: Context, pieces: Sequence[Array]) -> Layout:
    return layouts.of_concatenation([staged.elements_of(context, piece) for piece in pieces])


def _target(context: Context, layout: Layout, shape: Index, dtype: DType, out: Value) -> Array:
    if is_none(out):
        return layouts.new_array(context, dtype, shape, layout)
    if not isinstance(out, Array):
        context.fail(TypeError, "'out' must be an array")
    if len(out.shape) != len(shape):
        context.fail(ValueError, "Output array has wrong dimensionality")
    for have, want in zip(out.shape, shape, strict=True):
        context.require_equal(
            have, want, ValueError, "Output array is the wrong shape: wanted a size of {}, got {}", want, have
        )
    return out


def _joined(
    context: Context,
    pieces: Sequence[Array],
    axis: Value,
    out: Value = NONE,
    dtype: Value = NONE,
    casting: Value = _SAME_KIND,
    *,
    layout: Layout | None = None,
) -> Array:
    if not is_none(out) and not is_none(dtype):
        context.fail(TypeError, "concatenate() only takes `out` or `dtype` as an argument, but both were provided.")
    if not is_none(axis) and not pieces[0].shape:
        context.fail(ValueError, "zero-dimensional arrays cannot be concatenated")
    along = 0 if is_none(axis) else as_axis(context, axis, len(pieces[0].shape))
    element = out.dtype if isinstance(out, Array) else as_dtype(context, dtype, promoted(context, pieces))
    spans = [flattened(piece) for piece in pieces] if is_none(axis) else pieces
    shape = _joined_shape(context, [span.shape for span in spans], along)
    target = _target(context, layout or _layout_of(context, spans), shape, element, out)
    start: Node = ZERO
    for piece in pieces:
        check_cast(context, piece.dtype, element, casting)
    for piece, span in zip(pieces, spans, strict=True):
        place = sliced(target, along, start, span.shape[along])
        place = place if span is piece else in_c_order(place, piece.shape)
        staged.fill(context, place, staged.stretched(context, piece, place.shape))
        start = start + span.shape[along]
    return target


@primitive(np.concatenate, note=_ROWS_OR_CONSTANT)
def concatenate(
    context: Context,
    arrays: Value,
    /,
    axis: Value = _ZERO,
    out: Value = NONE,
    *,
    dtype: Value = NONE,
    casting: Value = _SAME_KIND,
) -> Value:
    if _is_open_ended(arrays):
        return _rows_joined(context, _concatenated, arrays, axis, out, dtype, casting)
    items = _pieces(context, arrays)
    common = promoted(context, items)  # a Python number adapts to the arrays
    pieces = [as_stored_array(context, item, common if isinstance(item, Number | Mixed) else None) for item in items]
    return _joined(context, pieces, axis, out, dtype, casting)


@primitive(np.stack, note=_ROWS_OR_CONSTANT)
def stack(
    context: Context,
    arrays: Value,
    axis: Value = _ZERO,
    out: Value = NONE,
    *,
    dtype: Value = NONE,
    casting: Value = _SAME_KIND,
) -> Value:
    if _is_open_ended(arrays):
        return _rows_joined(context, _stacked, arrays, axis, out, dtype, casting)
    pieces = [as_stored_array(context, item) for item in _pieces(context, arrays)]
    if len({len(piece.shape) for piece in pieces}) > 1:
        context.fail(ValueError, "all input arrays must have the same shape")
    along = integer(as_axis(context, axis, len(pieces[0].shape) + 1))
    return _joined(context, [expand_dims(context, piece, along) for piece in pieces], along, out, dtype, casting)


@primitive(np.hstack, note=_ROWS_OR_CONSTANT)
def hstack(context: Context, tup: Value, *, dtype: Value = NONE, casting: Value = _SAME_KIND) -> Value:
    if _is_open_ended(tup):
        return _rows_joined(context, _side_by_side, tup, NONE, NONE, dtype, casting)
    pieces = [at_least(context, item, 1) for item in _pieces(context, tup)]
    return _joined(context, pieces, integer(int(len(pieces[0].shape) > 1)), NONE, dtype, casting)


@primitive(np.vstack, note=_ROWS_OR_CONSTANT)
def vstack(context: Context, tup: Value, *, dtype: Value = NONE, casting: Value = _SAME_KIND) -> Value:
    if _is_open_ended(tup):
        return _rows_joined(context, _one_below_another, tup, NONE, NONE, dtype, casting)
    return _joined(context, [at_least(context, item, 2) for item in _pieces(context, tup)], _ZERO, NONE, dtype, casting)


@primitive(np.dstack, note=_CONSTANT_COUNT)
def dstack(context: Context, tup: Value) -> Value:
    return _joined(context, [at_least(context, item, 3) for item in _pieces(context, tup)], integer(2))


@primitive(np.column_stack, note=_ROWS_OR_CONSTANT)
def column_stack(context: Context, tup: Value) -> Value:
    if _is_open_ended(tup):
        return _rows_joined(context, _as_columns, tup, NONE)
    pieces = [at_least(context, item, 1) for item in _pieces(context, tup)]
    columns = [expand_dims(context, piece, integer(1)) if len(piece.shape) == 1 else piece for piece in pieces]
    return _joined(context, columns, integer(1))


@primitive(np.block)
def block(context: Context, arrays: Value) -> Value:
    def measure(value: Value) -> tuple[int, int]:
        """How deep the lists go, and the highest rank in them."""
        if not isinstance(value, StaticTuple):
            return 0, len(as_array(context, value).shape)
        if value.cls is not list:
            context.fail(TypeError, "only lists can be used to arrange blocks")
        depths, ranks = zip(*(measure(item) for item in _pieces(context, value)), strict=True)
        if len(set(depths)) > 1:
            context.fail(ValueError, "List depths are mismatched.")
        return depths[0] + 1, max(ranks)

    def arrange(value: Value, axis: int) -> tuple[Index, list[tuple[Index, Array]]]:
        """The shape of these blocks together, and each with its corner."""
        if not isinstance(value, StaticTuple):
            piece = with_rank(as_stored_array(context, value), rank)
            return piece.shape, [((ZERO,) * rank, piece)]
        shapes, parts = zip(*(arrange(item, axis + 1) for item in value.items), strict=True)
        starts = accumulate((shape[axis] for shape in shapes), initial=ZERO)
        placed = [(with_item(at, axis, start), p) for start, part in zip(starts, parts, strict=False) for at, p in part]
        return _joined_shape(context, shapes, axis), placed

    depth, highest = measure(arrays)
    rank = max(depth, highest)
    shape, blocks = arrange(arrays, rank - depth)
    pieces = [piece for _, piece in blocks]
    layout = _layout_of(context, pieces) if depth else layouts.in_order(range(rank))
    result = _target(context, layout, shape, promoted(context, pieces), NONE)
    for corner, piece in blocks:
        place = replace(result, origin=result.position(corner), shape=piece.shape)
        staged.fill(context, place, staged.elements_of(context, piece))
    return result


@primitive(np.append)
def append(context: Context, arr: Value, values: Value, axis: Value = NONE) -> Value:
    return _joined(context, [as_stored_array(context, arr), as_stored_array(context, values)], axis)


def _along(context: Context, value: Value, axis: Value) -> tuple[Array, int]:
    array = as_stored_array(context, value)
    return (flattened(array), 0) if is_none(axis) else (array, as_axis(context, axis, len(array.shape)))


def _position(context: Context, obj: Value) -> Node:
    if isinstance(obj, Number) and obj.kind.letter == "b":
        context.refuse("`obj` cannot be a single bool", fix="use `int(...)`")
    return as_index(context, obj)


@primitive(np.insert, note="`obj` is one integer.")
def insert(context: Context, arr: Value, obj: Value, values: Value, axis: Value = NONE) -> Value:
    if not isinstance(obj, Number | Mixed):
        context.refuse("`obj` of `np.insert` must be one integer", fix="use `np.concatenate`, or fill through a mask")
    array, along = _along(context, arr, axis)
    extent, index = array.shape[along], _position(context, obj)
    message = f"index {{}} is out of bounds for axis {along} with size {{}}"
    context.require((index >= -extent) & (index <= extent), IndexError, message, index, extent)
    at = context.facts.simplified(from_front(context, index, extent))
    given = with_rank(as_stored_array(context, values, array.dtype), len(array.shape))
    given = moveaxis(context, given, _ZERO, integer(along))
    new = staged.fitted(context, given, with_item(array.shape, along, given.shape[along]))
    middle = staged.store_in_c_order(context, converted(context, new, array.dtype))
    pieces = [sliced(array, along, ZERO, at), middle, sliced(array, along, at, extent - at)]
    return _joined(context, pieces, integer(along), layout=fortran_or_c(context, array))


@primitive(np.delete)
def delete(context: Context, arr: Value, obj: Value, axis: Value = NONE) -> Value:
    array, along = _along(context, arr, axis)
    extent = array.shape[along]
    if isinstance(obj, Number | Mixed):
        at = wrapped(context, _position(context, obj), extent, along)
        kept = [sliced(array, along, ZERO, at), sliced(array, along, at + ONE, extent - at - 1)]
        return _joined(context, kept, integer(along), layout=fortran_or_c(context, array))
    if not (isinstance(obj, StaticTuple) and (obj.cls is slice or not obj.items)):
        obj = as_array(context, obj)
    mask = context.call(Static(_all_but), [integer(extent), StaticTuple((obj,))], {})
    return get_item(context, array, StaticTuple((*(EVERYTHING,) * along, mask)))


def _all_but(length: int, key: Any) -> Any:
    if isinstance(key[0], np.ndarray) and key[0].dtype == bool and key[0].shape != (length,):
        raise ValueError("boolean array argument obj to delete must match the axis length")
    keep = np.ones(length, bool)
    keep[key] = False
    return keep
