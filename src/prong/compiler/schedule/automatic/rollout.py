"""One way through the choices: phases that each go over the nests and take the steps that suit them."""

from collections.abc import Callable
from contextlib import suppress

from prong.compiler.ir.loops import Loop
from prong.compiler.ir.types import CUDA, HOST
from prong.compiler.schedule.automatic import (
    cutting,
    freeing,
    grid,
    inner_loops,
    locality,
    marking,
    outer_lanes,
    register_blocking,
    repeats,
    rows,
    shared_tiles,
    small_loops,
)
from prong.compiler.schedule.automatic.scheduler import Scheduler
from prong.errors import ScheduleError

Phase = Callable[[Scheduler], None]


def _each_nest(choose: Callable[[Scheduler, Loop], None]) -> Phase:
    def phase(s: Scheduler) -> None:
        for loop in s.each(s.own_loops()):
            with suppress(ScheduleError):  # a refused step changes nothing, and the later phases have the nest
                choose(s, loop)

    return phase


FOR_THE_CPU: list[Phase] = [
    _each_nest(freeing.privatize),  # while the loops that fill scratch arrays are whole
    _each_nest(cutting.draw_first),
    _each_nest(freeing.segment),
    _each_nest(freeing.precheck),  # a check that may fail stops most of the others
    _each_nest(register_blocking.block_contractions),  # it needs its three loops as they were written
    _each_nest(repeats.slide),  # and this its windows
    _each_nest(small_loops.unroll),
    _each_nest(small_loops.unroll_planes),
    small_loops.scalarize,  # the indices are now constants
    repeats.tabulate,  # while the loops inside a time loop still have fixed extents
    _each_nest(rows.window),
    _each_nest(outer_lanes.open_to_lanes),
    locality.fuse_reductions,
    _each_nest(locality.reorder),
    locality.fuse_rows,
    locality.fuse_innermost,
    _each_nest(register_blocking.jam),  # before banding, which would hide the rows
    rows.fuse,
    _each_nest(rows.sink),
    locality.band,  # the loops over rows are now outermost
    _each_nest(locality.tile_crossings),
    _each_nest(freeing.accumulate),  # before promotion hides the updates
    _each_nest(freeing.promote),
    _each_nest(register_blocking.jam),  # again, as more accumulators are now scalars
    _each_nest(locality.stream),
    _each_nest(register_blocking.jam_updates),
    _each_nest(cutting.fission),
    _each_nest(cutting.extract),
    _each_nest(freeing.skew),
    _each_nest(inner_loops.unclip),
    _each_nest(inner_loops.collapse),
    _each_nest(inner_loops.peel),
    _each_nest(inner_loops.version),
    _each_nest(inner_loops.forward),  # last of these: a carried scalar would stop the others
    _each_nest(inner_loops.extend),
    _each_nest(marking.cut_off_tails),
    _each_nest(marking.copy_for_lanes),
    marking.mark,
]
FOR_THE_GPU: list[Phase] = [
    _each_nest(grid.leave_on_host),  # first, so that the CPU's phases have those nests whole
    _each_nest(freeing.precheck),
    _each_nest(register_blocking.block_contractions),
    _each_nest(small_loops.unroll),
    _each_nest(small_loops.unroll_planes),
    small_loops.scalarize,
    _each_nest(freeing.privatize),
    _each_nest(locality.reorder),  # neighbouring threads then touch neighbouring elements
    locality.fuse_rows,
    locality.fuse_innermost,
    _each_nest(rows.window),
    _each_nest(grid.extract_cooperation),
    _each_nest(grid.sort_updates),
    _each_nest(freeing.accumulate),
    _each_nest(grid.lift_free_loops),  # after the copies, which free a loop that has far more iterations
    _each_nest(freeing.promote),
    _each_nest(cutting.extract),
    _each_nest(grid.sort_updates),  # again, for what is left once the free work has been cut off
    _each_nest(freeing.accumulate),
    _each_nest(grid.lift_free_loops),
    _each_nest(freeing.skew),
    _each_nest(grid.scan),
    _each_nest(grid.arbitrate),  # last: it runs a loop three times, so only what nothing else has freed
    _each_nest(shared_tiles.tile_stencils),
    _each_nest(grid.map_to_grid),
]


def roll_out(s: Scheduler) -> Scheduler:
    for s.device, phases in ((CUDA, FOR_THE_GPU), (HOST, FOR_THE_CPU)):
        for phase in phases if any(s.own_loops()) else ():
            s.state.clean_up()
            phase(s)
    s.done()
    return s
