"""Compute an array piece by piece, inside the loop that reads it.

    before                                   after
    t = fork i < n: f(i)                     fork o < n / 64:
    fork o < n / 64:                             t = fork i < 66: f(64 * o + i)
        fork k < 64:                             fork k < 64:
            t[64 * o + k] + t[64 * o + k + 2]        t[k] + t[k + 2]

Legal when the producer could be inlined and only this loop reads it. Each iteration computes the box that its reads
span, so elements where two boxes overlap are computed twice, and none outside the array is computed at all.
"""

from prong.compiler.analysis.boxes import box_of
from prong.compiler.analysis.dependence import accesses_in, array_name
from prong.compiler.analysis.ranges import Facts
from prong.compiler.builder.builder import Builder, Index
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.queries import defined_in
from prong.compiler.ir.statements import Read, Statement
from prong.compiler.passes.forks.producer_fusion import Inliner, Producer


class Materializer(Inliner):
    def __init__(self, builder: Builder, producer: Producer, at: Fork, facts: Facts) -> None:
        """The producer is outside `at`, and `facts` hold at the top of its body."""
        super().__init__(builder, [producer])
        self._array, self._producer, self._at, self._facts = producer.array, producer, at, facts
        self._piece: tuple[Node, Index] | None = None

    def statement(self, statement: Statement) -> None:
        if statement is self._at.body[0]:
            self._compute_piece()
            self.builder.span = statement.span
        super().statement(statement)
        if statement is self._at.body[-1]:
            self._piece = None

    def _compute_piece(self) -> None:
        builder, array, producer = self.builder, self._array, self._producer
        reads = [a for a in accesses_in(self._at.body) if a.array is array and isinstance(a.statement, Read)]
        box = box_of(reads, array.array.shape, self._facts, defined_in(self._at.body))
        corner, shape = tuple(self.nodes(low for low, _ in box)), tuple(self.nodes(extent for _, extent in box))

        def element(index: Index) -> tuple[Index, Node]:
            place = [low + at for low, at in zip(corner, index, strict=True)]
            return index, self.element_of(producer, place)

        name = array_name(array)
        builder.span = producer.fork.span
        self._piece = builder.fill(builder.alloc(array.array.element, shape, name), shape, name, element), corner

    def read(self, read: Read) -> Node:
        if read.array is not self._array or self._piece is None:
            return super().read(read)
        piece, corner = self._piece
        index = tuple(at - low for at, low in zip(self.nodes(read.index), corner, strict=True))
        return self.builder.read(piece, index)
