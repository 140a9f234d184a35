"""Cut the reductions of forks on threads into pieces, and pairwise sums into their blocks.

    before                                   after
    s = parallel fork i < n: s + a[i]        p = parallel fork q < parts(n): write p[q], (sum of piece q)
                                             s = fork q < parts(n): s + p[q]

The pieces are joined in order, and never depend on the thread count or on timing. A reduction that may be reordered has
a few long ones. For a pairwise sum a piece is a block, and for an ordered reduction it is one term, so that neither
loses a bit. On the GPU a piece is shared among the threads of a block, and so is the loop that joins them.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from prong.compiler.analysis.cost import grain_of
from prong.compiler.analysis.gpu import BLOCK
from prong.compiler.analysis.lanes import blocker_of_lanes
from prong.compiler.analysis.reductions import key_of, ordered_reduction
from prong.compiler.builder.builder import Index
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import summation
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import PARALLEL, SEQUENTIAL, Carry, Dim, Fork, Role
from prong.compiler.ir.monoids import PAYLOAD, is_ordered
from prong.compiler.ir.nodes import ONE, ZERO, Node, const
from prong.compiler.ir.queries import is_marked, loops_in, walk
from prong.compiler.ir.statements import Statement
from prong.compiler.ir.types import CUDA
from prong.compiler.passes.cleanup.simplify import builder_for
from prong.compiler.passes.forks import pairwise_sums
from prong.compiler.passes.forks.clean_monoid_reduces import combined, identities, is_monoid
from prong.compiler.passes.forks.fork_chunk import emit_tile

_MOST_PARTS = 256
_MOST_BLOCKS, _MOST_GROUPS = 1024, 8192  # the same, on the GPU
_STRIP = 2**15  # terms of an ordered reduction that are held at once

Piece = Callable[[Node, list[Node]], Sequence[Node]]  # (its number, starting values) -> final values


def split_reductions(function: Function) -> None:
    for rewriter in (_ForThreads(function), _IntoBlocks(function)):
        forks = [statement for statement in walk(function.body) if isinstance(statement, Fork)]
        for fork in forks:
            _review(fork)
        if any(map(rewriter.applies_to, forks)):
            rewriter.function(function)


def _review(fork: Fork) -> None:
    """A step after the marks may have put several terms in one iteration, or the fork on the GPU."""
    fork.pairwise = bool(pairwise_sums.mark_sums(fork))
    for carry in (carry for carry in fork.carries if is_ordered(carry.reduction)):
        is_shared = is_marked(fork) or fork.dim.is_spread
        if not is_shared or fork.dim.device == CUDA or ordered_reduction(fork, carry) != carry.reduction:
            carry.reduction = SEQUENTIAL
            fork.dims = (replace(fork.dim, parallel=False, lanes=1),)


class _IntoBlocks(Rewriter):
    def __init__(self, function: Function) -> None:
        super().__init__(builder_for(function))
        self._function = function

    def applies_to(self, fork: Fork) -> bool:
        return fork.pairwise

    def split(self, fork: Fork, inits: list[Node]) -> list[Node]:
        return pairwise_sums.in_blocks(self, fork, inits)

    def statement(self, statement: Statement) -> None:
        if not (isinstance(statement, Fork) and self.applies_to(statement)):
            return super().statement(statement)
        self._function.rewrites.update(["clean-monoid-reduces", "fork-chunk"])
        return self.bind(statement.results, self.split(statement, self.nodes(c.init for c in statement.carries)))


class _ForThreads(_IntoBlocks):
    def applies_to(self, fork: Fork) -> bool:
        # A later step may have changed how an argmax is written; then `gcm` makes its fork serial.
        is_whole = all(key_of(fork, carry) for carry in fork.carries if carry.reduction == PAYLOAD)
        is_free = all(carry.reduction != SEQUENTIAL for carry in fork.carries)
        return fork.dim.parallel and any(map(is_monoid, fork.carries)) and is_whole and is_free

    def split(self, fork: Fork, inits: list[Node]) -> list[Node]:
        extent, is_on_host = self.node(fork.dim.extent), fork.dim.device != CUDA
        if fork.pairwise and is_on_host:
            # Blocks of terms that have loops of their own would be too few to share.
            by_terms = loops_in(fork.body) or any(is_ordered(carry.reduction) for carry in fork.carries)
            return self._by_terms(fork, inits, ZERO, extent, extent) if by_terms else self._by_blocks(fork, inits)
        if not any(is_ordered(carry.reduction) for carry in fork.carries):
            return self._by_parts(fork, inits)

        def strip(at: Index, values: list[Node]) -> list[Node]:
            first = at[0] * _STRIP
            return self._by_terms(fork, values, first, (extent - first).min(_STRIP), const(_STRIP))

        return self.builder.loop([ceil_div(extent, _STRIP)], [fork.dim.name], inits, strip, role=fork.dim.role)

    def _by_parts(self, fork: Fork, inits: list[Node]) -> list[Node]:
        dim, extent = fork.dim, self.node(fork.dim.extent)
        if dim.device == CUDA:
            is_shared = not blocker_of_lanes(fork, [carry.reduction for carry in fork.carries])
            most, lanes, joining = (_MOST_BLOCKS, BLOCK, BLOCK) if is_shared else (_MOST_GROUPS, 1, BLOCK)
            parts = ceil_div(extent, lanes).min(most).max(1)
        else:
            most, lanes, joining = _MOST_PARTS, dim.lanes, 1
            parts = (extent // self.node(grain_of(fork, self.builder.facts.copy()))).min(most).max(1)
        size = ceil_div(extent, parts * lanes) * lanes  # so that only the last piece has idle lanes
        inner, outer = replace(dim, parallel=False, lanes=lanes), replace(dim, extent=parts, lanes=1)
        stored = self._stored(
            fork, inits, outer, const(most), lambda k, starts: emit_tile(self, fork, inner, k, size, starts), ONE
        )
        return self._joined(fork, inits, stored, replace(outer, lanes=joining))

    def _by_terms(self, fork: Fork, inits: list[Node], first: Node, count: Node, room: Node) -> list[Node]:
        terms = replace(fork.dim, extent=count)
        stored = self._stored(fork, inits, terms, room, lambda k, starts: self.iteration(fork, [first + k], starts))
        return self._joined(fork, inits, stored, replace(terms, lanes=summation.PARTIALS if fork.pairwise else 1))

    def _by_blocks(self, fork: Fork, inits: list[Node]) -> list[Node]:
        builder, inner, size = self.builder, replace(fork.dim, parallel=False), const(summation.BLOCK)
        blocks = replace(fork.dim, extent=ceil_div(self.node(fork.dim.extent), size), lanes=1)
        stored = self._stored(
            fork, inits, blocks, blocks.extent, lambda k, starts: emit_tile(self, fork, inner, k, size, starts)
        )
        summary, starts = self._summary(fork, inits)
        join = Dim(blocks.index.fresh(), blocks.extent, f"{blocks.name}~join", role=Role.REMAINDER)
        totals = pairwise_sums.over_blocks(builder, summary, join, starts, self._joiner(summary, stored))
        return [*{**stored, **dict(zip(summary.carries, totals, strict=True))}.values()]

    def _stored(
        self, fork: Fork, inits: list[Node], dim: Dim, room: Node, piece: Piece, grain: Node | None = None
    ) -> dict[Carry, Node]:
        """Run the pieces on threads. Gives for each monoid the array of their results, and the other arrays."""
        builder, starts = self.builder, identities(fork, inits)

        def body(at: Index, arrays: list[Node]) -> list[Node]:
            held = [start if is_monoid(c) else a for c, start, a in zip(fork.carries, starts, arrays, strict=True)]
            triples = zip(fork.carries, arrays, piece(at[0], held), strict=True)
            return [builder.write(array, at, value) if is_monoid(c) else value for c, array, value in triples]

        shape = (builder.facts.refine(room.max(0)),)
        arrays = [
            builder.alloc(init.scalar, shape, "partial results") if is_monoid(carry) else init
            for carry, init in zip(fork.carries, inits, strict=True)
        ]
        own = replace(dim, index=dim.index.fresh(), is_spread=False)
        values = builder.fork([own], arrays, body, [PARALLEL] * len(arrays), independent=True, grain=grain)
        return dict(zip(fork.carries, values, strict=True))

    @staticmethod
    def _summary(fork: Fork, inits: list[Node]) -> tuple[Fork, list[Node]]:
        """The fork and its first values, without the arrays."""
        pairs = [(carry, init) for carry, init in zip(fork.carries, inits, strict=True) if is_monoid(carry)]
        return replace(fork, carries=[carry for carry, _ in pairs]), [init for _, init in pairs]

    def _joiner(self, summary: Fork, stored: dict[Carry, Node]) -> Callable[[Index, list[Node]], list[Node]]:
        def join(at: Index, totals: list[Node]) -> list[Node]:
            later = {carry: self.builder.read(stored[carry], at) for carry in summary.carries}
            return combined(self.builder, summary, dict(zip(summary.carries, totals, strict=True)), later)

        return join

    def _joined(self, fork: Fork, inits: list[Node], stored: dict[Carry, Node], pieces: Dim) -> list[Node]:
        summary, starts = self._summary(fork, inits)
        dim = replace(pieces, name=f"{pieces.name}~join", parallel=False, is_spread=False, role=Role.REMAINDER)
        totals = self.builder.fork_like(summary, dim, starts, self._joiner(summary, stored))
        return [*{**stored, **dict(zip(summary.carries, totals, strict=True))}.values()]
