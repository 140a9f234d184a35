"""Unroll a fork: fully if its extent is a constant, or else by a factor, with a loop for the remainder.

    before                                   after, by 2
    fork i < n:                              fork i < n // 2:
        body(i)                                  body(2 * i); body(2 * i + 1)
                                             fork r < n % 2:
                                                 body(n - n % 2 + r)

Always legal: the iterations keep their order. Branches and loops in the body are copied with it.
"""

from collections.abc import Sequence
from dataclasses import replace

from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import ZERO, Node
from prong.compiler.passes.forks import pairwise_sums
from prong.compiler.passes.forks.fork_chunk import emit_remainder


def _copies(rewriter: Rewriter, fork: Fork, start: Node, count: int, values: Sequence[Node]) -> list[Node]:
    for k in range(count):
        with rewriter.another_copy(k):
            values = rewriter.iteration(fork, [start + k], values)
    return list(values)


def unroll_fully(rewriter: Rewriter, fork: Fork, extent: int) -> list[Node]:
    if pairwise_sums.mark_sums(fork):
        return pairwise_sums.unrolled(rewriter, fork, extent)
    return _copies(rewriter, fork, ZERO, extent, rewriter.nodes(carry.init for carry in fork.carries))


def unroll_by(rewriter: Rewriter, fork: Fork, factor: int) -> list[Node]:
    dim, extent = fork.dim, rewriter.builder.facts.refine(fork.dim.extent.max(0))
    inits = [carry.init for carry in fork.carries]
    main = replace(dim, extent=extent // factor)
    values = rewriter.builder.fork_like(
        fork, main, inits, lambda at, values: _copies(rewriter, fork, at[0] * factor, factor, values)
    )
    done = extent // factor * factor
    return emit_remainder(rewriter, fork, "~rest", done, extent - done, values)
