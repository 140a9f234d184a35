"""Run the iterations of a fork on SIMD lanes. It may be any loop of a nest.

    before                                   after, for 8 lanes
    fork j < n:                              fork j < n, by 8:
        x = load a + 8 * j                       x = load <8 x double> a + 8 * j
        while x < 4.0: x = x * x                 while any(m = x < 4.0): x = select(m, x * x, x)
                                             once more, under the mask j + lane < n

Uniform values stay scalars. A linear integer is held as lane 0's value, so that its accesses are contiguous. Where
lanes disagree, both sides of a branch run under a mask, and a loop runs until its last lane leaves. A block is entered
only if some lane is active, so uniform accesses and checks keep their guards. An inactive lane never touches memory and
never fails.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from prong.analysis.uniformity import Uniformity
from prong.backends.cpu import arithmetic
from prong.backends.cpu.emitter import Emitter, Target, data_of, stored_type
from prong.backends.cpu.text import Value, constant, overload, vector
from prong.ir import monoids
from prong.ir.nodes import Node, value_of
from prong.ir.statements import OVERFLOW, Block, Carry, Check, Fork, If, Load, Loop, Statement, Store, While
from prong.ir.types import BOOL, I32, I64, U64, MemType

_WIDEST_SHUFFLED_STRIDE = 4


class Vectorizer(Emitter):
    def __init__(self, target: Target, fork: Fork) -> None:
        super().__init__(target)
        self._fork, self._lanes = fork, fork.dim.lanes
        self._uniformity = Uniformity(fork)
        self._mask: Value | None = None  # None when all lanes are active
        self._iota = vector([constant(lane) for lane in range(self._lanes)])

    def emit(self, begin: Value, end: Value) -> None:
        code, fork, lanes = self.code, self._fork, self._lanes
        carries = data_of(fork)

        def iteration(state: Sequence[Value]) -> list[Value]:
            with self.scope():
                self.bind([fork.dim.index, *(carry.param for carry in carries)], state)
                return self.iteration(fork)

        def remainder() -> list[Value]:
            left = arithmetic.resize(code, code.binary("sub", end, index), I32)
            mask = code.binary(
                "icmp slt", vector([constant(lane, I32) for lane in range(lanes)]), code.splat(left, lanes)
            )
            with self._masked(mask):
                return [
                    code.select(mask, new, old) for new, old in zip(iteration([index, *partial]), partial, strict=True)
                ]

        starts = [constant(monoids.identity(c.reduction, c.param.scalar).value, c.param.scalar, lanes) for c in carries]
        index, *partial = code.loop(
            [begin, *starts],
            lambda state: code.binary("icmp sle", code.binary("add nsw", state[0], lanes), end),
            lambda state: [code.binary("add nsw", state[0], lanes), *iteration(state)],
        )
        totals = code.branch(code.binary("icmp slt", index, end), remainder, lambda: partial)
        self.bind(
            [carry.result for carry in carries],
            [self._across_lanes(*pair) for pair in zip(carries, totals, strict=True)],
        )

    def _across_lanes(self, carry: Carry, total: Value) -> Value:
        """Halve the vector until one lane is left, then combine that with the initial value."""

        def combine(a: Value, b: Value) -> Value:
            if carry.reduction == monoids.CHECKED_ADD:
                with self.code.leaving_if(self.code.any(arithmetic.simple(self.code, "add_overflows", I64, [a, b]))):
                    self.report(OVERFLOW, self._fork.span, [])
            return arithmetic.simple(self.code, carry.reduction.removeprefix("checked_"), carry.param.scalar, [a, b])

        while total.lanes > 1:
            half = total.lanes // 2
            total = combine(self.code.shuffle(total, range(half)), self.code.shuffle(total, range(half, 2 * half)))
        return combine(self.value(carry.init), total)

    @contextmanager
    def _masked(self, mask: Value) -> Iterator[None]:
        outer, self._mask = self._mask, mask
        yield
        self._mask = outer

    def _active(self, condition: Value) -> Value:
        return condition if self._mask is None else self.code.binary("and", self._mask, condition)

    # Values

    def compute(self, node: Node) -> Value:
        if not self._uniformity.is_varying(node):
            return super().compute(node)
        args = [self.value(arg) for arg in node.args]
        if self._uniformity.step(node) is not None and all(arg.lanes == 1 for arg in args):
            return super().compute(node)
        if node.op == "select" and not self._uniformity.is_varying(node.args[0]):
            return self.code.select(args[0], *map(self._vector, node.args[1:]))
        return arithmetic.operation(self.code, node, list(map(self._vector, node.args)), self.target.module.float_flags)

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

    # Memory

    def _stride(self, access: Load | Store, size: int) -> int | None:
        """In elements, if it is a constant."""
        step = self._uniformity.step(access.offset)
        stride = None if step is None or self.value(access.offset).lanes > 1 else value_of(step)
        return None if stride is None or stride % size else int(stride) // size

    def _lane_addresses(self, access: Load | Store) -> Callable[[int], Value]:
        """An inactive lane gets a harmless address, which is cheaper than a branch for each lane."""
        code, offset = self.code, self.value(access.offset)
        step = self._uniformity.step(access.offset) if offset.lanes == 1 else None
        spare = None if self._mask is None else code.at_entry("alloca i64", None)

        def address(lane: int) -> Value:
            at = (
                code.lane(offset, lane)
                if step is None
                else code.binary("add", offset, code.binary("mul", self.value(step), lane))
            )
            real = self.address(access.pointer, at)
            return (
                real if self._mask is None or spare is None else code.select(code.lane(self._mask, lane), real, spare)
            )

        if spare is not None:
            code.prologue.append(f"  store i64 0, {spare}")
        return address

    def _contiguous(self, access: Load | Store, stride: int, size: int) -> tuple[Value, Callable[[Value], Value]]:
        """The lowest address, and the map between the order of lanes and that of memory."""
        first = self.code.binary("add", self.value(access.offset), min(stride, 0) * size * (self._lanes - 1))
        return self.address(
            access.pointer, first
        ), lambda v: v if stride > 0 else self.code.shuffle(v, range(self._lanes)[::-1])

    def load(self, load: Load) -> Value:
        if not self._uniformity.is_varying(load.offset):
            return super().load(load)
        code, lanes, type_ = self.code, self._lanes, stored_type(load.result.scalar)
        stride = self._stride(load, type_.size)
        if stride in (1, -1) and self._mask is not None and type_.size >= 4:
            address, ordered = self._contiguous(load, stride, type_.size)
            zeros = constant(0, type_, lanes)
            arguments = [address, constant(1, I32), ordered(self._mask), zeros]
            call = code.call_text(f"llvm.masked.load.{overload(zeros)}.p0", arguments, zeros.type)
            loaded = ordered(code.let(call + self.scopes_of(load), type_, lanes))
        elif stride in (1, -1) and self._mask is None:
            address, ordered = self._contiguous(load, stride, type_.size)
            loaded = ordered(self.read(address, type_, load, lanes))
        elif stride is not None and 1 < stride <= _WIDEST_SHUFFLED_STRIDE and self._mask is None:
            # From the first element to the last and no further, so it stays inside the array.
            span = self.read(self.address(load.pointer, self.value(load.offset)), type_, load, (lanes - 1) * stride + 1)
            loaded = code.shuffle(span, range(0, lanes * stride, stride))
        else:
            addresses = self._lane_addresses(load)
            loaded = code.from_lanes(lanes, lambda lane: self.read(addresses(lane), type_, load))
        return self.from_memory(loaded, load.result.scalar)

    def store(self, store: Store) -> None:
        code, value = self.code, self.to_memory(self._vector(store.value))
        size = store.value.scalar.size
        stride = self._stride(store, size)
        if stride in (1, -1) and self._mask is None:
            address, ordered = self._contiguous(store, stride, size)
            self.write(address, ordered(value), store)
        elif stride in (1, -1) and self._mask is not None and size >= 4:
            address, ordered = self._contiguous(store, stride, size)
            arguments = [ordered(value), address, constant(1, I32), ordered(self._mask)]
            code.do(
                code.call_text(f"llvm.masked.store.{overload(value)}.p0", arguments, "void") + self.scopes_of(store)
            )
        else:
            addresses = self._lane_addresses(store)
            for lane in range(self._lanes):
                self.write(addresses(lane), code.lane(value, lane), store)

    # Control

    def check(self, check: Check) -> None:
        if not any(map(self._uniformity.is_varying, check.operands)):
            return super().check(check)
        code = self.code
        failing = self._active(code.binary("xor", self._vector(check.condition), 1))
        with code.leaving_if(code.any(failing)), self.scope():
            bits = code.let(f"bitcast {failing} to i{self._lanes}", None)
            word = (
                bits._replace(scalar=U64)
                if self._lanes == 64
                else code.let(f"zext i{self._lanes} {bits.text} to i64", U64)
            )
            first = code.call("llvm.cttz.i64", [word, constant(False, BOOL)], U64)
            self.report(check.failure, check.span, [code.lane(self._vector(value), first) for value in check.values])
        return None

    def branch(self, branch: If) -> None:
        if not self._uniformity.is_divergent(branch):
            return super().branch(branch)
        code, condition = self.code, self._vector(branch.condition)
        merges = [merge for merge in branch.merges if not isinstance(merge.result.type, MemType)]

        def arm(taken: Value, block: Block, nodes: list[Node]) -> list[Value]:
            mask = self._active(taken)
            unused = [Value("zeroinitializer", merge.result.scalar, self._lanes) for merge in merges]
            with self._masked(mask):
                pairs = [(merge.result, node) for merge, node in zip(merges, nodes, strict=True)]
                return (
                    code.branch(code.any(mask), lambda: self.run(block, pairs), lambda: unused)
                    if block
                    else self.run(block, pairs)
                )

        then = arm(condition, branch.then, [merge.if_true for merge in merges])
        otherwise = arm(code.binary("xor", condition, 1), branch.otherwise, [merge.if_false for merge in merges])
        return self.bind(
            [merge.result for merge in merges],
            [code.select(condition, a, b) for a, b in zip(then, otherwise, strict=True)],
        )

    def statement(self, statement: Statement) -> None:
        if isinstance(statement, Loop) and self._uniformity.is_divergent(statement):
            self._divergent_loop(statement)
        else:
            super().statement(statement)

    def _divergent_loop(self, loop: Loop) -> None:
        """A lane that has left keeps its values, so its condition stays false."""
        code, carries = self.code, data_of(loop)
        counter: list[Node] = [loop.dim.index] if isinstance(loop, Fork) else []
        masks: list[Value] = []

        def test(state: list[Value]) -> Value:
            self.bind([*(carry.param for carry in carries), *counter], state)
            condition = loop.condition if isinstance(loop, While) else counter[0] < loop.operands[0]
            masks.append(self._active(self._vector(condition)))
            return code.any(masks[0])

        def body(state: list[Value]) -> list[Value]:
            with self._masked(masks[0]):
                kept = [code.select(masks[0], new, old) for new, old in zip(self.iteration(loop), state, strict=False)]
            return kept + [code.binary("add nsw", state[-1], 1) for _ in counter]

        inits = self.inits(loop) + [constant(0) for _ in counter]
        with self.scope():
            finals = code.loop(inits, test, body)
        self.bind([carry.result for carry in carries], finals[: len(carries)])
