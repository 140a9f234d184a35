"""Tile a fork: by the size of the inner loop, or by the count of the outer one. Any extent.

    before                                   after
    fork i < n:                              fork o < ceil(n / 32):
        body(i)                                  fork k < min(32, n - 32 * o):
                                                     body(32 * o + k)

Always legal: the iterations keep their order.
"""

from collections.abc import Sequence
from dataclasses import replace

from prong.compiler.builder.builder import Index
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.loops import Dim, Fork, Role
from prong.compiler.ir.nodes import Node


def emit_range(rewriter: Rewriter, fork: Fork, dim: Dim, start: Node, inits: Sequence[Node]) -> list[Node]:
    """Emit the iterations of `fork` from `start` on, as a fork over `dim`."""

    def body(index: Index, values: list[Node]) -> list[Node]:
        return rewriter.iteration(fork, [start + index[0]], values)

    return rewriter.builder.fork_like(fork, dim, inits, body)


def emit_remainder(
    rewriter: Rewriter, fork: Fork, suffix: str, start: Node, extent: Node, inits: Sequence[Node]
) -> list[Node]:
    """The same, in order, for iterations that are few or seldom run. The scheduler leaves such a loop alone."""
    dim = replace(fork.dim, extent=extent, name=fork.dim.name + suffix, parallel=False, lanes=1, role=Role.REMAINDER)
    with rewriter.renaming(suffix, Role.REMAINDER):
        return emit_range(rewriter, fork, dim, start, inits)


def emit_tile(rewriter: Rewriter, fork: Fork, dim: Dim, tile: Node, size: Node, inits: Sequence[Node]) -> list[Node]:
    extent = rewriter.builder.facts.refine(size.min(rewriter.node(fork.dim.extent) - tile * size))
    return emit_range(rewriter, fork, replace(dim, extent=extent), tile * size, inits)


def chunk(rewriter: Rewriter, fork: Fork, count: Node, size: Node) -> list[Node]:
    """`count` tiles of `size` must cover the extent. Threads go with the outer loop and lanes with the inner one."""
    dim = fork.dim
    outer = replace(dim, extent=count, name=f"{dim.name}.outer", lanes=1, is_spread=False)
    inner = replace(dim, name=f"{dim.name}.inner", parallel=False)
    inits = [carry.init for carry in fork.carries]
    return rewriter.builder.fork_like(
        fork, outer, inits, lambda at, values: emit_tile(rewriter, fork, inner, at[0], size, values)
    )
