"""Cut the reductions of scheduled forks into pieces: for threads, and for accuracy.

    before                                   after
    s = parallel fork i < n: s + a[i]        p = parallel fork q < parts(n): write p[q], (sum of piece q)
                                             s = fork q < parts(n): s + p[q]

The number of pieces depends on the sizes alone, so the rounding does not depend on the thread count or on timing. On
the GPU a piece is shared among the threads of a block, and so is the loop that joins them.

A sum that must be as accurate as a pairwise one is added up in short blocks, and what each addition of a block
loses to rounding (Knuth's two-sum) goes into the next. Its error then hardly grows with the length at all.
"""

import math
from dataclasses import replace

from prong.analysis.cost import grain_of
from prong.analysis.gpu import BLOCK
from prong.analysis.lanes import obstacle_to_lanes
from prong.analysis.reductions import key_of, monoid_of
from prong.construct.builder import Index
from prong.construct.rewriter import Rewriter
from prong.ir import fold
from prong.ir.function import Function
from prong.ir.monoids import PAYLOAD, identity
from prong.ir.nodes import ONE, Node, const
from prong.ir.statements import PARALLEL, Carry, Dim, Fork, Statement, is_scalar, walk
from prong.ir.types import CUDA
from prong.transforms.clean_monoid_reduces import combined, from_identities, is_monoid
from prong.transforms.fork_chunk import ceil_div, emit_tile
from prong.transforms.simplify import builder_for

_MOST_PARTS = 256
_MOST_BLOCKS, _MOST_GROUPS = 1024, 8192  # the same, on the GPU
_FEWEST_SPREAD_LANES = 8
_BLOCK = 32  # additions in a row into one lane of one accumulator


def split_reductions(function: Function) -> None:
    for rewriter in (_ForThreads(function), _ForAccuracy(function)):
        if any(isinstance(statement, Fork) and rewriter.applies_to(statement) for statement in walk(function.body)):
            rewriter.function(function)


class _Splitter(Rewriter):
    def __init__(self, function: Function) -> None:
        super().__init__(builder_for(function))
        self._function = function

    def applies_to(self, fork: Fork) -> bool:
        raise NotImplementedError

    def split(self, fork: Fork, extent: Node, inits: list[Node]) -> list[Node] | None:
        raise NotImplementedError

    def statement(self, statement: Statement) -> None:
        if isinstance(statement, Fork) and self.applies_to(statement):
            results = self.split(
                statement, self.node(statement.dim.extent), self.nodes(c.init for c in statement.carries)
            )
            if results is not None:
                self._function.rewrites.update(["clean-monoid-reduces", "fork-chunk"])
                return self.bind(statement.results, results)
        return super().statement(statement)


class _ForThreads(_Splitter):
    def applies_to(self, fork: Fork) -> bool:
        # A later step may have changed how an argmax is written; then `gcm` makes its fork serial.
        is_whole = all(key_of(fork, carry) for carry in fork.carries if carry.reduction == PAYLOAD)
        return fork.dim.parallel and any(map(is_monoid, fork.carries)) and is_whole

    def split(self, fork: Fork, extent: Node, inits: list[Node]) -> list[Node]:
        builder, dim = self.builder, fork.dim
        if dim.device == CUDA:
            is_shared = not obstacle_to_lanes(fork, [carry.reduction for carry in fork.carries])
            most, lanes, joining = (_MOST_BLOCKS, BLOCK, BLOCK) if is_shared else (_MOST_GROUPS, 1, BLOCK)
            parts = ceil_div(extent, lanes).min(most).max(1)
        else:
            most, lanes, joining = _MOST_PARTS, dim.lanes, 1
            parts = (extent // self.node(grain_of(fork, builder.facts.copy()))).min(most).max(1)
        size = ceil_div(extent, parts * lanes) * lanes  # so that only the last piece has idle lanes
        inner = replace(dim, parallel=False, lanes=lanes)
        monoids = [carry for carry in fork.carries if is_monoid(carry)]

        def run(starts: list[Node]) -> list[Node]:
            def piece(at: Index, arrays: list[Node]) -> list[Node]:
                held = [start if is_monoid(c) else a for c, start, a in zip(fork.carries, starts, arrays, strict=True)]
                values = emit_tile(self, fork, inner, at[0], size, held)
                triples = zip(fork.carries, arrays, values, strict=True)
                return [builder.write(array, at, value) if is_monoid(c) else value for c, array, value in triples]

            def join(at: Index, totals: list[Node]) -> list[Node]:
                later = {carry: builder.read(results[carry], at) for carry in monoids}
                return combined(builder, fork, dict(zip(monoids, totals, strict=True)), later)

            first = dict(zip(fork.carries, starts, strict=True))
            partials = {c: builder.alloc(c.param.scalar, (const(most),), "partial results") for c in monoids}
            outer = Dim(dim.index.fresh(), parts, dim.name, parallel=True, device=dim.device)
            arrays = [*{**first, **partials}.values()]
            values = builder.fork([outer], arrays, piece, [PARALLEL] * len(arrays), independent=True, grain=ONE)
            results = dict(zip(fork.carries, values, strict=True))
            summary = replace(fork, carries=monoids)
            over_parts = Dim(dim.index, parts, f"{dim.name}~join", lanes=joining, device=dim.device)
            totals = builder.fork_like(summary, over_parts, [first[carry] for carry in monoids], join)
            return [*{**results, **dict(zip(monoids, totals, strict=True))}.values()]

        return from_identities(builder, fork, inits, run)


class _ForAccuracy(_Splitter):
    def applies_to(self, fork: Fork) -> bool:
        return fork.pairwise

    def split(self, fork: Fork, extent: Node, inits: list[Node]) -> list[Node] | None:
        builder, size = self.builder, _BLOCK * (_FEWEST_SPREAD_LANES if fork.dim.is_spread else fork.dim.lanes)
        sums = [k for k, carry in enumerate(fork.carries) if _is_float_sum(fork, carry)]
        if not sums or builder.facts.proves(extent <= size):
            return None
        zeros = [identity("add", inits[k].scalar) for k in sums]

        def block(at: Index, state: list[Node]) -> list[Node]:
            totals, errors = state[: len(inits)], state[len(inits) :]
            starts = [zeros[sums.index(k)] if k in sums else total for k, total in enumerate(totals)]
            values = emit_tile(self, replace(fork, pairwise=False), fork.dim, at[0], const(size), starts)
            for position, k in enumerate(sums):
                values[k], errors[position] = compensated_sum(totals[k], values[k] + errors[position])
            return values + errors

        blocks = replace(
            fork.dim,
            index=fork.dim.index.fresh(),
            extent=ceil_div(extent, size),
            parallel=False,
            lanes=1,
            is_spread=False,
        )
        return builder.fork([blocks], [*inits, *zeros], block)[: len(inits)]


def compensated_sum(a: Node, b: Node) -> tuple[Node, Node]:
    """The sum, and what it has lost to rounding. What an infinite sum loses is NaN, and of no use."""
    total = a + b
    lost = (a - (total - (total - a))) + (b - (total - a))
    return total, fold.select(fold.apply("abs", lost) < math.inf, lost, identity("add", total.scalar))


def _is_float_sum(fork: Fork, carry: Carry) -> bool:
    return is_scalar(carry.param) and carry.param.scalar.is_float and monoid_of(fork, carry)[0] == "add"
