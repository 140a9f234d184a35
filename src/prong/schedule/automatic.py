"""The automatic scheduler. It acts only through the checked steps, so it can choose badly but never wrongly.

In order: unroll tiny loops; order each nest for unit stride; peel boundary tests; put the outermost free loop on threads;
put the loops that the lane model picks on SIMD lanes.
"""

from prong.analysis.cost import flat_cost, is_surely_small
from prong.analysis.lanes import natural_lanes, obstacle_to_lanes
from prong.analysis.ranges import Facts
from prong.construct.editor import name_of
from prong.ir.nodes import value_of
from prong.ir.statements import Alloc, Block, Call, Fork, Loop, Read, Write, walk
from prong.schedule.lane_model import LaneModel, is_far, stride_of
from prong.schedule.steps import LoopHandle, Schedule
from prong.transforms import fork_interchange, fork_peel

_TINY_EXTENT = 9
_UNROLLED_COST = 900
_PEELED_COST = 1500
_FEW_ITERATIONS = 8  # too few to share evenly among threads


def schedule_automatically(s: Schedule) -> None:
    for phase in (_unroll, _reorder, _peel, _thread, _vectorize):
        s.settle()
        for loop in loops_in(s.function.body):
            phase(s, loop)


def loops_in(block: Block) -> list[Loop]:
    """The outermost ones."""
    found: list[Loop] = []
    for statement in block:
        found += (
            [statement]
            if isinstance(statement, Loop)
            else [loop for inner in statement.blocks for loop in loops_in(inner)]
        )
    return found


def _handle(loop: Loop) -> LoopHandle:
    return LoopHandle(name_of(loop))


def _is_remainder(loop: Loop) -> bool:
    return any(mark in name_of(loop) for mark in ("~before", "~after", "~rest"))


def _unrolled_cost(loop: Loop, facts: Facts) -> float:
    if not isinstance(loop, Fork) or any(isinstance(statement, Alloc | Call) for statement in loop.body):
        return float("inf")
    low, high = facts.interval(loop.dim.extent)
    if high > _TINY_EXTENT:
        return float("inf")
    with facts.scope():
        facts.enter(loop)
        inner = sum(_unrolled_cost(nested, facts) - flat_cost([nested]) for nested in loops_in(loop.body))
    return (max(low, 0) + high) / 2 * (flat_cost(loop.body, loop.yields) + inner)


def _fills_a_register(s: Schedule, fork: Fork) -> bool:
    accesses = [statement for statement in fork.body if isinstance(statement, Write)]
    is_dense = fork.independent and all(stride_of(a, fork.dim.index) == a.value.scalar.size for a in accesses)
    return (
        is_dense
        and not loops_in(fork.body)
        and (value_of(fork.dim.extent) or 0) % natural_lanes(fork, s.vector_bytes) == 0
    )


def _unroll(s: Schedule, loop: Loop) -> None:
    inner = loops_in(loop.body)
    if isinstance(loop, Fork) and value_of(loop.dim.extent) is not None and not _fills_a_register(s, loop):
        if _unrolled_cost(loop, s.editor.facts_at(loop)) <= _UNROLLED_COST:
            s.unroll(_handle(loop))
            inner = loops_in(s.editor.latest)
    for nested in inner:
        _unroll(s, nested)


def _far_accesses(body: Block, fork: Fork) -> int:
    accesses = [statement for statement in walk(body) if isinstance(statement, Read | Write)]
    return sum(is_far(access, fork.dim.index) * (1 + isinstance(access, Write)) for access in accesses)


def _reorder(s: Schedule, loop: Loop) -> None:
    """Sink the loop along which memory is contiguous, one level at a time."""
    for nested in loops_in(loop.body):
        _reorder(s, nested)
    while isinstance(loop, Fork) and (inner := fork_interchange.inner_fork(loop)) is not None:
        is_better = _far_accesses(inner.body, loop) < _far_accesses(inner.body, inner)
        if not is_better or fork_interchange.obstacle_to_interchange(loop, inner, s.editor.facts_at(loop)):
            return
        s.interchange(_handle(loop), _handle(inner))
        loop = s.editor.loops.get(name_of(loop), inner)


def _is_free(s: Schedule, fork: Fork) -> bool:
    return s.verdict(fork).obstacle is None


def _may_vectorize(s: Schedule, fork: Fork) -> bool:
    return not _is_remainder(fork) and _is_free(s, fork) and not obstacle_to_lanes(fork, s.verdict(fork).reductions)


def _peel(s: Schedule, loop: Loop) -> None:
    inner = loops_in(loop.body)
    is_innermost = all(isinstance(nested, Fork) and value_of(nested.dim.extent) is not None for nested in inner)
    if isinstance(loop, Fork) and is_innermost and flat_cost([loop]) < _PEELED_COST and _may_vectorize(s, loop):
        if fork_peel.find_cuts(loop, s.editor.facts_at(loop)):
            return s.peel(_handle(loop))
    for nested in inner:
        _peel(s, nested)
    return None


def _thread(s: Schedule, loop: Loop, serial_depth: int = 0) -> None:
    inner = loops_in(loop.body)
    if _is_remainder(loop):
        return
    if isinstance(loop, Fork) and _is_free(s, loop):
        is_few = (value_of(loop.dim.extent) or _FEW_ITERATIONS) < _FEW_ITERATIONS
        has_better = is_few and any(isinstance(nested, Fork) and _is_free(s, nested) for nested in inner)
        # A scalar loop at the bottom of a serial nest is entered too often to be worth asking each time.
        is_buried = serial_depth >= 2 and not inner and not loop.independent
        if not (has_better or is_buried or is_surely_small(loop, s.editor.facts_at(loop))):
            return s.parallel(_handle(loop))
        serial_depth -= 1
    for nested in inner:
        _thread(s, nested, serial_depth + 1)
    return None


def _vectorize(s: Schedule, loop: Loop) -> None:
    plan = LaneModel(s.vector_bytes, lambda fork: _may_vectorize(s, fork)).plan(loop)
    for fork, lanes in plan.lanes.items():
        s.vectorize(_handle(fork), lanes)
