"""Which values differ between the iterations of a fork that run together on SIMD lanes.

A value is *uniform* if all active lanes have the same one. An integer that is not may still be *linear*: lane `k` has
lane 0's value plus `k` uniform steps, which is what makes a memory access contiguous.
"""

from typing import TypeGuard

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.ir import polynomial
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.nodes import ZERO, Node, is_scalar, operands_first, variables_in
from prong.compiler.ir.queries import defined_in, used_in
from prong.compiler.ir.statements import Block, Call, Cooperate, If, Statement
from prong.compiler.ir.types import I64, MemType


class Uniformity:
    def __init__(self, fork: Fork) -> None:
        self.index = fork.dim.index
        self._buffers = Buffers([fork])
        self._variables: set[Node] = {self.index, *filter(is_scalar, fork.params)}
        size = 0
        while size != len(self._variables):  # values that go round inner loops need another look
            size = len(self._variables)
            self._varying, self._seen = set(self._variables), set(self._variables)
            self._scan(fork.body)

    def is_varying(self, root: Node) -> bool:
        for node in operands_first([root], self._seen):
            if not self._varying.isdisjoint(node.args):
                self._varying.add(node)
        return root in self._varying

    def is_divergent(self, statement: Statement) -> bool:
        """Whether lanes may disagree on a branch, or on when to leave a loop."""
        if isinstance(statement, Cooperate):
            return True  # though each group agrees on its keys
        if isinstance(statement, If | While):
            return self.is_varying(statement.condition)
        return isinstance(statement, Fork) and any(self.is_varying(dim.extent) for dim in statement.dims)

    def step(self, node: Node) -> Node | None:
        """The difference between neighbouring lanes, if it is uniform."""
        if not self.is_varying(node):
            return ZERO
        if node.type is not I64:
            return None
        factor, rest = polynomial.of(node).split(self.index)
        return None if any(map(self.is_varying, (*factor.atoms(), *rest.atoms()))) else factor.node()

    def _mark(self, *variables: Node) -> None:
        """An array varies only if lanes may hold different ones: a view, or a choice between two."""
        marked = [v for v in variables if not isinstance(v.type, MemType) and self._buffers.identity(v) is v]
        self._variables.update(marked)
        self._varying.update(marked)

    def _scan(self, block: Block) -> None:
        for statement in block:
            for inner in statement.blocks:
                self._scan(inner)
            diverges = self.is_divergent(statement)
            if isinstance(statement, If):
                for merge in statement.merges:
                    if diverges or self.is_varying(merge.if_true) or self.is_varying(merge.if_false):
                        self._mark(merge.result)
            elif isinstance(statement, Loop):
                for carry in statement.carries:
                    if self.is_varying(carry.init) or self.is_varying(carry.next):
                        self._mark(carry.param, carry.result)
                    elif diverges:  # the lanes that are still inside agree, but they leave at different times
                        self._mark(carry.result)
            elif isinstance(statement, Call) and statement.callee == "reserve":
                self._mark(*statement.results)  # each thread has its own
            elif any(self.is_varying(node) for node in statement.operands if not isinstance(node.type, MemType)):
                self._mark(*statement.results)


def is_spread(statement: Statement, uniformity: Uniformity) -> TypeGuard[Fork]:
    """Whether it is a loop that the lanes of a cooperation may share, and all that it takes from outside is uniform."""
    if not (isinstance(statement, Fork) and statement.dim.is_spread):
        return False
    inside = defined_in([statement])
    return not any(var not in inside and uniformity.is_varying(var) for var in variables_in(used_in([statement])))
