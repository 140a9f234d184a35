"""Run the iterations of a fork on SIMD lanes. It may be any loop of a nest.

    before                                   after, for 8 lanes
    fork j < n:                              fork j < n, by 8:
        x = load a + 8 * j                       x = load <8 x double> a + 8 * j
        while x < 4.0: x = x * x                 while any(m = x < 4.0): x = select(m, x * x, x)
                                             the rest: once more under a mask, or one by one

Uniform values stay scalars. A linear integer is held as lane 0's value, so that its accesses are contiguous. Where
lanes disagree, both sides of a branch run under a mask, and a loop runs until its last lane leaves. A block is entered
only if some lane is active, so uniform accesses and checks keep their guards. An inactive lane never touches memory and
never fails. When an active one does, the vector's iterations are run again one by one, which finds the first error and
does all that comes before it (`analysis/retries.py`).

A cooperation that all lanes reach is a loop over its distinct keys, each under the mask of the lanes that have it.

This file has the control flow. It builds on `vector_values.py` and `vector_memory.py`.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce

from prong.compiler.analysis.intervals import static_interval
from prong.compiler.analysis.retries import order_for_retries
from prong.compiler.analysis.uniformity import is_spread
from prong.compiler.codegen.common import data_of, merges_of, scalar_of
from prong.compiler.codegen.cpu.across_lanes import Partials
from prong.compiler.codegen.cpu.emitter import Emitter, Procedure, Retry
from prong.compiler.codegen.cpu.poll_interval import PollInterval, poll_interval_of
from prong.compiler.codegen.cpu.precomputing import STRIP, Precomputation, precomputation_for
from prong.compiler.codegen.cpu.ufuncs import emit_ufunc
from prong.compiler.codegen.cpu.usual_cases import usual_reason, usually_needed
from prong.compiler.codegen.cpu.vector_memory import VectorMemory
from prong.compiler.codegen.llvm import arithmetic
from prong.compiler.codegen.llvm.text import Value, constant, type_text, vector
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.monoids import CHECKED_ADD
from prong.compiler.ir.nodes import Node, value_of, variables_in
from prong.compiler.ir.placed import Let, Load, Store
from prong.compiler.ir.queries import holds_cooperation, is_ufunc, loops_in, may_fail, used_in, walk
from prong.compiler.ir.statements import Block, Call, Check, Cooperate, If, Statement
from prong.compiler.ir.summation import PARTIALS


class Vectorizer(VectorMemory):
    def __init__(self, procedure: Procedure, fork: Fork) -> None:
        super().__init__(procedure, fork)
        self._is_partial = False  # in the last iteration, where they surely are not
        self._is_together = False  # in the first side of a cooperation
        self._used = set(variables_in(used_in([fork])))
        self._usually_needed = usually_needed(fork)
        self._pending: list[tuple[Check, Value | None]] = []  # each with its active lanes

    def emit(self, begin: Value, end: Value) -> None:
        code, fork, lanes, procedure = self.code, self._fork, self._lanes, self.procedure
        body = order_for_retries(fork)
        if not isinstance(body, list):  # its chains are coarser than the arrays that the schedule saw
            return Emitter(procedure).fork(fork, begin, end)
        partials, for_retries = Partials(self, fork), replace(fork, body=body)
        start = [begin, *partials.starts()]
        retries = procedure.retry is None and any(map(may_fail, walk(fork.body)))
        slots = [code.at_entry(f"alloca {value.type}", None) for value in start] if retries else []
        one_by_one, outer_retry = code.name("one_by_one"), procedure.retry

        def keep(index: Value, state: Sequence[Value]) -> None:
            for value, slot in zip([index, *state], slots, strict=True):
                code.do(f"store {value}, {slot}")

        def iteration(index: Value, state: Sequence[Value]) -> list[Value]:
            procedure.retry = Retry(one_by_one, lambda: keep(index, state)) if retries else outer_retry
            with self.scope():
                params = partials.params(state)
                self.bind([fork.dim.index, *(carry.param for carry in partials.carries)], [index, *params])
                nexts = list(map(self.where_active, self.iteration(for_retries), params))
            procedure.retry = outer_retry
            return partials.advanced(index, state, nexts)

        def partly(index: Value, state: Sequence[Value]) -> list[Value]:
            left = code.extreme("min", code.binary("sub", end, index), constant(lanes))
            steps = vector([constant(lane, self._word) for lane in range(lanes)])
            limits = code.splat(arithmetic.resize(code, left, self._word), lanes)
            self._is_partial, self._present = True, self._masks.of(code.binary("icmp slt", steps, limits))
            with self._masked(self._present):
                return iteration(index, state)

        interval, is_masked, index = poll_interval_of(fork), self._masks_remainder(), end
        if self._masks_all():
            past = code.binary("add", end, lanes - 1)
            _, *state = procedure.poller.counted_loop(interval, start, past, lanes, lambda s: partly(s[0], s[1:]))
        else:
            index, *state = procedure.poller.counted_loop(interval, start, end, lanes, lambda s: iteration(s[0], s[1:]))
            if is_masked:
                # Called rare so that its masks, and not the main loop's accumulators, are what leaves the registers.
                rest = partial(partly, index, state)
                state = code.branch(code.binary("icmp slt", index, end), rest, lambda: state, is_rare=True)
        index = end if is_masked else index
        if retries:
            keep(index, state)
            code.jump(one_by_one)
            code.begin(one_by_one)
            index, *state = (code.load(at, v.scalar, v.lanes) for v, at in zip(start, slots, strict=True))
        if is_masked and not retries:
            return self.bind([carry.result for carry in partials.carries], partials.totals(state))
        # A sum of Python ints may overflow in one lane and not as a whole, so that all the rest is left.
        may_be_long = any(carry.reduction == CHECKED_ADD for carry in fork.carries)
        return Emitter(procedure).fork(
            fork, index, end, partials.totals(state), None if may_be_long else PollInterval.SHORT
        )

    def _masks_all(self) -> bool:
        """Whether its inner loops would be the same under a mask, so that one copy of them can serve every vector."""
        loops = loops_in(self._fork.body)
        inner = (s for s in walk(loops) if isinstance(s, Load | Store) and self._uniformity.is_varying(s.offset))
        is_cheap = self.code.target.has_mask_registers and (self._own_buffers or not any(inner))
        is_bounded = static_interval(self._fork.dim.index)[1] < 2**62
        return bool(loops and is_cheap and is_bounded) and not holds_cooperation(self._fork)

    def _masks_remainder(self) -> bool:
        """Under a mask, any access but a run of elements goes lane by lane, which a scalar loop does better."""
        if self._fork.pairwise or any(isinstance(statement, Loop) for statement in walk(self._fork.body)):
            return True
        for access in walk(self._fork.body):
            if isinstance(access, Load | Store) and self._uniformity.is_varying(access.offset):
                size = (access.result if isinstance(access, Load) else access.value).scalar.size
                step = self._uniformity.step(access.offset)
                if not self.can_mask(size) or step is None or abs(value_of(step) or 0) != size:
                    return False
        return True

    def check(self, check: Check) -> None:
        if not any(map(self._uniformity.is_varying, check.operands)):
            return super().check(check)
        # Only what does not need them comes before the checks are tested: all of them with one branch.
        self._pending.append((check, self._mask))
        return None

    def flush(self) -> None:
        code, pending, self._pending = self.code, self._pending, []
        if not pending:
            return
        # A NaN fails the test of its range too.
        ranges = [check.condition for check, _ in pending if check.condition.op == "and"]
        compared = {x for both in ranges for side in both.args if side.op in ("lt", "le") for x in side.args}
        implied = {x.eq(x) for x in compared if x.scalar.is_float}
        tests = [(check.condition, mask) for check, mask in pending if check.condition not in implied]

        def fails(tests: Sequence[tuple[Node, Value | None]]) -> Value:
            lanes = ((self._masks.inverse(self._mask_of(condition)), mask) for condition, mask in tests)
            active = (own if mask is None else code.binary("and", mask, own) for own, mask in lanes)
            return self._masks.any(reduce(partial(code.binary, "or"), active))

        def in_full() -> None:
            with self.scope():
                self.fail_if(fails(tests), list)

        quick = [
            (reason if (reason := usual_reason(condition)) is not None else condition, mask)
            for condition, mask in tests
        ]
        if any(own is not condition for (own, _), (condition, _) in zip(quick, tests, strict=True)):
            code.branch(fails(quick), in_full, is_rare=True)
        else:
            self.fail_if(fails(tests), list)

    def _needs_no_pending_check(self, statement: Statement) -> bool:
        """A test of floats cannot be what keeps a linear address in range."""
        if not isinstance(statement, Load) or self._uniformity.is_varying(statement.pointer):
            return False
        is_linear = self._uniformity.step(statement.offset) is not None
        return is_linear and all(_compares_floats(check.condition) for check, _ in self._pending)

    def branch(self, branch: If) -> None:
        if not self._uniformity.is_divergent(branch):
            return super().branch(branch)
        code, condition = self.code, self._mask_of(branch.condition)

        def arm(taken: Value, block: Block, is_then: bool, others: list[Value]) -> list[Value]:
            """The merged values: its own in the lanes that take it."""

            def run() -> list[Value]:
                with self._masked(mask):
                    own = self.side(branch, is_then)
                pairs = zip(own, others, strict=True)
                return own if others is nothing else [self._masks.select(taken, *pair) for pair in pairs]

            mask = self._active(taken)
            return code.branch(self._masks.any(mask), run, lambda: others) if block else run()

        # An empty arm goes first, so that skipping the other leaves nothing to do.
        masks = condition, self._masks.inverse(condition)
        arms = sorted(zip(masks, branch.blocks, (True, False), strict=True), key=lambda side: bool(side[1]))
        values = nothing = self._zeros_for(branch)
        for taken, block, is_then in arms:
            values = arm(taken, block, is_then, values)
        return self.bind_merges(branch, values)

    def _zeros_for(self, branch: If) -> list[Value]:
        return [Value("zeroinitializer", scalar_of(merge.result), self._lanes) for merge in merges_of(branch)]

    def cooperate(self, region: Cooperate) -> None:
        code, masks, alone = self.code, self._masks, partial(self.side, region, False)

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
                values = self.side(region, True)
            self._is_together = was_together
            chosen = [masks.select(members, *pair) for pair in zip(values, results, strict=True)]
            return [code.binary("xor", waiting, members), *chosen]

        def together() -> list[Value]:
            return code.loop([masks.full, *self._zeros_for(region)], lambda state: masks.any(state[0]), one_group)[1:]

        keys = [self._vector(key) for key in region.keys]
        if self._mask is None or self._is_partial:
            values = alone() if self._is_partial else together()
        else:
            values = code.branch(masks.any(masks.inverse(self._mask)), alone, together)
        self.bind_merges(region, values)

    def statement(self, statement: Statement) -> None:
        if isinstance(statement, Let) and statement.node not in self._usually_needed:
            return  # it is computed if and where it is needed
        is_varying_check = isinstance(statement, Check) and any(map(self._uniformity.is_varying, statement.operands))
        if not (isinstance(statement, Let) or is_varying_check or self._needs_no_pending_check(statement)):
            self.flush()
        if isinstance(statement, Loop) and self._uniformity.is_divergent(statement):
            self._divergent_loop(statement)
        elif isinstance(statement, Call) and any(map(self._uniformity.is_varying, statement.outputs)):
            (self._ufunc if is_ufunc(statement) else self._view)(statement)
        elif self._is_together and is_spread(statement, self._uniformity):
            lanes = max(self._lanes, PARTIALS) if statement.pairwise else self._lanes
            own = replace(statement, dims=(replace(statement.dim, lanes=lanes),))
            Vectorizer(self.procedure, own).emit(constant(0), self.value(statement.dim.extent))
        elif self._is_together and (
            plan := precomputation_for(statement, self._uniformity, self.code.target.vector_bytes)
        ):
            self._in_two_parts(plan)
        else:
            super().statement(statement)

    def _ufunc(self, call: Call) -> None:
        active = None if self._mask is None else self._masks.bits(self._mask)
        emit_ufunc(self, call, *map(self._vector, call.arguments), active=active)

    def _in_two_parts(self, plan: Precomputation) -> None:
        code, fork, carries = self.code, plan.second, data_of(plan.second)
        end = self.value(fork.dim.extent)
        buffers = {node: code.at_entry(f"alloca [{STRIP} x {type_text(node.scalar)}]", None) for node in plan.held}

        def strip(state: list[Value]) -> list[Value]:
            def place(node: Node, index: Value) -> Value:
                return code.offset(
                    buffers[node], code.binary("mul", code.binary("sub", index, begin), node.scalar.size)
                )

            def iteration(state: list[Value]) -> list[Value]:
                with self.scope():
                    self.bind([fork.dim.index, *(carry.param for carry in carries)], state)
                    self.bind(plan.held, [code.load(place(node, state[0]), node.scalar) for node in plan.held])
                    return self.iteration(fork)

            begin = state[0]
            is_last = code.binary("icmp slt", code.binary("sub nsw", end, begin), STRIP)
            limit = code.select(is_last, end, code.binary("add", begin, STRIP))
            with self.scope():
                _Precomputer(self.procedure, plan, place).emit(begin, limit)
            return self.procedure.poller.counted_loop(PollInterval.SHORT, state, limit, 1, iteration)

        start = [constant(0), *self.inits(fork)]
        finals = self.procedure.poller.loop(
            PollInterval.EACH_ITERATION, start, lambda s: code.binary("icmp slt", s[0], end), strip
        )
        self.bind_results(fork, carries, finals[1:])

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
            return [mask, *nexts, *kept]

        inits = self.inits(loop) + [constant(0) for _ in counter]
        entering = self._active(self._masks.full)
        start = [entering, *inits, *(code.splat(inits[k], lanes) for k in needed)]
        interval = poll_interval_of(loop)
        with self.scope():
            finals = self.procedure.poller.loop(
                PollInterval.EACH_ITERATION if interval is PollInterval.EACH_STRIP else interval, start, test, body
            )
        self.bind_results(loop, [carries[k] for k in needed], finals[1 + len(variables) :])


class _Precomputer(Vectorizer):
    """Stores whole vectors, for which a strip always has room."""

    def __init__(self, procedure: Procedure, plan: Precomputation, place: Callable[[Node, Value], Value]) -> None:
        super().__init__(procedure, plan.first)
        self._held, self._place = plan.held, place

    def _masks_remainder(self) -> bool:
        return True

    def iteration(self, loop: Loop) -> list[Value]:
        for node, value in zip(self._held, self.run(loop.body, [(node, node) for node in self._held]), strict=True):
            address = self._place(node, self.value(self._fork.dim.index))
            self.code.do(f"store {self.code.splat(value, self._lanes)}, {address}, align {node.scalar.size}")
        return []


def _compares_floats(condition: Node) -> bool:
    sides = condition.args if condition.op in ("and", "not") else (condition,)
    return all(side.op in ("lt", "le", "eq", "ne") and side.args[0].scalar.is_float for side in sides)
