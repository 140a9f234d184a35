"""The same elements under another shape: a view where NumPy's would be one, and otherwise a copy."""

from collections import Counter
from functools import partial
from itertools import combinations

import numpy as np

from prong.compiler.frontend.library.common.arguments import as_option, as_stored_array
from prong.compiler.frontend.library.common.axes import as_indices, integers_of
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.indexing.shapes import transpose
from prong.compiler.frontend.values import arrays, layouts
from prong.compiler.frontend.values.cases import each_case
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.model import Static, StaticTuple, Value
from prong.compiler.frontend.values.views import Array, Elementwise, Index, Layout
from prong.compiler.ir import fold
from prong.compiler.ir.fold import select
from prong.compiler.ir.function import c_strides
from prong.compiler.ir.nodes import FALSE, ONE, TRUE, ZERO, Node, const, value_of

_C = Static("C")
_ORDERS = "`order` is C or F."


def _breaks(context: Context, array: Array) -> tuple[list[tuple[Node, Node]], Node]:
    """Where the elements, in C order, stop being evenly spaced (a condition, a run's length), and the first stride."""
    _, strides = context.layout(array, context.scope.get(array.root))
    breaks = []
    run: Node = ONE
    unit: Node = const(array.dtype.itemsize)
    expected = unit
    for extent, stride in zip(array.shape[::-1], strides[::-1], strict=True):
        moves, is_first = extent.ne(1), run.eq(1)
        if value_of(extent) != 1:
            breaks.append((moves & ~is_first & stride.ne(expected), run))
        unit = select(is_first & moves, stride, unit)
        # For a dense axis both choices are one node, so this folds whether or not the extent is 1.
        expected = stride * extent if stride == expected else select(moves, stride * extent, expected)
        run = run * extent
    return breaks, unit


def is_c_contiguous(context: Context, array: Array) -> Node:
    breaks, unit = _breaks(context, array)
    return fold.product(array.shape).eq(0) | (
        unit.eq(array.dtype.itemsize) & ~fold.any_of(broken for broken, _ in breaks)
    )


def fortran_or_c(context: Context, array: Array | Elementwise) -> Layout:
    """The layout that `pad` and its kin choose: Fortran's for an array that is contiguous only in that order."""
    axes = range(len(array.shape))
    own = arrays.layout_of(context, array)
    moving = [axis for axis in axes if own[axis].moves != FALSE]
    rises = {(a, b): own[a].size < own[b].size for a, b in combinations(moving, 2)}
    is_fortran = fold.any_of(rises.values())
    if isinstance(array, Elementwise):
        is_fortran &= fold.all_of(up | array.shape[a].eq(1) | array.shape[b].eq(1) for (a, b), up in rises.items())
    else:
        is_fortran &= is_c_contiguous(context, reversed_axes(array)) & ~is_c_contiguous(context, array)
    return layouts.either(is_fortran, layouts.in_order(axes[::-1]), layouts.in_order(axes))


def has_view(context: Context, array: Array, shape: Index) -> Node:
    """NumPy reshapes in place when each break in the old spacing falls between two of the new axes."""
    runs = [fold.product(shape[axis:]) for axis in range(1, len(shape))]
    fits = fold.all_of(~broken | fold.any_of(run.eq(new) for new in runs) for broken, run in _breaks(context, array)[0])
    return fits | fold.product(array.shape).eq(0)


def in_c_order(array: Array, shape: Index) -> Array:
    """The elements of `array` under another shape. It is a view whatever the strides, at the cost of divisions."""
    if len(array.shape) == 1 and array.base is None:
        return array.with_axes(
            shape, (tuple(stride * step for step in array.steps[0]) for stride in c_strides(shape, 1))
        )
    return Array(
        array.root, array.dtype, shape, (ZERO,), tuple((s,) for s in c_strides(shape, 1)), array, array.writeable
    )


def flattened(array: Array) -> Array:
    """To be read or written, but not handed to the program: its elements may not be evenly spaced."""
    return array if len(array.shape) == 1 else in_c_order(array, (fold.product(array.shape),))


def _in_order(context: Context, a: Value, order: Value) -> Array:
    """A view whose C order is the order that was asked for."""
    array = as_stored_array(context, a)
    return reversed_axes(array) if as_option(context, "order", order, "C", "F") == "F" else array


def reversed_axes(array: Array) -> Array:
    return array.transposed(range(len(array.shape))[::-1])


