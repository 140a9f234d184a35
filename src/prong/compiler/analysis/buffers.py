"""Which array values will share a buffer, if every write happens in place.

Two relations. `identity` is *must*: a write's result is its operand's buffer, and so is a loop's or a branch's result
when every path hands back what it was given. `family` is *may*: everything that can flow together, through swaps,
branches, views and regions. Two live values of one family are still different buffers, unless the family has a view.
"""

from collections.abc import Collection, Hashable
from functools import cached_property
from typing import Generic, TypeVar

from prong.compiler.ir import callees
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Carry, Loop
from prong.compiler.ir.nodes import Node, is_collection, is_region
from prong.compiler.ir.queries import defined_in, used_in, walk
from prong.compiler.ir.statements import Alloc, Bind, Block, Call, If, Statement, Write

T = TypeVar("T", bound=Hashable)


class UnionFind(Generic[T]):
    def __init__(self) -> None:
        self._parent: dict[T, T] = {}

    def find(self, item: T) -> T:
        root = item
        while root in self._parent:
            root = self._parent[root]
        while item in self._parent:
            self._parent[item], item = root, self._parent[item]
        return root

    def union(self, keeper: T, *others: T) -> bool:
        """Join the sets, and say whether any were apart."""
        root = self.find(keeper)
        apart = [found for other in others if (found := self.find(other)) != root]
        self._parent.update(dict.fromkeys(apart, root))
        return bool(apart)


class Buffers:
    def __init__(self, block: Block) -> None:
        self._identities: UnionFind[Node] = UnionFind()
        self._families: UnionFind[Node] = UnionFind()
        self.lenders: dict[Node, list[Node]] = {}  # for each view, the arrays that it may be a view of
        self._placeholders: list[Node] = []
        self._made: set[Node] = set()
        self._seen: list[Node] = []  # regions that the caller may look at
        self._block = block
        self._scan(block)
        self._unbound = {self.family(placeholder) for placeholder in self._placeholders}
        self._viewed = {self.family(view) for view in self.lenders}

    def identity(self, array: Node) -> Node:
        """The oldest value that is certainly the same buffer."""
        return self._identities.find(array)

    def family(self, array: Node) -> Node:
        return self._families.find(array)

    def is_shared(self, array: Node) -> bool:
        """Whether a write to some other value may land in this one's buffer."""
        return is_region(array) or self.family(array) in self._viewed

    def is_made_here(self, array: Node) -> bool:
        """Whether it is certainly an array that the block allocates."""
        return self.identity(array) in self._made

    def may_be_from_outside(self, array: Node) -> bool:
        """Whether it may be in a buffer that the block was given: for a whole function, an argument's."""
        return self.family(array) in self._given

    @cached_property
    def _given(self) -> set[Node]:
        inside = defined_in(self._block)
        given = (array for array in filter(is_collection, used_in(self._block)) if array not in inside)
        return set(map(self.family, [*given, *self._seen]))

    def may_overwrite(self, statement: Statement, arrays: Collection[Node]) -> bool:
        """If so, it cannot move above a use of them."""
        given_up = (a for inner in walk([statement]) for a in (*inner.consumes, *filter(is_collection, inner.yields)))
        return any(array in arrays or self.is_shared(array) for array in given_up)

    def may_be_absent(self, array: Node) -> bool:
        """Whether on some path it is a placeholder, which has a shape and no memory: only a guarded read is safe."""
        return self.family(array) in self._unbound

    def keeps_its_buffer(self, carry: Carry) -> bool:
        """Whether a carried array comes round as the same array."""
        return self.identity(carry.next) is self.identity(carry.param)

    def holder(self, carry: Carry) -> Hashable:
        """The same for the carries of several loops just if they become one when the loops do."""
        return self.identity(carry.init) if is_collection(carry.init) else carry

    def families_of_arguments(self, function: Function) -> set[Node]:
        return set(map(self.family, [*filter(is_collection, function.params), *self._seen]))

    def _succeeds(self, old: Node, new: Node) -> None:
        self._identities.union(old, new)
        self._families.union(old, new)

    def _scan(self, block: Block) -> None:
        for statement in block:
            for inner in statement.blocks:
                self._scan(inner)
            match statement:
                case Write() | Bind() if statement.consumes:
                    self._succeeds(statement.consumes[0], statement.result)
                case Alloc(result):
                    self._made.add(result)
                case Call():
                    self._scan_call(statement)
                case If():
                    for merge in statement.merges:
                        if is_collection(merge.result):
                            self._families.union(merge.if_true, merge.if_false, merge.result)
                            if self.identity(merge.if_true) is self.identity(merge.if_false):
                                self._succeeds(merge.if_true, merge.result)
                case Loop():
                    for carry in statement.carries:
                        if is_collection(carry.param):
                            self._families.union(carry.init, carry.param, carry.next, carry.result)
                            if self.identity(carry.next) is carry.param:
                                self._identities.union(carry.init, carry.param, carry.result)

    def _scan_call(self, call: Call) -> None:
        for old, new in zip(call.arguments[: call.operation.updates], call.outputs, strict=False):
            self._succeeds(old, new)
        if call.operation.is_placeholder:
            self._placeholders += call.outputs
        if call.callee == "absolute":
            self._seen += call.outputs
        if call.operation.takes_all:
            self._families.union(*call.consumes)
        if call.operation.borrows:
            self._families.union(call.arguments[0], call.outputs[0])
            self.lenders[call.outputs[0]] = [call.arguments[0]]
        if (lenders := callees.borrowed_operands(call)) is not None and (views := callees.returned_arrays(call)):
            self._families.union(*lenders, *views)
            self.lenders |= {view: list(lenders) for view in views}
