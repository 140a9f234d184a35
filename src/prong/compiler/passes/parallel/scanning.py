"""Free a loop that is tied only by running totals of integers, by finding first what they are where each part starts.

    before                                   after
    fork i < n, s = 0:                       fork p < parts: t[p] = (fork i in part p: sum of a[i])
        s += a[i]                            fork p < parts, s = 0: starts[p] = s; s += t[p]
        out[i] = s                           fork p < parts:
                                                 fork i in part p, s = starts[p]: s += a[i]; out[i] = s

A total may be by any commutative monoid. Its terms must not come from a total or from what the loop writes, and no
check but for overflow may look at it. The loop in the middle is of the same kind again, and shorter.
"""

from collections.abc import Sequence
from dataclasses import replace

from prong.compiler.analysis.reductions import Dependences, monoid_of
from prong.compiler.analysis.scatters import Dependents, steering_of, unrepeatable_in
from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import monoids
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import Node, const, is_scalar
from prong.compiler.ir.queries import defined_in, used_in, walk
from prong.compiler.ir.statements import OVERFLOW, Alloc, Call, Check, Cooperate, Read, Statement, Write
from prong.compiler.passes.forks.fork_chunk import emit_tile

_SHORTEST_PART = 16


def totals_of(fork: Fork, dependences: Dependences, rounds_freely: bool) -> Fork | str:
    """The part of the fork that computes its totals, with their monoids named; or why it is not a scan."""
    if not dependences.blocker or not dependences.is_independent:
        return dependences.blocker or "its iterations are free already"
    scalars = [carry for carry in fork.carries if is_scalar(carry.param)]
    if any(carry.param.scalar.is_float for carry in scalars):
        return "it carries a float, which must be added in the written order"
    if unrepeatable_in(fork, rounds_freely).reach(carry.next for carry in scalars):
        return "its terms are computed twice, and depend on how a float is rounded"
    running = Dependents(fork, {carry.param for carry in scalars})
    body, left_out = list[Statement](), list[Statement]()
    for statement in fork.body:
        has_effects = any(isinstance(inner, Write | Alloc | Call | Cooperate) for inner in walk([statement]))
        is_late = running.reach(steering_of(statement)) or _uses(used_in([statement]), left_out)
        (left_out if has_effects or is_late else body).append(statement)
    # After an overflow, which its own part reports, later parts start from wrong totals. They may only store those.
    only_stores = not any(isinstance(statement, Read | Loop | Call | Alloc) for statement in walk(left_out))
    if any(isinstance(s, Check) and not (only_stores and s.failure == OVERFLOW) for s in walk(left_out)):
        return "one of its checks needs a running total, or what the loop writes"
    totals = replace(fork, body=body, carries=scalars)
    kinds = [monoid_of(totals, carry)[0] for carry in scalars]
    if _uses(totals.yields, left_out) or not {*kinds} <= {*monoids.COMMUTATIVE} - {monoids.CHECKED_ADD}:
        return dependences.blocker
    return replace(totals, carries=[replace(c, reduction=kind) for c, kind in zip(scalars, kinds, strict=True)])


def _uses(nodes: Sequence[Node], statements: list[Statement]) -> bool:
    defined = defined_in(statements)
    return any(depends_on(node, defined) for node in nodes)


def scan(rewriter: Rewriter, fork: Fork, totals: Fork, most_parts: int) -> list[Node]:
    """The three loops over the parts are named after the old one: `.totals`, `.starts` and `.parts`."""
    builder, dim, sums = rewriter.builder, fork.dim, totals.carries
    arrays = [carry for carry in fork.carries if not is_scalar(carry.param)]
    parts = ceil_div(dim.extent, _SHORTEST_PART).min(most_parts).max(0)
    size = ceil_div(dim.extent, parts.max(1))

    def tables(suffix: str) -> list[Node]:
        return [builder.alloc(c.param.scalar, (const(most_parts),), f"{dim.name}.{suffix}") for c in sums]

    def add_up(at: Index, held: list[Node]) -> list[Node]:
        def term(k: Index, values: list[Node]) -> list[Node]:
            return rewriter.iteration(totals, [at[0] * size + k[0]], values)

        nothing: list[Node] = [monoids.identity(carry.reduction, carry.param.scalar) for carry in sums]
        with rewriter.scope(), rewriter.renaming(".total"):
            rewriter.bind([carry.param for carry in arrays], [carry.init for carry in arrays])
            own = builder.loop([size.min(dim.extent - at[0] * size)], [f"{dim.name}.total"], nothing, term)
        return [builder.write(table, at, value) for table, value in zip(held, own, strict=True)]

    def go_on(at: Index, values: list[Node]) -> list[Node]:
        so_far, held = values[: len(sums)], values[len(sums) :]
        triples = zip(sums, so_far, of_parts, strict=True)
        later = [monoids.combine(carry.reduction, value, builder.read(table, at)) for carry, value, table in triples]
        return [*later, *(builder.write(table, at, value) for table, value in zip(held, so_far, strict=True))]

    def run(at: Index, held: list[Node]) -> list[Node]:
        firsts = dict(zip((carry.param for carry in arrays), held, strict=True))
        firsts |= {carry.param: builder.read(table, at) for carry, table in zip(sums, starts, strict=True)}
        part = replace(dim, name=f"{dim.name}.part")
        lasts = emit_tile(rewriter, fork, part, at[0], size, [firsts[carry.param] for carry in fork.carries])
        return [last for last in lasts if not is_scalar(last)]

    of_parts = builder.loop([parts], [f"{dim.name}.totals"], tables("totals"), add_up, independent=True)
    ends = builder.loop([parts], [f"{dim.name}.starts"], [*(carry.init for carry in sums), *tables("starts")], go_on)
    starts = ends[len(sums) :]
    written = builder.loop([parts], [f"{dim.name}.parts"], [carry.init for carry in arrays], run, independent=True)
    results = dict(zip((carry.param for carry in (*sums, *arrays)), (*ends[: len(sums)], *written), strict=True))
    return [results[carry.param] for carry in fork.carries]
