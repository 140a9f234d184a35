"""Remove what ties the iterations of a loop together."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from prong.compiler.analysis.cost import flat_cost, is_surely_small
from prong.compiler.analysis.dependence import Conflict
from prong.compiler.analysis.effects import Effects, is_about_errors, is_pythons_error, shows_its_order
from prong.compiler.analysis.lanes import DIFFER_IN_ARRAYS, SPOILS_RETRY
from prong.compiler.builder.editor import name_of
from prong.compiler.ir.kernels import is_driver
from prong.compiler.ir.loops import SEQUENTIAL, Fork, Loop
from prong.compiler.ir.nodes import ONE, is_scalar, value_of
from prong.compiler.ir.queries import holds_cooperation, loops_in, walk
from prong.compiler.ir.statements import Block, Read
from prong.compiler.ir.types import CUDA, HOST
from prong.compiler.passes.arrays import capping, privatization, promotion, reusing
from prong.compiler.passes.forks import (
    fork_bufferize,
    fork_fission,
    fork_interchange,
    fork_skew,
    prechecking,
    segmenting,
)
from prong.compiler.passes.forks.fork_coalesce import inner_fork
from prong.compiler.passes.parallel import private_copies
from prong.compiler.schedule.automatic import locality
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle
from prong.compiler.schedule.callees import takes_recursive_steps
from prong.compiler.schedule.model.copies import spoilers
from prong.errors import ScheduleError

_COSTLY_UPDATE = 30  # in `flat_cost`
_SHORTEST_STRIP, _WORDS_OF_A_STRIP = 64, 2**15
_MOST_REMEDIES, _CAP = 4, 256
_TILE_OF_A_THREAD = 8, 8  # on the GPU: many to a wave, and few enough waves to launch


def promote(s: Scheduler, loop: Loop) -> None:
    for nested in loops_in(loop.body):
        promote(s, nested)
    if isinstance(loop, Fork) and promotion.cells_of(loop, s.editor) and not loop.is_remainder:
        s.promote(handle(loop))


def segment(s: Scheduler, loop: Loop) -> None:
    """The outermost loop whose inner loops write from offsets. Where data pick single elements, they seldom ascend."""
    if not isinstance(loop, Fork) or not loops_in(loop.body) or (not is_driver(loop) and s.is_free(loop)):
        return
    if any(isinstance(top, Read) and top.result.scalar.is_integer for top in loop.body) and not s.is_free(loop):
        found = segmenting.segments_of(loop, s.dependences(loop).reductions, s.editor.buffers)
        if (
            found
            and all(any(n is not ONE for _, n in runs) for runs in found.runs)
            and s.choose("segment", loop, True, 0.02)
        ):
            s.segment(handle(loop))
            return
    for nested in s.each(loops_in(loop.body)):
        segment(s, nested)


def precheck(s: Scheduler, loop: Loop, has_threads: bool = False) -> None:
    """The outermost loop that only its checks keep off threads, from a better order, or from its accumulators."""
    if not any(map(is_pythons_error, walk(loop.body))):
        return
    if isinstance(loop, Fork):
        is_usual = (not has_threads and _is_held_by_checks(s, loop)) or _sums_in_memory(s, loop)
        if is_usual and s.choose("precheck", loop, True, 0.02):
            with suppress(ScheduleError):
                s.precheck(handle(loop))
                return
    has_threads = has_threads or s.is_free(loop)
    for nested in s.each(loops_in(loop.body)):
        precheck(s, nested, has_threads)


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


def _sums_in_memory(s: Scheduler, fork: Fork) -> bool:
    """An argument's element must be up to date at each check, which keeps the costly terms off the lanes."""
    if loops_in(fork.body) or flat_cost(fork.body) < _COSTLY_UPDATE:
        return False
    return len(promotion.cells_of(fork, s.editor, if_prechecked=True)) > len(promotion.cells_of(fork, s.editor))


def _is_held_by_checks(s: Scheduler, fork: Fork) -> bool:
    if not shows_its_order(fork, s.editor.buffers) or is_surely_small(fork, s.editor.facts_at(fork)):
        return False
    inner = inner_fork(fork)
    if inner and locality.is_better_inside(fork, inner):
        return is_about_errors(fork_interchange.blocker_of_interchange(fork, inner, s.editor))
    if is_about_errors(s.dependences(fork).blocker) or is_about_errors(_slope_of_sweep(s, fork)):
        return True
    # Where the checks are most of the work, as in a plain histogram, a second pass costs what the threads gain.
    is_costly = bool(loops_in(fork.body)) or flat_cost(fork.body) >= _COSTLY_UPDATE
    return is_costly and Effects.of(fork.body, s.editor.buffers).writes_outside and _is_worth_copies(s, fork)


