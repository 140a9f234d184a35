"""Integer arrays and masks in an index.

A mask over every axis selects elements, and `values.masks` often spares packing them. Any other mask becomes the
integer arrays of its true positions.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from prong.compiler.frontend.library.common.positions import from_front, wrapped
from prong.compiler.frontend.library.indexing import masking
from prong.compiler.frontend.values import arrays, layouts, masks
from prong.compiler.frontend.values.casts import cast_parts
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Parts
from prong.compiler.frontend.values.views import Array, Elementwise, Index, Layout
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import ZERO, Node, value_of
from prong.compiler.ir.types import I64, part_type

Picks = Mapping[int, Array | Elementwise]  # index arrays and masks, by the first axis of the view that each applies to


@dataclass(frozen=True)
class _Selection:
    shape: Index
    place: Callable[[Index], Index]  # from an index of the result to one of the view
    layout: Layout = ()


def _check_masks(context: Context, view: Array, picks: Picks) -> None:
    message = (
        "boolean index did not match indexed array; size of axis is {} but size of corresponding boolean axis is {}"
    )
    for axis, pick in picks.items():
        for extent, own in zip(view.shape[axis:], pick.shape if pick.dtype.kind == "b" else (), strict=False):
            context.require_equal(extent, own, IndexError, message, extent, own)


def _only_mask(picks: Picks) -> Array | Elementwise | None:
    first, *others = picks.values()
    return first if first.dtype.kind == "b" and not others else None


def _select(context: Context, view: Array, picks: Picks, together: bool, writes: bool = False) -> _Selection:
    indices: dict[int, Array | Elementwise] = {}
    in_range: set[int] = set()
    for axis, pick in picks.items():
        if pick.dtype.kind == "b":
            indices.update(enumerate(masking.true_positions(context, masking.mask_of(context, pick)), axis))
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

    # Where each index is used many times it is checked once. A write that fails must leave the caller's array whole.
    checks_ahead = bool(others) or (writes and (view.root.may_be_from_outside or view.root.is_region))
    if checks_ahead:
        context.builder.loop(picked, [f"{context.name}.check[{k}]" for k in range(len(picked))], [], check_all)

    def place(index: Index) -> Index:
        at, rest = index[before : before + len(picked)], index[:before] + index[before + len(picked) :]
        by_axis = {
            **dict(zip(others, rest, strict=True)),
            **{axis: position(axis, at, not checks_ahead) for axis in indices},
        }
        return tuple(by_axis[axis] for axis in range(len(view.shape)))

    kept = tuple(view.shape[axis] for axis in others)
    # In memory, NumPy puts the axes of the indices outermost, wherever they stand in the shape.
    own = arrays.layout_of(context, view)
    like_indices = layouts.of_ufunc([layouts.of_elementwise(index) for index in elements.values()], picked)
    layout = layouts.nesting(
        layouts.either(fold.all_of(n.eq(1) for n in kept), like_indices, layouts.in_order(range(len(picked)))),
        layouts.of_copy(kept, tuple(own[axis] for axis in others)),
    )
    of_picks, of_others = layout[: len(picked)], layout[len(picked) :]
    return _Selection(kept[:before] + picked + kept[before:], place, of_others[:before] + of_picks + of_others[before:])


def gather(context: Context, view: Array, picks: Picks, together: bool) -> Array:
    _check_masks(context, view, picks)
    if (mask := _only_mask(picks)) and len(mask.shape) == len(view.shape):
        (packed,) = masking.pack(context, masking.mask_of(context, mask), [arrays.elements_of(context, view)])
        return masking.visible(context, packed)
    selection, elements = _select(context, view, picks, together), arrays.elements_of(context, view)
    gathered = Elementwise(
        view.dtype, selection.shape, lambda at: elements.element(selection.place(at)), (), selection.layout
    )
    return arrays.store(context, gathered)


def scatter(context: Context, view: Array, picks: Picks, together: bool, source: Array | Elementwise) -> None:
    """Where an index repeats, the last value stays, so these loops keep their order unless analysis frees them."""
    _check_masks(context, view, picks)
    mask = _only_mask(picks)
    if mask and _stored_through_mask(context, view, min(picks), mask, source):
        return
    source = set_aside(context, source, view)
    picks = {axis: set_aside(context, pick, view) for axis, pick in picks.items()}
    selection = _select(context, view, picks, together, writes=True)
    values = arrays.fitted(context, source, selection.shape)
    never_repeats = mask is not None and not view.root.is_region
    arrays.scatter(
        context, view, selection.shape, lambda at: (selection.place(at), values.element(at), None), never_repeats
    )


def update(
    context: Context,
    view: Array,
    picks: Picks,
    together: bool,
    operand: Array | Elementwise,
    combine: Callable[[Parts, Parts], Parts],
) -> None:
    _check_masks(context, view, picks)
    picks = {axis: set_aside(context, pick, view) for axis, pick in picks.items()}
    selection = _select(context, view, picks, together, writes=True) if picks else _Selection(view.shape, lambda at: at)
    arrays.check_fits(context, operand.shape, selection.shape)
    values = arrays.stretched(context, set_aside(context, operand, view), selection.shape)

    def step(at: Index, carried: list[Node]) -> list[Node]:
        place, part = selection.place(at), part_type(view.dtype)
        old = tuple(context.builder.read(carried[0], component.locate(place), part) for component in view.components)
        new = cast_parts(combine(old, values.element(at)), view.dtype)
        return [arrays.written(context, view, carried[0], place, new)]

    names, before = arrays.axis_names(context, selection.shape), context.value_to_update(view)
    (after,) = context.builder.loop(selection.shape, names, [before], step, reorders=context.reorders)
    context.update(view.root, after)


def set_aside(context: Context, value: Array | Elementwise, target: Array) -> Array | Elementwise:
    """`value`, copied if writing `target` could change it."""
    elements = arrays.elements_of(context, value)
    overlaps = any(array.root is target.root for array in elements.sources)
    return arrays.store(context, elements, private=True) if overlaps else value


def _stored_through_mask(
    context: Context, view: Array, axis: int, mask: Array | Elementwise, source: Array | Elementwise
) -> bool:
    """Do `view[mask] = source` as one loop over the view, if no element needs its position in the selection."""
    elements, is_whole = arrays.elements_of(context, source), len(mask.shape) == len(view.shape)
    if is_whole and len(source.shape) > 1:
        context.fail(TypeError, "NumPy boolean array indexing assignment requires a 0 or 1-dimensional input")
    if not source.shape or (is_whole and value_of(source.shape[0]) == 1):
        value = arrays.read_element(context, elements, (ZERO,) * len(source.shape)).parts
        flags = arrays.elements_of(context, set_aside(context, mask, view) if view.root.is_region else mask)
        store_where(context, view, lambda at: flags.element(at[axis : axis + len(mask.shape)])[0], lambda _: value)
        return True
    spread = masks.spread(context.builder, context.masks, elements) if is_whole and not view.root.is_region else None
    if spread is None or masking.mask_of(context, mask) is not spread.mask:
        return False
    store_where(context, view, lambda at: spread.mask.flags.element(at)[0], spread.element)
    return True


def store_where(
    context: Context, view: Array, is_chosen: Callable[[Index], Node], new: Callable[[Index], Parts]
) -> None:
    """Where nobody else can see the array, the other elements are written back, which is faster than a branch."""
    if view.root.may_be_from_outside or view.root.is_region:
        return arrays.sweep(context, view, lambda at: (at, new(at), is_chosen(at)), not view.root.is_region)
    old = arrays.elements_of(context, view)

    def blended(at: Index) -> tuple[Index, Parts, None]:
        pairs = zip(cast_parts(new(at), view.dtype), old.element(at), strict=True)
        return at, tuple(fold.select(is_chosen(at), *pair) for pair in pairs), None

    return arrays.sweep(context, view, blended)
