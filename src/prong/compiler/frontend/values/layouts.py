"""The order in memory of the axes of a new array, which is the one that NumPy gives it.

NumPy chooses by comparing the strides of the operands, so a `Layout` need only compare as they do. Its sizes are nodes.
They are small constants where the order is known, and then all of the rules below fold away. Otherwise they are the
real strides, and the order is computed from them: at entry as an assumption if it can be, or else at run time.

    a.T * 2, in a known order               x * 2, in an order that is known at run time
    t = alloc [n, m]                        t = view (alloc [n, m]) with strides (s0, s1)
    the result is t.T                       the result is t

So the strides of an IR array descend, but for such views, and all other orders are in the steps of an `Array`.
"""

from collections.abc import Sequence
from itertools import combinations, permutations

from prong.compiler.analysis.ranges import Facts
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.kinds import DType
from prong.compiler.frontend.values.views import Array, Elementwise, Index, Layout, Order, Stride
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import FALSE, ONE, TRUE, ZERO, Node, const, value_of
from prong.compiler.ir.types import I64

STILL = Stride(ZERO, FALSE)
_Votes = dict[tuple[int, int], tuple[Node, Node]]  # for two axes in C order: whether they swap, and whether they stay


def in_order(order: Sequence[int]) -> Layout:
    """Of a dense array with these axes, from the outermost in."""
    return tuple(Stride(const(len(order) - order.index(axis))) for axis in range(len(order)))


def of_elementwise(source: Elementwise) -> Layout:
    rank = len(source.shape)
    layout = source.layout if len(source.layout) == rank else in_order(range(rank))
    return tuple(STILL if extent == ONE else stride for extent, stride in zip(source.shape, layout, strict=True))


def of_array(context: Context, array: Array) -> Layout:
    if len(array.shape) < 2:
        return ()
    if (layout := _ranked(context.facts, array, must_nest=False)) is not None:
        return layout
    _, strides = context.layout(array, context.scope.get(array.root))
    pairs = zip(array.shape, strides, strict=True)
    return tuple(Stride(fold.apply("abs", stride), extent.ne(1) & stride.ne(0)) for extent, stride in pairs)


def nested_order(facts: Facts, array: Array) -> Order | None:
    """The order of its axes, if a step along each is known to clear all of those inside it."""
    layout = _ranked(facts, array, must_nest=True)
    return None if layout is None else constant_order(layout, array.shape)


def _ranked(facts: Facts, array: Array, must_nest: bool) -> Layout | None:
    """A layout of constants, if the steps tell it. A step along an outer axis of the root is the longer."""
    if array.base is not None:
        if nested_order(facts, array.base) != tuple(range(len(array.base.shape))):
            return None
    elif not (array.root.is_ordered or array.root.is_region):
        return None
    axes = [k for k, extent in enumerate(array.shape) if extent != ONE]
    along = {k: [at for at, part in enumerate(array.steps[k]) if part != ZERO] for k in axes}
    steps = {k: array.steps[k][along[k][0]] for k in axes if along[k]}

    def holds(condition: Node, *long_axes: int) -> bool:
        """The layout of an empty array does not matter, nor does the place of an axis of one element."""
        if condition in (TRUE, FALSE):
            return condition == TRUE
        with facts.scope():
            for k in axes:
                if value_of(array.shape[k]) is None:
                    facts.assume(array.shape[k] > int(k in long_axes))
            return facts.proves(facts.simplified(condition))

    def length(k: int) -> Node:
        return next((step for step in (steps[k], -steps[k]) if holds(step >= 0, k)), fold.apply("abs", steps[k]))

    moves = {k: TRUE if holds(length(k) > 0, k) or holds(step.ne(0)) else step.ne(0) for k, step in steps.items()}
    if any(moves.get(k) != TRUE for k in axes if must_nest or len(along[k]) > 1):
        return None
    sizes = dict.fromkeys(steps, 1)
    for a, b in combinations(steps, 2):
        if along[a][0] != along[b][0]:
            sizes[a if along[a][0] < along[b][0] else b] += 1
            continue
        if len(along[a]) > 1 or len(along[b]) > 1:
            return None
        for outer, inner in ((a, b), (b, a)):
            if holds(length(outer) > length(inner) * (array.shape[inner] - 1 if must_nest else 1), a, b):
                sizes[outer] += 1
                break
        else:
            if must_nest or length(a) != length(b):
                return None
    return tuple(Stride(const(sizes[k]), moves[k]) if k in steps else STILL for k in range(len(array.shape)))


def stretched(layout: Layout, scales: Sequence[Node], rank: int) -> Layout:
    """After a broadcast, which adds leading axes and multiplies the strides of the others by 0 or 1."""
    own = (Stride(size, moves & scale.ne(0)) for (size, moves), scale in zip(layout, scales, strict=True))
    return (*(STILL,) * (rank - len(layout)), *own)


def of_copy(shape: Index, layout: Layout) -> Layout:
    """For `order="K"`: by falling stride, and in C order among equals."""
    sizes = [fold.select(moves, size, ZERO) for size, moves in layout]
    depths: list[Node] = [ONE] * len(sizes)
    for a, b in combinations((k for k, extent in enumerate(shape) if extent != ONE), 2):
        swaps = sizes[a] < sizes[b]
        depths[a], depths[b] = depths[a] + (~swaps).cast(I64), depths[b] + swaps.cast(I64)
    dense = tuple(map(Stride, depths))
    return dense if (order := constant_order(dense, shape)) is None else in_order(order)


