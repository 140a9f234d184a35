"""The values of a fork on lanes: a scalar if uniform, lane 0's value if linear, and otherwise a vector."""

from collections.abc import Iterator
from contextlib import contextmanager

from prong.compiler.analysis.lanes import natural_lanes
from prong.compiler.analysis.uniformity import Uniformity
from prong.compiler.codegen.cpu.emitter import Emitter, Procedure
from prong.compiler.codegen.cpu.masks import Masks
from prong.compiler.codegen.llvm import arithmetic
from prong.compiler.codegen.llvm.text import Value, constant, vector
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.types import I32, I64

_DEEPEST_LOGIC = 5


class VectorValues(Emitter):
    def __init__(self, procedure: Procedure, fork: Fork) -> None:
        super().__init__(procedure)
        self._fork, self._lanes = fork, fork.dim.lanes
        self._uniformity = Uniformity(fork)
        self._mask: Value | None = None  # None when all lanes are active
        self._word = I64 if natural_lanes(fork, 8) == 1 else I32
        self._masks = Masks(self.code, self._lanes, self._word)
        self._iota = vector([constant(lane) for lane in range(self._lanes)])

    @contextmanager
    def _masked(self, mask: Value) -> Iterator[None]:
        outer, self._mask = self._mask, mask
        yield
        self._mask = outer

    def _active(self, condition: Value) -> Value:
        return condition if self._mask is None else self.code.binary("and", self._mask, condition)

    def where_active(self, value: Value, otherwise: Value) -> Value:
        return value if self._mask is None or value.lanes == 1 else self._masks.select(self._mask, value, otherwise)

    def _mask_of(self, condition: Node) -> Value:
        if not self._uniformity.is_varying(condition):
            return self._masks.of(self.value(condition))
        if condition.op in ("and", "or") and self._is_small_logic(condition):
            return self.code.binary(condition.op, *map(self._mask_of, condition.args))
        if condition.op == "not":
            return self._masks.inverse(self._mask_of(condition.args[0]))
        return self._masks.of(self._vector(condition))

    def _is_small_logic(self, node: Node, depth: int = _DEEPEST_LOGIC) -> bool:
        """Masks are not shared between the users of a condition, so a deep one could be emitted many times over."""
        is_logic = node.op in ("and", "or", "not")
        return not is_logic or (depth > 0 and all(self._is_small_logic(arg, depth - 1) for arg in node.args))

    def compute(self, node: Node) -> Value:
        if not self._uniformity.is_varying(node):
            return super().compute(node)
        args = [self.value(arg) for arg in node.args]
        if self._uniformity.step(node) is not None and all(arg.lanes == 1 for arg in args):
            return super().compute(node)
        if node.op == "select" and not self._uniformity.is_varying(node.args[0]):
            return self.code.select(args[0], *map(self._vector, node.args[1:]))
        args = list(map(self._vector, node.args))
        if node.op == "select" and node.args[0].op in ("and", "or") and node.scalar.size == self._word.size:
            args[0] = self._masks.bits(self._mask_of(node.args[0]))
        return arithmetic.operation(self.code, node, args, self.procedure.module.float_flags)

    def _vector(self, node: Node) -> Value:
        value = self.value(node)
        every = self.code.splat(value, self._lanes)
        if value.lanes > 1 or not self._uniformity.is_varying(node):
            return every
        step = self._uniformity.step(node)
        assert step is not None
        return self.code.binary(
            "add", every, self.code.binary("mul", self.code.splat(self.value(step), self._lanes), self._iota)
        )

    def value_for(self, variable: Node, node: Node) -> Value:
        return self._vector(node) if self._uniformity.is_varying(variable) else self.value(node)
