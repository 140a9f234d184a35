"""Rough costs, in cycles. They steer choices and never decide what is legal."""

from collections.abc import Iterable, Iterator, Set

from prong.compiler.analysis.ranges import Facts
from prong.compiler.ir import fold, native
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import Node, const, is_scalar, operands_first, value_of, variables_in
from prong.compiler.ir.ops import OPS
from prong.compiler.ir.queries import defined_in, is_ufunc, walk
from prong.compiler.ir.statements import Block, Call, If, Read, Statement, Write
from prong.compiler.ir.types import F64, I64, Scalar

UNKNOWN_TRIPS = 16  # of a loop whose length depends on the data
WORK_FOR_A_THREAD = 20_000  # less is done sooner than another core can be told
_ALL_ITERATIONS = 2**40


def costly_nodes(roots: Iterable[Node], seen: set[Node]) -> Iterator[Node]:
    """Those that are not in `seen`. Index arithmetic is mostly folded into addresses, and counts for nothing."""
    nodes = (n for n in operands_first(filter(is_scalar, roots), seen) if n.args and not n.is_known_at_entry)
    return (node for node in nodes if node.type is not I64 or node.op not in ("add", "sub", "mul"))


def arithmetic_cost(roots: Iterable[Node], seen: set[Node]) -> int:
    return sum(OPS[node.op].cost for node in costly_nodes(roots, seen))


def own_cost(statement: Statement, seen: set[Node]) -> int:
    """Without the blocks inside it."""
    own = int(statement.operation.cycles) if is_ufunc(statement) else isinstance(statement, Read | Write | If)
    return own + arithmetic_cost(statement.operands, seen)


def flat_cost(block: Block, yields: Iterable[Node] = (), known: Iterable[Node] = ()) -> int:
    """With every statement counted once: a measure of size."""
    seen = set(known)
    total = sum(own_cost(statement, seen) + arithmetic_cost(statement.yields, seen) for statement in walk(block))
    return total + arithmetic_cost(yields, seen)


def _upper_bound(size: Node, inside: Set[Node], facts: Facts) -> Node:
    """A float that uses nothing in `inside`, or else a guess."""
    most = facts.bound(facts.exact(size), True, lambda atom: inside.isdisjoint(variables_in([atom])))
    return const(UNKNOWN_TRIPS, F64) if most is None else most.node().max(0).cast(F64)


def work_per_iteration(fork: Fork, facts: Facts) -> Node:
    """A float, in terms of what is known before the fork starts."""
    inside = defined_in([fork])
    seen: set[Node] = set()

    def outside(node: Node) -> Node:
        return _upper_bound(node, inside, facts)

    def trips(loop: Loop) -> Node:
        if not isinstance(loop, Fork):
            return const(UNKNOWN_TRIPS, F64)
        return fold.product([outside(dim.extent) for dim in loop.dims], F64)

    def of_loop(loop: Loop) -> Node:
        with facts.inside(loop):
            work = of_block(loop.body) + (arithmetic_cost(loop.yields, seen) + 1)
        return work / max(loop.dims[-1].lanes ** 0.5 if isinstance(loop, Fork) else 1, 1)

    def of_block(block: Block) -> Node:
        fixed = 0
        total: Node = const(-0.0, F64)
        for statement in block:
            fixed += own_cost(statement, seen)
            if isinstance(statement, Loop):
                total = total + trips(statement) * of_loop(statement)
            elif isinstance(statement, If):
                total = total + of_block(statement.then) + of_block(statement.otherwise)
            elif isinstance(statement, Call) and not is_ufunc(statement) and (cycles := statement.operation.cycles):
                total = total + fold.product(map(outside, statement.named(statement.operation.work)), F64) * cycles
        return total + fixed

    return of_loop(fork)


def bytes_in(shape: Iterable[Node], element: Scalar) -> Node:
    """Or 2**30 if that is less. In integers that cannot wrap, so that the arena's size may depend on it."""
    total: Node = const(element.size)
    for extent in shape:
        total = (total * extent.min(2**30).max(0)).min(2**30)
    return total


def grain_of(fork: Fork, facts: Facts) -> Node:
    """The fewest iterations that are worth a thread."""
    grain = fold.apply("ceil", WORK_FOR_A_THREAD / work_per_iteration(fork, facts)).cast(I64).max(1)
    return fold.select(fold.any_of(_uses_other_threads(fork, facts)), const(_ALL_ITERATIONS), grain)


def _uses_other_threads(fork: Fork, facts: Facts) -> Iterator[Node]:
    """Whether each routine that has threads of its own will use them. They spin, and would fight with the pool."""
    for call in walk(fork.body):
        if isinstance(call, Call) and call.callee == "native" and (limit := native.routine_of(call).serial_work):
            inside = defined_in([fork])
            yield (
                fold.product((_upper_bound(size, inside, facts) for size in call.named(call.operation.work)), F64)
                > limit
            )


def is_surely_small(fork: Fork, facts: Facts) -> bool:
    grain = value_of(grain_of(fork, facts))
    return grain is not None and facts.proves(fork.dim.extent < 2 * grain)
