"""What NumPy's functions accept as a shape, a rank or an axis."""

from collections.abc import Iterable

import numpy as np

from prong.compiler.frontend.library.common.arguments import as_stored_array
from prong.compiler.frontend.values.arrays import (
    read_element,
)
from prong.compiler.frontend.values.constants import integer, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.model import StaticTuple, Value
from prong.compiler.frontend.values.numbers import as_index, static_int
from prong.compiler.frontend.values.views import Array, Elementwise, Index
from prong.compiler.ir.nodes import FALSE, Node, const, value_of
from prong.errors import limits


def check_item_count(context: Context, count: int) -> None:
    if count > limits.LARGEST_TUPLE:
        context.refuse(
            f"a tuple or list of more than {limits.LARGEST_TUPLE:,} items is not supported", fix="use an array"
        )


def check_rank(context: Context, rank: int) -> None:
    if rank > limits.MOST_AXES:
        context.refuse(f"an array cannot have more than {limits.MOST_AXES} axes")


def as_rank(context: Context, value: Value, what: str) -> int:
    """A constant number of axes."""
    check_rank(context, rank := static_int(context, value, what))
    return rank


def items_of(value: Value) -> tuple[Value, ...]:
    """The items of a tuple or list, or the value alone."""
    return value.items if isinstance(value, StaticTuple) and value.is_sequence else (value,)


def as_indices(context: Context, value: Value) -> Index:
    return tuple(as_index(context, item) for item in integers_of(context, value))


def integer_tuple(numbers: Iterable[Node | int]) -> StaticTuple:
    """A shape, an index or some axes, as the program sees them."""
    return StaticTuple(tuple(map(integer, numbers)))


def integers_of(context: Context, value: Value) -> tuple[Value, ...]:
    """The items of a shape or of a list of axes. The length of an array decides a rank here."""
    if isinstance(value, SizedIterable):
        value = _listed(context, value)
    if not (isinstance(value, Array | Elementwise) and value.shape):
        return items_of(value)
    if len(value.shape) > 1 or (length := value_of(value.shape[0])) is None:
        context.refuse("an array can be a shape or axes only if its length is a constant", fix="pass a tuple")
    check_item_count(context, int(length))
    array = as_stored_array(context, value)
    return tuple(read_element(context, array, (const(k),)) for k in range(int(length)))


def _listed(context: Context, values: SizedIterable) -> StaticTuple:
    if values.is_iterator or (length := value_of(values.length)) is None:
        context.refuse(f"{values.noun} can be a shape or axes only if it is a constant range", fix="pass a tuple")
    check_item_count(context, int(length))
    return StaticTuple(tuple(values.item(const(k)) for k in range(int(length))))


def as_axis(context: Context, value: Value, rank: int) -> int:
    axis = as_index(context, value)
    message = f"axis {{}} is out of bounds for array of dimension {rank}"
    context.require((axis >= -rank) & (axis < rank) if rank else FALSE, np.exceptions.AxisError, message, axis)
    return next((k for k in range(rank - 1) if context.require_static(axis.eq(k) | axis.eq(k - rank))), rank - 1)


def as_axes(context: Context, value: Value, rank: int) -> list[int]:
    if is_none(value):
        return list(range(rank))
    if isinstance(value, SizedIterable) or (isinstance(value, Array | Elementwise) and value.shape):
        context.refuse(f"{value.noun} cannot list the axes here", fix="pass a tuple")
    axes = [as_axis(context, item, rank) for item in items_of(value)]
    if len(set(axes)) < len(axes):
        context.fail(ValueError, "duplicate value in 'axis'")
    return axes
