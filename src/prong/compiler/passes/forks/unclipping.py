"""Run a loop over a window that is clipped at the edges as one over the whole window, under a test.

    before                                   after
    fork i < n:                              fork i < n:
        lo = max(i - r, 0)                       fork d < 2 * r + 1:
        fork k < min(i + r + 1, n) - lo:             if 0 <= i - r + d < n:
            w(lo + k - i) * a[lo + k]                    w(d - r) * a[i - r + d]

With the outer loop on lanes, they then agree on the trips and the offset, and their accesses are adjacent. The same
iterations run in the same order. A wide window may be mostly outside the array, so it keeps the loop as it was.
"""

from dataclasses import replace
from typing import NamedTuple

from prong.compiler.analysis.ranges import Facts
from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import polynomial
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import ZERO, Node
from prong.compiler.passes.forks.fork_chunk import emit_remainder

WIDEST = 255


class Clipping(NamedTuple):
    width: Node  # of the whole window
    skipped: Node  # of its start


def clipping_of(fork: Fork, outer: Fork, facts: Facts) -> Clipping | None:
    """If the window moves with `outer`."""
    width, skipped, moving = facts.exact(fork.dim.extent), polynomial.of(ZERO), set[Node]({outer.dim.index})
    for atom in [atom for atom in width.atoms() if depends_on(atom, moving)]:
        factor, rest = width.split(atom)
        ends = [end for end in atom.args if depends_on(end, moving)]
        if len(ends) != 1 or (atom.op, factor.value) not in (("min", 1), ("max", -1)):
            return None
        width = rest + factor * facts.exact(ends[0])
        skipped += polynomial.of(atom) - facts.exact(ends[0]) if atom.op == "max" else 0
    is_fixed = depends_on(fork.dim.extent, moving) and not depends_on(width.node(), moving)
    is_exact = (
        facts.is_moderate(width) and facts.is_moderate(skipped) and facts.is_moderate(facts.exact(fork.dim.extent))
    )
    return Clipping(width.node(), skipped.node()) if is_fixed and is_exact else None


def unclip(rewriter: Rewriter, fork: Fork, clipping: Clipping) -> list[Node]:
    builder, inits = rewriter.builder, [carry.init for carry in fork.carries]

    def body(at: Index, values: list[Node]) -> list[Node]:
        index = at[0] - clipping.skipped
        is_inside = (index >= 0) & (index < fork.dim.extent)
        return builder.branch(is_inside, lambda: rewriter.iteration(fork, [index], values), lambda: values)

    return builder.branch(
        clipping.width <= WIDEST,
        lambda: builder.fork_like(fork, replace(fork.dim, extent=clipping.width), inits, body),
        lambda: emit_remainder(rewriter, fork, "~wide", ZERO, fork.dim.extent, inits),
    )
