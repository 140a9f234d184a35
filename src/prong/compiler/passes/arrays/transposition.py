"""Before a loop, copy the part of an array that it reads, with one axis made the last.

    before                                   after, for axis 0
    fork i < n:                              t = fork k < 3: fork j < m: write t[k, j], b[j, k]
        fork j < m: b[j, 0] + b[j, 1]        fork i < n:
                                                 fork j < m: t[0, j] + t[1, j]

Always legal for an array that is fixed while the loop runs. Lanes along that axis then load in one piece what they
would have gathered, which repays the copy if each element is read several times.
"""

from prong.compiler.analysis.boxes import box_of
from prong.compiler.analysis.dependence import accesses_in, array_name
from prong.compiler.builder.builder import Index
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.queries import defined_in
from prong.compiler.ir.statements import Read


class _Reader(Rewriter):
    def __init__(self, outer: Rewriter, array: Node, copy: Node, corner: Index, order: list[int]) -> None:
        super().__init__(outer.builder)
        self._array, self._copy, self._corner, self._order = array, copy, corner, order

    def read(self, read: Read) -> Node:
        if read.array is not self._array:
            return super().read(read)
        index = self.nodes(read.index)
        return self.builder.read(self._copy, tuple(index[axis] - self._corner[axis] for axis in self._order))


def transpose(rewriter: Rewriter, fork: Fork, array: Node, axis: int) -> list[Node]:
    builder, name = rewriter.builder, f"{array_name(array)}.T"
    reads = [a for a in accesses_in([fork]) if a.array is array and isinstance(a.statement, Read)]
    box = box_of(reads, array.array.shape, builder.facts, defined_in([fork]))
    order = [*(other for other in range(len(box)) if other != axis), axis]
    corner, shape = tuple(low for low, _ in box), tuple(box[own][1] for own in order)

    def element(at: Index) -> tuple[Index, Node]:
        return at, builder.read(array, tuple(low + at[order.index(own)] for own, low in enumerate(corner)))

    copy = builder.fill(builder.alloc(array.array.element, shape, name), shape, name, element)
    reader = _Reader(rewriter, array, copy, corner, order)
    reader.block([fork])
    return reader.nodes(fork.results)
