"""`a[key]` and `a[key] = value`. Integers and slices make views; arrays in a key are left to `advanced_indexing`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from prong.abi.signature.groups import is_enum
from prong.compiler.frontend.library.common import registry
from prong.compiler.frontend.library.common.arguments import as_array, as_stored_array
from prong.compiler.frontend.library.common.axes import items_of
from prong.compiler.frontend.library.common.positions import slice_bounds, wrapped
from prong.compiler.frontend.library.float_errors.handling import assigning
from prong.compiler.frontend.library.indexing import advanced_indexing, records
from prong.compiler.frontend.library.indexing.advanced_indexing import Picks
from prong.compiler.frontend.library.indexing.flat import Flat
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.constants import is_ellipsis, is_none, lift
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.heap.objects import on_heap
from prong.compiler.frontend.values.iterables import SizedIterable, ViewList, holds_iterator
from prong.compiler.frontend.values.members import method_of
from prong.compiler.frontend.values.model import Keywords, Mixed, Number, Parts, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import as_element, as_index, by_cases, is_huge_int, kinds_of, static_int
from prong.compiler.frontend.values.views import Array, Elementwise, Records
from prong.compiler.ir.fold import select
from prong.compiler.ir.nodes import ONE, ZERO, Node, const, value_of


def _is_slice(item: Value) -> bool:
    return isinstance(item, StaticTuple) and item.cls is slice


def _parse(context: Context, array: Array, key: Value) -> list[Value]:
    """The key's items, with sequences made arrays and exactly one ellipsis."""
    items: list[Value] = []
    for item in key.items if isinstance(key, StaticTuple) and issubclass(key.cls, tuple) else (key,):
        if isinstance(item, SizedIterable) or (isinstance(item, StaticTuple) and item.is_sequence):
            is_empty = isinstance(item, StaticTuple) and not item.items
            item = as_array(context, item, const(0).scalar.dtype if is_empty else None)
        is_bool = isinstance(item, Number | Mixed) and any(kind.letter == "b" for kind in kinds_of(item))
        if is_bool or (isinstance(item, Array | Elementwise) and not item.shape and item.dtype.kind == "b"):
            item = _as_bool_index(context, item)
        if isinstance(item, Array | Elementwise) and item.dtype.kind not in "biu":
            context.fail(IndexError, "arrays used as indices must be of integer (or boolean) type")
        items.append(item)
    if sum(map(is_ellipsis, items)) > 1:
        context.fail(IndexError, "an index can only have a single ellipsis ('...')")
    if (used := sum(map(_axes_taken, items))) > len(array.shape):
        context.fail(
            IndexError, f"too many indices for array: array is {len(array.shape)}-dimensional, but {used} were indexed"
        )
    return items


def _as_bool_index(context: Context, item: Value) -> Array | Elementwise:
    if isinstance(item, Mixed) and any(kind.letter != "b" for kind in kinds_of(item)):
        context.refuse(
            "this index may be a bool, which adds an axis in NumPy", fix="if it stands for 0 or 1, use `int(...)`"
        )
    return as_array(context, item)


def _axes_taken(item: Value) -> int:
    if isinstance(item, Array | Elementwise) and item.dtype.kind == "b":
        return len(item.shape)
    return 0 if is_none(item) or is_ellipsis(item) else 1


def _select(context: Context, array: Array, key: Value) -> tuple[Array, Picks, bool, bool]:
    """Apply the basic items. Also give the picks, whether they adjoin, and whether the key names one element."""
    items = _parse(context, array, key)
    spare = len(array.shape) - sum(map(_axes_taken, items))
    starts: list[Node] = []
    axes: list[tuple[Node, tuple[Node, ...]]] = []
    picks: dict[int, Array | Elementwise] = {}
    advanced = []

    def keep(count: int) -> None:
        for axis in range(len(starts), len(starts) + count):
            starts.append(ZERO)
            axes.append((array.shape[axis], array.steps[axis]))

    for place, item in enumerate(items):
        axis = len(starts)
        if is_none(item):
            axes.append((ONE, array.no_step))
        elif is_ellipsis(item):
            keep(spare)
        elif isinstance(item, StaticTuple) and _is_slice(item):
            start, length, step = slice_bounds(context, item, array.shape[axis])
            starts.append(start)
            axes.append((length, tuple(stride * step for stride in array.steps[axis])))
        elif isinstance(item, Array | Elementwise) and item.dtype.kind == "b" and not item.shape:
            picks[len(axes)] = arrays.stretched(context, item, (ONE,))  # a mask over a new axis
            advanced.append(place)
            axes.append((ONE, array.no_step))
        elif isinstance(item, Array | Elementwise) and item.shape:
            picks[len(axes)] = item
            advanced.append(place)
            keep(_axes_taken(item))
        else:
            starts.append(wrapped(context, as_index(context, item, IndexError), array.shape[axis], axis))
            advanced.append(place)
    keep(len(array.shape) - len(starts))
    view = replace(
        array, origin=array.position(tuple(starts)), shape=tuple(a[0] for a in axes), steps=tuple(a[1] for a in axes)
    )
    together = not advanced or advanced[-1] - advanced[0] == len(advanced) - 1
    return view, picks, together, not axes and not any(map(is_ellipsis, items))


