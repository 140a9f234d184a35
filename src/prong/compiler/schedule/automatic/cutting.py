"""Cut a serial loop into parts, of which some are free."""

import math
from contextlib import suppress

from prong.compiler.analysis.cost import WORK_FOR_A_THREAD, flat_cost
from prong.compiler.analysis.effects import is_about_errors
from prong.compiler.builder.editor import name_of
from prong.compiler.ir.kernels import is_driver
from prong.compiler.ir.loops import SEQUENTIAL, Fork, Loop
from prong.compiler.ir.nodes import is_scalar
from prong.compiler.ir.queries import holds_cooperation, loops_in, walk
from prong.compiler.ir.statements import Block, Read
from prong.compiler.ir.types import HOST
from prong.compiler.passes.forks import (
    fork_bufferize,
    fork_fission,
)
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle
from prong.errors import ScheduleError

_SHORTEST_STRIP, _WORDS_OF_A_STRIP = 64, 2**15
_LEAST_WORK = 15  # in `flat_cost`, that is worth moving to a free loop
_WORK_OF_A_DRAW = 12  # likewise, for each number that a draw hands on


def fission(s: Scheduler, loop: Loop) -> None:
    """Part the results of a serial loop that need nothing from one another: some of them may be free."""
    for fork in s.each(inner for inner in walk([loop]) if isinstance(inner, Fork) and len(inner.carries) > 1):
        if isinstance(fork, Fork) and not is_driver(fork) and not s.is_free(fork) and not s.has_ordered_sums(fork):
            kinds = s.dependences(fork).reductions
            if (
                {*kinds} != {SEQUENTIAL}
                and len(fork_fission.independent_groups(fork)) > 1
                and s.choose("part", fork, False, 0.3)
            ):
                with suppress(ScheduleError):
                    s.fission(handle(fork))


def extract(s: Scheduler, loop: Loop) -> None:
    """Cut a serial loop in two, so that the work before the first statement that keeps it serial is free."""
    # On the GPU, a buffer for each of thousands of parts would limit how many run at once.
    if s.is_free(loop) and not (s.is_over_parts(loop) and s.device == HOST):
        return
    cut = fork_bufferize.free_prefix(loop, s.dependences(loop).reductions) if isinstance(loop, Fork) else None
    if cut and cut.crossing:
        with suppress(ScheduleError):
            if _is_worth_cutting(s, cut) and s.choose("cut", loop, True, 0.1):
                s.extract(handle(loop))
                return
            if _may_gain_from_strips(s, cut) and s.choose("cut in strips", loop, False, 0.7):
                _extract_in_strips(s, cut)
                return
    for nested in s.each(loops_in(s.editor.loops.get(name_of(loop), loop).body)):
        extract(s, nested)


def draw_first(s: Scheduler, loop: Loop) -> None:
    """Make a strip of random draws in order, so that the costly work that they feed is free."""
    cut = fork_bufferize.after_the_draws(loop, s.dependences(loop).reductions) if isinstance(loop, Fork) else None
    if cut and _feeds_costly_work(s, cut) and not cut.blocker(s.editor) and s.choose("draw first", loop, True, 0.1):
        with suppress(ScheduleError), s.state.trial(whole := handle(loop)):
            work = s.draw_first(s.tile(whole, _length_of_strips(s, cut))[1])[1]
            if not (s.is_free(rest := s.editor.loops[work.name]) or s.has_ordered_sums(rest)):
                s.state.refuse("its work is serial too", rest)
            return
    for nested in s.each(loops_in(s.editor.loops.get(name_of(loop), loop).body)):
        draw_first(s, nested)


def _feeds_costly_work(s: Scheduler, cut: fork_bufferize.Cut) -> bool:
    words, rest = _words_crossing(s, cut), cut.second
    work = s.sizes.statements_run(rest.block) + flat_cost(rest.block, (end for _, end in rest.carries.values()))
    is_long = s.sizes.trips(cut.fork) >= (_SHORTEST_STRIP if work < WORK_FOR_A_THREAD else 2)
    return is_long and work >= _WORK_OF_A_DRAW * words and words <= _WORDS_OF_A_STRIP


def _words_crossing(s: Scheduler, cut: fork_bufferize.Cut) -> float:
    shapes = (getattr(value.type, "shape", ()) for value in cut.crossing)
    return sum(math.prod(s.sizes.of(extent) or _SHORTEST_STRIP for extent in shape) for shape in shapes)


def _length_of_strips(s: Scheduler, cut: fork_bufferize.Cut) -> int:
    """What crosses the cut then stays in the cache."""
    return max(int(_WORDS_OF_A_STRIP // max(_words_crossing(s, cut), 1) // _SHORTEST_STRIP), 1) * _SHORTEST_STRIP


def _is_worth_cutting(s: Scheduler, cut: fork_bufferize.Cut) -> bool:
    if not all(map(is_scalar, cut.crossing)):
        return False
    if _nesting(cut.first.block) <= _nesting(cut.second.block) and not any(map(holds_cooperation, cut.first.block)):
        return False
    # The buffers must not be larger than something that the program already holds.
    fork = cut.fork
    facts, arrays = s.editor.facts_at(fork), (read.array for read in walk(fork.body) if isinstance(read, Read))
    sizes = (size for array in arrays for size in getattr(array.type, "shape", ()) if size.is_known_at_entry)
    is_short = s.sizes.is_exact(fork) and s.sizes.trips(fork) * len(cut.crossing) <= _WORDS_OF_A_STRIP
    return (is_short or any(facts.proves(fork.dim.extent <= size) for size in sizes)) and not cut.blocker(s.editor)


def _may_gain_from_strips(s: Scheduler, cut: fork_bufferize.Cut) -> bool:
    work = s.sizes.statements_run(cut.first.block) + flat_cost(cut.first.block, cut.crossing)
    is_long = s.sizes.trips(cut.fork) >= _SHORTEST_STRIP and not s.has_ordered_sums(cut.fork)
    return s.device == HOST and is_long and work >= _LEAST_WORK + 2 * len(cut.crossing)


def _extract_in_strips(s: Scheduler, cut: fork_bufferize.Cut) -> None:
    length = _length_of_strips(s, cut)
    has_checks_in_the_way = is_about_errors(cut.blocker(s.editor))
    with s.state.trial(loop := handle(cut.fork)):
        if has_checks_in_the_way:
            s.precheck(loop, partly=True)
        s.extract(s.tile(loop, length)[1])


def _nesting(block: Block) -> int:
    return max((1 + _nesting(loop.body) for loop in loops_in(block)), default=0)
