"""Order and fuse loops so that data is used while it is in a register or in the cache."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.cost import is_surely_small
from prong.compiler.analysis.dependence import accesses_in
from prong.compiler.analysis.effects import shows_its_order
from prong.compiler.analysis.ranges import Facts
from prong.compiler.analysis.strides import far_accesses, is_far, size_of, stride_of
from prong.compiler.builder.editor import name_of
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.monoids import PAYLOAD
from prong.compiler.ir.nodes import Node, is_scalar, value_of, variables_in
from prong.compiler.ir.queries import loops_in, walk
from prong.compiler.ir.statements import Read, Write
from prong.compiler.ir.types import HOST
from prong.compiler.passes.arrays.band_plan import FURTHEST, Plan
from prong.compiler.passes.forks import fork_interchange, fork_peel
from prong.compiler.passes.forks.fork_coalesce import inner_fork
from prong.compiler.passes.parallel import private_copies
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle
from prong.compiler.schedule.bands import Neighbours
from prong.errors import ScheduleError

_FEW_PLANES = 16
_MOST_STAGES = 16
_CROSSED_TILE = 32, 64


def _is_few(fork: Fork) -> bool:
    return (value_of(fork.dim.extent) or _FEW_PLANES + 1) <= _FEW_PLANES


def _is_few_planes(loop: Fork, inner: Fork) -> bool:
    """Such as colours, which are best taken a row at a time."""
    return _is_few(loop) and value_of(inner.dim.extent) is None and bool(loops_in(inner.body))


def is_better_inside(loop: Fork, inner: Fork) -> bool:
    if _is_few_planes(loop, inner):
        return True
    if _is_few(inner) and loops_in(inner.body):
        return False
    return far_accesses(inner.body, loop) < far_accesses(inner.body, inner)


def reorder(s: Scheduler, loop: Loop) -> None:
    """Sink the loop along which memory is contiguous, one level at a time."""
    for nested in loops_in(loop.body):
        reorder(s, nested)
    while isinstance(loop, Fork) and (inner := inner_fork(loop)) is not None:
        if s.device != HOST and _is_few_planes(loop, inner) and s.is_free(loop) and s.is_free(inner):
            return  # the grid takes the planes too
        is_usual = is_better_inside(loop, inner)
        is_doubtful = (
            s.sizes.are_given
            and not (loop.independent and inner.independent)
            and not s.is_free(inner)
            and s.is_free(loop)
        )
        if not (is_usual or is_doubtful) or fork_interchange.blocker_of_interchange(loop, inner, s.editor):
            return
        if not s.choose(f"sink below {name_of(inner)}", loop, is_usual, 0.1 if is_usual else 0.2):
            return
        s.interchange(handle(loop), handle(inner))
        if _is_few_planes(loop, inner):
            return
        loop = s.editor.loops.get(name_of(loop), inner)


def stream(s: Scheduler, loop: Loop) -> None:
    """Reductions down the columns of a matrix that no outer loop reads again."""
    inner = loops_in(loop.body)
    if isinstance(loop, Fork) and len(inner) == 1 and isinstance(rows := inner[0], Fork) and not loops_in(rows.body):
        reads = [read for read in rows.body if isinstance(read, Read) and stride_of(read, loop.dim.index) != 0]
        walks = all(stride_of(read, loop.dim.index) == size_of(read) and is_far(read, rows.dim.index) for read in reads)
        outer = [fork for fork in s.editor.ancestors(loop) if isinstance(fork, Fork) and s.is_free(fork)]
        is_reused = any(stride_of(read, fork.dim.index) == 0 for read in reads for fork in outer)
        is_large = all(value_of(f.dim.extent) is None and _follows_a_size(f.dim.extent) for f in (loop, rows))
        if reads and walks and is_large and not (is_reused or rows.is_remainder) and s.may_vectorize(loop):
            with suppress(ScheduleError):
                if s.choose("stream", loop, True, 0.02):
                    s.stream(handle(loop), handle(rows))
        return
    for nested in s.each(inner):
        stream(s, nested)


def _follows_a_size(extent: Node) -> bool:
    """As `n - k` does, and a tile or a row of a sparse matrix does not."""
    return extent.op != "min" and any(variable.is_known_at_entry for variable in variables_in([extent]))


def tile_crossings(s: Scheduler, loop: Loop) -> None:
    """Where one array goes by rows and another by columns, work in tiles, so that each line is used up while cached."""
    inner = inner_fork(loop) if isinstance(loop, Fork) else None
    if not isinstance(loop, Fork) or inner is None or loops_in(inner.body):
        for nested in s.each(loops_in(loop.body)):
            tile_crossings(s, nested)
        return
    accesses = [statement for statement in inner.body if isinstance(statement, Read | Write)]
    is_crossed = any(is_far(a, inner.dim.index) and stride_of(a, loop.dim.index) == size_of(a) for a in accesses)
    is_large = all(value_of(f.dim.extent) is None and f.dim.extent.is_known_at_entry for f in (loop, inner))
    if is_crossed and is_large and s.is_free(loop) and s.is_free(inner) and s.choose("tile", loop, True, 0.02):
        rows, row = s.tile(handle(loop), _CROSSED_TILE[0])
        columns, column = s.tile(handle(inner), _CROSSED_TILE[1])
        with suppress(ScheduleError):
            s.reorder(rows, columns, row, column)


def fuse_rows(s: Scheduler) -> None:
    """Nests of equal shapes, where the second uses each element as the first leaves it. Their rows come next."""
    chosen: list[Fork] = []
    for first, second in _neighbours(s, lambda fork: inner_fork(fork) is not None):
        rows = [inner_fork(fork) for fork in (first, second)]
        if rows[0] and rows[1] and rows[0].dim.extent == rows[1].dim.extent and _works_in_step(second, first):
            is_plain = not any(map(is_scalar, second.results)) and all(
                s.may_vectorize(row) and not loops_in(row.body) for row in rows if row
            )
            chosen += [first, second] if is_plain and s.is_free(first) and s.is_free(second) else []
    if chosen:
        s.fuse_loops(*map(handle, dict.fromkeys(chosen)))


def _works_in_step(consumer: Fork, producer: Fork) -> bool:
    """Whether it uses what the other makes, and only the element at its own indices."""
    indices = tuple(inner.dim.index for inner in walk([consumer]) if isinstance(inner, Fork))
    buffers = Buffers([producer, consumer])
    made = {buffers.identity(result) for result in producer.results}
    uses = [access for access in accesses_in(consumer.body) if buffers.identity(access.array) in made]
    return len(indices) == 2 and bool(uses) and all(access.index == indices for access in uses)


def fuse_reductions(s: Scheduler) -> None:
    """Side by side in a free loop. An array that several of them read is then read once, and need not be stored."""
    pairs = _neighbours(s, lambda fork: not loops_in(fork.body) and all(map(is_scalar, fork.results)))
    chosen = [fork for pair in pairs if _are_rows(s, pair[0]) and _gains(s, pair) for fork in pair]
    if chosen and s.is_alone and s.sizes.are_given:
        s.fuse_loops(*map(handle, dict.fromkeys(chosen)))
        s.fuse_arrays()


def fuse_innermost(s: Scheduler) -> None:
    pairs = _neighbours(s, lambda fork: not loops_in(fork.body))
    # `fuse_arrays` has tried the array statements, but not the rows of two that have since been fused.
    is_new = (pair for pair in pairs if not all(fork.independent for fork in pair) or _are_rows(s, pair[0]))
    if chosen := [fork for pair in is_new if _gains(s, pair) for fork in pair]:
        s.fuse_loops(*map(handle, dict.fromkeys(chosen)))


def _gains(s: Scheduler, pair: tuple[Fork, Fork]) -> bool:
    """Two ordered sums hide each other's latency, but one would hold up a free loop that needs threads of its own."""
    suit_lanes = all(s.may_vectorize(fork, in_order=True) for fork in pair)
    are_alike = s.has_ordered_sums(pair[0]) == s.has_ordered_sums(pair[1])
    around = [outer for outer in s.editor.ancestors(pair[0]) if isinstance(outer, Fork)]
    return suit_lanes and (are_alike or any(map(s.is_free, around)))


