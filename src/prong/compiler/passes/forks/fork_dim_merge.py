"""Merge the dimensions of a fork into one.

    before                                   after
    fork i < n, j < m:                       fork t < n * m:
        body(i, j)                               body(t // m, t - t // m * m)

Always legal: the last dimension still runs fastest, so the iterations keep their order. In the address of a dense array
the two divisions cancel, and the access is contiguous along the merged loop.
"""

from dataclasses import replace

from prong.compiler.builder.builder import Index
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold
from prong.compiler.ir.function import unravel
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import ONE, Node
from prong.compiler.ir.statements import OVERFLOW


def merge_dims(rewriter: Rewriter, fork: Fork, name: str) -> list[Node]:
    builder = rewriter.builder
    extents = [builder.facts.refine(rewriter.node(dim.extent).max(0)) for dim in fork.dims]
    total: Node = ONE
    for extent in extents:
        builder.check(~fold.apply("mul_overflows", total, extent), OVERFLOW)
        total = total * extent

    def body(at: Index, values: list[Node]) -> list[Node]:
        return rewriter.iteration(fork, unravel(at[0], tuple(extents)), values)

    device = next((dim.device for dim in fork.dims if dim.device), None)
    dim = replace(fork.dims[0], extent=total, name=name, lanes=fork.dims[-1].lanes, device=device, is_spread=False)
    return builder.fork_like(fork, dim, rewriter.nodes(carry.init for carry in fork.carries), body)
