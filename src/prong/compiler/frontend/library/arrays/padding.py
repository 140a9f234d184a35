"""`np.pad`. The middle is a plain copy, and then each axis in turn gets its two borders."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from prong.compiler.frontend.library.arrays.creation import checked_shape
from prong.compiler.frontend.library.common.arguments import as_option, as_stored_array, require_default
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.indexing.reshaping import fortran_or_c
from prong.compiler.frontend.library.indexing.shapes import moveaxis, sliced
from prong.compiler.frontend.library.python.iteration import unpack
from prong.compiler.frontend.values import arrays, layouts
from prong.compiler.frontend.values.constants import NONE, integer
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.kinds import Kind
from prong.compiler.frontend.values.model import Number, Parts, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import as_element, as_index
from prong.compiler.frontend.values.views import Array, Index
from prong.compiler.ir.fold import select
from prong.compiler.ir.nodes import ZERO, Node, const
from prong.compiler.ir.types import MAX_EXTENT

Widths = list[tuple[Node, Node]]


def _reflected(at: Node, extent: Node) -> Node:
    period = (extent * 2 - 2).max(1)
    return select(at % period < extent, at % period, period - at % period)


def _mirrored(at: Node, extent: Node) -> Node:
    period = extent * 2
    return select(at % period < extent, at % period, period - 1 - at % period)


# For a position outside an axis, the position inside that it copies.
_COPIES: dict[str | None, Callable[[Node, Node], Node]] = {
    "edge": lambda at, extent: at.min(extent - 1).max(0),
    "wrap": lambda at, extent: at % extent,
    "reflect": _reflected,
    "symmetric": _mirrored,
}
_STATISTICS: dict[str | None, object] = {"maximum": np.max, "minimum": np.min, "mean": np.mean, "median": np.median}
_MODES = ("constant", "empty", "linear_ramp", *_COPIES, *_STATISTICS)
_MODES_OF_OPTIONS = (("constant",), ("linear_ramp",), tuple(_STATISTICS), ("reflect", "symmetric"))
_CONSTANT = Static("constant")


def _as_pairs(context: Context, value: Value, rank: int) -> list[tuple[Value, Value]]:
    """A number, a pair, or one of those for each axis, as a pair for each axis."""

    def is_nested(item: Value) -> bool:
        return isinstance(item, StaticTuple | SizedIterable) or (isinstance(item, Array) and bool(item.shape))

    def spread(item: Value, count: int) -> tuple[Value, ...]:
        if isinstance(item, Array) and not item.shape:
            item = arrays.read_element(context, item, ())
        items = unpack(context, item) if is_nested(item) else (item,)
        if len(items) not in (1, count):
            context.fail(ValueError, f"could not broadcast {len(items)} values for np.pad to {count}")
        return items * (count // len(items))

    is_table = is_nested(value) and any(map(is_nested, unpack(context, value)))
    return [(a, b) for a, b in (spread(row, 2) for row in (spread(value, rank) if is_table else [value] * rank))]


@primitive(np.pad, note="Every `mode` but a function. `reflect_type` is even.")
def pad(
    context: Context,
    array: Value,
    pad_width: Value,
    mode: Value = _CONSTANT,
    *,
    constant_values: Value | None = None,
    end_values: Value | None = None,
    stat_length: Value | None = None,
    reflect_type: Value | None = None,
) -> Value:
    source, name = as_stored_array(context, array), as_option(context, "mode", mode, *_MODES)
    given = constant_values, end_values, stat_length, reflect_type
    if any(option and name not in modes for option, modes in zip(given, _MODES_OF_OPTIONS, strict=True)):
        context.fail(ValueError, f"unsupported keyword arguments for mode '{name}'")
    require_default(context, reflect_type=(reflect_type or Static("even"), ("even",)))
    rank = len(source.shape)
    if not rank:
        context.refuse("`np.pad` needs an array of at least one dimension")
    widths = [(_width(context, a), _width(context, b)) for a, b in _as_pairs(context, pad_width, rank)]
    option = constant_values or end_values or stat_length or (NONE if name in _STATISTICS else integer(0))
    options = _as_pairs(context, option, rank)
    shape = tuple(before + extent + after for extent, (before, after) in zip(source.shape, widths, strict=True))
    for axis, extent in enumerate(source.shape if name not in ("constant", "empty") else ()):
        message = f"can't extend empty axis {axis} using modes other than 'constant' or 'empty'"
        context.require((extent > 0) | shape[axis].eq(0), ValueError, message)
    elements = arrays.elements_of(context, source)
    layout = fortran_or_c(context, source)
    result = layouts.new_array(context, source.dtype, checked_shape(context, shape, source.dtype), layout)
    arrays.fill(context, _inside(result, source, widths, 0), elements)
    for axis in range(rank if name != "empty" else 0):
        lanes = _inside(result, source, widths, axis + 1)
        if name == "constant" or name in _COPIES:
            _fill_borders(context, lanes, axis, source, widths, name, options[axis])
            continue
        lanes, (before, after) = moveaxis(context, lanes, integer(axis), integer(0)), widths[axis]
        routine = (
            [Static(_fill_statistics), Static(_STATISTICS[name])] if name in _STATISTICS else [Static(_fill_ramps)]
        )
        context.call(routine[0], [lanes, integer(before), integer(after), *options[axis], *routine[1:]], {})
    return result


def _width(context: Context, value: Value) -> Node:
    width = as_index(context, value)
    context.require(width >= 0, ValueError, "index can't contain negative values")
    context.require(width <= MAX_EXTENT, ValueError, "array is too big")
    return width


def _inside(result: Array, source: Array, widths: Widths, first_axis: int) -> Array:
    """The result without its borders on the axes from `first_axis` on."""
    for axis in range(first_axis, len(widths)):
        result = sliced(result, axis, widths[axis][0], source.shape[axis])
    return result


def _fill_borders(
    context: Context,
    lanes: Array,
    axis: int,
    source: Array,
    widths: Widths,
    mode: str | None,
    values: tuple[Value, ...],
) -> None:
    """Borders are read from the source and not from the result, so that no write waits for another."""
    elements, (before, after) = arrays.elements_of(context, source), widths[axis]

    def fill(start: Node, width: Node, value: Value) -> None:
        def copied(index: Index) -> Parts:
            outside = [index[k] + (start if k == axis else const(0)) - widths[k][0] for k in range(axis + 1)]
            return elements.element((*map(_COPIES[mode], outside, source.shape), *index[axis + 1 :]))

        border = sliced(lanes, axis, start, width)
        if mode == "constant":
            value = Number(Kind(value.dtype), value.parts) if isinstance(value, Number) else value  # by way of an array
            filling = arrays.constant_array(source.dtype, as_element(context, value, source.dtype), border.shape)
        else:
            filling = replace(elements, shape=border.shape, element=copied)
        arrays.fill(context, border, filling)

    fill(ZERO, before, values[0])
    fill(before + source.shape[axis], after, values[1])


def _fill_ramps(lanes: Any, before: int, after: int, first: Any, last: Any) -> None:
    if lanes.size:
        end = len(lanes) - after
        lanes[:before] = np.linspace(first, lanes[before], before, endpoint=False, dtype=lanes.dtype)
        lanes[end:] = np.linspace(last, lanes[end - 1], after, endpoint=False, dtype=lanes.dtype)[::-1]


def _fill_statistics(lanes: Any, before: int, after: int, first: Any, last: Any, statistic: Any) -> None:
    if (first is not None and first < 0) or (last is not None and last < 0):
        raise ValueError("index can't contain negative values")
    if lanes.size:
        middle = lanes[before : len(lanes) - after]
        low = statistic(middle[:first], axis=0)
        high = low if first is None and last is None else statistic(middle[::-1][:last], axis=0)
        rounds = lanes.dtype.kind in "iu" and low.dtype.kind == "f"
        lanes[:before] = np.rint(low) if rounds else low
        lanes[len(lanes) - after :] = np.rint(high) if rounds else high