def of_ufunc(layouts: Sequence[Layout], shape: Index) -> Layout:
    """For broadcast operands, as `np.nditer` sorts their axes. It takes them from the last, and C order wins a tie."""
    axes = [k for k, extent in enumerate(shape) if extent != ONE]
    votes = _votes(layouts, axes)
    if all(swaps == FALSE for swaps, _ in votes.values()):
        return in_order(range(len(shape)))
    depths = _insertion_sort(axes[::-1], votes)
    if len(axes) > 2 and not all(votes[a, b] == (depths[a] < depths[b], depths[b] < depths[a]) for a, b in votes):
        # With no vote on every pair, an axis that turns out to have one element could still carry others along.
        depths = _insertion_sort(axes[::-1], _votes([_without_ones(layout, shape) for layout in layouts], axes))
    return tuple(Stride(depths[k] + 1) if k in depths else STILL for k in range(len(shape)))


def of_concatenation(pieces: Sequence[Elementwise]) -> Layout:
    """As for a ufunc, but the axes are taken from the first, and a stride of zero has a vote."""
    axes = range(len(pieces[0].shape))
    layouts = [[Stride(fold.select(moves, size, ZERO)) for size, moves in of_elementwise(piece)] for piece in pieces]
    votes = _votes([_without_ones(layout, piece.shape) for layout, piece in zip(layouts, pieces, strict=True)], axes)
    places = _insertion_sort(axes, votes)
    return tuple(Stride(len(axes) - places[k]) for k in axes)


def _without_ones(layout: Sequence[Stride], shape: Index) -> Layout:
    return tuple(Stride(size, moves & extent.ne(1)) for (size, moves), extent in zip(layout, shape, strict=True))


def _votes(layouts: Sequence[Layout], axes: Sequence[int]) -> _Votes:
    """An operand that moves along both axes has a vote. They swap if there is one for it, and none against."""
    votes = {}
    for a, b in combinations(axes, 2):
        cast = [(layout[a].moves & layout[b].moves, layout[a].size < layout[b].size) for layout in layouts]
        stays = fold.any_of(counts & ~swaps for counts, swaps in cast)
        votes[a, b] = fold.any_of(counts & swaps for counts, swaps in cast) & ~stays, stays
    return votes


def _insertion_sort(axes: Sequence[int], votes: _Votes) -> dict[int, Node]:
    """The place of each axis. It goes before the furthest that it swaps with, unless one that stays is in the way."""
    places: dict[int, Node] = {}
    for axis in axes:
        own_votes = {other: votes[min(axis, other), max(axis, other)] for other in places}
        barrier: Node = ZERO
        for other, (_, stays) in own_votes.items():
            barrier = barrier.max(fold.select(stays, places[other] + 1, ZERO))
        place: Node = const(len(places))
        for other, (swaps, _) in own_votes.items():
            place = fold.select(swaps & (places[other] >= barrier), place.min(places[other]), place)
        places = {other: at + (at >= place).cast(I64) for other, at in places.items()} | {axis: place}
    return places


def either(condition: Node, a: Layout, b: Layout) -> Layout:
    """One of two dense layouts."""
    return tuple(Stride(fold.select(condition, x.size, y.size)) for x, y in zip(a, b, strict=True))


def nesting(outer: Layout, inner: Layout) -> Layout:
    """Of an array whose leading axes, in one dense layout, hold blocks in another."""
    return (*(Stride(size + len(inner), moves) for size, moves in outer), *inner)


def constant_order(layout: Layout, shape: Index) -> Order | None:
    sizes = {k: value_of(stride.size) for k, stride in enumerate(layout) if shape[k] != ONE}
    return None if None in sizes.values() else _by_size({k: int(size or 0) for k, size in sizes.items()}, len(shape))


def _by_size(sizes: dict[int, int], rank: int) -> Order:
    """The axes that have no size keep their places, so that they never spoil C order."""
    falling = iter(sorted(sizes, key=lambda k: -sizes[k]))
    return tuple(next(falling) if k in sizes else k for k in range(rank))


def new_array(context: Context, dtype: DType, shape: Index, layout: Layout) -> Array:
    """A dense array in a layout that one of the rules gave."""
    axes = [k for k, extent in enumerate(shape) if extent != ONE]
    inside = {(a, b): layout[a].size < layout[b].size for a, b in permutations(axes, 2)}
    sizes = dict.fromkeys(axes, 0)
    for a, b in combinations(axes, 2):
        if (swaps := context.decide(inside[a, b])) is None:
            break
        sizes[b if swaps else a] += 1
    else:
        order = _by_size(sizes, len(shape))
        return context.new_array(dtype, tuple(shape[k] for k in order)).untransposed(order)
    strides = (
        fold.product(fold.select(inside.get((a, b), FALSE), shape[a], ONE) for a in axes) for b in range(len(shape))
    )
    return context.new_array(dtype, shape, tuple(stride * dtype.itemsize for stride in strides))
