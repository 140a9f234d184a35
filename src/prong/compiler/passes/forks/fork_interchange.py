"""Swap two nested forks.

    before                                   after
    fork i < n:                              fork j < n - 1:
        fork j < i:                              fork k < n - 1 - j:
            body(i, j)                               body(j + 1 + k, j)

Legal when no access meets one that is later in the outer loop and earlier in the inner one, the scalars that are
carried commute, and no error could show the order. Reads between the two loops are sunk into the body. Where the inner
extent depends on the outer index, the new outer loop covers its greatest value; the new inner one is narrowed to match
if it can be, and guarded if not.
"""

from dataclasses import replace

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import (
    EARLIER,
    LATER,
    Conflict,
    DependenceTest,
    accesses_in,
    array_name,
    by_buffer,
)
from prong.compiler.analysis.effects import ERRORS_IN_ORDER, shows_its_order
from prong.compiler.analysis.ranges import Facts
from prong.compiler.analysis.reductions import may_overflow_in_part, monoid_of
from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.editor import Editor
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import polynomial
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.monoids import CHECKED_ADD, COMMUTATIVE
from prong.compiler.ir.nodes import ZERO, Node, is_collection
from prong.compiler.ir.queries import defined_in
from prong.compiler.ir.statements import Read


def blocker_of_interchange(outer: Fork, inner: Fork, editor: Editor) -> Conflict | str | None:
    facts = editor.facts_at(outer)
    if _widest(outer, inner, facts) is None:
        return "the extent of the inner loop depends on data that the outer loop reads, or on a huge int"
    buffers = Buffers([outer])
    groups = by_buffer(accesses_in(inner.body), buffers)
    tester = DependenceTest(facts, [outer.dim, inner.dim], defined_in([outer]))
    for carry in inner.carries:
        if not is_collection(carry.param):
            monoid, why = monoid_of(inner, carry)
            may_overflow = monoid == CHECKED_ADD and may_overflow_in_part(inner, carry, facts)
            if monoid not in COMMUTATIVE or may_overflow or (carry.param.scalar.is_float and not outer.reorders):
                return why or f"the order in which `{carry.param.name}` is accumulated matters"
        elif not buffers.keeps_its_buffer(carry):
            return f"`{array_name(carry.param)}` becomes another array from one iteration to the next"
        elif not outer.independent:
            own = [access for access in groups[buffers.identity(carry.param)] if access.array not in outer.consumes]
            for a, b in ((a, b) for a in own for b in own if a.is_write or b.is_write):
                if tester.may_meet(a, b, [LATER, EARLIER]):
                    return Conflict(a, b)
    return ERRORS_IN_ORDER if shows_its_order(outer, editor.buffers) else None


def _widest(outer: Fork, inner: Fork, facts: Facts) -> Node | None:
    inside = defined_in([outer])
    if not depends_on(inner.dim.extent, inside):
        return inner.dim.extent
    is_safe = facts.is_moderate(facts.exact(outer.dim.extent))
    with facts.inside(outer):
        most = facts.bound(facts.exact(inner.dim.extent), True, lambda atom: not depends_on(atom, inside))
    return most.node() if most and is_safe and facts.is_moderate(most) else None


def interchange(rewriter: Rewriter, outer: Fork, inner: Fork) -> list[Node]:
    builder, facts = rewriter.builder, rewriter.builder.facts
    widest = _widest(outer, inner, facts)
    assert widest is not None
    order = [[carry.init for carry in inner.carries].index(carry.param) for carry in outer.carries]
    slope, base = polynomial.of(inner.dim.extent).split(outer.dim.index)
    is_triangle = slope.value in (1, -1) and not depends_on(base.node(), defined_in([outer]))
    model = replace(
        outer, independent=outer.independent and inner.independent, pairwise=outer.pairwise or inner.pairwise
    )

    def point(i: Node, j: Node, values: list[Node]) -> list[Node]:
        def run() -> list[Node]:
            nexts = rewriter.iteration(inner, [j], [values[order.index(k)] for k in range(len(order))])
            return [nexts[k] for k in order]

        with rewriter.scope():
            rewriter.bind([outer.dim.index], [i])
            rewriter.block([statement for statement in outer.body if isinstance(statement, Read)])
            is_exact = is_triangle or widest == inner.dim.extent
            return run() if is_exact else builder.branch(j < rewriter.node(inner.dim.extent), run, lambda: values)

    def column(index: Index, values: list[Node]) -> list[Node]:
        (j,), first, stop = index, ZERO, outer.dim.extent
        if is_triangle and slope.value == 1:
            first = facts.refine((j + 1 - base.node()).max(0))  # type: ignore[assignment]
        elif is_triangle:
            stop = facts.refine(stop.min(base.node() - j))
        dim = replace(outer.dim, extent=stop - first)
        return builder.fork_like(model, dim, values, lambda at, carried: point(first + at[0], j, carried))

    return builder.fork_like(
        replace(model, span=inner.span), replace(inner.dim, extent=widest), [c.init for c in outer.carries], column
    )
