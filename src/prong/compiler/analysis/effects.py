"""What the caller can tell of the order in which statements ran.

A call that returns shows only values, which dependences guard. A call that raises shows more: which error came first,
and which writes to its arguments were made before it. And a check may be all that keeps a later loop from running for
ever. So a statement that may fail keeps its place among those that fail in another way, write an array that the caller
has, or may not end. Arrays that the function makes are lost with the call, and writes to them may move freely.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.ir.callees import is_call
from prong.compiler.ir.loops import Fork, While
from prong.compiler.ir.nodes import Node, value_of, variables_in
from prong.compiler.ir.queries import always_fails, defined_in, may_fail, walk
from prong.compiler.ir.statements import OVERFLOW, Block, Call, Check, If, Statement, Write

ERRORS_IN_ORDER = "an error could then come before an earlier one, or leave the arguments otherwise than Python does"
_RUNS_AHEAD = "later iterations must then have left the arguments alone"


def is_about_errors(blocker: object) -> bool:
    """Whether it would go if the loop could not raise."""
    return str(blocker).endswith((ERRORS_IN_ORDER, _RUNS_AHEAD))


@dataclass(frozen=True)
class Effects:
    errors: frozenset[object] = frozenset()  # the exceptions that it may raise, by what tells them apart
    writes_outside: bool = False
    may_not_end: bool = False

    @staticmethod
    def of(block: Iterable[Statement], buffers: Buffers) -> "Effects":
        """`buffers` must be those of the whole function, or every array that the block is given counts as outside."""
        tops = list(block)
        statements = list(walk(tops))
        written = (array for s in statements if isinstance(s, Write | Call) for array in s.consumes)
        errors = frozenset(
            error for statement in statements if is_pythons_error(statement) for error in _errors_of(statement)
        )
        return Effects(errors, any(map(buffers.may_be_from_outside, written)), any(map(may_run_long, tops)))

    def __or__(self, other: "Effects") -> "Effects":
        writes = self.writes_outside or other.writes_outside
        return Effects(self.errors | other.errors, writes, self.may_not_end or other.may_not_end)

    def commutes_with(self, other: "Effects") -> bool:
        if self.errors and other.errors and len(self.errors | other.errors) > 1:
            return False
        return not any(a.errors and (b.writes_outside or b.may_not_end) for a, b in ((self, other), (other, self)))


def is_pythons_error(statement: Statement) -> bool:
    """Whether it may raise what Python would. An int that outgrows 64 bits has no place in Python's order."""
    return may_fail(statement) and not (isinstance(statement, Check) and statement.failure == OVERFLOW)


def _errors_of(statement: Statement) -> tuple[object, ...]:
    """One that has values in its message, or comes from a callee, differs from itself in another iteration."""
    if isinstance(statement, Check) and not statement.values:
        return ((statement.failure, statement.span.file, statement.span.line),)
    return (statement, 0), (statement, 1)


def shows_its_order(fork: Fork, buffers: Buffers) -> bool:
    """Whether an error could show that its iterations, or parts of them, had run in another order."""
    if not any(map(is_pythons_error, walk(fork.body))):
        return False
    effects = Effects.of([fork], buffers)
    return not effects.commutes_with(effects)


def blocker_of_running_ahead(fork: Fork, function: Block, buffers: Callable[[], Buffers]) -> str | None:
    """After the program's own `raise`, no later iteration may have written to an argument.

    Nor may any iteration race with a write on the way to a certain failure, which the loop does not carry.
    """
    statements = list(walk(fork.body))
    reachable = walk(function) if any(map(is_call, statements)) else statements
    own = next((s for s in reachable if isinstance(s, Check) and s.failure.verbatim), None)
    doomed = [block for statement in (fork, *statements) for block in statement.blocks if always_fails(block)]
    for culprit, block in [(own, fork.body), *((block[-1], block) for block in doomed)]:
        if culprit and Effects.of(block, buffers()).writes_outside:
            return f"line {culprit.span.line} may raise, and {_RUNS_AHEAD}"
    return None


def may_run_long(statement: Statement) -> bool:
    """An extent that it finds for itself may be any size, whether it is read, merged, reduced or a shared key."""
    statements = list(walk([statement]))
    if any(is_call(inner) or (isinstance(inner, While) and may_not_end(inner)) for inner in statements):
        return True
    dims = [dim for fork in statements if isinstance(fork, Fork) for dim in fork.dims]
    found = defined_in([statement]) - {dim.index for dim in dims}
    return not found.isdisjoint(variables_in(dim.extent for dim in dims))


def may_not_end(loop: While) -> bool:
    """Unless it stops when a counter reaches a fixed limit, as a `for` loop with a `break` does."""
    tests = [loop.condition]
    counters = {c.param for c in loop.carries if c.next.op == "add" and c.next.args[0] is c.param}
    while tests:
        test = tests.pop()
        if test.op == "and":
            tests += test.args
        elif test.op == "lt" and test.args[0] in counters and {*loop.params}.isdisjoint(variables_in(test.args[1:])):
            step = next(c.next.args[1] for c in loop.carries if c.param is test.args[0])
            if step.scalar.is_integer and value_of(step) == 1:
                return False
    return True


def bounds_an_integer(statement: Statement) -> bool:
    """Whether later code may have been simplified on its word. A test of floats or for overflow tells nothing."""
    if isinstance(statement, If):
        return any(map(always_fails, statement.blocks)) and _compares_integers(statement.condition)
    return isinstance(statement, Check) and _compares_integers(statement.condition)


def _compares_integers(condition: Node) -> bool:
    if condition.op in ("and", "or", "not"):
        return any(map(_compares_integers, condition.args))
    return condition.op in ("lt", "le", "eq", "ne") and condition.args[0].scalar.is_integer
