"""Round a fork's extent up to a multiple, and guard its body.

    before                                   after
    fork i < n:                              fork i < ceil(n / 8) * 8:
        body(i)                                  if i < n: body(i)

Always legal: the added iterations do nothing. On SIMD lanes the guard is a mask, and the loop has no remainder.
"""

from dataclasses import replace

from prong.compiler.builder.builder import Index
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import Node, const
from prong.compiler.ir.statements import OVERFLOW


def extend(rewriter: Rewriter, fork: Fork, multiple: int) -> list[Node]:
    builder = rewriter.builder
    extent = builder.facts.refine(rewriter.node(fork.dim.extent).max(0))
    builder.check(~fold.apply("add_overflows", extent, const(multiple)), OVERFLOW)

    def body(at: Index, values: list[Node]) -> list[Node]:
        return builder.branch(at[0] < extent, lambda: rewriter.iteration(fork, at, values), lambda: values)

    dim = replace(fork.dim, extent=ceil_div(extent, multiple) * multiple)
    return builder.fork_like(fork, dim, rewriter.nodes(carry.init for carry in fork.carries), body)