def _are_rows(s: Scheduler, fork: Fork) -> bool:
    return any(isinstance(outer, Fork) and outer.independent for outer in s.editor.ancestors(fork)[-1:])


def _neighbours(s: Scheduler, is_wanted: Callable[[Fork], bool]) -> list[tuple[Fork, Fork]]:
    """Each loop, with the next in its block that has the same extent."""
    siblings: dict[tuple[int, Node], list[Fork]] = {}
    for fork in (inner for loop in s.own_loops() for inner in walk([loop]) if isinstance(inner, Fork)):
        if is_wanted(fork) and not fork.is_remainder:
            siblings.setdefault((id(s.editor.block_of(fork)), fork.dim.extent), []).append(fork)
    return [pair for forks in siblings.values() for pair in pairwise(forks)]


def band(s: Scheduler) -> None:
    """In the function's body and in serial loops. Inside a free loop, the arrays are a part of the whole already."""
    blocks: dict[int, list[Fork]] = {}

    def collect(loops: Sequence[Loop], depth: int) -> None:
        for loop in loops:
            if isinstance(loop, Fork) and _may_be_a_stage(s, loop):
                blocks.setdefault(id(s.editor.block_of(loop)), []).append(loop)
            elif depth < 2:
                collect(loops_in(loop.body), depth + 1)

    collect(list(s.own_loops()), 0)
    for groups in [_groups(Neighbours(s.state, forks[0]), forks) for forks in blocks.values()]:
        for forks in groups:
            with suppress(ScheduleError):
                if s.choose("band up to", forks[-1], True, 0.02, forks):
                    s.band(*map(handle, forks))


