"""Find out first that the arrays which a loop's iterations make are all short, and then run it knowing that.

    before                                   after, for 64
    fork i < n:                              ok = fork i < n: ok & (m[i] <= 64)
        t = alloc m[i]                       if ok: fork i < n: t = alloc min(m[i], 64)
                                             else: the loop as it was

Lanes can then have room for the longest. It is `prechecking.py` with a check of its own, and is legal where that is.
"""

from dataclasses import dataclass, replace

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.intervals import static_interval
from prong.compiler.builder.builder import Builder, depends_on
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import Node, is_collection, variables_in
from prong.compiler.ir.queries import defined_in, used_in
from prong.compiler.ir.statements import Alloc, Block, Check, Failure
from prong.compiler.passes.forks.prechecking import inspector_for, precheck

_TOO_LONG = Failure(MemoryError, "an array is longer than its cap")  # never raised


@dataclass(frozen=True)
class Cap:
    extents: set[Node]
    most: int
    inspector: Block
    passes: Node


def cap_for(fork: Fork, most: int, buffers: Buffers) -> Cap | str:
    inside, head, extents, end = defined_in([fork]), list(fork.body), set[Node](), 0
    for alloc in (statement for statement in fork.body if isinstance(statement, Alloc)):
        for extent in alloc.result.array.shape:
            if extent not in extents and depends_on(extent, inside) and static_interval(extent)[1] > most:
                extents.add(extent)
                head.insert(end := head.index(alloc), Check(extent <= most, _TOO_LONG, (), span=alloc.span))
    if not extents:
        return "it makes no array whose length differs between iterations, and may be more than that"
    head = [top for top in head[: end + 1] if not any(map(is_collection, top.results))]
    if not (inside - defined_in(head) - {fork.dim.index}).isdisjoint(variables_in(used_in(head))):
        return "a length may depend on what the loop has written"
    found = inspector_for(replace(fork, body=head, carries=[]), buffers)
    return found if isinstance(found, str) else Cap(extents, most, *found)


class _Capper(Rewriter):
    def __init__(self, builder: Builder, cap: Cap) -> None:
        super().__init__(builder)
        self._cap = cap

    def node(self, node: Node) -> Node:
        return super().node(node).min(self._cap.most) if node in self._cap.extents else super().node(node)


def cap(rewriter: Rewriter, fork: Fork, cap: Cap) -> list[Node]:
    return precheck(rewriter, fork, _Capper(rewriter.builder, cap), cap.inspector, cap.passes)
