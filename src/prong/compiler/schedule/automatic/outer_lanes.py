"""Make an outer loop fit for lanes."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from prong.compiler.analysis.lanes import DIFFER_IN_ARRAYS, SPOILS_RETRY
from prong.compiler.builder.editor import name_of
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.queries import loops_in, walk
from prong.compiler.passes.arrays import capping, reusing
from prong.compiler.passes.forks import (
    prechecking,
)
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle
from prong.compiler.schedule.model.copies import spoilers
from prong.errors import ScheduleError

_MOST_REMEDIES, _CAP = 4, 256


def open_to_lanes(s: Scheduler, loop: Loop) -> None:
    """Remove what keeps off lanes a free loop that has loops inside. Whether that pays is for the search to find."""
    for fork in s.each(inner for inner in walk([loop]) if isinstance(inner, Fork) and loops_in(inner.body)):
        if (
            s.sizes.are_given
            and s.is_free(fork)
            and _remedy(s, name := name_of(fork))
            and s.choose("open to lanes", fork, False, 0.6)
        ):
            with suppress(ScheduleError), s.state.trial(handle(fork)):
                for _ in range(_MOST_REMEDIES):
                    if remedy := _remedy(s, name):
                        remedy()
                        s.state.clean_up()


def _remedy(s: Scheduler, name: str) -> Callable[[], object] | None:
    fork, buffers = s.editor.loops.get(name), s.editor.buffers
    if not isinstance(fork, Fork):
        return None
    blocker = s.state.blocker_of_lanes(fork, s.dependences(fork).reductions) or ""
    if blocker.endswith(DIFFER_IN_ARRAYS):
        rebuilding = (f for f in walk(fork.body) if isinstance(f, Fork) and reusing.rebuilt_arrays(f, buffers))
        if inner := next(rebuilding, None):
            return partial(s.reuse, handle(inner))
        return None if isinstance(capping.cap_for(fork, _CAP, buffers), str) else partial(s.cap, handle(fork), _CAP)
    if blocker.endswith(SPOILS_RETRY) and not spoilers(fork, s.state):
        return None if isinstance(prechecking.inspector_for(fork, buffers), str) else partial(s.precheck, handle(fork))
    return None
