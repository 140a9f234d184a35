"""Put on threads and lanes the loops that the model picks, after the copies that it wants for them."""

from contextlib import suppress

from prong.compiler.analysis.dependence import array_name
from prong.compiler.builder.builder import depends_on
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import is_scalar, operands_first
from prong.compiler.ir.ops import LIBRARY_MATHS
from prong.compiler.ir.queries import loops_in, used_in, walk
from prong.compiler.passes.forks import fork_bufferize
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle
from prong.errors import ScheduleError


def cut_off_tails(s: Scheduler, loop: Loop) -> None:
    """Where a reduction will have the lanes, give the library calls that follow it a loop, and lanes, of their own."""
    for fork in s.each(inner for inner in walk([loop]) if isinstance(inner, Fork)):
        inner = loops_in(fork.body)
        if not isinstance(fork, Fork) or not inner or inner[-1] not in fork.body or not s.is_free(fork):
            continue
        cut = fork_bufferize.Cut(fork, fork.body.index(inner[-1]) + 1)
        calls = [node for node in operands_first(used_in(cut.second.block)) if node.op in LIBRARY_MATHS]
        if not any(depends_on(call, {*inner[-1].results}) for call in calls) or not all(map(is_scalar, cut.crossing)):
            continue
        is_off_lanes = not any(mark.fork is fork and mark.lanes > 1 for mark in s.new_planner().plan(fork).marks)
        if is_off_lanes and s.choose("cut off the tail of", fork, s.sizes.statements_run(cut.first.block) < 1000, 0.1):
            with suppress(ScheduleError):
                s.fission(handle(fork), after=handle(inner[-1]))


def copy_for_lanes(s: Scheduler, loop: Loop) -> None:
    for mark in s.planner.plan(loop).marks:
        for own in mark.copies:
            with suppress(ScheduleError):
                if own.transposed:
                    s.transpose(array_name(own.array), own.transposed[0], handle(own.transposed[1]))
                else:
                    s.pack(array_name(own.array), handle(mark.fork))
                s.planner = s.new_planner()  # the old one's profiles hold the loops that were replaced


def mark(s: Scheduler) -> None:
    """This is the last phase, so it prices the schedule too."""
    s.planner.may_copy = False
    marks = [own for loop in s.own_loops() for own in s.planner.plan(loop).marks]
    s.cycles = s.planner.cycles(s.state.function.body) if s.sizes.are_given else 0.0
    for own in marks:
        if own.is_parallel:
            s.parallel(handle(own.fork), in_order=s.has_ordered_sums(own.fork))
        if own.lanes > 1:
            with suppress(ScheduleError):
                s.vectorize(handle(own.fork), own.lanes, in_order=s.has_ordered_sums(own.fork))
            s.offer_other_lanes(own.fork)
