"""Copy statements with the elements of some arrays kept at other places, in other arrays.

    before                                   after, with t bound to a buffer of three rows
    x = read t[i + 1, j]                     x = read t[(i + 1) % 3, j]

This is the part that private copies and line buffers have in common. The caller binds the first
version of each array to its replacement, and the later versions follow.
"""

from collections.abc import Callable, Mapping

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.builder.builder import Builder, Index
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.loops import Loop
from prong.compiler.ir.nodes import Node, Var
from prong.compiler.ir.statements import Read, Statement, Write

IndexMap = Callable[[Index], Index]  # from an element's old index to its new one


class Relocator(Rewriter):
    def __init__(self, builder: Builder, buffers: Buffers, places: Mapping[Node, IndexMap]) -> None:
        """`places` is keyed by any version of each array that moves."""
        super().__init__(builder)
        self._buffers = buffers
        self._places = {self._buffers.identity(array): place for array, place in places.items()}
        self._models: dict[Node, Node] = {}  # for what a loop carries, the value whose type it takes

    def old_index(self, access: Read | Write) -> Index:
        return tuple(self.nodes(access.index))

    def _index(self, access: Read | Write) -> Index:
        index, place = self.old_index(access), self._places.get(self._buffers.identity(access.array))
        return place(index) if place else index

    def read(self, read: Read) -> Node:
        return self.builder.read(self.node(read.array), self._index(read), read.result.scalar)

    def statement(self, statement: Statement) -> None:
        if isinstance(statement, Write):
            written = self.builder.write(self.node(statement.array), self._index(statement), self.node(statement.value))
            return self.bind([statement.result], [written])
        for carry in statement.carries if isinstance(statement, Loop) else ():
            if self._buffers.identity(carry.init) in self._places:
                self._models.update(dict.fromkeys((carry.param, carry.result), self.node(carry.init)))
        return super().statement(statement)

    def variable(self, old: Var) -> Var:
        if old not in self._models:
            return super().variable(old)
        self.bind([old], [new := old.fresh(self._models[old].type)])
        return new


def with_axis(index: Index, axis: int, value: Node) -> Index:
    return (*index[:axis], value, *index[axis + 1 :])
