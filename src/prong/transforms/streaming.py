"""Reduce down the columns of a matrix by going along its rows.

    before                                   after
    fork j < m:                              fork task < parts * panels:          (these are independent)
        s = fork i < n: s + a[i, j]              fork each 8 rows of the part:
        b[j] = f(s)                                  fork j in the panel: t[part, j] += the 8 rows' sum
                                             fork j < m:
                                                 s = fork p < parts: s + t[p, j]
                                                 b[j] = f(s)

Legal when the outer loop is free, it only reads and checks before the inner one, and the inner one carries nothing but
commutative reductions. The parts depend on the sizes alone. A sum that must be as accurate as a pairwise one keeps what
its additions lose in a second array, as `split_reductions` does in a scalar.
"""

from dataclasses import replace

from prong.analysis.ranges import Facts
from prong.analysis.reductions import Verdict
from prong.construct.builder import Index, depends_on
from prong.construct.rewriter import Rewriter
from prong.ir import monoids
from prong.ir.nodes import Node
from prong.ir.statements import Carry, Check, Dim, Fork, Read, defined_in, walk
from prong.transforms.fork_chunk import ceil_div, emit_range
from prong.transforms.split_reductions import compensated_sum

_ROWS = 8  # streams that the processor prefetches at once
_FEWEST_ROWS, _MOST_PARTS = 128, 32  # in a part, and in all
_PANEL = 2048  # columns, whose partial results stay in the cache


def obstacle_to_streaming(outer: Fork, inner: Fork, verdicts: tuple[Verdict, Verdict], facts: Facts) -> str | None:
    if inner not in outer.body:
        return f"`{inner.dim.name}` is not directly inside `{outer.dim.name}`"
    if obstacle := verdicts[0].obstacle or verdicts[1].obstacle:
        return obstacle
    if not all(isinstance(statement, Read | Check) for statement in outer.body[: outer.body.index(inner)]):
        return f"`{outer.dim.name}` does more than read before `{inner.dim.name}`"
    if not inner.carries or not {*verdicts[1].reductions} <= {*monoids.COMMUTATIVE} - {monoids.CHECKED_ADD}:
        return f"`{inner.dim.name}` carries more than sums, products and extremes"
    carried: set[Node] = {carry.param for carry in outer.carries}
    before = [*outer.body[: outer.body.index(inner)], *walk(inner.body)]
    uses = [*inner.yields, *(node for statement in before for node in (*statement.operands, *statement.yields))]
    if any(depends_on(node, carried) for node in uses):
        return f"`{inner.dim.name}` uses what `{outer.dim.name}` carries"
    extents = (outer.dim.extent, inner.dim.extent)
    is_moderate = all(facts.is_moderate(facts.exact(extent) * _MOST_PARTS) for extent in extents)
    return None if is_moderate and not depends_on(extents[1], defined_in([outer])) else "the nest is not a rectangle"


class Streamer:
    """The new loops are named after the inner one: `.tasks`, `.rows` and `.columns`."""

    def __init__(self, rewriter: Rewriter, outer: Fork, inner: Fork, reductions: list[str]) -> None:
        self._rewriter, self._builder, self._outer, self._inner = rewriter, rewriter.builder, outer, inner
        self._monoids = dict(zip(inner.carries, reductions, strict=True))
        is_sum = {carry: kind == "add" and carry.param.scalar.is_float for carry, kind in self._monoids.items()}
        self._compensated = [carry for carry in inner.carries if inner.pairwise and is_sum[carry]]
        self._columns = self._builder.facts.refine(outer.dim.extent.max(0))
        self._parts = (inner.dim.extent // _FEWEST_ROWS).min(_MOST_PARTS).max(1)

    def _identity(self, carry: Carry) -> Node:
        return monoids.identity(self._monoids[carry], carry.param.scalar)

    def emit(self) -> list[Node]:
        builder, outer, inner = self._builder, self._outer, self._inner
        held = [*inner.carries, *self._compensated]
        empty = [builder.alloc(c.param.scalar, (self._parts, self._columns), "partial results") for c in held]
        tasks = self._parts * ceil_div(self._columns, _PANEL)
        partials = builder.loop([tasks], [f"{inner.dim.name}.tasks"], empty, self._task, independent=True)

        def column(at: Index, values: list[Node]) -> list[Node]:
            def join(part: Index, totals: list[Node]) -> list[Node]:
                triples = zip(self._monoids.values(), totals, partials, strict=False)
                return [monoids.combine(kind, total, builder.read(t, part + at)) for kind, total, t in triples]

            position, rewriter = outer.body.index(inner), self._rewriter
            with rewriter.scope():
                rewriter.bind(outer.params, [*at, *values])
                rewriter.block(outer.body[:position])
                inits = rewriter.nodes(carry.init for carry in inner.carries)
                rewriter.bind(inner.results, builder.loop([self._parts], [f"{inner.dim.name}~join"], inits, join))
                rewriter.block(outer.body[position + 1 :])
                return rewriter.nodes(outer.yields)

        return builder.fork_like(outer, outer.dim, [carry.init for carry in outer.carries], column)

    def _task(self, at: Index, partials: list[Node]) -> list[Node]:
        builder, inner = self._builder, self._inner
        part, left = at[0] % self._parts, at[0] // self._parts * _PANEL
        width, height = (self._columns - left).min(_PANEL), ceil_div(inner.dim.extent, self._parts)
        top, bottom = part * height, ((part + 1) * height).min(inner.dim.extent)

        def clear(j: Index, arrays: list[Node]) -> list[Node]:
            pairs = zip(arrays, [*inner.carries, *self._compensated], strict=True)
            return [builder.write(array, (part, left + j[0]), self._identity(carry)) for array, carry in pairs]

        def rows(k: Index, arrays: list[Node]) -> list[Node]:
            first = top + k[0] * _ROWS
            dim = replace(inner.dim, extent=(bottom - first).min(_ROWS))

            def column(j: Index, arrays: list[Node]) -> list[Node]:
                return self._added(arrays, (part, left + j[0]), dim, first)

            return builder.loop([width], [f"{inner.dim.name}.columns"], arrays, column, independent=True)

        cleared = builder.loop([width], [f"{inner.dim.name}.clear"], partials, clear, independent=True)
        return builder.loop([ceil_div(bottom - top, _ROWS)], [f"{inner.dim.name}.rows"], cleared, rows)

    def _added(self, arrays: list[Node], place: Index, dim: Dim, first: Node) -> list[Node]:
        """The partial results, with a few more rows of one column."""
        rewriter, builder, outer, inner = self._rewriter, self._builder, self._outer, self._inner
        with rewriter.scope():
            rewriter.bind([outer.dim.index], [place[1]])
            rewriter.block(outer.body[: outer.body.index(inner)])
            few = replace(inner, pairwise=False)
            terms = emit_range(rewriter, few, dim, first, [self._identity(carry) for carry in inner.carries])
        values = [builder.read(array, place) for array in arrays]
        for k, (carry, term) in enumerate(zip(inner.carries, terms, strict=True)):
            if carry in self._compensated:
                lost = len(terms) + self._compensated.index(carry)
                values[k], values[lost] = compensated_sum(values[k], term + values[lost])
            else:
                values[k] = monoids.combine(self._monoids[carry], values[k], term)
        return [builder.write(array, place, value) for array, value in zip(arrays, values, strict=True)]
