"""NumPy's order of numbers, and binary search in it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.arguments import as_array, as_stored_array
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.scalars import real_arithmetic
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.casts import cast_parts
from prong.compiler.frontend.values.constants import NONE, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Parts, Static, Value
from prong.compiler.frontend.values.views import Index
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import ZERO, Node, const
from prong.compiler.ir.types import I64, U64

_LEFT = Static("left")


def sorts_before(a: Parts, b: Parts) -> Node:
    """NaN comes last. Complex numbers go first by which of their parts are NaN."""
    if len(a) == 1:
        return (a[0] < b[0]) | (real_arithmetic.is_nan(b[0]) & ~real_arithmetic.is_nan(a[0]))
    own, other = (real_arithmetic.is_nan(z[0]).cast(I64) * 2 + real_arithmetic.is_nan(z[1]).cast(I64) for z in (a, b))
    return fold.select(own.eq(other), (a[0] < b[0]) | (~(b[0] < a[0]) & (a[1] < b[1])), own < other)


def bit_length(n: Node) -> Node:
    smeared = n.cast(U64)
    for shift in (1, 2, 4, 8, 16, 32):
        smeared = smeared | fold.apply("shr", smeared, const(shift, U64))
    return fold.apply("popcount", smeared).cast(I64)


def count_before(context: Context, length: Node, comes_first: Callable[[Node], Node]) -> Node:
    """Searches of one length take the same number of steps, and none branches, so they can share SIMD lanes."""
    builder = context.builder

    def halve(_: Index, state: list[Node]) -> list[Node]:
        low, count = state
        half = count // 2
        return [low + (half & -comes_first(low + half).cast(I64)), count - half]

    def search() -> list[Node]:
        low, _ = builder.loop([bit_length(length - 1)], [f"{context.name}.search"], [ZERO, length], halve)
        return [low + comes_first(low).cast(I64)]

    return builder.branch(length > 0, search, lambda: [ZERO])[0]


@primitive(np.searchsorted, np.ndarray.searchsorted, takes_elementwise=True)
def searchsorted(context: Context, a: Value, v: Value, side: Value = _LEFT, sorter: Value = NONE) -> Value:
    if not (isinstance(side, Static) and side.held in ("left", "right")):
        context.fail(ValueError, "search side must be 'left' or 'right'")
    ordered = as_stored_array(context, a if is_none(sorter) else context.call(Static(_in_order), [a, sorter], {}))
    if len(ordered.shape) != 1:
        context.fail(ValueError, "the array to be searched must be one-dimensional")
    table, keys = arrays.elements_of(context, ordered), arrays.elements_of(context, as_array(context, v))
    common, (length,) = np.promote_types(table.dtype, keys.dtype), table.shape

    def place_of(parts: Parts) -> Parts:
        key = cast_parts(parts, common)

        def comes_first(at: Node) -> Node:
            entry = cast_parts(table.element((at,)), common)
            return sorts_before(entry, key) if side.held == "left" else ~sorts_before(key, entry)

        return (count_before(context, length, comes_first),)

    context.speculate(length > 0)
    places = replace(arrays.mapped([keys], I64.dtype, keys.shape, place_of), layout=())
    return arrays.stored(context, arrays.result_of(context, places))


def _in_order(a: Any, sorter: Any) -> Any:
    values, order = np.asarray(a), np.asarray(sorter)
    if order.dtype.kind not in "iu" or order.ndim != 1:
        raise TypeError("sorter must be a one-dimensional array of integers")
    if len(order) != values.size or np.any((order < 0) | (order >= values.size)):
        raise ValueError("sorter must hold an index for each element")
    return values[order]
