"""Emit the statements of one LLVM function, one iteration at a time. `vectorizer` extends this to many at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from prong.abi import marks
from prong.compiler.analysis.barriers import may_precede_barrier
from prong.compiler.analysis.waiting import awaited_reads
from prong.compiler.codegen.common import data_of, merges_of, stored_type
from prong.compiler.codegen.cpu import failures
from prong.compiler.codegen.cpu.launching import Launch, launch
from prong.compiler.codegen.cpu.module import Module
from prong.compiler.codegen.cpu.partial_sums import OnTheStack
from prong.compiler.codegen.cpu.poll_interval import PollInterval, poll_interval_of
from prong.compiler.codegen.cpu.polling import Poller
from prong.compiler.codegen.cpu.stops import Stop, stop_of
from prong.compiler.codegen.cpu.usual_cases import usual_reason
from prong.compiler.codegen.llvm import arithmetic
from prong.compiler.codegen.llvm.text import Code, Value, constant, type_text
from prong.compiler.ir import fold
from prong.compiler.ir.loops import Carry, Fork, Loop, While
from prong.compiler.ir.monoids import identity
from prong.compiler.ir.nodes import Const, Node, value_of
from prong.compiler.ir.placed import Let, Load, Store
from prong.compiler.ir.statements import Block, Call, Check, Cooperate, Failure, If, Statement
from prong.compiler.ir.summation import PARTIALS, pairwise_sums
from prong.compiler.ir.types import BOOL, I64, U8, MemType, Scalar
from prong.errors import NOWHERE, Span

_SHORT = 16  # iterations of a loop whose time a profile counts with the loop round it
ABSOLUTE = Value("null", None)  # the pointer of a region


class Retry(NamedTuple):
    """Where a check that fails on some lane goes, so that its iterations are run again one by one."""

    label: str
    prepare: Callable[[], None]


@dataclass
class Procedure:
    """One LLVM function that is being written."""

    module: Module
    code: Code
    poller: Poller
    scopes: dict[MemType, str]
    worker: Value  # which thread runs it
    known: dict[Node, Value]
    capture: Callable[[Node], Value | None]  # a value of the enclosing function, if it has one for this node
    special: Callable[[Emitter, Statement], bool]  # emits calls and marked forks, and says whether it did
    launches: list[Launch] = field(default_factory=list)  # parallel forks that wait for others to share their barrier
    retry: Retry | None = None  # while a fork on lanes is written


class Emitter:
    marked = NOWHERE  # the line of the loop that is being emitted

    def __init__(self, procedure: Procedure) -> None:
        self.procedure, self.code, self.known = procedure, procedure.code, procedure.known
        self._sums: dict[Carry, OnTheStack] = {}  # of the pairwise forks that are being written

    @contextmanager
    def scope(self) -> Iterator[None]:
        count = len(self.known)
        yield
        while len(self.known) > count:
            self.known.popitem()

    def value(self, node: Node) -> Value:
        if isinstance(node, Const):
            return constant(node.value, node.scalar)
        if node not in self.known:
            self.known[node] = self.procedure.capture(node) or self.compute(node)
        return self.known[node]

    def compute(self, node: Node) -> Value:
        return arithmetic.operation(
            self.code, node, [self.value(arg) for arg in node.args], self.procedure.module.float_flags
        )

    def value_for(self, variable: Node, node: Node) -> Value:
        """`node`, in the form that `variable` is held in."""
        return self.value(node)

    def bind(self, variables: Sequence[Node], values: Sequence[Value]) -> None:
        self.known.update(zip(variables, values, strict=True))

    def run(self, block: Block, results: Sequence[tuple[Node, Node]] = ()) -> list[Value]:
        """Emit the block, and give the values for these pairs of a variable and a node."""
        with self.scope():
            for statement in block:
                self.statement(statement)
            self.flush()
            return [self.value_for(variable, node) for variable, node in results]

    def statement(self, statement: Statement) -> None:
        is_parallel = isinstance(statement, Fork) and statement.dim.parallel
        if self.procedure.launches and not (is_parallel or may_precede_barrier(statement)):
            self.flush()
        is_short = isinstance(statement, Fork) and (value_of(statement.dim.extent) or _SHORT + 1) <= _SHORT
        if self.marks_lines and isinstance(statement, Fork | While | Call) and not (is_short or is_parallel):
            outer, self.marked = self.marked, statement.span
            self.mark(statement.span)
            self._statement(statement)
            self.marked = outer
            self.mark(outer)
        else:
            self._statement(statement)

    @property
    def marks_lines(self) -> bool:
        return self.procedure.module.marks_lines

    def mark(self, span: Span) -> None:
        """Tell a profiler which line is running."""
        if self.marks_lines:
            self.code.do(self.code.call_text("prong_mark", [constant(marks.number_of(span))], "void"))

    def _statement(self, statement: Statement) -> None:
        match statement:
            case Let(node):
                self.value(node)
            case Load(result):
                self.known[result] = self.load(statement)
            case Store():
                self.store(statement)
            case Check():
                self.check(statement)
            case Cooperate():
                self.cooperate(statement)
            case If():
                self.branch(statement)
            case Call() | Fork() if self.procedure.special(self, statement):
                pass
            case Fork():
                self.fork(statement, constant(0), self.value(statement.dim.extent))
            case While():
                self.while_loop(statement)

    def address(self, pointer: Node, offset: Value) -> Value:
        base = self.value(pointer)
        return self.code.convert("inttoptr", offset, None) if base == ABSOLUTE else self.code.offset(base, offset)

    def _address_of(self, access: Load | Store) -> Value:
        """LLVM tells two fields of an object apart only if their offsets are added to one pointer."""
        offset = access.offset
        if offset.op == "add" and isinstance(offset.args[1], Const) and self.value(access.pointer) == ABSOLUTE:
            return self.code.offset(
                self.address(access.pointer, self.value(offset.args[0])), self.value(offset.args[1])
            )
        return self.address(access.pointer, self.value(offset))

    def scopes_of(self, access: Statement) -> str:
        chain = access.mem_in[0].type if access.mem_in else None
        return self.procedure.scopes[chain] if isinstance(chain, MemType) else ""

    # Arguments may be unaligned, and no processor that Prong supports minds.

    def read(self, address: Value, type_: Scalar, access: Load, lanes: int = 1) -> Value:
        held = stored_type(type_)
        return self.code.let(f"load {type_text(held, lanes)}, {address}, align 1{self.scopes_of(access)}", held, lanes)

    def write(self, address: Value, value: Value, access: Store) -> None:
        self.code.do(f"store {value}, {address}, align 1{self.scopes_of(access)}")

    def from_memory(self, value: Value, type_: Scalar) -> Value:
        return self.code.binary("icmp ne", value, 0) if type_ is BOOL else value

    def to_memory(self, value: Value) -> Value:
        return self.code.convert("zext", value, U8) if value.scalar is BOOL else value

    def load(self, load: Load) -> Value:
        address = self._address_of(load)
        return self.from_memory(self.read(address, load.result.scalar, load), load.result.scalar)

    def store(self, store: Store) -> None:
        self.write(self._address_of(store), self.to_memory(self.value(store.value)), store)

    def check(self, check: Check) -> None:
        """An index that may count from the back seldom does, so one unsigned comparison sends it aside."""
        code = self.code

        def in_full() -> None:
            self.fail_if(
                code.binary("xor", self.value(check.condition), 1),
                lambda: self.report(check.failure, check.span, [self.value(value) for value in check.values]),
            )

        def aside() -> list[Value]:
            with self.scope():
                in_full()
                return [self.value(wrapped)]

        def unusually() -> None:
            with self.scope():
                in_full()

        if (reason := usual_reason(check.condition)) is not None:
            code.branch(code.binary("xor", self.value(reason), 1), unusually, is_rare=True)
            return None
        if len(check.values) != 2 or any(value.type is not I64 for value in check.values):
            return in_full()
        index, extent = check.values
        wrapped = fold.select(index < 0, index + extent, index)
        is_index_check = check.condition is (index >= -extent) & (index < extent)
        if not is_index_check or wrapped.op != "select" or wrapped in self.known:
            return in_full()
        plain = self.value(index)
        is_unusual = code.binary("icmp uge", plain, self.value(extent.max(0)))
        return self.bind([wrapped], code.branch(is_unusual, aside, lambda: [plain], is_rare=True))

    def flush(self) -> None:
        """Do what has been put off."""
        if self.procedure.launches:
            launch(self.code, self.procedure.module, self.procedure.launches)
            self.procedure.launches = []

    def fail_if(self, condition: Value, report: Callable[[], object]) -> None:
        label, prepare = self.procedure.retry or (None, report)
        with self.code.leaving_if(condition, label), self.scope():
            prepare()

    def report(self, failure: Failure, span: Span, values: Sequence[Value]) -> None:
        failures.report(self.code, self.procedure.module, self.procedure.poller.position, failure, span, values)

    def side(self, branch: If, is_then: bool) -> list[Value]:
        """Emit it, and give what it has for the merges."""
        results = [(merge.result, merge.if_true if is_then else merge.if_false) for merge in merges_of(branch)]
        return self.run(branch.then if is_then else branch.otherwise, results)

    def bind_merges(self, branch: If, values: Sequence[Value]) -> None:
        self.bind([merge.result for merge in merges_of(branch)], values)

    def branch(self, branch: If) -> None:
        sides = partial(self.side, branch, True), partial(self.side, branch, False)
        self.bind_merges(branch, self.code.branch(self.value(branch.condition), *sides))

    def cooperate(self, region: Cooperate) -> None:
        self.bind_merges(region, self.side(region, False))

    def is_uniform(self, node: Node) -> bool:
        return True

    def where_active(self, value: Value, otherwise: Value) -> Value:
        return value

    def inits(self, loop: Loop) -> list[Value]:
        """For a loop that runs one iteration at a time. A pairwise sum starts each of them at -0.0, to get its term."""
        for carry in pairwise_sums(loop):
            self._sums[carry] = OnTheStack(self.code, self.value_for(carry.result, _zero(carry)))
        return [self.value_for(c.param, _zero(c) if c in self._sums else c.init) for c in data_of(loop)]

    def iteration(self, loop: Loop) -> list[Value]:
        carries = data_of(loop)
        nexts = self.run(loop.body, [(carry.param, carry.next) for carry in carries])
        for k, carry in enumerate(carries):
            if isinstance(loop, Fork) and carry in self._sums:
                self._sums[carry].add(self.value(loop.dim.index), nexts[k], self.where_active)
                nexts[k] = self.value_for(carry.param, _zero(carry))
        return nexts

    def bind_results(self, loop: Loop, carries: Sequence[Carry], finals: Sequence[Value]) -> None:
        self.bind([carry.result for carry in carries], finals)
        for carry in loop.carries:
            if isinstance(loop, Fork) and carry in self._sums:
                total = self._sums.pop(carry).total(self.value(loop.dim.extent < PARTIALS))
                self.known[carry.result] = self.code.binary("fadd", self.value_for(carry.result, carry.init), total)

    def fork(
        self,
        fork: Fork,
        begin: Value,
        end: Value,
        inits: list[Value] | None = None,
        interval: PollInterval | None = None,
    ) -> None:
        carries = data_of(fork)

        def body(state: list[Value]) -> list[Value]:
            with self.scope():
                self.bind([fork.dim.index, *(carry.param for carry in carries)], state)
                return self.iteration(fork)

        start = [begin, *(inits or self.inits(fork))]
        finals = self.procedure.poller.counted_loop(interval or poll_interval_of(fork), start, end, 1, body)
        self.bind_results(fork, carries, finals[1:])

    def while_loop(self, loop: While) -> None:
        carries, waits = data_of(loop), bool(awaited_reads(loop))

        def test(state: list[Value]) -> Value:
            self.bind([carry.param for carry in carries], state)
            if waits:  # so that LLVM keeps no element in a register from one iteration to the next
                self.code.do("fence acq_rel")
            return self.value(loop.condition)

        def until_it_stops(stop: Stop) -> list[Value]:
            """As a branch, which the processor runs ahead of, where it would wait for a select."""
            pairs = [
                (carry.param, value)
                for values in (stop.if_on, stop.if_not)
                for carry, value in zip(carries, values, strict=True)
            ]
            goes_on, *values = self.run(loop.body, [(stop.goes_on, stop.goes_on), *pairs])
            self.code.leave_unless(goes_on, values[len(carries) :])
            return values[: len(carries)]

        inits, stop = self.inits(loop), stop_of(loop, carries)
        is_by_branch = stop is not None and self.is_uniform(stop.goes_on)
        with self.scope():
            finals = self.procedure.poller.loop(
                poll_interval_of(loop),
                inits,
                test,
                lambda _: until_it_stops(stop) if stop and is_by_branch else self.iteration(loop),
            )
        self.bind([carry.result for carry in carries], finals)


def _zero(carry: Carry) -> Node:
    return identity("add", carry.param.scalar)
