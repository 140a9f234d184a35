"""Reduce down the columns of a matrix by going along its rows.

    before                                   after
    fork j < m:                              fork task < blocks * panels:          (these are independent)
        s = fork i < n: s + a[i, j]              fork p < 8:
        b[j] = f(s)                                  fork j in the panel: u[p, j] = its rows p, p + 8...
                                                 fork j in the panel: t[block, j] = u[0, j] + ... + u[7, j]
                                             fork j < m:
                                                 s = fork k < blocks: s + t[k, j]
                                                 b[j] = f(s)

Legal when the outer loop is free, it only reads and checks before the inner one, and the inner one carries nothing but
scalars. Blocks and partial sums are those of `ir/summation.py`, so a pairwise sum keeps its bits. If the inner loop
must keep its order, there is one block, and each panel takes its rows in turn.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.effects import ERRORS_IN_ORDER, Effects
from prong.compiler.analysis.ranges import Facts
from prong.compiler.analysis.reductions import Dependences
from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import monoids
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.loops import Dim, Fork, Role
from prong.compiler.ir.nodes import Node, const, is_scalar
from prong.compiler.ir.queries import defined_in, used_in
from prong.compiler.ir.statements import Check, Read
from prong.compiler.ir.summation import BLOCK, PARTIALS, block_sum, by_halving
from prong.compiler.passes.forks import pairwise_sums
from prong.compiler.passes.forks.fork_chunk import emit_range

_ROWS = 8  # streams that the processor prefetches at once
_PANEL = 512  # columns, whose partial results stay in the cache


def blocker_of_streaming(
    outer: Fork, inner: Fork, dependences: tuple[Dependences, Dependences], facts: Facts, buffers: Buffers
) -> str | None:
    if inner not in outer.body:
        return f"`{inner.dim.name}` is not directly inside `{outer.dim.name}`"
    if dependences[0].blocker:
        return dependences[0].blocker
    if inner.pairwise and not _commute(dependences[1].reductions):
        return f"`{inner.dim.name}` has a pairwise sum, and a value that needs its rows in order"
    if not all(isinstance(statement, Read | Check) for statement in outer.body[: outer.body.index(inner)]):
        return f"`{outer.dim.name}` does more than read before `{inner.dim.name}`"
    if not inner.carries or not all(map(is_scalar, inner.results)):
        return f"`{inner.dim.name}` carries more than numbers"
    carried: set[Node] = {carry.param for carry in outer.carries if is_scalar(carry.param)}
    moved = outer.body[: outer.body.index(inner) + 1]
    if any(depends_on(node, carried) for node in used_in(moved)):
        return f"`{inner.dim.name}` uses what `{outer.dim.name}` carries"
    if not Effects.of(moved, buffers).commutes_with(Effects.of(outer.body, buffers)):
        return ERRORS_IN_ORDER
    extents = (outer.dim.extent, inner.dim.extent)
    is_moderate = all(facts.is_moderate(facts.exact(extent) * _PANEL) for extent in extents)
    return None if is_moderate and not depends_on(extents[1], defined_in([outer])) else "the nest is not a rectangle"


def stream(rewriter: Rewriter, outer: Fork, inner: Fork, reductions: list[str]) -> list[Node]:
    """The new loops are named after the inner one: `.tasks`, `.rows` and `.columns`."""
    if _commute(reductions):
        return _ByBlocks(rewriter, outer, inner, reductions).emit()
    return _InOrder(rewriter, outer, inner).emit()


def _commute(reductions: list[str]) -> bool:
    return {*reductions} <= {*monoids.COMMUTATIVE} - {monoids.CHECKED_ADD}


class _Streamer:
    def __init__(self, rewriter: Rewriter, outer: Fork, inner: Fork) -> None:
        self._rewriter, self._builder, self._outer, self._inner = rewriter, rewriter.builder, outer, inner
        self._columns, self._rows = (self._builder.facts.refine(fork.dim.extent.max(0)) for fork in (outer, inner))
        self._panels = ceil_div(self._columns, _PANEL)
        self._position = outer.body.index(inner)

    def _tables(self, shape: Index) -> list[Node]:
        return [self._builder.alloc(result.scalar, shape, "partial results") for result in self._inner.results]

    def _loop(
        self, extent: Node, suffix: str, tables: list[Node], body: Callable[[Node, list[Node]], list[Node]]
    ) -> list[Node]:
        name, role = f"{self._inner.dim.name}.{suffix}", self._inner.dim.role
        return self._builder.loop(
            [extent], [name], tables, lambda at, own: body(at[0], own), independent=suffix != "rows", role=role
        )

    def _written(self, tables: list[Node], place: Index, values: Sequence[Node]) -> list[Node]:
        return [self._builder.write(table, place, value) for table, value in zip(tables, values, strict=True)]

    def _in_column(self, column: Node, compute: Callable[[], list[Node]]) -> list[Node]:
        """What `compute` gives where the inner loop stood. No other column has written what this one reads."""
        with self._rewriter.scope():
            inits = self._rewriter.nodes(carry.init for carry in self._outer.carries)
            self._rewriter.bind(self._outer.params, [column, *inits])
            self._rewriter.block(self._outer.body[: self._position])
            return compute()

    def _inits(self) -> list[Node]:
        return self._rewriter.nodes(carry.init for carry in self._inner.carries)

    def _finish(self, results: Callable[[Node], list[Node]]) -> list[Node]:
        """The outer loop, with these results for each column in place of the inner one."""
        rewriter, outer = self._rewriter, self._outer

        def column(at: Index, values: list[Node]) -> list[Node]:
            with rewriter.scope():
                rewriter.bind(outer.params, [*at, *values])
                rewriter.block(outer.body[: self._position])
                rewriter.bind(self._inner.results, results(at[0]))
                rewriter.block(outer.body[self._position + 1 :])
                return rewriter.nodes(outer.yields)

        return self._builder.fork_like(outer, outer.dim, [carry.init for carry in outer.carries], column)


class _InOrder(_Streamer):
    def emit(self) -> list[Node]:
        tables = self._loop(self._panels, "tasks", self._tables((self._columns,)), self._task)
        return self._finish(lambda column: [self._builder.read(table, (column,)) for table in tables])

    def _task(self, panel: Node, tables: list[Node]) -> list[Node]:
        left = panel * _PANEL
        width = (self._columns - left).min(_PANEL)

        def start(j: Node, tables: list[Node]) -> list[Node]:
            return self._written(tables, (left + j,), self._in_column(left + j, self._inits))

        def rows(k: Node, tables: list[Node]) -> list[Node]:
            dim = replace(self._inner.dim, extent=(self._rows - k * _ROWS).min(_ROWS))

            def column(j: Node, tables: list[Node]) -> list[Node]:
                so_far = [self._builder.read(table, (left + j,)) for table in tables]
                advance = partial(emit_range, self._rewriter, self._inner, dim, k * _ROWS, so_far)
                return self._written(tables, (left + j,), self._in_column(left + j, advance))

            return self._loop(width, "columns", tables, column)

        return self._loop(ceil_div(self._rows, _ROWS), "rows", self._loop(width, "clear", tables, start), rows)


class _ByBlocks(_Streamer):
    def __init__(self, rewriter: Rewriter, outer: Fork, inner: Fork, reductions: list[str]) -> None:
        super().__init__(rewriter, outer, inner)
        self._monoids, self._sums = reductions, pairwise_sums.mark_sums(inner)
        self._blocks = ceil_div(self._rows, BLOCK)

    def emit(self) -> list[Node]:
        builder, inner = self._builder, self._inner
        tables = self._loop(
            self._blocks * self._panels, "tasks", self._tables((self._blocks, self._columns)), self._task
        )

        def results(column: Node) -> list[Node]:
            def join(at: Index, totals: list[Node]) -> list[Node]:
                triples = zip(self._monoids, totals, tables, strict=True)
                return [monoids.combine(kind, total, builder.read(t, (*at, column))) for kind, total, t in triples]

            blocks = Dim(inner.dim.index.fresh(), self._blocks, f"{inner.dim.name}~join", role=Role.REMAINDER)
            return pairwise_sums.over_blocks(builder, inner, blocks, self._inits(), join)

        return self._finish(results)

    def _task(self, task: Node, tables: list[Node]) -> list[Node]:
        builder, inner = self._builder, self._inner
        block, left = task // self._panels, task % self._panels * _PANEL
        width, height = (self._columns - left).min(_PANEL), (self._rows - block * BLOCK).min(BLOCK)
        starts: list[Node] = [monoids.identity(k, r.scalar) for k, r in zip(self._monoids, inner.results, strict=True)]
        model = replace(inner, pairwise=False, reorders=inner.reorders and not self._sums)

        def partial_results(p: Node, partials: list[Node]) -> list[Node]:
            def term(at: Index, totals: list[Node]) -> list[Node]:
                return self._rewriter.iteration(inner, [block * BLOCK + p + at[0] * PARTIALS], totals)

            def column(j: Node, partials: list[Node]) -> list[Node]:
                dim = replace(inner.dim, extent=ceil_div(height - p, PARTIALS))
                totals = self._in_column(left + j, lambda: builder.fork_like(model, dim, starts, term))
                return self._written(partials, (p, j), totals)

            return self._loop(width, "columns", partials, column)

        def join(j: Node, tables: list[Node]) -> list[Node]:
            totals = []
            for carry, kind, own in zip(inner.carries, self._monoids, partials, strict=True):
                values = [builder.read(own, (const(p), j)) for p in range(PARTIALS)]
                is_sum = carry in self._sums
                totals.append(
                    block_sum(values, height) if is_sum else by_halving(values, partial(monoids.combine, kind))
                )
            return self._written(tables, (block, left + j), totals)

        partials = self._loop(const(PARTIALS), "rows", self._tables((const(PARTIALS), const(_PANEL))), partial_results)
        return self._loop(width, "block", tables, join)
