"""Taking an array apart, into views of it."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.arguments import as_stored_array
from prong.compiler.frontend.library.common.axes import as_axis
from prong.compiler.frontend.library.common.installed_numpy import installed
from prong.compiler.frontend.library.common.registry import composite, primitive
from prong.compiler.frontend.library.indexing.basic_indexing import get_item
from prong.compiler.frontend.library.indexing.shapes import moveaxis, sliced
from prong.compiler.frontend.library.python.iteration import as_sized_iterable, unpack
from prong.compiler.frontend.values import arrays as staged
from prong.compiler.frontend.values.constants import EVERYTHING, NONE, integer
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.iterables import ViewList
from prong.compiler.frontend.values.model import Mixed, Number, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import as_index
from prong.compiler.frontend.values.views import Array
from prong.compiler.ir.nodes import Node, const, value_of
from prong.errors import limits

_ZERO = integer(0)
_OPEN_ENDED = "If the number of pieces is not a constant, they can be looped over, indexed and unpacked."


@primitive(*installed("unstack"), note="The number of pieces is a constant.")
def unstack(context: Context, x: Value, /, *, axis: Value = _ZERO) -> Value:
    return StaticTuple(unpack(context, moveaxis(context, x, axis, _ZERO)))


def _listed(array: Array, count: Node, piece: Callable[[Node], Value]) -> Value:
    known = value_of(count)
    if known is None or known > limits.MOST_UNROLLED_ITERATIONS:
        return ViewList(count, piece, (array,), is_iterator=True, has_len=True)
    return StaticTuple(tuple(piece(const(k)) for k in range(int(known))), list)


def _sections(context: Context, array: Array, axis: int, sections: Value, is_even: bool) -> Value:
    if isinstance(sections, Number) and sections.kind.letter == "f":
        context.refuse("the number of sections must be an integer", fix="use `//` or `int(...)`")
    count = as_index(context, sections)
    context.require(count.ne(0), ZeroDivisionError if is_even else ValueError, "sections must be larger than 0.")
    context.require(count > 0, ValueError, "sections must be larger than 0.")
    each, extra = array.shape[axis] // count, array.shape[axis] % count
    if is_even:
        context.require(extra.eq(0), ValueError, "array split does not result in an equal division")

    def piece(k: Node) -> Value:
        start, stop = (each * j if is_even else each * j + extra.min(j) for j in (k, k + 1))
        return sliced(array, axis, start, stop - start)

    return _listed(array, count, piece)


def _between_cuts(context: Context, array: Array, axis: int, cuts: Value) -> Value:
    def between(start: Value, stop: Value) -> Value:
        return get_item(context, array, StaticTuple((*(EVERYTHING,) * axis, StaticTuple((start, stop, NONE), slice))))

    if isinstance(cuts, StaticTuple) or value_of(as_sized_iterable(context, cuts).length) is not None:
        return StaticTuple(tuple(between(*ends) for ends in pairwise([NONE, *unpack(context, cuts), NONE])), list)
    with context.privately():  # a copy, since the program may change its cuts while it holds the pieces
        ends = as_stored_array(context, context.call(Static(_with_ends), [cuts, integer(array.shape[axis])], {}))
    elements = staged.elements_of(context, ends)

    def piece(k: Node) -> Value:
        return between(*(integer(elements.element((j,))[0]) for j in (k, k + 1)))

    return _listed(array, ends.shape[0] - 1, piece)


def _with_ends(cuts: Any, extent: int) -> Any:
    places = np.asarray(cuts)
    if len(places) > 0 and (places.ndim != 1 or places.dtype.kind not in "iu"):
        raise TypeError("slice indices must be integers")
    if places.dtype.kind == "u":
        places = np.minimum(places, np.uint64(extent))
    return np.concatenate(([0], places.astype(np.int64).ravel(), [extent]))


def _register_split(function: object, is_even: bool) -> None:
    @primitive(function, note=_OPEN_ENDED)
    def split(context: Context, ary: Value, indices_or_sections: Value, axis: Value = _ZERO) -> Value:
        array = as_stored_array(context, ary)
        along = as_axis(context, axis, len(array.shape))
        is_count = isinstance(indices_or_sections, Array) and not indices_or_sections.shape
        if is_count or isinstance(indices_or_sections, Number | Mixed):
            return _sections(context, array, along, indices_or_sections, is_even)
        return _between_cuts(context, array, along, indices_or_sections)


_register_split(np.split, is_even=True)
_register_split(np.array_split, is_even=False)


@composite(np.hsplit, note=_OPEN_ENDED)
def hsplit(ary: Any, indices_or_sections: Any) -> Any:
    return np.split(ary, indices_or_sections, 1 if np.ndim(ary) > 1 else 0)


@composite(np.vsplit, note=_OPEN_ENDED)
def vsplit(ary: Any, indices_or_sections: Any) -> Any:
    if np.ndim(ary) < 2:
        raise ValueError("vsplit only works on arrays of 2 or more dimensions")
    return np.split(ary, indices_or_sections, 0)


@composite(np.dsplit, note=_OPEN_ENDED)
def dsplit(ary: Any, indices_or_sections: Any) -> Any:
    return np.split(ary, indices_or_sections, 2)
