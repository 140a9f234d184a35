"""Larger arrays made from the elements of a smaller one: `tile`, `repeat` and `resize`."""

from dataclasses import replace
from typing import Any

import numpy as np

from prong.compiler.frontend.library.arrays.creation import checked_shape
from prong.compiler.frontend.library.common.arguments import as_stored_array, check_cast
from prong.compiler.frontend.library.common.axes import as_axis, as_indices
from prong.compiler.frontend.library.common.registry import composite, primitive
from prong.compiler.frontend.library.indexing.reshaping import flattened
from prong.compiler.frontend.library.indexing.shapes import with_item, with_rank
from prong.compiler.frontend.values import arrays, layouts
from prong.compiler.frontend.values.constants import NONE, integer, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Mixed, Number, Parts, Static, Value
from prong.compiler.frontend.values.numbers import as_index
from prong.compiler.frontend.values.views import Array, Elementwise, Index
from prong.compiler.ir.fold import all_of, apply
from prong.compiler.ir.nodes import ONE, Node, const, value_of
from prong.compiler.ir.types import I64

_SHORT_RUN = 4


def _times(context: Context, extent: Node, count: Node) -> Node:
    context.require(count >= 0, ValueError, "negative dimensions are not allowed")
    context.require(~apply("mul_overflows", extent, count), ValueError, "array is too big")
    return extent * count


def _scaled(step: Index, factor: Node) -> Index:
    return tuple(stride * factor for stride in step)


@primitive(np.tile)
def tile(context: Context, A: Value, reps: Value) -> Value:
    """Each axis of the result is written as two, the copy and the place in it, so that nothing is divided."""
    counts = as_indices(context, reps)
    source = with_rank(as_stored_array(context, A), len(counts))
    counts = (ONE,) * (len(source.shape) - len(counts)) + counts
    shape = tuple(_times(context, extent, count) for extent, count in zip(source.shape, counts, strict=True))
    elements = arrays.elements_of(context, source)
    # NumPy copies the array and repeats axes of the copy, in C order, unless there is nothing to repeat.
    is_copy, own = all_of(count.eq(1) for count in counts), arrays.copied(context, elements).layout
    layout = layouts.either(is_copy, own, layouts.in_order(range(len(shape))))
    result = layouts.new_array(context, source.dtype, checked_shape(context, shape, source.dtype), layout)
    pairs = result.with_axes(
        (size for pair in zip(counts, source.shape, strict=True) for size in pair),
        (s for step, extent in zip(result.steps, source.shape, strict=True) for s in (_scaled(step, extent), step)),
    )
    arrays.fill(context, pairs, replace(elements, shape=pairs.shape, element=lambda at: elements.element(at[1::2])))
    return result


@primitive(np.repeat, np.ndarray.repeat)
def repeat(context: Context, a: Value, repeats: Value, axis: Value = NONE) -> Value:
    source = with_rank(as_stored_array(context, a), 1)
    along = len(source.shape) - 1 if is_none(axis) else as_axis(context, axis, len(source.shape))
    if not isinstance(repeats, Number | Mixed):
        return _repeat_unevenly(context, *((flattened(source), 0) if is_none(axis) else (source, along)), repeats)
    if isinstance(repeats, Number) and repeats.kind.letter == "f":
        context.refuse("`repeats` must be an integer", fix="use `int(...)`")
    count = as_index(context, repeats)
    shape = with_item(source.shape, along, _times(context, source.shape[along], count))
    result = context.new_array(source.dtype, checked_shape(context, shape, source.dtype))
    if along == len(shape) - 1:
        count = _known_if_short(context, count)
    before, step, after = result.steps[:along], result.steps[along], result.steps[along + 1 :]
    runs = result.with_axes(
        (*source.shape[: along + 1], count, *source.shape[along + 1 :]), (*before, _scaled(step, count), step, *after)
    )
    elements = arrays.elements_of(context, source)
    copies = replace(elements, shape=runs.shape, element=lambda at: elements.element(at[: along + 1] + at[along + 2 :]))
    arrays.fill(context, runs, copies)
    return flattened(result) if is_none(axis) else result


def _known_if_short(context: Context, count: Node) -> Node:
    """A run that is shorter than a register is slow as a loop, and fast when it is unrolled."""
    if value_of(count) is not None or not count.is_known_at_entry:
        return count
    return next((const(short) for short in range(1, _SHORT_RUN + 1) if context.speculate(count.eq(short))), count)


def _repeat_unevenly(context: Context, source: Array, axis: int, repeats: Value) -> Value:
    counts = as_stored_array(context, repeats, I64.dtype)
    check_cast(context, counts.dtype, I64.dtype, Static("safe"))
    table = as_stored_array(context, context.call(Static(_origins), [counts, integer(source.shape[axis])], {}))
    origins, elements = arrays.elements_of(context, table), arrays.elements_of(context, source)

    def element(at: Index) -> Parts:
        return elements.element(with_item(at, axis, origins.element((at[axis],))[0]))

    return arrays.store(context, Elementwise(source.dtype, with_item(source.shape, axis, table.shape[0]), element))


def _origins(repeats: Any, length: int) -> Any:
    """Which element each copy comes from. Short runs are written as one of a fixed length, to spare a branch."""
    counts = np.broadcast_to(repeats, (length,))
    total = 0
    for count in counts:
        if count < 0:
            raise ValueError("repeats may not contain negative values.")
        total += int(count)
    origins = np.empty(total + _SHORT_RUN, np.int64)
    start = 0
    for k in range(length):
        for offset in range(_SHORT_RUN):
            origins[start + offset] = k
        for offset in range(_SHORT_RUN, int(counts[k])):
            origins[start + offset] = k
        start += int(counts[k])
    return origins[:total]


@composite(np.resize)
def resize(a: Any, new_shape: Any) -> Any:
    items = np.asarray(a).flatten()
    result = np.empty(new_shape, items.dtype)
    flat = result.reshape(result.size)
    if items.size == 0:
        flat[:] = 0
    else:
        whole = flat.size // items.size * items.size
        flat[:whole].reshape(flat.size // items.size, items.size)[...] = items
        flat[whole:] = items[: flat.size - whole]
    return result
