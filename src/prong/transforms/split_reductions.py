"""Cut the reductions of scheduled forks into pieces: for threads, and for accuracy.

    before                                   after
    s = parallel fork i < n: s + a[i]        p = parallel fork q < parts(n): write p[q], (sum of piece q)
                                             s = fork q < parts(n): s + p[q]

The number of pieces depends on the sizes alone, so the rounding does not depend on the thread count or on timing.

A sum that must be as accurate as a pairwise one is added up in short blocks, and the blocks' sums are added with their
rounding errors carried along (Knuth's two-sum). Its error then does not grow with the length at all.
"""

import math
from dataclasses import replace

from prong.analysis.cost import grain_of
from prong.construct.builder import Index
from prong.construct.rewriter import Rewriter
from prong.ir import fold
from prong.ir.function import Function
from prong.ir.nodes import ONE, Node, const
from prong.ir.statements import Dim, Fork, Statement, walk
from prong.transforms.clean_monoid_reduces import combined, from_identities, identities, is_monoid
from prong.transforms.fork_chunk import ceil_div, emit_tile
from prong.transforms.simplify import builder_for

_MOST_PARTS = 256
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
        return fork.dim.parallel and any(map(is_monoid, fork.carries))

    def split(self, fork: Fork, extent: Node, inits: list[Node]) -> list[Node]:
        builder, dim = self.builder, fork.dim
        grain = self.node(grain_of(fork, builder.facts.copy()))
        parts = (extent // grain).min(_MOST_PARTS).max(1)
        size = ceil_div(extent, parts)
        monoids = [carry for carry in fork.carries if is_monoid(carry)]

        def piece(at: Index, arrays: list[Node]) -> list[Node]:
            starts = identities(
                fork, [init if is_monoid(c) else a for c, init, a in zip(fork.carries, inits, arrays, strict=True)]
            )
            values = emit_tile(self, fork, replace(dim, parallel=False), at[0], size, starts)
            return [
                builder.write(a, at, v) if is_monoid(c) else v
                for c, a, v in zip(fork.carries, arrays, values, strict=True)
            ]

        def gather(at: Index, totals: list[Node]) -> list[Node]:
            return [
                combined(builder, c.reduction, total, builder.read(results[c], at))
                for c, total in zip(monoids, totals, strict=True)
            ]

        starts = [
            builder.alloc(i.scalar, (const(_MOST_PARTS),), c.param.name or dim.name) if is_monoid(c) else i
            for c, i in zip(fork.carries, inits, strict=True)
        ]
        outer = Dim(dim.index.fresh(), parts, dim.name, parallel=True)
        values = builder.fork([outer], starts, piece, ["parallel"] * len(starts), independent=True, grain=ONE)
        results = dict(zip(fork.carries, values, strict=True))
        totals = [init for carry, init in zip(fork.carries, inits, strict=True) if is_monoid(carry)]
        summary = replace(fork, carries=monoids, independent=False)
        results.update(
            zip(
                monoids,
                builder.fork_like(summary, Dim(dim.index, parts, f"{dim.name}~join"), totals, gather),
                strict=True,
            )
        )
        return list(results.values())


class _ForAccuracy(_Splitter):
    def applies_to(self, fork: Fork) -> bool:
        return (
            fork.pairwise
            and all(c.reduction == "add" and c.param.scalar.is_float for c in fork.carries if is_monoid(c))
            and all(map(is_monoid, fork.carries))
        )

    def split(self, fork: Fork, extent: Node, inits: list[Node]) -> list[Node] | None:
        builder, size = self.builder, _BLOCK * fork.dim.lanes
        if builder.facts.proves(extent <= size):
            return None
        plain = replace(fork, pairwise=False)

        def block(at: Index, state: list[Node]) -> list[Node]:
            sums, errors = state[: len(inits)], state[len(inits) :]
            parts = emit_tile(self, plain, fork.dim, at[0], const(size), identities(fork, inits))
            totals = [a + b for a, b in zip(sums, parts, strict=True)]
            lost = [(a - (t - (t - a))) + (b - (t - a)) for a, b, t in zip(sums, parts, totals, strict=True)]
            return [*totals, *(error + more for error, more in zip(errors, lost, strict=True))]

        def run(starts: list[Node]) -> list[Node]:
            state = builder.fork(
                [Dim(fork.dim.index.fresh(), ceil_div(extent, size), fork.dim.name)], starts * 2, block
            )
            # The error of an infinite sum is NaN, and of no use.
            pairs = zip(state[: len(inits)], state[len(inits) :], strict=True)
            return [fold.select(fold.apply("abs", total) < math.inf, total + error, total) for total, error in pairs]

        return from_identities(builder, fork, inits, run)
