"""Integer arrays and masks in an index. A mask becomes the integer arrays of its true positions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from prong.ir.nodes import ZERO, Node, const
from prong.ir.types import I64, MAX_EXTENT
from prong.library.arguments import as_array
from prong.library.positions import from_front, wrapped
from prong.library.registry import primitive
from prong.staging import arrays
from prong.staging.casts import is_nonzero
from prong.staging.context import Context
from prong.staging.values import Array, Group, Index, Lazy, Value


@dataclass(frozen=True)
class _Selection:
    shape: Index
    place: Callable[[Index], Index]  # from an index of the result to one of the view
    sources: tuple[Array, ...]


def true_positions(context: Context, mask: Array | Lazy) -> list[Array]:
    """For each axis, the indices of the nonzero elements in C order."""
    builder = context.builder
    elements = arrays.elements_of(
        context, arrays.store(context, mask, private=True) if isinstance(mask, Lazy) else mask
    )
    names = [f"{context.name}.mask[{axis}]" for axis in range(len(mask.shape))]
    (count,) = builder.loop(
        mask.shape, names, [ZERO], lambda at, n: [n[0] + is_nonzero(elements.element(at)).cast(I64)]
    )
    count = count.max(0).min(MAX_EXTENT)
    with context.privately():
        table = context.new_array(I64.dtype, (const(len(mask.shape)), count))

    def append(at: Index, carried: list[Node]) -> list[Node]:
        def put() -> list[Node]:
            value = carried[0]
            for axis, position in enumerate(at):
                value = arrays.written(context, table, value, (const(axis), carried[1]), (position,))
            return [value, carried[1] + 1]

        return builder.branch(is_nonzero(elements.element(at)), put, lambda: carried)

    context.update(table.root, builder.loop(mask.shape, names, [context.value_to_update(table), ZERO], append)[0])
    return [table.row(const(axis)) for axis in range(len(mask.shape))]


@primitive(np.nonzero, np.ndarray.nonzero, takes_lazy=True)
def nonzero(context: Context, a: Value) -> Value:
    mask = as_array(context, a)
    if not mask.shape:
        context.fail(ValueError, "Calling nonzero on 0d arrays is not allowed.")
    return Group(
        tuple(arrays.store(context, arrays.elements_of(context, row)) for row in true_positions(context, mask))
    )


def _check_mask(context: Context, view: Array, first_axis: int, mask: Array | Lazy) -> None:
    message = (
        "boolean index did not match indexed array; size of axis is {} but size of corresponding boolean axis is {}"
    )
    for extent, own in zip(view.shape[first_axis:], mask.shape, strict=False):
        if not context.speculate(extent.eq(own)):
            context.require(extent.eq(own), IndexError, message, extent, own)


def _select(context: Context, view: Array, picks: Mapping[int, Array | Lazy], together: bool) -> _Selection:
    indices: dict[int, Array | Lazy] = {}
    in_range: set[int] = set()
    for axis, pick in picks.items():
        if pick.dtype.kind == "b":
            _check_mask(context, view, axis, pick)
            indices.update(enumerate(true_positions(context, pick), axis))
            in_range.update(range(axis, axis + len(pick.shape)))
        else:
            indices[axis] = pick
    picked = arrays.common_shape(context, [index.shape for index in indices.values()], IndexError)
    others = [axis for axis in range(len(view.shape)) if axis not in indices]
    before = min(indices) if together else 0
    elements = {axis: arrays.stretched(context, index, picked) for axis, index in indices.items()}

    def position(axis: int, at: Index, checks: bool) -> Node:
        index = elements[axis].element(at)[0].cast(I64)
        if axis in in_range:
            return index
        return (
            wrapped(context, index, view.shape[axis], axis) if checks else from_front(context, index, view.shape[axis])
        )

    def check_all(at: Index, _: list[Node]) -> list[Node]:
        for axis in indices:
            position(axis, at, checks=True)
        return []

    if others:  # each index is used many times, so it is checked once, ahead
        context.builder.loop(picked, [f"{context.name}.check[{k}]" for k in range(len(picked))], [], check_all)

    def place(index: Index) -> Index:
        at, rest = index[before : before + len(picked)], index[:before] + index[before + len(picked) :]
        by_axis = {**dict(zip(others, rest, strict=True)), **{axis: position(axis, at, not others) for axis in indices}}
        return tuple(by_axis[axis] for axis in range(len(view.shape)))

    kept = tuple(view.shape[axis] for axis in others)
    sources = tuple(source for element in elements.values() for source in element.sources)
    return _Selection(kept[:before] + picked + kept[before:], place, sources)


def gather(context: Context, view: Array, picks: Mapping[int, Array | Lazy], together: bool) -> Array:
    selection, elements = _select(context, view, picks, together), arrays.elements_of(context, view)
    keeps_c_order = len(selection.shape) < 2 or (elements.keeps_c_order and min(picks) == 0 and len(picks) == 1)
    gathered = Lazy(view.dtype, selection.shape, lambda at: elements.element(selection.place(at)), (), keeps_c_order)
    return arrays.store(context, gathered)


def scatter(
    context: Context, view: Array, picks: Mapping[int, Array | Lazy], together: bool, source: Array | Lazy
) -> None:
    """Where an index repeats, the last value stays, so these loops keep their order unless analysis frees them."""

    def set_aside(value: Array | Lazy) -> Array | Lazy:
        elements = arrays.elements_of(context, value)
        overlaps = any(array.root is view.root for array in elements.sources)
        return arrays.store(context, elements, private=True) if overlaps else value

    (axis, mask), *more = picks.items()
    if mask.dtype.kind == "b" and not more and not source.shape:
        _check_mask(context, view, axis, mask)
        chosen = arrays.elements_of(context, set_aside(mask) if view.root.is_region else mask)
        value = arrays.elements_of(context, source).element(())
        return arrays.scatter(
            context,
            view,
            view.shape,
            lambda at: (at, value, chosen.element(at[axis : axis + len(mask.shape)])[0]),
            not view.root.is_region,
        )
    if mask.dtype.kind == "b" and len(mask.shape) == len(view.shape) and len(source.shape) > 1:
        context.fail(TypeError, "NumPy boolean array indexing assignment requires a 0 or 1-dimensional input")
    source = set_aside(source)
    selection = _select(context, view, {axis: set_aside(pick) for axis, pick in picks.items()}, together)
    values = arrays.fitted(context, source, selection.shape)
    return arrays.scatter(
        context, view, selection.shape, lambda at: (selection.place(at), values.element(at), None), False
    )
