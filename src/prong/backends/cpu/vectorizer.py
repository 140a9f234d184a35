"""Run the iterations of a fork on SIMD lanes. It may be any loop of a nest.

    before                                   after, for 8 lanes
    fork j < n:                              fork j < n, by 8:
        x = load a + 8 * j                       x = load <8 x double> a + 8 * j
        while x < 4.0: x = x * x                 while any(m = x < 4.0): x = select(m, x * x, x)
                                             the rest: once more under a mask, or one by one

Uniform values stay scalars. A linear integer is held as lane 0's value, so that its accesses are contiguous. Where
lanes disagree, both sides of a branch run under a mask, and a loop runs until its last lane leaves. A block is entered
only if some lane is active, so uniform accesses and checks keep their guards. An inactive lane never touches memory and
never fails.

A cooperation that all lanes reach is a loop over its distinct keys, each under the mask of the lanes that have it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce

from prong.analysis.lanes import natural_lanes
from prong.analysis.uniformity import Uniformity, is_spread
from prong.backends.cpu import arithmetic
from prong.backends.cpu.across_lanes import Partials
from prong.backends.cpu.emitter import Emitter, Target, data_of, merges_of, scalar_of, stored_type
from prong.backends.cpu.masks import Masks
from prong.backends.cpu.text import SPARE_BYTES, Value, constant, overload, vector
from prong.ir import polynomial
from prong.ir.nodes import ZERO, Node, value_of, variables_in
from prong.ir.statements import (
    Block,
    Call,
    Check,
    Cooperate,
    Fork,
    If,
    Let,
    Load,
    Loop,
    Statement,
    Store,
    While,
    used_in,
    walk,
)
from prong.ir.types import I32, I64

_WIDEST_SHUFFLED_STRIDE = 4
_DEEPEST_LOGIC = 5
_LINE, _FAR, _ROWS_AHEAD = 64, 512, 12


class Vectorizer(Emitter):
    def __init__(self, target: Target, fork: Fork) -> None:
        super().__init__(target)
        self._fork, self._lanes = fork, fork.dim.lanes
        self._uniformity = Uniformity(fork)
        self._mask: Value | None = None  # None when all lanes are active
        self._is_partial = False  # in the last iteration, where they surely are not
        self._is_together = False  # in the first side of a cooperation
        self._word = I64 if natural_lanes(fork, 8) == 1 else I32
        self._masks = Masks(self.code, self._lanes, self._word)
        self._used = set(variables_in(used_in([fork])))
        self._pending: list[tuple[Check, Value]] = []  # each with its failing lanes
        # The reads that are alone in a loop: where there are several, they mostly share their lines.
        self._inner_loops = {
            loads[0]: inner
            for inner in walk(fork.body)
            if isinstance(inner, Fork) and len(loads := self._varying_loads(inner)) == 1
        }
        self._iota = vector([constant(lane) for lane in range(self._lanes)])

    def emit(self, begin: Value, end: Value) -> None:
        code, fork, lanes = self.code, self._fork, self._lanes
        partials = Partials(self, fork)

        def iteration(index: Value, state: Sequence[Value]) -> list[Value]:
            with self.scope():
                variables = [carry.param for carry in partials.carries]
                self.bind([fork.dim.index, *variables], [index, *state[: len(variables)]])
                return partials.advanced(index, state, self.iteration(fork))

        def remainder() -> list[Value]:
            left = arithmetic.resize(code, code.binary("sub", end, index), self._word)
            steps = vector([constant(lane, self._word) for lane in range(lanes)])
            mask = self._masks.of(code.binary("icmp slt", steps, code.splat(left, lanes)))
            self._is_partial = True
            with self._masked(mask):
                return [self._masks.select(mask, *pair) for pair in zip(iteration(index, state), state, strict=True)]

        index, *state = code.loop(
            [begin, *partials.starts()],
            lambda state: code.binary("icmp sle", code.binary("add nsw", state[0], lanes), end),
            lambda state: [code.binary("add nsw", state[0], lanes), *iteration(state[0], state[1:])],
        )
        if self._masks_remainder():
            # Called rare so that its masks, and not the main loop's accumulators, are what leaves the registers.
            state = code.branch(code.binary("icmp slt", index, end), remainder, lambda: state, is_rare=True)
            self.bind([carry.result for carry in partials.carries], partials.totals(state))
        else:
            Emitter(self.target).fork(fork, index, end, partials.totals(state))

    def _varying_loads(self, loop: Loop) -> list[Load]:
        return [s for s in loop.body if isinstance(s, Load) and self._uniformity.is_varying(s.offset)]

    def _masks_remainder(self) -> bool:
        """Under a mask, any access but a run of whole words goes lane by lane, which a scalar loop does better."""
        if any(isinstance(statement, Loop) for statement in walk(self._fork.body)):
            return True
        for access in walk(self._fork.body):
            if isinstance(access, Load | Store) and self._uniformity.is_varying(access.offset):
                size = (access.result if isinstance(access, Load) else access.value).scalar.size
                step = self._uniformity.step(access.offset)
                if size < 4 or step is None or abs(value_of(step) or 0) != size:
                    return False
        return True

    @contextmanager
    def _masked(self, mask: Value) -> Iterator[None]:
        outer, self._mask = self._mask, mask
        yield
        self._mask = outer

    def _active(self, condition: Value) -> Value:
        return condition if self._mask is None else self.code.binary("and", self._mask, condition)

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

    # Values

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
        return arithmetic.operation(self.code, node, args, self.target.module.float_flags)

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
        step = None if self._uniformity.is_varying(access.pointer) else self._uniformity.step(access.offset)
        stride = None if step is None or self.value(access.offset).lanes > 1 else value_of(step)
        return None if stride is None or stride % size else int(stride) // size

    def _lane_addresses(self, access: Load | Store) -> Callable[[int], Value]:
        """An inactive lane gets a harmless address, which is cheaper than a branch for each lane."""
        code, pointer = self.code, self.value(access.pointer)
        # Neighbouring fields differ by a constant, which is added last so that they share the rest.
        field = polynomial.of(access.offset).terms.get((), 0)
        field = field if 0 <= field <= SPARE_BYTES - 8 else 0
        rest = access.offset - field
        if self._mask is not None:
            starts = code.splat(code.convert("ptrtoint", pointer, I64), self._lanes)
            bases = code.binary("add", starts, self._vector(rest))
            harmless = code.splat(code.convert("ptrtoint", code.spare(), I64), self._lanes)
            chosen = self._masks.select(self._mask, bases, harmless)
            return lambda lane: code.offset(code.convert("inttoptr", code.lane(chosen, lane), None), field)
        offset = self.value(rest)
        step = self._uniformity.step(rest) if offset.lanes == 1 else None

        def address(lane: int) -> Value:
            at = code.lane(offset, lane)
            at = at if step is None else code.binary("add", at, code.binary("mul", self.value(step), lane))
            real = code.offset(code.lane(pointer, lane), at) if pointer.lanes > 1 else self.address(access.pointer, at)
            return code.offset(real, field)

        return address

    def _view(self, view: Call) -> None:
        pointer, offset = map(self._vector, view.arguments)
        self.bind(view.outputs, [self.code.let(f"getelementptr i8, {pointer}, {offset}", None, self._lanes)])

    def _contiguous(self, access: Load | Store, stride: int, size: int) -> tuple[Value, Callable[[Value], Value]]:
        """The lowest address, and the map between the order of lanes and that of memory."""
        first = self.code.binary("add", self.value(access.offset), min(stride, 0) * size * (self._lanes - 1))
        return self.address(
            access.pointer, first
        ), lambda v: v if stride > 0 else self.code.shuffle(v, range(self._lanes)[::-1])

    def load(self, load: Load) -> Value:
        if not any(map(self._uniformity.is_varying, load.operands)):
            return super().load(load)
        code, lanes, type_ = self.code, self._lanes, stored_type(load.result.scalar)
        stride = self._stride(load, type_.size)
        if stride in (1, -1) and self._mask is not None and type_.size >= 4:
            address, ordered = self._contiguous(load, stride, type_.size)
            zeros = constant(0, type_, lanes)
            arguments = [address, constant(1, I32), self._masks.bits(ordered(self._mask)), zeros]
            call = code.call_text(f"llvm.masked.load.{overload(zeros)}.p0", arguments, zeros.type)
            loaded = ordered(code.let(call + self.scopes_of(load), type_, lanes))
        elif stride in (1, -1) and self._mask is None:
            address, ordered = self._contiguous(load, stride, type_.size)
            self._prefetch(load, address, lanes * type_.size)
            loaded = ordered(self.read(address, type_, load, lanes))
        elif stride is not None and 1 < stride <= _WIDEST_SHUFFLED_STRIDE and self._mask is None:
            # From the first element to the last and no further, so it stays inside the array.
            span = self.read(self.address(load.pointer, self.value(load.offset)), type_, load, (lanes - 1) * stride + 1)
            loaded = code.shuffle(span, range(0, lanes * stride, stride))
        else:
            addresses = self._lane_addresses(load)
            loaded = code.from_lanes(lanes, lambda lane: self.read(addresses(lane), type_, load))
        return self.from_memory(loaded, load.result.scalar)

    def _prefetch(self, load: Load, address: Value, size: int) -> None:
        """The processor does not foresee a walk down a column. A prefetch cannot fault, wherever it points."""
        loop = self._inner_loops.get(load)
        step = ZERO if loop is None else polynomial.of(load.offset).split(loop.dim.index)[0].node()
        if step.is_known_at_entry and (value_of(step) is None or abs(value_of(step) or 0) >= _FAR):
            ahead = self.code.offset(address, self.value(step * _ROWS_AHEAD))
            for line in range(0, size + 1, _LINE):
                hints = [constant(hint, I32) for hint in (0, 3, 1)]  # to read, to keep, and data
                self.code.do(self.code.call_text("llvm.prefetch.p0", [self.code.offset(ahead, line), *hints], "void"))

    def store(self, store: Store) -> None:
        code, value = self.code, self.to_memory(self._vector(store.value))
        size = store.value.scalar.size
        stride = self._stride(store, size)
        if stride in (1, -1) and self._mask is None:
            address, ordered = self._contiguous(store, stride, size)
            self.write(address, ordered(value), store)
        elif stride in (1, -1) and self._mask is not None and size >= 4:
            address, ordered = self._contiguous(store, stride, size)
            arguments = [ordered(value), address, constant(1, I32), self._masks.bits(ordered(self._mask))]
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
        # Only what does not need them comes before the checks are tested: all of them with one branch.
        self._pending.append((check, self._active(self._masks.inverse(self._mask_of(check.condition)))))
        return None

    def flush(self) -> None:
        code, pending, self._pending = self.code, self._pending, []
        if not pending:
            return
        # A NaN fails the test of its range too.
        ranges = [check.condition for check, _ in pending if check.condition.op == "and"]
        compared = {x for both in ranges for side in both.args if side.op in ("lt", "le") for x in side.args}
        implied = {x.eq(x) for x in compared if x.scalar.is_float}
        anywhere = reduce(partial(code.binary, "or"), (own for check, own in pending if check.condition not in implied))
        with code.leaving_if(self._masks.any(anywhere)):
            for check, failing in pending:
                with self.scope():
                    self._report_if_failing(check, self._masks.bits(failing))

    def _needs_no_pending_check(self, statement: Statement) -> bool:
        """A test of floats cannot be what keeps a linear address in range."""
        if not isinstance(statement, Load) or self._uniformity.is_varying(statement.pointer):
            return False
        is_linear = self._uniformity.step(statement.offset) is not None
        return is_linear and all(_compares_floats(check.condition) for check, _ in self._pending)

    def _report_if_failing(self, check: Check, failing: Value) -> None:
        code = self.code
        with code.leaving_if(code.any(failing)):
            first = self._masks.first(failing)
            self.report(check.failure, check.span, [code.lane(self._vector(value), first) for value in check.values])

    def branch(self, branch: If) -> None:
        if not self._uniformity.is_divergent(branch):
            return super().branch(branch)
        code, condition = self.code, self._mask_of(branch.condition)
        merges = merges_of(branch)

        def arm(taken: Value, block: Block, nodes: list[Node], others: list[Value]) -> list[Value]:
            """The merged values: its own in the lanes that take it."""

            def run() -> list[Value]:
                with self._masked(mask):
                    own = self.run(block, [(merge.result, node) for merge, node in zip(merges, nodes, strict=True)])
                pairs = zip(own, others, strict=True)
                return own if others is nothing else [self._masks.select(taken, *pair) for pair in pairs]

            mask = self._active(taken)
            return code.branch(self._masks.any(mask), run, lambda: others) if block else run()

        # An empty arm goes first, so that skipping the other leaves nothing to do.
        masks = condition, self._masks.inverse(condition)
        arms = sorted(zip(masks, branch.blocks, (True, False), strict=True), key=lambda side: bool(side[1]))
        values = nothing = [Value("zeroinitializer", scalar_of(merge.result), self._lanes) for merge in merges]
        for taken, block, is_then in arms:
            values = arm(taken, block, [merge.if_true if is_then else merge.if_false for merge in merges], values)
        return self.bind([merge.result for merge in merges], values)

    def cooperate(self, region: Cooperate) -> None:
        code, masks, merges = self.code, self._masks, merges_of(region)

        def alone() -> list[Value]:
            return self.run(region.otherwise, [(merge.result, merge.if_false) for merge in merges])

        def one_group(state: list[Value]) -> list[Value]:
            """That of the first lane that is left."""
            waiting, *results = state
            leader, members = masks.first(masks.bits(waiting)), waiting
            shared = [code.lane(key, leader) for key in keys]
            for key, own in zip(keys, shared, strict=True):
                members = code.binary(
                    "and", members, masks.of(code.binary("icmp eq", key, code.splat(own, self._lanes)))
                )
            was_together, self._is_together = self._is_together, True
            with self.scope(), self._masked(members):
                self.bind(region.shared, shared)
                values = self.run(region.then, [(merge.result, merge.if_true) for merge in merges])
            self._is_together = was_together
            chosen = [masks.select(members, *pair) for pair in zip(values, results, strict=True)]
            return [code.binary("xor", waiting, members), *chosen]

        def together() -> list[Value]:
            nothing = [Value("zeroinitializer", scalar_of(merge.result), self._lanes) for merge in merges]
            return code.loop([masks.full, *nothing], lambda state: masks.any(state[0]), one_group)[1:]

        keys = [self._vector(key) for key in region.keys]
        if self._mask is None or self._is_partial:
            values = alone() if self._is_partial else together()
        else:
            values = code.branch(masks.any(masks.inverse(self._mask)), alone, together)
        self.bind([merge.result for merge in merges], values)

    def statement(self, statement: Statement) -> None:
        is_varying_check = isinstance(statement, Check) and any(map(self._uniformity.is_varying, statement.operands))
        if not (isinstance(statement, Let) or is_varying_check or self._needs_no_pending_check(statement)):
            self.flush()
        if isinstance(statement, Loop) and self._uniformity.is_divergent(statement):
            self._divergent_loop(statement)
        elif isinstance(statement, Call) and any(map(self._uniformity.is_varying, statement.outputs)):
            self._view(statement)
        elif self._is_together and is_spread(statement, self._uniformity):
            own = replace(statement, dims=(replace(statement.dim, lanes=self._lanes),))
            Vectorizer(self.target, own).emit(constant(0), self.value(statement.dim.extent))
        else:
            super().statement(statement)

    def _divergent_loop(self, loop: Loop) -> None:
        """A lane that has left stays masked. Of its values, only those that are used afterwards are kept."""
        code, carries, lanes = self.code, data_of(loop), self._lanes
        counter: list[Node] = [loop.dim.index] if isinstance(loop, Fork) else []
        variables = [*(carry.param for carry in carries), *counter]
        condition = loop.condition if isinstance(loop, While) else counter[0] < loop.operands[0]
        needed = [k for k, carry in enumerate(carries) if carry.result in self._used]

        masks: list[Value] = []
        both = partial(code.binary, "and")

        def test(state: list[Value]) -> Value:
            self.bind(variables, state[1 : 1 + len(variables)])
            parts = condition.args if condition.op == "and" else (condition,)
            shared = [self.value(part) for part in parts if not self._uniformity.is_varying(part)]
            own = [self._mask_of(part) for part in parts if self._uniformity.is_varying(part)]
            masks.append(reduce(both, own, state[0]))
            return reduce(both, shared, self._masks.any(masks[0]))

        def body(state: list[Value]) -> list[Value]:
            mask, results = masks[0], state[1 + len(variables) :]
            with self._masked(mask):
                nexts = self.iteration(loop) + [code.binary("add nsw", state[len(variables)], 1) for _ in counter]
            news = [code.splat(nexts[k], lanes) for k in needed]
            kept = [self._masks.select(mask, new, old) for new, old in zip(news, results, strict=True)]
            for k, value in zip(needed, kept, strict=True):
                nexts[k] = value if nexts[k].lanes > 1 else nexts[k]
            return [masks[0], *nexts, *kept]

        inits = self.inits(loop) + [constant(0) for _ in counter]
        entering = self._active(self._masks.full)
        with self.scope():
            finals = code.loop([entering, *inits, *(code.splat(inits[k], lanes) for k in needed)], test, body)
        self.bind([carries[k].result for k in needed], finals[1 + len(variables) :])


def _compares_floats(condition: Node) -> bool:
    sides = condition.args if condition.op in ("and", "not") else (condition,)
    return all(side.op in ("lt", "le", "eq", "ne") and side.args[0].scalar.is_float for side in sides)
