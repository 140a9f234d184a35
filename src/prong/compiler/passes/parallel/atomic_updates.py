"""Free a loop that accumulates in arrays of integers, by making each update atomic.

    before                                   after
    fork i < n:                              if h is small:
        h[key(i)] += w(i)                        t[:, :] = 0
                                                 fork i < n: atomic t[i % copies, key(i)] += w(i)
                                                 fork e < len(h): fork p < copies: h[e] += t[p, e]
                                             else: fork i < n: atomic h[key(i)] += w(i)

Integer updates give the same result in any order. Updates of one element wait for each other, so a small array is
spread over copies, and in a large one the lanes that meet on a key first join their terms. An atomic instruction needs
an aligned element, so an array that may lack that always has a copy.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from prong.compiler.analysis.accumulators import terms_of
from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.cost import bytes_in, work_per_iteration
from prong.compiler.analysis.dependence import array_name
from prong.compiler.builder.builder import Builder
from prong.compiler.builder.editor import Editor
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold, monoids
from prong.compiler.ir.function import byte_offset
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import ZERO, Node, Var
from prong.compiler.ir.operations import ATOMIC_MONOIDS, ATOMIC_TYPES
from prong.compiler.ir.queries import holds_cooperation
from prong.compiler.ir.statements import Call, Read, Statement, Write
from prong.compiler.ir.types import CUDA, F64, I64
from prong.compiler.passes.arrays.relocation import IndexMap, Relocator
from prong.compiler.passes.forks.fork_chunk import emit_range
from prong.compiler.passes.parallel.private_copies import Accumulator, in_copy, merged

_MOST_COPIES, _MOST_BYTES = 256, 2**21


def blocker_of_atomics(fork: Fork, accumulators: Sequence[Accumulator]) -> str | None:
    for own in accumulators:
        name, element = array_name(own.carry.param), own.carry.param.array.element
        if element.is_float:
            return f"`{name}` holds floats, whose totals would depend on the timing of the threads"
        if element not in ATOMIC_TYPES or own.monoid not in ATOMIC_MONOIDS:
            return f"no atomic instruction does `{own.monoid}` to the {element} of `{name}`"
    return "it holds a cooperation" if holds_cooperation(fork) else None


def update_atomically(
    rewriter: Rewriter, fork: Fork, accumulators: Sequence[Accumulator], editor: Editor, is_aligned: bool
) -> list[Node]:
    """The loops are named after the old one: `.part` where it updates copies, and `.whole` where there are none."""
    builder, inits = rewriter.builder, [carry.init for carry in fork.carries]
    accumulators = [replace(own, is_exclusive=editor.has_to_itself(fork, own.carry.init)) for own in accumulators]
    size = sum((bytes_in(own.shape, own.carry.init.array.element) for own in accumulators), ZERO).max(1)
    work = (fork.dim.extent.cast(F64) * work_per_iteration(fork, builder.facts)).min(_MOST_BYTES).cast(I64)
    copies = (work // size).min(_MOST_COPIES).max(1)  # so that clearing and merging cost less than the updates

    def emit(suffix: str, places: Mapping[Node, IndexMap], starts: list[Node]) -> list[Node]:
        atomic, dim = _Atomic(builder, fork, accumulators, places), replace(fork.dim, name=fork.dim.name + suffix)
        with atomic.renaming(suffix):
            return emit_range(atomic, replace(fork, independent=True), dim, ZERO, starts)

    def through_copies() -> list[Node]:
        starts = dict(zip(fork.carries, inits, strict=True))
        starts |= {own.carry: _new_copies(builder, own, copies) for own in accumulators}
        copy = fork.dim.index % copies
        places: dict[Node, IndexMap] = {own.carry.param: partial(in_copy, copy, own) for own in accumulators}
        results = dict(zip(fork.carries, emit(".part", places, [*starts.values()]), strict=True))
        results |= {own.carry: merged(rewriter, own, results[own.carry], copies, CUDA) for own in accumulators}
        return [*results.values()]

    if is_aligned:
        return builder.branch(copies >= 2, through_copies, lambda: emit(".whole", {}, inits))
    return builder.branch(fork.dim.extent > 0, through_copies, lambda: inits)


def _new_copies(builder: Builder, own: Accumulator, count: Node) -> Node:
    element, name = own.carry.param.array.element, f"{array_name(own.carry.param)}.parts"
    shape, identity = (count, *own.arranged(own.shape)), monoids.identity(own.monoid, element)
    return builder.fill(builder.alloc(element, shape, name), shape, name, lambda at: (at, identity))


class _Atomic(Relocator):
    def __init__(
        self, builder: Builder, fork: Fork, accumulators: Sequence[Accumulator], places: Mapping[Node, IndexMap]
    ) -> None:
        super().__init__(builder, buffers := Buffers([fork]), places)
        self._monoids = {buffers.identity(own.carry.param): own.monoid for own in accumulators}
        self._terms = {w: t for own in accumulators for w, t in terms_of(fork, own.carry, own.monoid, buffers).items()}
        self._fork, self._by_key = fork, {} if places else {"by_key": True}

    def statement(self, statement: Statement) -> None:
        if isinstance(statement, Write) and statement in self._terms:
            return self.bind([statement.result], self._update(statement))
        if isinstance(statement, Read) and self._monoid_of(statement.array):
            return None  # only the updates used it
        if isinstance(statement, Fork) and (arrays := statement.consumes) and all(map(self._monoid_of, arrays)):
            statement = replace(statement, independent=True)
        return super().statement(statement)

    def _monoid_of(self, array: Node) -> str | None:
        return self._monoids.get(self._buffers.identity(array))

    def _update(self, write: Write) -> Sequence[Node]:
        array, own = self.node(write.array), self._fork.dim.index
        index = tuple(fold.substitute(at, {own: self.node(own)}) for at in self._index(write))
        arguments = array, byte_offset(array, index), self.node(self._terms[write])
        assert isinstance(array, Var)
        attributes = {"monoid": self._monoid_of(write.array), **self._by_key}
        self.builder.emit(update := Call((array.fresh(),), "atomic", arguments, attributes))
        return update.outputs
