"""The automatic scheduler. It acts only through the checked steps, so it can choose badly but never wrongly.

In order: fuse array statements; block contractions; turn accumulated elements into reductions; unroll tiny loops and
keep tiny arrays in registers; give iterations their own scratch arrays; cut the free part out of a serial loop; order
each nest for unit stride; peel boundary tests; put the outermost free loop on threads, and the loops that the lane
model picks on SIMD lanes.
"""

from collections.abc import Iterator
from contextlib import suppress

from prong.analysis.cost import flat_cost, is_surely_small
from prong.analysis.lanes import natural_lanes, obstacle_to_lanes
from prong.analysis.ranges import Facts
from prong.construct.editor import name_of
from prong.errors import ScheduleError
from prong.ir.nodes import value_of
from prong.ir.statements import SEQUENTIAL, Alloc, Block, Call, Fork, Loop, Read, Write, is_collection, is_scalar, walk
from prong.schedule import blocking
from prong.schedule.callees import takes_recursive_steps
from prong.schedule.lane_model import LaneModel, is_far, stride_of
from prong.schedule.naming import is_remainder
from prong.schedule.state import LoopHandle, State
from prong.schedule.steps import Schedule
from prong.transforms import fork_bufferize, fork_interchange, fork_peel, privatization, promotion, scalarization
from prong.transforms.fork_coalesce import inner_fork

_TINY_EXTENT = 9
_UNROLLED_COST = 900
_PEELED_COST = 1500
_FEW_ITERATIONS = 8  # too few to share evenly among threads


def schedule_automatically(state: State) -> None:
    """Schedule the nests that no step has touched."""
    s = _Scheduler(state)
    touched, round_touched = set(state.touched), set(state.round_touched)

    def untouched_in(block: Block) -> Iterator[Loop]:
        for loop in loops_in(block):
            if name_of(loop) in touched or _is_marked(loop) or is_remainder(name_of(loop)):
                continue
            holds_touched = any(name_of(o) in touched or _is_marked(o) for o in walk(loop.body) if isinstance(o, Loop))
            yield from untouched_in(loop.body) if holds_touched or name_of(loop) in round_touched else [loop]

    s.fuse_arrays()
    for phase in (_block, _promote, _unroll, _privatize, _extract, _reorder, _peel, _thread_and_vectorize):
        state.settle()
        # By name, because a step may rebuild the function.
        for name in [name_of(loop) for loop in untouched_in(state.function.body)]:
            if loop := state.editor.loops.get(name):
                phase(s, loop)
        if phase is _unroll and not touched:
            state.settle()
            if names := dict.fromkeys(array.name for array in scalarization.small_arrays(state.function)):
                s.scalarize(*names)
    s.done()


