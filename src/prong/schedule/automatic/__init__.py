"""The automatic scheduler. It acts only through the checked steps, so it can choose badly but never wrongly."""

from collections.abc import Callable
from contextlib import suppress

from prong.errors import ScheduleError
from prong.ir.statements import Loop
from prong.schedule.automatic import blocking, freeing, inner_loops, jamming, locality, marking, small_loops
from prong.schedule.automatic.scheduler import Scheduler
from prong.schedule.state import State

Phase = Callable[[Scheduler], None]


def _each_nest(choose: Callable[[Scheduler, Loop], None]) -> Phase:
    def phase(s: Scheduler) -> None:
        for loop in s.each(s.own_loops()):
            with suppress(ScheduleError):  # a refused step changes nothing, and the later phases have the nest
                choose(s, loop)

    return phase


PHASES: list[Phase] = [
    _each_nest(blocking.block),  # first: it needs its three loops as they were written
    _each_nest(small_loops.unroll),
    _each_nest(small_loops.unroll_planes),
    small_loops.scalarize,  # the indices are now constants
    _each_nest(freeing.privatize),  # a scratch array must be a loop's own before it can vanish or shrink
    _each_nest(locality.reorder),
    locality.fuse_rows,
    locality.fuse_innermost,
    _each_nest(jamming.jam),  # before banding, which would hide the rows
    locality.band,  # the loops over rows are now outermost
    _each_nest(locality.tile_crossings),
    _each_nest(freeing.accumulate),  # before promotion hides the updates
    _each_nest(freeing.promote),
    _each_nest(jamming.jam),  # again, as more accumulators are now scalars
    _each_nest(locality.stream),
    _each_nest(jamming.jam_updates),
    _each_nest(freeing.extract),
    _each_nest(freeing.skew),
    _each_nest(inner_loops.peel),
    _each_nest(inner_loops.version),
    _each_nest(inner_loops.forward),  # last of these: a carried scalar would stop the others
    _each_nest(marking.transpose),
    _each_nest(marking.cut_off_tails),
    _each_nest(marking.thread_and_vectorize),
]


def schedule_automatically(state: State) -> None:
    """Schedule the nests that no step has touched."""
    s = Scheduler(state)
    s.fuse_arrays()
    for phase in PHASES:
        state.settle()
        phase(s)
    s.done()
