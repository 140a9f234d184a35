"""Counting the elements that a mask selects, and packing them.

Each run of 64 flags along the last axis becomes the bits of a word. A running count of the ones tells each run where
its elements go, so the runs are packed in parallel. A run visits only its ones, lowest first, so the cost follows the
number selected and no branch depends on a single flag. On the GPU each flag has a thread instead.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from prong.compiler.frontend.library.common.arguments import as_array
from prong.compiler.frontend.library.common.installed_numpy import NONZERO_NEEDS_AN_AXIS
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.values import arrays, masks
from prong.compiler.frontend.values.casts import is_nonzero
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.masks import Mask, Spread
from prong.compiler.frontend.values.model import StaticTuple, Value
from prong.compiler.frontend.values.views import Array, Elementwise, Index, whole
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import ONE, ZERO, Node, const
from prong.compiler.ir.types import CUDA, I64, MAX_EXTENT, U32, U64, Scalar

_RUN = 64
_RECENT = 8  # how many earlier masks a new one is compared with


def _as_flags(context: Context, source: Array | Elementwise) -> Elementwise:
    elements = arrays.elements_of(context, source)
    return arrays.mapped([elements], np.dtype(bool), source.shape, lambda x: (is_nonzero(x),))


def mask_of(context: Context, source: Array | Elementwise) -> Mask:
    """The nonzero elements of `source`. Equal masks are counted once, so their selections are known to be as long."""
    builder, flags = context.builder, _as_flags(context, source)
    written = flags
    if isinstance(source, Array) and not source.root.is_region:
        value = context.scope.get(source.root)
        if value in context.formulas and source == whole(source.root, source.dtype, value.array.shape):
            written = context.formulas[value]
    for known in islice(reversed(context.masks.values()), _RECENT):
        shapes = known.flags.shape, written.shape
        is_alike = len(shapes[0]) == len(shapes[1]) and all(map(context.facts.equal, *shapes))
        if known.block is builder.block and is_alike and masks.are_equal(builder, known.written, written):
            return known
    if not (isinstance(source, Array) and source.dtype.kind == "b") or source.root.is_region:
        flags = arrays.elements_of(context, arrays.store(context, flags, private=True))
    words = _words(context, flags)
    starts, total = _starts(context, words)
    size = fold.product(flags.shape)
    count = total.max(0).min(size if context.facts.proves((size >= 0) & (size <= MAX_EXTENT)) else MAX_EXTENT)
    mask = Mask(written, flags, builder.block, count, words, starts)
    if not count.is_known_at_entry:
        context.masks[count] = mask
    return mask


def _names(context: Context, label: str, shape: Index) -> list[str]:
    return [f"{context.name}.{label}[{axis}]" for axis in range(len(shape))]


def _ones_in(word: Node) -> Node:
    return fold.apply("popcount", word).cast(I64)


def _words(context: Context, flags: Elementwise) -> Node:
    builder, shape = context.builder, flags.shape
    runs = (*shape[:-1], (shape[-1] + (_RUN - 1)) // _RUN)

    def bits(run: Index, offset: int, length: Node, type_: Scalar) -> Node:
        def add_bit(at: Index, word: list[Node]) -> list[Node]:
            flag = flags.element((*run[:-1], run[-1] * _RUN + offset + at[0]))[0]
            return [word[0] | fold.apply("shl", flag.cast(type_), at[0].cast(type_) & (type_.bits - 1))]

        return builder.loop([length], [f"{context.name}.mask[{len(runs)}]"], [const(0, type_)], add_bit)[0].cast(U64)

    def word_of(run: Index, values: list[Node]) -> list[Node]:
        def from_halves() -> list[Node]:
            """Narrower bits fill more lanes."""
            low, high = (bits(run, offset, const(U32.bits), U32) for offset in (0, U32.bits))
            return [low | fold.apply("shl", high, const(U32.bits, U64))]

        rest = shape[-1] - run[-1] * _RUN
        (word,) = builder.branch(rest >= _RUN, from_halves, lambda: [bits(run, 0, rest, U64)])
        return [builder.write(values[0], run, word)]

    empty = builder.alloc(U64, runs, f"{context.name}.mask")
    return builder.loop(runs, _names(context, "mask", runs), [empty], word_of, independent=True)[0]


def _starts(context: Context, words: Node) -> list[Node]:
    """For each word, the number of ones before it; and the total."""
    builder, runs = context.builder, words.array.shape

    def accumulate(run: Index, values: list[Node]) -> list[Node]:
        starts, before = values
        return [builder.write(starts, run, before), before + _ones_in(builder.read(words, run))]

    empty = builder.alloc(I64, runs, f"{context.name}.starts")
    return builder.loop(runs, _names(context, "count", runs), [empty, ZERO], accumulate)


def pack(context: Context, mask: Mask, sources: Sequence[Elementwise]) -> list[Array]:
    """For each source, which has the mask's shape and cannot raise, a new array of its selected elements."""
    builder, runs = context.builder, mask.words.array.shape
    with context.outside_regions():
        targets = [context.new_array(source.dtype, (mask.count,)) for source in sources]

    def store(packed: Sequence[Node], position: Node, place: Index) -> list[Node]:
        triples = zip(targets, packed, sources, strict=True)
        return [arrays.written(context, a, old, (position,), new.element(place)) for a, old, new in triples]

    def pack_run(run: Index, values: list[Node]) -> list[Node]:
        word, start = builder.read(mask.words, run), builder.read(mask.starts, run)

        def take_lowest(at: Index, carried: list[Node]) -> list[Node]:
            left, *packed = carried
            place = (*run[:-1], run[-1] * _RUN + _ones_in(~left & (left - 1)))
            return [left & (left - 1), *store(packed, start + at[0], place)]

        return builder.loop([_ones_in(word)], [f"{context.name}.pack[{len(runs)}]"], [word, *values], take_lowest)[1:]

    def pack_one(place: Index, values: list[Node]) -> list[Node]:
        run, bit = (*place[:-1], place[-1] // _RUN), fold.apply("shl", const(1, U64), (place[-1] % _RUN).cast(U64))
        word = builder.read(mask.words, run)

        def take() -> list[Node]:
            return store(values, builder.read(mask.starts, run) + _ones_in(word & (bit - 1)), place)

        return builder.branch((word & bit).ne(0), take, lambda: values)

    empties = [context.value_to_update(target) for target in targets]
    shape, body = (mask.flags.shape, pack_one) if context.device == CUDA else (runs, pack_run)
    results = builder.loop(shape, _names(context, "pack", runs), empties, body, independent=True)
    for target, source, result in zip(targets, sources, results, strict=True):
        context.update(target.root, result)
        if mask.count in context.masks:
            masks.add_twin(builder, result, Spread(mask, source.element, 0), context.name)
    return targets


def visible(context: Context, packed: Array) -> Array:
    """A result of `pack`, as an array that the program may hold: one whose site is in a region must join it."""
    return arrays.store(context, arrays.elements_of(context, packed)) if context.is_in_region() else packed


def true_positions(context: Context, mask: Mask) -> list[Array]:
    """For each axis, the indices of the selected elements in C order."""

    def along(axis: int) -> Elementwise:
        return Elementwise(I64.dtype, mask.flags.shape, lambda place: (place[axis],))

    return pack(context, mask, [along(axis) for axis in range(len(mask.flags.shape))])


@primitive(np.nonzero, np.ndarray.nonzero, takes_elementwise=True)
def nonzero(context: Context, a: Value) -> Value:
    source = as_array(context, a)
    if not source.shape:
        if NONZERO_NEEDS_AN_AXIS:
            context.fail(ValueError, "Calling nonzero on 0d arrays is not allowed.")
        source = arrays.stretched(context, source, (const(1),))
    return StaticTuple(tuple(visible(context, row) for row in true_positions(context, mask_of(context, source))))


@primitive(np.flatnonzero, takes_elementwise=True)
def flatnonzero(context: Context, a: Value) -> Value:
    source = as_array(context, a)
    mask = mask_of(context, source if source.shape else arrays.stretched(context, source, (ONE,)))
    positions = Elementwise(I64.dtype, mask.flags.shape, lambda place: (flat_position(place, mask.flags.shape),))
    return visible(context, pack(context, mask, [positions])[0])


def flat_position(index: Index, shape: Index) -> Node:
    position: Node = ZERO
    for at, extent in zip(index, shape, strict=True):
        position = position * extent + at
    return position
