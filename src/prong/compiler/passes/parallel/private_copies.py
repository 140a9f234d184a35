"""Cut a loop into parts that each accumulate in a private copy of an array, so that the parts can run at once.

    before                                   after
    fork i < n:                              fork p < parts:
        h[key(i)] += w(i)                        t[p, :] = 0
                                                 fork i in part p: t[p, key(i)] += w(i)
                                             fork e < len(h): fork p < parts: h[e] += t[p, e]

Legal for the arrays that `analysis.accumulators` finds. The number of parts depends on the sizes alone, so the rounding
does not depend on the threads. Where the copies would cost more than they save, the loop runs as it was.

A copy spans elements that the loop never updates. Where those may be read-only or another thread's, only the elements
that change are written.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from prong.compiler.analysis.accumulators import accumulation_in
from prong.compiler.analysis.boxes import box_of
from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.cost import WORK_FOR_A_THREAD, bytes_in, work_per_iteration
from prong.compiler.analysis.dependence import Access, accesses_in, array_name
from prong.compiler.analysis.ranges import Facts
from prong.compiler.analysis.reductions import Dependences
from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.editor import Editor
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold, monoids
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.loops import SEQUENTIAL, Carry, Dim, Fork, Role
from prong.compiler.ir.nodes import TRUE, ZERO, Node, const, is_collection, value_of
from prong.compiler.ir.queries import defined_in, walk
from prong.compiler.ir.types import CUDA, F64, HOST, I64
from prong.compiler.passes.arrays.relocation import IndexMap, Relocator
from prong.compiler.passes.forks.fork_chunk import emit_range

_FEW_ELEMENTS = 16
_WORK_FOR_A_BYTE = 1.5  # cycles that a part must spend, for each byte that it clears and merges
_WORK_FOR_A_GPU_THREAD = 200
_LIMITS = {HOST: (32, 2**24), CUDA: (2**13, 2**28)}  # on the parts, and on the bytes of all the copies together


@dataclass(frozen=True)
class Accumulator:
    carry: Carry
    monoid: str
    corner: Index
    shape: Index
    order: tuple[int, ...]  # of the axes, in a copy
    is_exclusive: bool = False

    def arranged(self, index: Index) -> Index:
        return tuple(index[axis] for axis in self.order)


def accumulators_of(fork: Fork, dependences: Dependences, facts: Facts, buffers: Buffers) -> list[Accumulator] | str:
    """The arrays whose copies would free the fork, or why that cannot be done."""
    found = []
    for carry in (c for c, kind in zip(fork.carries, dependences.reductions, strict=True) if kind == SEQUENTIAL):
        is_plain = is_collection(carry.param) and not buffers.is_shared(carry.init)
        monoid = accumulation_in(fork, carry, buffers) if is_plain and not buffers.may_be_absent(carry.init) else None
        if monoid is None:
            return f"the loop does more with `{array_name(carry.param)}` than accumulate in it, in any order"
        own = [a for a in accesses_in([fork]) if buffers.identity(a.array) is buffers.identity(carry.param)]
        box = box_of(own, carry.init.array.shape, facts, defined_in([fork]))
        corner, shape = tuple(low for low, _ in box), tuple(length for _, length in box)
        found.append(Accumulator(carry, monoid, corner, shape, _order_of_axes(fork, own, len(shape))))
    return found or "its iterations are free already"


def _order_of_axes(fork: Fork, accesses: Sequence[Access], rank: int) -> tuple[int, ...]:
    """Fields, such as x, y and z, come first if the records are visited in order: lanes then find them adjacent."""
    indices = [access.index or () for access in accesses]
    data: set[Node] = {result for statement in walk(fork.body) for result in statement.results}
    if any(depends_on(at, data) for index in indices for at in index):
        return tuple(range(rank))
    return tuple(sorted(range(rank), key=lambda axis: any(value_of(index[axis]) is None for index in indices)))


def count_parts(fork: Fork, accumulators: Sequence[Accumulator], facts: Facts, device: str) -> Node:
    most_parts, most_bytes = _LIMITS[device]
    size = sum((bytes_in(own.shape, own.carry.init.array.element) for own in accumulators), ZERO)
    work = fork.dim.extent.cast(F64) * work_per_iteration(fork, facts)
    if device == HOST:
        worthwhile = work / (size.cast(F64) * _WORK_FOR_A_BYTE + WORK_FOR_A_THREAD)
    else:  # where one thread is slow, and clearing and merging are quick
        worthwhile = work / _WORK_FOR_A_GPU_THREAD
    # Apart from the rest, so that the arena can be sized by it.
    affordable = (const(most_bytes) // (size + 1)).min(most_parts)
    return worthwhile.min(fork.dim.extent.cast(F64)).min(most_parts).cast(I64).min(affordable).max(0)


def give_private_copies(
    rewriter: Rewriter, fork: Fork, accumulators: Sequence[Accumulator], editor: Editor, device: str
) -> list[Node]:
    """The loops are named after the old one: `.parts` and `.part`, or `.whole` where there are no copies."""
    accumulators = [replace(own, is_exclusive=editor.has_to_itself(fork, own.carry.init)) for own in accumulators]
    parts = count_parts(fork, accumulators, rewriter.builder.facts, device)

    def whole() -> list[Node]:
        with rewriter.renaming(".whole"):
            dim = replace(fork.dim, name=f"{fork.dim.name}.whole")
            return emit_range(rewriter, fork, dim, ZERO, [carry.init for carry in fork.carries])

    # The loop as it was would run on the host, and its arrays would have to go there.
    if device == CUDA or all(_is_dwarfed(own, fork, rewriter.builder.facts) for own in accumulators):
        inits = [carry.init for carry in fork.carries]
        in_parts = partial(_in_parts, rewriter, fork, accumulators, parts.max(1), device)
        return rewriter.builder.branch(fork.dim.extent > 0, in_parts, lambda: inits)
    return rewriter.builder.branch(parts >= 2, lambda: _in_parts(rewriter, fork, accumulators, parts, device), whole)


def _is_dwarfed(own: Accumulator, fork: Fork, facts: Facts) -> bool:
    """Whether the nest always does far more than touch each element once, so that even a single copy costs little."""
    loops = [fork]
    while inner := [statement for statement in loops[-1].body if isinstance(statement, Fork)]:
        loops.append(inner[-1])
    lengths = [length for length in own.shape if facts.interval(length)[1] > _FEW_ELEMENTS]
    is_covered = (any(facts.proves(length <= loop.dim.extent + 1) for loop in loops) for length in lengths)
    return len(lengths) <= min(len(loops) - 1, 1) and all(is_covered)


def _in_parts(
    rewriter: Rewriter, fork: Fork, accumulators: Sequence[Accumulator], parts: Node, device: str
) -> list[Node]:
    builder, dim = rewriter.builder, fork.dim
    size = ceil_div(dim.extent, parts)
    starts = {carry: carry.init for carry in fork.carries}
    for own in accumulators:
        array = own.carry.param
        starts[own.carry] = builder.alloc(array.array.element, (parts, *own.arranged(own.shape)), f"{array.name}.parts")

    def part(at: Index, values: list[Node]) -> list[Node]:
        held = dict(zip(fork.carries, values, strict=True))
        for own in accumulators:
            held[own.carry] = _cleared(rewriter, own, held[own.carry], at[0])
        places: dict[Node, IndexMap] = {own.carry.param: partial(in_copy, at[0], own) for own in accumulators}
        piece = replace(dim, extent=size.min(dim.extent - at[0] * size), name=f"{dim.name}.part")
        return emit_range(Relocator(builder, Buffers([fork]), places), fork, piece, at[0] * size, list(held.values()))

    over_parts = Dim(dim.index, parts, f"{dim.name}.parts", role=dim.role)
    finals = builder.fork_like(replace(fork, independent=True), over_parts, list(starts.values()), part)
    results = dict(zip(fork.carries, finals, strict=True))
    for own in accumulators:
        results[own.carry] = merged(rewriter, own, results[own.carry], parts, device)
    return list(results.values())


def in_copy(part: Node, own: Accumulator, index: Index) -> Index:
    return part, *own.arranged(tuple(at - low for at, low in zip(index, own.corner, strict=True)))


def _cleared(rewriter: Rewriter, own: Accumulator, copies: Node, part: Node) -> Node:
    identity = monoids.identity(own.monoid, copies.array.element)
    shape = own.arranged(own.shape)
    return rewriter.builder.fill(copies, shape, array_name(copies), lambda at: ((part, *at), identity))


def _bits(value: Node) -> Node:
    """In which the two zeros differ."""
    return fold.apply("reinterpret", value) if value.scalar.is_float else value


def merged(rewriter: Rewriter, own: Accumulator, copies: Node, parts: Node, device: str) -> Node:
    builder, name = rewriter.builder, f"{own.carry.param.name}.merge"
    identity = monoids.identity(own.monoid, copies.array.element)

    def element(at: Index, arrays: list[Node]) -> list[Node]:
        place = tuple(low + k for low, k in zip(own.corner, at, strict=True))
        (change,) = builder.loop(
            [parts],
            [f"{name}~parts"],
            [identity],
            lambda part, totals: [
                monoids.combine(own.monoid, totals[0], builder.read(copies, part + own.arranged(at)))
            ],
            role=Role.REMAINDER,
            reorders=device == CUDA,  # there are thousands of copies, for `widen` to share out
        )
        total = monoids.combine(own.monoid, builder.read(arrays[0], place), change)
        is_due = TRUE if own.is_exclusive else _bits(change).ne(_bits(identity))
        return [builder.write_if(is_due, arrays[0], place, total)]

    names = [f"{name}[{axis}]" for axis in range(len(own.shape))]
    return builder.loop(own.shape, names, [own.carry.init], element, independent=True)[0]
