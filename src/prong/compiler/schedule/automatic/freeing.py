"""Remove what ties the iterations of a loop together."""

from contextlib import suppress

from prong.compiler.analysis.cost import flat_cost, is_surely_small
from prong.compiler.analysis.dependence import Conflict
from prong.compiler.analysis.effects import Effects, is_about_errors, is_pythons_error, shows_its_order
from prong.compiler.ir.kernels import is_driver
from prong.compiler.ir.loops import SEQUENTIAL, Fork, Loop
from prong.compiler.ir.nodes import ONE, value_of
from prong.compiler.ir.queries import loops_in, walk
from prong.compiler.ir.statements import Read
from prong.compiler.ir.types import CUDA
from prong.compiler.passes.arrays import privatization, promotion
from prong.compiler.passes.forks import (
    fork_interchange,
    fork_skew,
    segmenting,
)
from prong.compiler.passes.forks.fork_coalesce import inner_fork
from prong.compiler.passes.parallel import atomic_updates, private_copies
from prong.compiler.schedule.automatic import locality
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle
from prong.compiler.schedule.callees import takes_recursive_steps
from prong.errors import ScheduleError

_COSTLY_UPDATE = 30  # in `flat_cost`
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
        s.accumulate(handle(loop), atomic=s.device == CUDA and _suits_atomics(s, loop))
        return
    for nested in loops_in(loop.body):
        accumulate(s, nested, depth + 1)


def _suits_atomics(s: Scheduler, fork: Fork) -> bool:
    found = private_copies.accumulators_of(fork, s.dependences(fork), s.editor.facts_at(fork), s.editor.buffers)
    return not isinstance(found, str) and not atomic_updates.blocker_of_atomics(fork, found)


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
