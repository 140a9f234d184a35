"""Compute an array piece by piece, inside the loop that reads it.

    before                                   after
    t = fork i < n: f(i)                     fork o < n / 64:
    fork o < n / 64:                             t = fork i < 66: f(64 * o + i)
        fork k < 64:                             fork k < 64:
            t[64 * o + k] + t[64 * o + k + 2]        t[k] + t[k + 2]

Legal when the producer could be inlined and only this loop reads it. Each iteration computes the box that its reads
span, so elements where two boxes overlap are computed twice, and none outside the array is computed at all.
"""

from prong.analysis.boxes import box_of
from prong.analysis.dependence import accesses_in, array_name
from prong.analysis.ranges import Facts
from prong.construct.builder import Builder, Index
from prong.ir.nodes import Node
from prong.ir.statements import Fork, Read, Statement, defined_in
from prong.transforms.inlining import Inliner, Producer


class Materializer(Inliner):
    def __init__(self, builder: Builder, producer: Producer, at: Fork, facts: Facts) -> None:
        """`facts` hold at the top of the body of `at`."""
        super().__init__(builder, [producer])
        self._producer, self._at, self._facts = producer, at, facts
        self._piece: tuple[Node, Index] | None = None

    def statement(self, statement: Statement) -> None:
        if self._at.body and statement is self._at.body[0]:
            self._compute_piece()
            self.builder.span = statement.span
        super().statement(statement)

    def _compute_piece(self) -> None:
        builder, producer = self.builder, self._producer
        reads = [access for access in accesses_in(self._at.body) if access.array is producer.array]
        box = box_of(reads, producer.array.array.shape, self._facts, defined_in(self._at.body))
        corner, shape = tuple(self.nodes(low for low, _ in box)), tuple(self.nodes(extent for _, extent in box))

        def element(index: Index, values: list[Node]) -> list[Node]:
            value = self.element_of(producer, [low + at for low, at in zip(corner, index, strict=True)])
            return [builder.write(values[0], index, value)]

        builder.span = producer.fork.span
        names: dict[Node, str] = {dim.index: dim.name for dim in producer.fork.dims}
        empty = builder.alloc(producer.array.array.element, shape, array_name(producer.array))
        (piece,) = builder.loop(
            shape, [names.get(at, "~") for at in producer.write.index], [empty], element, independent=True
        )
        self._piece = piece, corner

    def read(self, read: Read) -> Node:
        if read.array is not self._producer.array or self._piece is None:
            return super().read(read)
        piece, corner = self._piece
        return self.builder.read(piece, tuple(at - low for at, low in zip(self.nodes(read.index), corner, strict=True)))
