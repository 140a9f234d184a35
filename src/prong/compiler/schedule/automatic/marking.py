"""Put the outermost free loop of each nest on threads, and the loops that the lane model picks on SIMD lanes."""

from contextlib import suppress

from prong.compiler.analysis.cost import flat_cost, is_surely_small
from prong.compiler.analysis.dependence import array_name
from prong.compiler.analysis.reductions import may_overflow_in_part
from prong.compiler.builder.builder import depends_on
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.monoids import CHECKED_ADD
from prong.compiler.ir.nodes import is_scalar, operands_first, value_of
from prong.compiler.ir.ops import LIBRARY_MATHS
from prong.compiler.ir.queries import loops_in, used_in, walk
from prong.compiler.ir.statements import Read
from prong.compiler.passes.forks import fork_bufferize
from prong.compiler.schedule.automatic.lane_model import LaneModel
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle
from prong.compiler.schedule.callees import takes_recursive_steps
from prong.errors import ScheduleError

_FEW_ITERATIONS = 8  # too few to share evenly among threads
_TRANSPOSED_TILE = 64
_COSTLY_TERM = 40  # in `flat_cost`: lanes compute a cheaper one while the sum waits for the addition before


def transpose(s: Scheduler, loop: Loop) -> None:
    """Copy the arrays that lanes would gather from, again and again."""
    reads = (statement for statement in walk(loop.body) if isinstance(statement, Read))
    if not loops_in(loop.body) or not any(len(read.index) > 1 for read in reads):
        return
    plan = LaneModel(s, may_transpose=True, plans=s.lane_plans).plan(loop)
    for fork, wanted in plan.transpositions.items():
        tile = s.tile(handle(fork), _TRANSPOSED_TILE)[1] if any(own.before is None for own in wanted) else handle(fork)
        for own in wanted:
            with suppress(ScheduleError):
                s.transpose(array_name(own.array), own.axis, handle(own.before) if own.before else tile)


def cut_off_tails(s: Scheduler, loop: Loop) -> None:
    """Where a reduction will have the lanes, give the library calls that follow it a loop, and lanes, of their own."""
    for fork in s.each(inner for inner in walk([loop]) if isinstance(inner, Fork)):
        inner = loops_in(fork.body)
        if not isinstance(fork, Fork) or not inner or inner[-1] not in fork.body or not s.may_vectorize(fork):
            continue
        cut = fork_bufferize.Cut(fork, fork.body.index(inner[-1]) + 1)
        calls = [node for node in operands_first(used_in(cut.second.block)) if node.op in LIBRARY_MATHS]
        is_costly = any(depends_on(call, {*inner[-1].results}) for call in calls)
        if is_costly and all(map(is_scalar, cut.crossing)) and fork not in LaneModel(s).plan(fork).lanes:
            with suppress(ScheduleError):
                s.fission(handle(fork), after=handle(inner[-1]))


def thread_and_vectorize(s: Scheduler, loop: Loop) -> None:
    thread(s, loop)
    for fork, lanes in LaneModel(s, plans=s.lane_plans).plan(loop).lanes.items():
        s.vectorize(handle(fork), lanes, in_order=s.has_ordered_sums(fork))


def _suits_threads(s: Scheduler, fork: Fork) -> bool:
    if loops_in(fork.body):
        return s.is_free(fork) or s.has_ordered_sums(fork)
    if s.has_ordered_sums(fork):
        return flat_cost(fork.body, fork.yields) >= _COSTLY_TERM
    kinds, facts = zip(fork.carries, s.dependences(fork).reductions, strict=True), s.editor.facts_at(fork)
    return s.is_free(fork) and not any(k == CHECKED_ADD and may_overflow_in_part(fork, c, facts) for c, k in kinds)


def thread(s: Scheduler, loop: Loop, serial_depth: int = 0) -> None:
    inner = loops_in(loop.body)
    if loop.is_remainder:
        return
    if isinstance(loop, Fork) and _suits_threads(s, loop) and not takes_recursive_steps(loop):
        is_few = (value_of(loop.dim.extent) or _FEW_ITERATIONS) < _FEW_ITERATIONS
        has_better = is_few and any(isinstance(nested, Fork) and s.is_free(nested) for nested in inner)
        # A scalar loop at the bottom of a serial nest is entered too often to be worth asking each time.
        is_buried = serial_depth >= 2 and not inner and not loop.independent
        if not (has_better or is_buried or is_surely_small(loop, s.editor.facts_at(loop))):
            for outer in s.editor.ancestors(loop):  # which can no longer go on lanes
                s.lane_plans.pop(outer, None)
            return s.parallel(handle(loop), in_order=s.has_ordered_sums(loop))
    is_long = not isinstance(loop, Fork) or value_of(loop.dim.extent) is None
    for nested in inner:
        thread(s, nested, serial_depth + (is_long and not s.is_free(loop)))
    return None
