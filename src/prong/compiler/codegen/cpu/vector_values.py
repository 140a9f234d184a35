"""The values of a fork on lanes: a scalar if uniform, lane 0's value if linear, and otherwise a vector.

An int64 is computed in the narrowest type that holds its range. LLVM then drops the conversions between operations.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from prong.compiler.analysis.intervals import narrowest_type
from prong.compiler.analysis.lanes import natural_lanes
from prong.compiler.analysis.uniformity import Uniformity
from prong.compiler.codegen.cpu.emitter import Emitter, Procedure
from prong.compiler.codegen.cpu.masks import Masks
from prong.compiler.codegen.llvm import arithmetic
from prong.compiler.codegen.llvm.division import by_shared_divisor
from prong.compiler.codegen.llvm.text import Value, constant, vector
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.ops import OPS
from prong.compiler.ir.placed import Let
from prong.compiler.ir.queries import walk
from prong.compiler.ir.types import F64, I32, I64

_DEEPEST_LOGIC = 5
_NARROWED = ("add", "sub", "mul", "neg", "abs", "min", "max", "and", "or", "xor", "select", "lt", "le", "eq", "ne")
_BESIDE_A_DIVISION = 24  # operations that run in the time of one


class VectorValues(Emitter):
    marks_lines = False  # a call would spill the vectors

    def __init__(self, procedure: Procedure, fork: Fork) -> None:
        super().__init__(procedure)
        self._fork, self._lanes = fork, fork.dim.lanes
        self._uniformity = Uniformity(fork)
        self._mask: Value | None = None  # None when all lanes are active
        self._word = I64 if natural_lanes(fork, 8) == 1 else I32
        self._masks = Masks(self.code, self._lanes, self._word)
        self._iota = vector([constant(lane) for lane in range(self._lanes)])

    @cached_property
    def _quick_quotients(self) -> set[Node]:
        """Those by a uniform divisor, in the loops that would otherwise wait for the divider."""
        found: set[Node] = set()
        if self.code.target.has_fma and not self.procedure.module.float_flags:
            for block in (block for statement in walk([self._fork]) for block in statement.blocks):
                nodes = [s.node for s in block if isinstance(s, Let) and self._uniformity.is_varying(s.node)]
                slow = [node for node in nodes if node.op in ("div", "sqrt") and node.type is F64]
                if sum(OPS[node.op].cost for node in nodes) < _BESIDE_A_DIVISION * len(slow):
                    found.update(n for n in slow if n.op == "div" and not self._uniformity.is_varying(n.args[1]))
        return found

    @contextmanager
    def _masked(self, mask: Value) -> Iterator[None]:
        outer, self._mask = self._mask, mask
        yield
        self._mask = outer

    def _active(self, condition: Value) -> Value:
        return condition if self._mask is None else self.code.binary("and", self._mask, condition)

    def is_uniform(self, node: Node) -> bool:
        return not self._uniformity.is_varying(node)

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
        if node in self._quick_quotients:
            return by_shared_divisor(self.code, self._vector(node.args[0]), args[1])
        args = list(map(self._vector, node.args))
        if node.op in _NARROWED and node.args[-1].type is I64 and self._lanes * 8 > self.code.target.vector_bytes:
            type_ = max((narrowest_type(n) for n in (node, *node.args) if n.type is I64), key=lambda own: own.size)
            if type_ is not I64:
                args = [arithmetic.resize(self.code, arg, type_) if arg.scalar is I64 else arg for arg in args]
                return arithmetic.resize(self.code, arithmetic.simple(self.code, node.op, type_, args), node.scalar)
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
