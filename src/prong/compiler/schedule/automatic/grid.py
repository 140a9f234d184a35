"""Choose kernels for the GPU: which loops go to the grid, and which are shared out within a warp."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from prong.compiler.analysis.dependence import accesses_in
from prong.compiler.analysis.gpu import WARP, blocker_of_gpu, holds_product, only_multiplies
from prong.compiler.analysis.reductions import has_a_fragile_sum
from prong.compiler.analysis.scatters import Scatter, is_steered_by_data
from prong.compiler.analysis.strides import far_accesses
from prong.compiler.builder.builder import depends_on
from prong.compiler.builder.editor import name_of
from prong.compiler.ir import fold
from prong.compiler.ir.loops import Fork, Loop, Role
from prong.compiler.ir.nodes import Node, is_scalar, value_of
from prong.compiler.ir.operations import ATOMIC_TYPES
from prong.compiler.ir.queries import defined_in, holds_cooperation, loops_in, walk
from prong.compiler.ir.statements import Read
from prong.compiler.ir.types import CUDA, HOST
from prong.compiler.passes.forks import fork_coalesce, fork_interchange
from prong.compiler.passes.parallel.sorted_updates import Log
from prong.compiler.schedule.automatic.cutting import extract
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle
from prong.compiler.schedule.state import LoopHandle
from prong.errors import ScheduleError

_PARTS_OF_A_SCAN = 2**17, 2**8
_MOST_FOR_COPIES = 4096  # elements of a target that has a private copy for each of enough threads


def leave_on_host(s: Scheduler, loop: Loop) -> None:
    """A free loop that the GPU cannot run is better on the CPU's threads than launching kernels one by one."""
    if blocker := blocker_of_gpu(loop):
        inner = loops_in(loop.body)
        if s.is_free(loop) or not inner:
            s.state.function.note_on_host(loop.span, blocker)
            s.place(handle(loop), HOST)
        else:
            for nested in s.each(inner):
                leave_on_host(s, nested)


def extract_cooperation(s: Scheduler, loop: Loop) -> None:
    """Before private copies cut the loop into parts that are too short for a warp."""
    if holds_cooperation(loop):
        extract(s, loop)


def lift_free_loops(s: Scheduler, loop: Loop) -> None:
    """A serial loop round a free one launches a kernel in each iteration. Inside it, it runs in one."""
    for nested in s.each(loops_in(loop.body)):
        lift_free_loops(s, nested)
    loop = s.editor.loops.get(name_of(loop), loop)
    inner = fork_coalesce.inner_fork(loop) if isinstance(loop, Fork) else None
    if not isinstance(loop, Fork) or inner is None or s.is_free(loop) or not s.is_free(inner) or _is_few(inner):
        return
    is_rectangular = not depends_on(inner.dim.extent, defined_in([loop]))
    if is_rectangular and not fork_interchange.blocker_of_interchange(loop, inner, s.editor):
        s.interchange(handle(loop), handle(inner))
        if sunk := s.editor.loops.get(name_of(loop)):
            lift_free_loops(s, sunk)


def scan(s: Scheduler, loop: Loop) -> None:
    """The outermost running total, unless the loops inside it have threads to give. What is left takes one thread."""
    for fork in _outermost_serial(s, loop, _is_worth_scanning):
        rest = handle(fork)
        for parts in _PARTS_OF_A_SCAN:
            rest = s.scan(rest, parts)[1]
        s.place(rest, CUDA)


def sort_updates(s: Scheduler, loop: Loop) -> None:
    """The outermost scatter-add that atomics cannot do, unless it may be reordered and its copies would be small."""
    for fork in _outermost_serial(s, loop, _logs_worth_sorting):
        pieces: Sequence[LoopHandle] = [handle(fork)]
        if any(log.carry.init.array.element in ATOMIC_TYPES for log in _logs_worth_sorting(s, fork)):
            with suppress(ScheduleError):  # those arrays may then do without a sort
                pieces = s.fission(handle(fork))
        for piece in (s.editor.loops.get(own.name) for own in pieces):
            if isinstance(piece, Fork) and _logs_worth_sorting(s, piece):
                s.sort_updates(handle(piece))