def _with_axes_split(context: Context, array: Array, shape: Index) -> Array | None:
    """If each axis is only cut into several, as for pooling, the view needs no division and keeps a known order."""
    if len(array.shape) < 2 or layouts.nested_order(context.facts, array) == tuple(range(len(array.shape))):
        return None  # the divisions of `in_c_order` cancel
    steps: list[Index] = []
    fits: Node = TRUE
    for extent, step in zip(array.shape, array.steps, strict=True):
        runs = (shape[len(steps) : end] for end in range(len(steps), len(shape) + 1))
        run = next((own for own in runs if context.holds_now(extent.eq(fold.product(own)))), None)
        if run is None:
            return None
        fits &= extent.eq(fold.product(run))
        steps += [tuple(stride * part for part in step) for stride in c_strides(run, 1)]
    fits &= fold.all_of(extent.eq(1) for extent in shape[len(steps) :])
    steps += [array.no_step] * (len(shape) - len(steps))
    return array.with_axes(shape, steps) if context.holds_now(fits) and context.speculate(fits) else None


def _reshaped(context: Context, array: Array, shape: Index, is_view: Node) -> Value:
    def copy() -> Array:
        return in_c_order(arrays.store_in_c_order(context, array), shape)

    if array.root.is_column:
        return context.doubled(array, copy())
    if (split := _with_axes_split(context, array, shape)) is not None:
        return split
    context.decide(is_view)
    return choose(context, is_view, lambda: in_c_order(array, shape), copy)


@primitive(np.reshape, note=_ORDERS)
def reshape(context: Context, a: Value, shape: Value, order: Value = _C) -> Value:
    array = _in_order(context, a, order)
    if as_option(context, "order", order, "C", "F") == "F":
        backwards = StaticTuple(integers_of(context, shape)[::-1])
        return each_case(context, partial(transpose, context), reshape(context, array, backwards))
    return reshaped(context, array, new_extents(context, array.shape, as_indices(context, shape)))


def reshaped(context: Context, array: Array, shape: Index) -> Value:
    return _reshaped(context, array, shape, has_view(context, array, shape))


def reshaped_in_place(context: Context, array: Array, shape: Value) -> Array:
    """What `array` becomes after `array.shape = shape`."""
    if array.root.is_column:
        context.refuse("whether `.shape` can be assigned depends on the layout of new records", fix="use `reshape`")
    extents = new_extents(context, array.shape, as_indices(context, shape))
    context.require(has_view(context, array, extents), AttributeError, "Incompatible shape for in-place modification")
    return in_c_order(array, extents)


def new_extents(context: Context, old: Index, wanted: Index) -> Index:
    size = fold.product(old)
    unknown = [
        const(not known, TRUE.scalar) if (known := context.decide(extent >= 0)) is not None else extent < 0
        for extent in wanted
    ]
    context.require(
        sum((flag.cast(ONE.scalar) for flag in unknown), ZERO) <= 1,
        ValueError,
        "can only specify one unknown dimension",
    )
    given = [select(flag, ONE, extent) for flag, extent in zip(unknown, wanted, strict=True)]
    complaint = "cannot reshape array of size {} into shape (" + ",".join(["{}"] * len(wanted)) + ")"
    known_size: Node = ONE
    for extent in given:
        context.require(~fold.apply("mul_overflows", known_size, extent), ValueError, complaint, size, *wanted)
        known_size = known_size * extent
    missing = _exact_quotient(old, given)
    extents = tuple(select(flag, missing, extent) for flag, extent in zip(unknown, wanted, strict=True))
    fits = fold.product(extents).eq(size) & (known_size.ne(0) | ~fold.any_of(unknown))
    context.require(fits, ValueError, complaint, size, *wanted)
    return extents


def _exact_quotient(factors: Index, divisors: list[Node]) -> Node:
    """Cancel what is common first, so that `a.reshape(len(a), -1)` has a size that analysis can read."""
    above, below = Counter(factors), Counter(divisors)
    return fold.product((above - below).elements()) // fold.product((below - above).elements())


@primitive(np.ndarray.reshape, note=_ORDERS)
def reshape_method(context: Context, a: Value, *shape: Value, order: Value = _C) -> Value:
    return reshape(context, a, shape[0] if len(shape) == 1 else StaticTuple(shape), order)


@primitive(np.ravel, np.ndarray.ravel, note=_ORDERS)
def ravel(context: Context, a: Value, order: Value = _C) -> Value:
    array = _in_order(context, a, order)
    return _reshaped(context, array, (fold.product(array.shape),), is_c_contiguous(context, array))


@primitive(np.ndarray.flatten, note=_ORDERS)
def flatten(context: Context, a: Value, order: Value = _C) -> Value:
    copy = arrays.store_in_c_order(context, _in_order(context, a, order))
    return in_c_order(copy, (fold.product(copy.shape),))
