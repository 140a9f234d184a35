"""Make an array that only one loop uses, and each iteration only its own row of, a row that the iteration makes.

    before                                   after
    t = alloc n, 3                           fork i < n:
    fork i < n, carrying t:                      t = alloc 1, 3
        write t[i, 0], f(i); ... t[i, 0]         write t[0, 0], f(i); ... t[0, 0]

Legal when the array is new where the loop starts, and nothing looks at it afterwards.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import accesses_in, accesses_to, own_axis
from prong.compiler.builder.builder import Index
from prong.compiler.builder.editor import Editor
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.loops import Carry, Fork
from prong.compiler.ir.nodes import ONE, ZERO, Node
from prong.compiler.ir.statements import Alloc
from prong.compiler.passes.arrays.relocation import IndexMap, Relocator, with_axis


def row_arrays(fork: Fork, editor: Editor) -> dict[Carry, int]:
    """Each with its axis of rows."""
    block, buffers = editor.block_of(fork), editor.buffers
    fresh = {statement.result for statement in block if isinstance(statement, Alloc)}
    carries = [carry for carry in fork.carries if carry.init in fresh]
    elsewhere = editor.used_beside([fork]) if carries else set()
    accesses, found = list(accesses_in(fork.body)), {}
    for carry in (c for c in carries if elsewhere.isdisjoint((c.init, c.result)) and not buffers.is_shared(c.init)):
        own = accesses_to(carry, accesses, buffers)
        is_by_element = own and all(access.index and access.array is not carry.init for access in own)
        if own and is_by_element and (axis := own_axis(own, fork)) is not None:
            found[carry] = axis
    return found


def shrink(rewriter: Rewriter, fork: Fork, axes: Mapping[Carry, int]) -> list[Node]:
    builder, kept = rewriter.builder, [carry for carry in fork.carries if carry not in axes]
    places: dict[Node, IndexMap] = {c.param: partial(with_axis, axis=axis, value=ZERO) for c, axis in axes.items()}

    def body(at: Index, values: list[Node]) -> list[Node]:
        held = dict(zip(kept, values, strict=True))
        for carry, axis in axes.items():
            type_ = carry.init.array
            held[carry] = builder.alloc(type_.element, with_axis(type_.shape, axis, ONE), carry.param.name)
        nexts = Relocator(builder, Buffers([fork]), places).iteration(fork, at, [held[carry] for carry in fork.carries])
        return [value for carry, value in zip(fork.carries, nexts, strict=True) if carry in kept]

    results = builder.fork_like(replace(fork, carries=kept), fork.dim, [carry.init for carry in kept], body)
    return [carry.init if carry in axes else results[kept.index(carry)] for carry in fork.carries]