def arbitrate(s: Scheduler, loop: Loop) -> None:
    """The outermost scatter, which would otherwise draw its arrays to the host."""
    for fork in _outermost_serial(s, loop, _is_worth_arbitrating):
        s.arbitrate(handle(fork))


def _outermost_serial(
    s: Scheduler, loop: Loop, suits: Callable[[Scheduler, Fork], object], serial_depth: int = 0
) -> Iterator[Fork]:
    """The forks that suit, and are not buried so deep in serial loops that their launches would cost too much."""
    if s.is_free(loop) or loop.is_remainder or serial_depth >= 2:
        return
    if isinstance(loop, Fork) and suits(s, loop):
        yield loop
        return
    depth = 0 if _launches_anyway(s, loop) else serial_depth + (not _is_few(loop))
    for nested in s.each(loops_in(loop.body)):
        yield from _outermost_serial(s, nested, suits, depth)


def _launches_anyway(s: Scheduler, loop: Loop) -> bool:
    return any(s.is_free(nested) and not _is_few(nested) for nested in loops_in(loop.body))


def _is_worth_scanning(s: Scheduler, fork: Fork) -> bool:
    if _is_few(fork) or _launches_anyway(s, fork) or blocker_of_gpu(fork):
        return False
    return isinstance(s.state.running_totals(fork), Fork)


def _logs_worth_sorting(s: Scheduler, fork: Fork) -> Sequence[Log]:
    if (
        _is_few(fork)
        or fork.dim.role is Role.COPY
        or blocker_of_gpu(fork)
        or isinstance(logs := s.state.logs(fork), str)
    ):
        return []
    rows = {row for log in logs for row in log.rows.values()}
    if any(s.is_free(inner) and not _is_few(inner) and inner not in rows for inner in loops_in(fork.body)):
        return []  # it has kernels to launch anyway
    data = {result for statement in walk(fork.body) if isinstance(statement, Read) for result in statement.results}
    is_steered = any(depends_on(at, {*data}) for log in logs for write in log.terms for at in write.index)
    return logs if is_steered and not _suits_copies(s, fork, logs) else []


def _suits_copies(s: Scheduler, fork: Fork, logs: Sequence[Log]) -> bool:
    arrays, facts = [log.carry.init.array for log in logs], s.editor.facts_at(fork)
    if all(array.element in ATOMIC_TYPES for array in arrays):
        return True
    may_reorder = fork.reorders or not any(array.element.is_float for array in arrays)
    return may_reorder and all(facts.proves(fold.product(array.shape) <= _MOST_FOR_COPIES) for array in arrays)


def _is_worth_arbitrating(s: Scheduler, fork: Fork) -> bool:
    if _is_few(fork) or blocker_of_gpu(fork) or isinstance(scatter := s.state.scatter(fork), str):
        return False
    outer = [loop for loop in s.editor.ancestors(fork) if isinstance(loop, Loop) and not _is_few(loop)]
    is_row = bool(outer) and _is_a_row_of(s, outer[-1], fork, scatter)
    # After a clash, the loops inside would run on the host too.
    has_kernels = any(isinstance(inner, Fork) and s.is_free(inner) and not _is_few(inner) for inner in walk(fork.body))
    return is_steered_by_data(fork, scatter) and not is_row and not (scatter.is_read and has_kernels)


def _is_a_row_of(s: Scheduler, outer: Loop, fork: Fork, scatter: Scatter) -> bool:
    """Whether each pass gives it a few of the data, such as one node's neighbours, which would not pay for a table."""
    if depends_on(fork.dim.extent, {read.result for read in walk([outer]) if isinstance(read, Read)}):
        return True
    moving, family = defined_in([outer]) - defined_in([fork]), s.editor.buffers.family
    takes_a_part = any(depends_on(at, moving) for access in accesses_in(fork.body) for at in access.index or ())
    kernels = [loop for loop in loops_in(outer.body) if s.is_free(loop) and not _is_few(loop)]
    on_the_gpu = {family(access.array) for access in accesses_in(kernels)}
    return takes_a_part and on_the_gpu.isdisjoint(family(carry.init) for carry in scatter.contested)