def get_item(context: Context, container: Value, key: Value) -> Value:
    if isinstance(container, StaticTuple) and container.is_sequence:
        return _item_of_sequence(context, container, key)
    if isinstance(container, Keywords):
        return context.call(Static(dict.__getitem__), [container, key], {})
    if isinstance(container, Static) and isinstance(key, Static) and key.held in _names_in(container.held):
        return Static(container.held[key.held])
    if isinstance(container, Static) and is_enum(container.held):
        members = lift(tuple(container.held.__members__.items()))
        return context.call(Static(_member_named), [members, key], {})
    if isinstance(container, Records):
        return records.get_records(context, container, key, get_item)
    if method := method_of(context, container, "__getitem__"):
        return context.call(method, [key], {})
    if isinstance(container, Flat):
        return container.read(context, key)
    if isinstance(container, Static) and not callable(container.held) and registry.lookup(container.held):
        return context.call(container, [key], {})  # np.mgrid and its kin
    if isinstance(container, SizedIterable) and not holds_iterator(container) and not _is_slice(key):
        index = as_index(context, key)
        position = wrapped(context, index, container.length.max(0), 0)
        return container.item(position + select(index < 0, container.excess, ZERO))
    if is_none(container) or (isinstance(container, Number) and container.kind.weak):
        context.fail(TypeError, f"'{container.describe()}' object is not subscriptable")
    if isinstance(container, Mixed):
        return by_cases(context, [container], lambda number: get_item(context, number, key))
    if isinstance(container, Number) and isinstance(key, Number | Mixed):
        context.fail(IndexError, "invalid index to scalar variable.")
    if not isinstance(container, Array | Elementwise | Number):
        context.refuse(f"{container.noun} cannot be indexed")
    view, picks, together, is_element = _select(context, as_stored_array(context, container), key)
    if picks:
        return advanced_indexing.gather(context, view, picks, together)
    if is_element:
        return arrays.read_element(context, view, ())
    # An array in the key makes a copy, even one with no dimensions.
    copies = any(isinstance(item, Array | Elementwise) for item in items_of(key))
    return arrays.store(context, arrays.elements_of(context, view)) if copies else view


def _member_named(members: Any, name: str) -> Any:
    for own, member in members:
        if own == name:
            return member
    raise KeyError(name)


def _names_in(held: object) -> tuple[str, ...]:
    """The fields of a structured dtype."""
    return (held.names or ()) if isinstance(held, np.dtype) else ()


def set_item(context: Context, container: Value, key: Value, value: Value) -> None:
    if isinstance(container, Records):
        return records.set_records(context, container, key, value, set_item)
    if method := method_of(context, container, "__setitem__"):
        context.call(method, [key, value], {})
        return None
    if isinstance(container, Flat):
        return container.write(context, key, value)
    if isinstance(container, StaticTuple) and container.cls is list:
        context.call(Static(list.__setitem__), [container, key, value], {})
        return None
    if isinstance(container, ViewList | Keywords):
        context.refuse(f"this {container.describe()} cannot be changed", fix="make a copy")
    if not isinstance(container, Array | Elementwise):
        context.fail(TypeError, f"'{container.describe()}' object does not support item assignment")
    array = as_stored_array(context, container)
    context.require_writeable(array)  # before the index is looked at, and even if nothing would change
    view, picks, together, is_element = _select(context, array, key)
    with assigning(context, value, view.dtype):
        return _assign(context, view, picks, together, is_element, value)


def _assign(context: Context, view: Array, picks: Picks, together: bool, is_element: bool, value: Value) -> None:
    if isinstance(value, Number | Mixed | Static) and not picks:
        if isinstance(value, Static) and not is_huge_int(value):
            context.refuse(f"{value.noun} cannot be stored in an array")
        value = arrays.constant_array(view.dtype, as_element(context, value, view.dtype))
    source = as_array(context, value, view.dtype)
    if picks:
        return advanced_indexing.scatter(context, view, picks, together, source)
    if is_element and source.shape:
        context.refuse("an array cannot be stored in one element", fix="index it down to a number first")
    if source != view:  # as it is after `a[i] += b`
        arrays.fill(context, view, arrays.fitted(context, source, view.shape))
    return None


def update_items(
    context: Context, array: Array, key: Value, operand: Array | Elementwise, combine: Callable[[Parts, Parts], Parts]
) -> None:
    """`array[key] = combine(array[key], operand)`, one element at a time, so that an index may repeat."""
    view, picks, together, _ = _select(context, array, key)
    advanced_indexing.update(context, view, picks, together, operand, combine)


def _item_of_sequence(context: Context, sequence: StaticTuple, key: Value) -> Value:
    items = sequence.items
    if isinstance(key, StaticTuple) and _is_slice(key):
        if not all(is_none(bound) or value_of(as_index(context, bound)) is not None for bound in key.items):
            return get_item(context, on_heap(context, sequence), key)
        bounds = (None if is_none(bound) else static_int(context, bound, "a tuple's slice") for bound in key.items)
        return StaticTuple(items[slice(*bounds)], list if sequence.cls is list else tuple)
    index, complaint = as_index(context, key), f"{'list' if sequence.cls is list else 'tuple'} index out of range"
    context.require((index >= -len(items)) & (index < len(items)), IndexError, complaint)
    index = context.facts.simplified(select(index < 0, index + len(items), index))

    def among(low: int, high: int) -> Value:
        if high - low == 1:
            return items[low]
        middle = (low + high) // 2
        return choose(context, index < middle, lambda: among(low, middle), lambda: among(middle, high))

    if not items:
        context.fail(IndexError, complaint)
    return among(0, len(items))
