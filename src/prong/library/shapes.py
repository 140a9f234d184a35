"""Other views of the same elements: transposes, reshapes and new axes."""

from collections import Counter
from dataclasses import replace

import numpy as np

from prong.ir import fold
from prong.ir.fold import select
from prong.ir.function import c_strides
from prong.ir.nodes import FALSE, ONE, TRUE, ZERO, Node, const, value_of
from prong.library.arguments import as_array, as_axes, as_axis, as_indices, as_stored_array, items_of, require_default
from prong.library.registry import primitive
from prong.staging import arrays
from prong.staging.context import Context
from prong.staging.control import choose
from prong.staging.values import NONE, Array, Group, Index, Static, Value, integer, is_none

_C = Static("C")


@primitive(np.transpose, np.permute_dims)
def transpose(context: Context, a: Value, axes: Value = NONE) -> Value:
    array = as_stored_array(context, a)
    order = as_axes(context, axes, len(array.shape))
    if len(order) != len(array.shape):
        context.fail(ValueError, "axes don't match array")
    return array.transposed(order[::-1] if is_none(axes) else order)


@primitive(np.ndarray.transpose)
def transpose_method(context: Context, a: Value, *axes: Value) -> Value:
    return transpose(context, a, axes[0] if len(axes) == 1 else Group(axes) if axes else NONE)


@primitive(np.swapaxes, np.ndarray.swapaxes)
def swapaxes(context: Context, a: Value, axis1: Value, axis2: Value) -> Value:
    array = as_stored_array(context, a)
    order = list(range(len(array.shape)))
    first, second = (as_axis(context, axis, len(order)) for axis in (axis1, axis2))
    order[first], order[second] = second, first
    return array.transposed(order)


@primitive(np.flip)
def flip(context: Context, m: Value, axis: Value = NONE) -> Value:
    array = as_stored_array(context, m)
    flipped = as_axes(context, axis, len(array.shape))
    origin = array.position(tuple(extent - 1 if k in flipped else ZERO for k, extent in enumerate(array.shape)))
    steps = tuple(tuple(-stride for stride in step) if k in flipped else step for k, step in enumerate(array.steps))
    return replace(array, origin=origin, steps=steps) if steps else arrays.read_element(context, array, ())


@primitive(np.expand_dims)
def expand_dims(context: Context, a: Value, axis: Value) -> Value:
    array = as_stored_array(context, a)
    axes = list(zip(array.shape, array.steps, strict=True))
    for new in sorted(as_axes(context, axis, len(axes) + len(items_of(axis)))):
        axes.insert(new, (ONE, array.no_step))
    return array.with_axes((extent for extent, _ in axes), (step for _, step in axes))


@primitive(np.squeeze, np.ndarray.squeeze)
def squeeze(context: Context, a: Value, axis: Value = NONE) -> Value:
    array = as_stored_array(context, a)
    if is_none(axis):
        context.refuse("the rank of `squeeze` would depend on the sizes", fix="name the axis: `squeeze(axis=0)`")
    dropped = as_axes(context, axis, len(array.shape))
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


def _has_view(context: Context, array: Array, shape: Index) -> Node:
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


def _reshaped(context: Context, array: Array, shape: Index, has_view: Node) -> Value:
    def copy() -> Array:
        return in_c_order(arrays.store(context, replace(arrays.elements_of(context, array), keeps_c_order=True)), shape)

    if len(array.shape) > 1 and not array.root.keeps_c_order and not array.root.is_argument:
        return context.doubled(array, copy())
    context.decide(has_view)
    return choose(context, has_view, lambda: in_c_order(array, shape), copy)


@primitive(np.reshape)
def reshape(context: Context, a: Value, shape: Value, order: Value = _C) -> Value:
    require_default(context, order=(order, ("C",)))
    array, wanted = as_stored_array(context, a), as_indices(context, shape)
    size = fold.product(array.shape)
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
    missing = _exact_quotient(array.shape, given)
    extents = tuple(select(flag, missing, extent) for flag, extent in zip(unknown, wanted, strict=True))
    fits = fold.product(extents).eq(size) & (known_size.ne(0) | ~fold.any_of(unknown))
    context.require(fits, ValueError, complaint, size, *wanted)
    return _reshaped(context, array, extents, _has_view(context, array, extents))


def _exact_quotient(factors: Index, divisors: list[Node]) -> Node:
    """Cancel what is common first, so that `a.reshape(len(a), -1)` has a size that analysis can read."""
    above, below = Counter(factors), Counter(divisors)
    return fold.product((above - below).elements()) // fold.product((below - above).elements())


@primitive(np.ndarray.reshape)
def reshape_method(context: Context, a: Value, *shape: Value, order: Value = _C) -> Value:
    return reshape(context, a, shape[0] if len(shape) == 1 else Group(shape), order)


@primitive(np.ravel, np.ndarray.ravel)
def ravel(context: Context, a: Value, order: Value = _C) -> Value:
    require_default(context, order=(order, ("C",)))
    array = as_stored_array(context, a)
    return _reshaped(context, array, (fold.product(array.shape),), is_c_contiguous(context, array))


@primitive(np.ndarray.flatten)
def flatten(context: Context, a: Value, order: Value = _C) -> Value:
    require_default(context, order=(order, ("C",)))
    elements = replace(arrays.elements_of(context, as_array(context, a)), keeps_c_order=True)
    return in_c_order(arrays.store(context, elements), (fold.product(elements.shape),))


@primitive(np.shape)
def shape_of(context: Context, a: Value) -> Value:
    return Group(tuple(map(integer, as_array(context, a).shape)))


@primitive(np.ndim)
def ndim(context: Context, a: Value) -> Value:
    return integer(len(as_array(context, a).shape))


@primitive(np.size)
def size_of(context: Context, a: Value, axis: Value = NONE) -> Value:
    shape = as_array(context, a).shape
    return integer(fold.product(shape[k] for k in as_axes(context, axis, len(shape))))