def _may_be_a_stage(s: Scheduler, fork: Fork) -> bool:
    facts, dependences = s.editor.facts_at(fork), s.dependences(fork)
    if not s.state.may_regroup(fork) or shows_its_order(fork, s.editor.buffers):
        return False
    if dependences.blocker is None:
        return PAYLOAD not in dependences.reductions and not is_surely_small(fork, facts)
    # Only a sum of rows: a scatter would leave the band's loop to choose between its copies and its cache.
    accumulators = private_copies.accumulators_of(fork, dependences, facts, s.editor.buffers)
    writes = (statement for statement in walk(fork.body) if isinstance(statement, Write))
    reads = (statement for statement in walk(fork.body) if isinstance(statement, Read))
    is_dense = all(stride_of(write, fork.dim.index) == 0 for write in writes)
    return not isinstance(accumulators, str) and is_dense and any(is_far(read, fork.dim.index) for read in reads)


def _groups(neighbours: Neighbours, candidates: Sequence[Fork]) -> list[list[Fork]]:
    groups: list[list[Fork]] = []
    positions = {statement: position for position, statement in enumerate(neighbours.block)}
    done, stages = -1, set(candidates)
    for first in candidates:
        if positions[first] <= done:
            continue
        forks = [first]
        for statement in neighbours.block[positions[first] + 1 : positions[first] + 8 * _MOST_STAGES]:
            if isinstance(statement, Fork) and statement in stages and _is_as_long(statement, first, neighbours.facts):
                forks.append(statement)
            elif not neighbours.can_precede(statement, forks):
                break
        plans = (plan for plan in neighbours.longest_plan(forks[:_MOST_STAGES]) if _pays(plan, neighbours))
        if plan := next(plans, None):
            groups.append([stage.fork for stage in plan.stages])
            done = positions[groups[-1][-1]]
    return groups


def _is_as_long(a: Fork, b: Fork, facts: Facts) -> bool:
    gap = (facts.exact(a.dim.extent) - facts.exact(b.dim.extent)).value
    return gap is not None and abs(gap) <= 2 * FURTHEST


def _pays(plan: Plan, neighbours: Neighbours) -> bool:
    """Each stage must use rows that another does."""
    if sum(is_scalar(result) for stage in plan.stages for result in stage.fork.results) > _MOST_STAGES:
        return False
    flat = [stage.fork for stage in plan.stages if not loops_in(stage.fork.body)]
    if any(plan.period is not None or _clamps_rows(fork, neighbours.facts) for fork in flat):
        return False
    rows = [set(stage.arrays_by_rows()) for stage in plan.stages]
    is_linked = [any(own & other for other in rows if other is not own) for own in rows]
    return all(is_linked) or (bool(plan.copies) and len(rows) == 1)


def _clamps_rows(fork: Fork, facts: Facts) -> bool:
    """Peeling, which such a loop needs before it can go on lanes, needs its whole extent."""
    return fork_peel.find_cuts(fork, facts) is not None