def privatize(s: Scheduler, loop: Loop) -> None:
    """The innermost loop that reuses a scratch array takes it. That may free it, or let the array shrink to a band."""
    for fork in s.each([inner for inner in walk([loop]) if isinstance(inner, Fork) and loops_in(inner.body)][::-1]):
        if not isinstance(fork, Fork) or fork.independent or s.is_free(fork):
            continue
        facts, kinds = s.editor.facts_at(fork), zip(fork.carries, s.dependences(fork).reductions, strict=True)
        ties = (carry for carry, kind in kinds if kind == SEQUENTIAL and s.editor.buffers.is_made_here(carry.init))
        for name in [c.param.name for c in ties if not privatization.blocker_of_privatizing(fork, c, facts)]:
            with suppress(ScheduleError):
                s.privatize(handle(fork), name)


def accumulate(s: Scheduler, loop: Loop, depth: int = 0) -> None:
    """The outermost loop that private copies would free, unless its accumulators can be scalars."""
    if s.is_free(loop) or depth > 2 or takes_recursive_steps(loop):
        return
    if isinstance(loop, Fork) and _is_worth_copies(s, loop) and s.choose("accumulate", loop, True, 0.02):
        s.accumulate(handle(loop))
        return
    for nested in loops_in(loop.body):
        accumulate(s, nested, depth + 1)


def _is_worth_copies(s: Scheduler, fork: Fork) -> bool:
    facts = s.editor.facts_at(fork)
    found = private_copies.accumulators_of(fork, s.dependences(fork), facts, s.editor.buffers)
    if isinstance(found, str) or is_surely_small(fork, facts):
        return False
    promoted = {cell.carry for cell in promotion.cells_of(fork, s.editor)}
    if all(own.carry in promoted for own in found):
        return False
    # Where every iteration sweeps a whole matrix, the loops inside have work enough for threads.
    inner = [nested for nested in loops_in(fork.body) if s.is_free(nested) and loops_in(nested.body)]
    arrays = {s.editor.buffers.identity(own.carry.init) for own in found}
    return not any(s.editor.buffers.identity(result) in arrays for nested in inner for result in nested.results)


def skew(s: Scheduler, loop: Loop) -> None:
    """The innermost two loops of a nest in which none is free."""
    if s.is_free(loop):
        return
    if isinstance(loop, Fork) and isinstance(_slope_of_sweep(s, loop), int) and s.choose("skew", loop, True, 0.02):
        s.skew(handle(loop), handle(loops_in(loop.body)[0]), *(_TILE_OF_A_THREAD if s.device == CUDA else ()))
        return
    for nested in loops_in(loop.body):
        skew(s, nested)


def _slope_of_sweep(s: Scheduler, fork: Fork) -> int | Conflict | str:
    inner = inner_fork(fork)
    if not inner or loops_in(inner.body) or any(s.is_free(f) or value_of(f.dim.extent) for f in (fork, inner)):
        return "it is not a long sweep"
    return fork_skew.slope_for(fork, inner, s.editor)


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
    if s.is_free(loop) and not s.is_over_parts(loop):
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


def _is_worth_cutting(s: Scheduler, cut: fork_bufferize.Cut) -> bool:
    if not all(map(is_scalar, cut.crossing)):
        return False
    if _nesting(cut.first.block) <= _nesting(cut.second.block) and not any(map(holds_cooperation, cut.first.block)):
        return False
    # The buffers must not be larger than something that the program already holds.
    fork = cut.fork
    facts, arrays = s.editor.facts_at(fork), (read.array for read in walk(fork.body) if isinstance(read, Read))
    sizes = (size for array in arrays for size in getattr(array.type, "shape", ()) if size.is_known_at_entry)
    return any(facts.proves(fork.dim.extent <= size) for size in sizes) and not cut.blocker(s.editor)


def _may_gain_from_strips(s: Scheduler, cut: fork_bufferize.Cut) -> bool:
    work = s.sizes.statements_run(cut.first.block) + flat_cost(cut.first.block, cut.crossing)
    is_long = s.sizes.trips(cut.fork) >= _SHORTEST_STRIP and not s.has_ordered_sums(cut.fork)
    return s.device == HOST and is_long and work >= _COSTLY_UPDATE / 2 + 2 * len(cut.crossing)


def _extract_in_strips(s: Scheduler, cut: fork_bufferize.Cut) -> None:
    """What crosses the cut then stays in the cache."""
    shapes = (getattr(value.type, "shape", ()) for value in cut.crossing)
    words = sum(math.prod(s.sizes.of(extent) or _SHORTEST_STRIP for extent in shape) for shape in shapes)
    length = max(int(_WORDS_OF_A_STRIP // max(words, 1) // _SHORTEST_STRIP), 1) * _SHORTEST_STRIP
    has_checks_in_the_way = is_about_errors(cut.blocker(s.editor))
    with s.state.trial(loop := handle(cut.fork)):
        if has_checks_in_the_way:
            s.precheck(loop, partly=True)
        s.extract(s.tile(loop, length)[1])


def _nesting(block: Block) -> int:
    return max((1 + _nesting(loop.body) for loop in loops_in(block)), default=0)
