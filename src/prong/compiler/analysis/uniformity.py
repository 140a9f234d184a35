"""Which values differ between the iterations of a fork that run together on SIMD lanes.

A value is *uniform* if all active lanes have the same one. An integer that is not may still be *linear*: lane `k` has
lane 0's value plus `k` uniform steps, which is what makes a memory access contiguous.

An array that each iteration makes is one buffer for all the lanes. It is *interleaved* if they may hold different
elements in it, and `legalize/interleaving.py` then gives each lane a column.
"""

from typing import TypeGuard

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.ir import polynomial
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.nodes import ZERO, Node, is_scalar, operands_first, value_of, variables_in
from prong.compiler.ir.queries import defined_in, is_on_gpu, used_in
from prong.compiler.ir.statements import Alloc, Block, Call, Cooperate, If, Read, Statement, Write
from prong.compiler.ir.types import I64, MemType

_PIECEWISE_LINEAR, _TALLEST_INDEX = ("add", "sub", "mul", "mod", "min", "max", "select"), 14


class Uniformity:
    def __init__(self, fork: Fork) -> None:
        self.index, self._is_on_gpu = fork.dim.index, is_on_gpu(fork)
        # A vector starts at a multiple of its length, so this is the number of the lane.
        self.lane = self.index if self._is_on_gpu or fork.dim.lanes == 1 else self.index % fork.dim.lanes
        self.buffers = Buffers([fork])
        self._variables: set[Node] = {self.index, *filter(is_scalar, fork.params)}
        self.interleaved: set[Node] = set()  # families
        size = 0
        while size != len(self._variables) + len(self.interleaved):  # values that go round need another look
            size = len(self._variables) + len(self.interleaved)
            self._varying, self._seen = set(self._variables), set(self._variables)
            self._scan(fork.body, False)

    def is_varying(self, root: Node) -> bool:
        for node in () if root in self._seen else operands_first([root], self._seen):
            if not self._varying.isdisjoint(node.args):
                self._varying.add(node)
        return root in self._varying

    def is_interleaved(self, array: Node) -> bool:
        return self.buffers.family(array) in self.interleaved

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
        by_index, rest = polynomial.of(node).split(self.index)
        by_lane, rest = rest.split(self.lane)
        factor = by_index + by_lane
        return None if any(map(self.is_varying, (*factor.atoms(), *rest.atoms()))) else factor.node()

    def usual_step(self, node: Node) -> int | None:
        """The same where no clamp or wrap-round falls between the lanes, if it is a constant."""
        if (step := self.step(node)) is not None:
            return None if (known := value_of(step)) is None else int(known)
        if node.type is not I64 or node.height > _TALLEST_INDEX or node.op not in _PIECEWISE_LINEAR:
            return None
        a, b = map(self.usual_step, node.args[-2:])
        if a is None or b is None:
            return None
        factor = value_of(node.args[1])
        steps = {
            "add": a + b,
            "sub": a - b,
            "mul": None if factor is None else a * int(factor),
            "mod": None if b else a,
        }
        return steps.get(node.op, a or b)

    def _mark(self, *variables: Node) -> None:
        """An array varies only if lanes may hold different ones: a view, or a choice between two."""
        marked = [v for v in variables if not isinstance(v.type, MemType) and self.buffers.identity(v) is v]
        self._variables.update(marked)
        self._varying.update(marked)

    def _scan(self, block: Block, is_masked: bool) -> None:
        for statement in block:
            diverges = self.is_divergent(statement)
            for inner in statement.blocks:
                self._scan(inner, is_masked or diverges)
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
            elif isinstance(statement, Write):
                is_own = not self.buffers.may_be_from_outside(statement.array)
                if is_own and (is_masked or any(map(self.is_varying, statement.operands))):
                    self.interleaved.add(self.buffers.family(statement.array))
            elif isinstance(statement, Alloc):
                if any(map(self.is_varying, statement.operands)):
                    self.interleaved.add(self.buffers.family(statement.result))
            elif self._differs(statement):
                if isinstance(statement, Read) and not self.buffers.may_be_from_outside(statement.array):
                    self.interleaved.add(self.buffers.family(statement.array))  # so any varying access has columns
                self._mark(*statement.results)

    def _differs(self, statement: Statement) -> bool:
        if isinstance(statement, Call) and statement.callee == "reserve":
            return self._is_on_gpu  # where each thread has its own
        if isinstance(statement, Read) and self.is_interleaved(statement.array):
            return True
        return any(self.is_varying(node) for node in statement.operands if not isinstance(node.type, MemType))


def is_spread(statement: Statement, uniformity: Uniformity) -> TypeGuard[Fork]:
    """Whether it is a loop that the lanes of a cooperation may share, and all that it takes from outside is uniform."""
    if not (isinstance(statement, Fork) and statement.dim.is_spread):
        return False
    inside = defined_in([statement])
    return not any(var not in inside and uniformity.is_varying(var) for var in variables_in(used_in([statement])))