class _Scheduler(Schedule):
    """The steps, with the questions that choosing among them needs."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.editor, self.verdict, self.vector_bytes = state.editor, state.verdict, state.vector_bytes


def _is_marked(loop: Loop) -> bool:
    return isinstance(loop, Fork) and (loop.dims[0].parallel or loop.dims[0].lanes > 1)


def _block(s: _Scheduler, loop: Loop) -> None:
    nest = blocking.contraction_in(loop) if isinstance(loop, Fork) else None
    if nest and _is_free(s, nest[0]) and _is_free(s, nest[1]):
        return blocking.block_for_registers(s, nest, s.vector_bytes)
    for name in [name_of(nested) for nested in loops_in(loop.body)]:
        if name in s.editor.loops:
            _block(s, s.editor.loops[name])
    return None


def _extract(s: _Scheduler, loop: Loop) -> None:
    """Cut a serial loop in two where most of its work comes before the first statement that keeps it serial."""
    if isinstance(loop, Fork) and _is_free(s, loop):
        return None
    if isinstance(loop, Fork) and (cut := fork_bufferize.free_prefix(loop, s.verdict(loop).reductions)):
        is_heavier = _nesting(cut.first.block) > _nesting(cut.second.block)
        facts = s.editor.facts_at(loop)
        # The buffers must not be larger than something that the program already holds.
        sizes = (
            size for read in walk(loop.body) if isinstance(read, Read) for size in getattr(read.array.type, "shape", ())
        )
        is_worthwhile = is_heavier and any(
            size.is_known_at_entry and facts.proves(loop.dim.extent <= size) for size in sizes
        )
        if is_worthwhile and all(map(is_scalar, cut.crossing)) and not cut.obstacle(facts):
            s.extract(_handle(loop))
            return None
    for nested in loops_in(loop.body):
        _extract(s, nested)
    return None


def _nesting(block: Block) -> int:
    return max((1 + _nesting(loop.body) for loop in loops_in(block)), default=0)


def _promote(s: _Scheduler, loop: Loop) -> None:
    for nested in loops_in(loop.body):
        _promote(s, nested)
    if isinstance(loop, Fork) and promotion.plan_for(loop, s.editor.facts_at(loop)):
        s.promote(_handle(loop))


def _privatize(s: _Scheduler, loop: Loop) -> None:
    """The innermost loop that reuses a scratch array takes it, which frees the loops round it too."""
    for name in [name_of(inner) for inner in walk([loop]) if isinstance(inner, Fork) and loops_in(inner.body)][::-1]:
        fork = s.editor.loops.get(name)
        if isinstance(fork, Fork) and not fork.independent and s.verdict(fork).obstacle:
            facts, kinds = s.editor.facts_at(fork), zip(fork.carries, s.verdict(fork).reductions, strict=True)
            ties = [carry for carry, kind in kinds if kind == SEQUENTIAL]
            if all(is_collection(c.param) and not privatization.obstacle_to_privatizing(fork, c, facts) for c in ties):
                with suppress(ScheduleError):
                    for carry in ties:
                        s.privatize(LoopHandle(name), carry.param.name)


def _thread_and_vectorize(s: _Scheduler, loop: Loop) -> None:
    _thread(s, loop)
    _vectorize(s, loop)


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


def _fills_a_register(s: _Scheduler, fork: Fork) -> bool:
    accesses = [statement for statement in fork.body if isinstance(statement, Write)]
    is_dense = fork.independent and all(stride_of(a, fork.dim.index) == a.value.scalar.size for a in accesses)
    return (
        is_dense
        and not loops_in(fork.body)
        and (value_of(fork.dim.extent) or 0) % natural_lanes(fork, s.vector_bytes) == 0
    )


def _unroll(s: _Scheduler, loop: Loop) -> None:
    inner = loops_in(loop.body)
    is_fixed = isinstance(loop, Fork) and value_of(loop.dim.extent) is not None and not _fills_a_register(s, loop)
    if is_fixed and _unrolled_cost(loop, s.editor.facts_at(loop)) <= _UNROLLED_COST:
        s.unroll(_handle(loop))
        inner = loops_in(s.editor.latest)
    for nested in inner:
        _unroll(s, nested)


def _far_accesses(body: Block, fork: Fork) -> int:
    accesses = [statement for statement in walk(body) if isinstance(statement, Read | Write)]
    return sum(is_far(access, fork.dim.index) * (1 + isinstance(access, Write)) for access in accesses)


def _reorder(s: _Scheduler, loop: Loop) -> None:
    """Sink the loop along which memory is contiguous, one level at a time."""
    for nested in loops_in(loop.body):
        _reorder(s, nested)
    while isinstance(loop, Fork) and (inner := inner_fork(loop)) is not None:
        is_better = _far_accesses(inner.body, loop) < _far_accesses(inner.body, inner)
        if not is_better or fork_interchange.obstacle_to_interchange(loop, inner, s.editor.facts_at(loop)):
            return
        s.interchange(_handle(loop), _handle(inner))
        loop = s.editor.loops.get(name_of(loop), inner)


def _is_free(s: _Scheduler, fork: Fork) -> bool:
    return s.verdict(fork).obstacle is None


def _may_vectorize(s: _Scheduler, fork: Fork) -> bool:
    return (
        not is_remainder(name_of(fork))
        and _is_free(s, fork)
        and not obstacle_to_lanes(fork, s.verdict(fork).reductions)
    )


def _peel(s: _Scheduler, loop: Loop) -> None:
    inner = loops_in(loop.body)
    is_innermost = all(isinstance(nested, Fork) and value_of(nested.dim.extent) is not None for nested in inner)
    is_candidate = (
        isinstance(loop, Fork)
        and is_innermost
        and loop.dim.extent.is_known_at_entry
        and flat_cost([loop]) < _PEELED_COST
    )
    if (
        isinstance(loop, Fork)
        and is_candidate
        and _may_vectorize(s, loop)
        and fork_peel.find_cuts(loop, s.editor.facts_at(loop))
    ):
        return s.peel(_handle(loop))
    for nested in inner:
        _peel(s, nested)
    return None


def _thread(s: _Scheduler, loop: Loop, serial_depth: int = 0) -> None:
    inner = loops_in(loop.body)
    if is_remainder(name_of(loop)):
        return
    if isinstance(loop, Fork) and _is_free(s, loop) and not takes_recursive_steps(loop):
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


def _vectorize(s: _Scheduler, loop: Loop) -> None:
    plan = LaneModel(s.vector_bytes, lambda fork: _may_vectorize(s, fork)).plan(loop)
    for fork, lanes in plan.lanes.items():
        s.vectorize(_handle(fork), lanes)