def map_to_grid(s: Scheduler, loop: Loop, serial_depth: int = 0) -> None:
    if loop.is_remainder:
        return
    inner = loops_in(loop.body)
    if isinstance(loop, Fork) and s.is_free(loop) and (only_multiplies(loop) or not holds_product(loop)):
        # Launched from so deep a nest, a kernel of one short loop costs more than it saves.
        is_buried = serial_depth >= 2 and not inner and not loop.independent
        is_tiny = _is_few(loop) and not inner and not only_multiplies(loop)
        is_nest = fork_coalesce.blocker_of_coalescing(loop) is None and s.is_free(inner[0])
        has_better = _is_few(loop) and not is_nest and _launches_anyway(s, loop)
        if not (is_buried or is_tiny or has_better or _is_fragile(s, loop)):
            return _make_kernel(s, loop)
    is_long = not isinstance(loop, Fork) or value_of(loop.dim.extent) is None
    serial_depth += is_long and not s.is_free(loop)
    for nested in s.each(inner):
        map_to_grid(s, nested, serial_depth)
    return None


def _is_fragile(s: Scheduler, fork: Fork) -> bool:
    return has_a_fragile_sum(fork, s.dependences(fork), s.editor.facts_at(fork))


def _is_few(loop: Loop) -> bool:
    return isinstance(loop, Fork) and (value_of(loop.dim.extent) or WARP) < WARP


def _make_kernel(s: Scheduler, fork: Fork) -> None:
    chain = [fork]
    while (inner := fork_coalesce.inner_fork(chain[-1])) and _joins_the_grid(s, chain, inner):
        chain.append(inner)
    spread = [handle(inner) for inner in _for_lanes(s, chain[-1], chain[-1], is_alone=len(chain) == 1)]
    whole = handle(chain[-1])
    with suppress(ScheduleError):
        for outer in chain[-2::-1]:
            whole = s.collapse(handle(outer), whole)
    s.parallel(handle(fork) if name_of(fork) in s.editor.loops else whole)
    for own in spread:
        with suppress(ScheduleError):
            s.vectorize(own, WARP)


def _joins_the_grid(s: Scheduler, chain: list[Fork], inner: Fork) -> bool:
    is_fixed = not depends_on(inner.dim.extent, defined_in([chain[0]]))
    has_same_carries = sorted(s.dependences(inner).reductions) == sorted(s.dependences(chain[0]).reductions)
    return is_fixed and s.is_free(inner) and has_same_carries and not fork_coalesce.blocker_of_coalescing(chain[-1])


def _for_lanes(s: Scheduler, grid: Fork, outer: Loop, is_alone: bool = False) -> list[Fork]:
    """The loops along which neighbouring threads would touch memory that is closer together than along the grid."""
    chosen: list[Fork] = []
    data: set[Node] = {read.result for read in walk(grid.body) if isinstance(read, Read)}
    if holds_cooperation(outer):  # it needs the lanes, in the nearest loop that can have them
        holders = [loop for loop in loops_in(outer.body) if holds_cooperation(loop)]
        chosen = [own for loop in holders for own in _for_lanes(s, grid, loop)]
        may_have_them = isinstance(outer, Fork) and outer is not grid and s.may_vectorize(outer)
        return [outer] if isinstance(outer, Fork) and may_have_them and not chosen else chosen
    for loop in loops_in(outer.body):
        if inside := _for_lanes(s, grid, loop, is_alone):
            chosen += inside
        elif isinstance(loop, Fork) and not _is_few(loop) and s.may_vectorize(loop) and not _is_fragile(s, loop):
            is_closer = far_accesses(loop.body, loop) < far_accesses(loop.body, grid)
            # The parts of a loop are too few to fill the GPU. A row of a sparse matrix is too short to fill a warp.
            is_scarce = s.is_over_parts(grid) and name_of(loop) != s.state.parts[name_of(grid)]
            # So may the columns of a matrix be, which the launch will know.
            is_scarce |= is_alone and outer is grid and all(map(is_scalar, loop.results))
            is_scarce |= is_alone and _sweeps_its_own(s, grid, loop)
            chosen += [loop] if (is_closer or is_scarce) and not depends_on(loop.dim.extent, data) else []
    return chosen


def _sweeps_its_own(s: Scheduler, grid: Fork, loop: Fork) -> bool:
    """Whether it goes along an array that the iteration has made. The launch will know if lanes are needed."""
    buffers, inside = s.editor.buffers, defined_in([grid])
    return any(buffers.is_made_here(array) and buffers.identity(array) in inside for array in loop.consumes)
