"""Arrays in which a loop's iterations may meet, at places that can be found before any of them writes.

A *rehearsal* runs the loop without its writes, to learn which elements each iteration touches. It is faithful if those
places, and the branches, extents and checks on the way to them, come only from what it can foresee: the arrays that
the loop does not write, and an iteration's own elements before it writes any. A float that may round differently in
two copies of the same code cannot be foreseen either.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import Access, accesses_in, accesses_to, array_name
from prong.compiler.analysis.reductions import Dependences
from prong.compiler.ir.loops import SEQUENTIAL, Carry, Fork, Loop, While
from prong.compiler.ir.nodes import Node, is_collection, is_scalar, operands_first, sizes_in
from prong.compiler.ir.queries import defined_in, walk
from prong.compiler.ir.statements import OVERFLOW, Call, Check, Cooperate, If, Read, Statement, Write


class Dependents:
    """The values in a fork that come from some variables or operations, through addresses and control too."""

    def __init__(self, fork: Fork, seeds: set[Node], is_source: Callable[[Node], bool] = lambda _: False) -> None:
        self._found, self._is_source = set(seeds), is_source
        count = -1
        while count != len(self._found):
            count = len(self._found)
            for statement in walk(fork.body):
                self._follow(statement)

    def reach(self, nodes: Iterable[Node]) -> bool:
        return any(node in self._found or self._is_source(node) for node in operands_first(nodes))

    def _follow(self, statement: Statement) -> None:
        if self.reach(steering_of(statement)):
            self._found.update(statement.params, statement.results)
        elif isinstance(statement, If):
            self._found.update([m.result for m in statement.merges if self.reach([m.if_true, m.if_false])])
        elif isinstance(statement, Loop):
            for carry in statement.carries:
                if self.reach([carry.init, carry.param, carry.next]):
                    self._found.update((carry.param, carry.result))


def steering_of(statement: Statement) -> Sequence[Node]:
    """What decides how a loop runs, or all the operands of anything else."""
    if isinstance(statement, Fork):
        return [dim.extent for dim in statement.dims]
    return [statement.condition] if isinstance(statement, While) else statement.operands


@dataclass(frozen=True)
class Scatter:
    contested: dict[Carry, list[Access]]  # the arrays that keep the fork serial
    unforeseen: Dependents

    @property
    def is_read(self) -> bool:
        return any(not access.is_write for accesses in self.contested.values() for access in accesses)


def scatter_in(fork: Fork, dependences: Dependences, buffers: Buffers, rounds_freely: bool) -> Scatter | str:
    """Or why a rehearsal would not free the fork. `rounds_freely` is for `fp="fast"`."""
    contested, accesses = {}, list(accesses_in([fork]))
    for statement in walk(fork.body):
        if isinstance(statement, Call | Cooperate):
            return f"line {statement.span.line} makes a call"
    for carry in (c for c, kind in zip(fork.carries, dependences.reductions, strict=True) if kind == SEQUENTIAL):
        own = accesses_to(carry, accesses, buffers) if is_collection(carry.param) else None
        if own is None or sizes_in(carry.param) != sizes_in(carry.init):
            return f"each iteration needs `{carry.param.name or 'a value'}` from the one before"
        if buffers.is_shared(carry.init) or buffers.may_be_absent(carry.init):
            return f"`{array_name(carry.param)}` may share memory with another array, or not be assigned"
        contested[carry] = [access for access in own if access.array is not carry.init]
    if not contested:
        return "its iterations are free already"
    scatter = Scatter(contested, _unforeseen_in(fork, contested, rounds_freely))
    hidden = _first_hidden(fork.body, scatter.unforeseen, {a.statement for own in contested.values() for a in own})
    if hidden is None:
        return scatter
    return f"what line {hidden.span.line} does depends on what the loop writes, or on how a float is rounded"


def _unforeseen_in(fork: Fork, contested: Iterable[Carry], rounds_freely: bool) -> Dependents:
    seeds = {value for value in defined_in(fork.body) if is_collection(value)}
    seeds.update(carry.param for carry in fork.carries if carry in contested or is_scalar(carry.param))
    return unrepeatable_in(fork, rounds_freely, seeds)


def unrepeatable_in(fork: Fork, rounds_freely: bool, seeds: Iterable[Node] = ()) -> Dependents:
    """What a second copy of the fork might round in another way, and what comes from that or from the seeds."""

    def may_round_otherwise(node: Node) -> bool:
        return node.op == "fma" or (rounds_freely and bool(node.args) and node.scalar.is_float)

    sums = (param for loop in walk(fork.body) if isinstance(loop, Loop) and loop.reorders for param in loop.params)
    floats = (param for param in sums if is_scalar(param) and param.scalar.is_float)
    return Dependents(fork, {*seeds, *floats}, may_round_otherwise)


def _first_hidden(block: Iterable[Statement], unforeseen: Dependents, accesses: set[Statement]) -> Statement | None:
    """An access or a check that a rehearsal would miss. No index rests on the overflow test of an unforeseen sum."""
    found: Statement | None
    for statement in block:
        if isinstance(statement, Read | Write):
            found = statement if statement in accesses and unforeseen.reach(statement.index) else None
        elif unforeseen.reach(steering_of(statement)):
            missed = (s for s in walk([statement]) if s in accesses or (isinstance(s, Check) and s.failure != OVERFLOW))
            found = next(missed, None)
        else:
            found = _first_hidden((s for inner in statement.blocks for s in inner), unforeseen, accesses)
        if found:
            return found
    return None


def steering_arrays(fork: Fork, scatter: Scatter) -> list[Node]:
    """Those in which a rehearsal must find the very bits that the loop will."""
    accesses = {access.statement for own in scatter.contested.values() for access in own}
    reads = [statement for statement in walk(fork.body) if isinstance(statement, Read)]

    def steers(array: Node) -> bool:
        dependents = Dependents(fork, {read.result for read in reads if read.array is array})
        return _first_hidden(fork.body, dependents, accesses) is not None

    return list(filter(steers, dict.fromkeys(read.array for read in reads)))


def is_steered_by_data(fork: Fork, scatter: Scatter) -> bool:
    """Whether every contested write goes where the iteration's own data say. If not, they probably do meet."""
    varying = Dependents(fork, {fork.dim.index})
    data = Dependents(fork, {s.result for s in walk(fork.body) if isinstance(s, Read) and varying.reach(s.index)})
    writes = (access for accesses in scatter.contested.values() for access in accesses if access.is_write)
    return all(data.reach(write.index or ()) for write in writes)
