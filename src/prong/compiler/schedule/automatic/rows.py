"""Join the loops that go through the same rows, take a row through all of a time loop, and keep only rows in use."""

from collections.abc import Sequence
from contextlib import suppress

from prong.compiler.analysis.dependence import EARLIER, LATER, accesses_in, own_axis
from prong.compiler.analysis.effects import shows_its_order
from prong.compiler.analysis.strides import size_of, stride_of
from prong.compiler.builder.builder import depends_on
from prong.compiler.builder.editor import name_of
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import is_scalar
from prong.compiler.ir.queries import defined_in, holds_cooperation, is_marked, loops_in, walk
from prong.compiler.ir.statements import Alloc, Read, Write
from prong.compiler.passes.arrays import reusing, shrinking, windowing
from prong.compiler.passes.forks.fork_coalesce import inner_fork
from prong.compiler.passes.forks.fork_interchange import blocker_of_interchange
from prong.compiler.passes.forks.merging import Group
from prong.compiler.schedule.automatic import small_loops
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle
from prong.compiler.schedule.state import LoopHandle
from prong.errors import ScheduleError

_LONG_ROW = 128  # elements
_MOST_MEMBERS, _FEW_PLANES = 48, 64
_SMALL_RECORD = 1024  # bytes
_TILES_FOR_A_THREAD, _ROWS_FOR_LANES = 8, 32


def fuse(s: Scheduler) -> None:
    """The arrays between the loops then shrink to a row, which may fit in registers."""
    blocks = {
        id(block): forks
        for loop in s.own_loops()
        for fork in walk([loop])
        if isinstance(fork, Fork) and len(forks := loops_in(block := s.editor.block_of(fork))) > 0
    }
    before = len(s.state.lines)
    for names in [[name_of(loop) for loop in loops] for loops in blocks.values()][::-1]:
        if loops := [s.editor.loops[name] for name in names if name in s.editor.loops][:1]:
            with suppress(ScheduleError):
                _fuse_in_block(s, loops[0])
    if len(s.state.lines) > before:
        s.state.clean_up()
        for loop in s.each(s.own_loops()):
            with suppress(ScheduleError):
                small_loops.unroll(s, loop)
        small_loops.scalarize(s)


def _fuse_in_block(s: Scheduler, member: Loop) -> None:
    owners = s.editor.ancestors(member)[-1:]
    time = next((owner for owner in owners if isinstance(owner, Fork) and not s.is_free(owner)), None)
    if time and (planes := _planes_in(s, time)) and s.choose("turn the planes of", time, False, 0.5):
        for nest in planes:
            s.interchange(*nest)
        s.state.clean_up()
        time = s.state.fork(handle(time))
        member = loops_in(time.body)[0] if time else member
    groups = _groups(s, member)
    if time and len(groups) == 1 and groups[0] == loops_in(time.body) and _could_sink(s, time, groups[0]):
        if s.choose("fuse the steps of", time, True, 0.3):
            if reusing.rebuilt_arrays(time, s.editor.buffers):
                s.reuse(handle(time))
                s.state.clean_up()
                groups = _groups(s, loops_in(s.editor.loops[name_of(time)].body)[0])
            for group in groups:
                _fuse(s, group)
            _sink_if_nested(s, name_of(time))
        return
    is_inside_threads = any(isinstance(outer, Fork) and s.is_free(outer) for outer in s.editor.ancestors(member))
    for found in [group for group in groups if _shares_an_array(s, group)]:
        group = [fork for fork in s.each(found) if isinstance(fork, Fork)]  # an earlier fusion may have rebuilt them
        if len(group) < len(found):
            continue
        inner = [s.sizes.trips(loop) for fork in group for loop in loops_in(fork.body)]
        is_usual = not inner or (is_inside_threads and s.sizes.are_given and min(inner) >= _LONG_ROW)
        if s.choose("fuse the rows up to", group[-1], is_usual and _all_suit_lanes(s, group), 0.4, group):
            _fuse(s, group)


def _planes_in(s: Scheduler, time: Fork) -> list[tuple[LoopHandle, LoopHandle]]:
    """The nests of a few long rows, if with those inside out every loop of a step would go along such a row."""
    loops = [loop for loop in loops_in(time.body) if isinstance(loop, Fork) and s.sizes.are_given]
    nests = {loop: inner for loop in loops if s.sizes.trips(loop) <= _FEW_PLANES and (inner := inner_fork(loop))}
    lengths = {s.sizes.trips(nests.get(loop, loop)) for loop in loops}
    is_uniform = len(lengths) == 1 and min(lengths) >= 8 * _LONG_ROW and len(loops) > 1
    return [(handle(outer), handle(inner)) for outer, inner in nests.items() if is_uniform]


def _sink_if_nested(s: Scheduler, name: str) -> None:
    """The rows of an inner time loop can then join those of the outer one."""
    s.state.clean_up()
    time = s.editor.loops.get(name)
    if not isinstance(time, Fork) or (rows := inner_fork(time)) is None or not _has_small_records(s, rows):
        return
    if any(isinstance(outer, Fork) and not s.is_free(outer) for outer in s.editor.ancestors(time)[-1:]):
        s.interchange(handle(time), handle(rows))
        s.state.clean_up()


def _has_small_records(s: Scheduler, rows: Fork) -> bool:
    """Whether it writes a few elements for each row, so that lanes would do better with copies of their own."""
    strides = [stride_of(write, rows.dim.index) for write in walk(rows.body) if isinstance(write, Write)]
    return None not in strides and 8 < max((abs(stride or 0) for stride in strides), default=0) <= _SMALL_RECORD


def _all_suit_lanes(s: Scheduler, group: Sequence[Fork]) -> bool:
    return all(loops_in(fork.body) or s.may_vectorize(fork) for fork in group)


def _fuse(s: Scheduler, group: Sequence[Fork]) -> None:
    fused = s.fuse(*map(handle, group)) if len(group) > 1 else handle(group[0])
    s.state.clean_up()
    if isinstance(fork := s.editor.loops.get(fused.name), Fork) and shrinking.row_arrays(fork, s.editor):
        s.shrink(fused)


def _groups(s: Scheduler, member: Loop) -> list[list[Fork]]:
    """The runs of free loops in its block that can become one free loop."""
    groups: list[Group] = []
    group, buffers, facts = None, s.editor.buffers, s.editor.facts_at(member)
    for statement in s.editor.block_of(member):
        if (
            isinstance(statement, Fork)
            and not statement.is_remainder
            and not is_marked(statement)
            and (s.is_free(statement) or (loops_in(statement.body) and s.has_ordered_sums(statement)))
            and not holds_cooperation(statement)
        ):
            if group and len(group.members) < _MOST_MEMBERS and not group.blocker(statement, (LATER, EARLIER)):
                group.add(statement)
                continue
            is_aside = (
                group
                and not facts.equal(statement.dim.extent, group.dims[0].extent)
                and group.can_follow(statement)
                and s.sizes.statements_run([statement]) < s.sizes.statements_run([*group.members])
            )
            if not is_aside:
                group = Group(statement, buffers, facts)
                group = None if group.blocker(statement, ()) else group
                if group:
                    group.add(statement)
                    groups.append(group)
        elif group and not group.can_follow(statement):
            group = None
    return [group.members for group in groups]


def _shares_an_array(s: Scheduler, group: Sequence[Fork]) -> bool:
    identity = s.editor.buffers.identity
    used = [{identity(access.array) for access in accesses_in(fork.body)} for fork in group]
    return any(
        identity(result) in later for k, fork in enumerate(group) for result in fork.results for later in used[k + 1 :]
    )


def _could_sink(s: Scheduler, time: Fork, group: Sequence[Fork]) -> bool:
    """Whether nothing else in a step stands in the way, and each row needs only itself from the step before."""
    others = (statement for statement in time.body if statement not in group)
    if not all(isinstance(other, Alloc | Read) for other in others) or any(
        map(is_scalar, (r for f in (time, *group) for r in f.results))
    ):
        return False
    if depends_on(group[0].dim.extent, defined_in([time])) or shows_its_order(time, s.editor.buffers):
        return False
    family, index = s.editor.buffers.family, group[0].dim.index
    accesses = [a.substituted({fork.dim.index: index}) for fork in group for a in accesses_in(fork.body)]
    uses = ([a for a in accesses if family(a.array) is family(carry.param)] for carry in time.carries)
    return all(not own or own_axis(own, group[0]) is not None for own in uses) and s.sizes.trips(time) > 1


def window(s: Scheduler, loop: Loop) -> None:
    """A table alone in a call may do better whole, as a wavefront."""
    for fork in s.each(inner for inner in walk([loop]) if isinstance(inner, Fork) and loops_in(inner.body)):
        if isinstance(fork, Fork) and not fork.independent and windowing.window_of(fork, s.editor):
            is_one_of_many = any(map(s.is_free, (o for o in s.editor.ancestors(fork) if isinstance(o, Loop))))
            if s.choose("window", fork, is_one_of_many, 0.02 if is_one_of_many else 0.8):
                s.window(handle(fork))


def sink(s: Scheduler, loop: Loop) -> None:
    """A serial loop round a free one goes inside it, or inside its tiles. The rows then stay in registers or cache."""
    for nested in s.each(loops_in(loop.body)):
        sink(s, nested)
    time = s.editor.loops.get(name_of(loop))
    rows = inner_fork(time) if isinstance(time, Fork) and not s.is_free(time) else None
    if (
        not isinstance(time, Fork)
        or rows is None
        or is_marked(rows)
        or not s.is_free(rows)
        or not _could_sink(s, time, [rows])
    ):
        return
    if blocker_of_interchange(time, rows, s.editor):
        return
    planner, trips = s.new_planner(), s.sizes.trips(rows)
    row_bytes = (
        planner.traffic.footprint(planner.profile(rows)).of_an_iteration
        if loops_in(rows.body)
        else sum(map(size_of, planner.profile(rows).accesses))
    )
    has_threads = any(isinstance(outer, Fork) and s.is_free(outer) for outer in s.editor.ancestors(time))
    is_large = trips >= 2 * (2 if loops_in(rows.body) else _ROWS_FOR_LANES) and (
        not has_threads or trips * row_bytes > s.state.target.cache_bytes
    )
    if not s.choose("sink", time, is_large, 0.4):
        return
    accesses = [a for a in walk(rows.body) if isinstance(a, Read | Write) and stride_of(a, rows.dim.index) != 0]
    is_strided = any(stride_of(a, rows.dim.index) != size_of(a) for a in accesses)
    stays_put = all(stride_of(a, time.dim.index) == 0 for a in accesses if isinstance(a, Write) or not is_strided)
    is_flat = not loops_in(rows.body)
    if s.choose(
        "hold in registers the rows of",
        time,
        stays_put and is_strided and (is_flat or _has_small_records(s, rows)),
        0.3,
    ):
        s.interchange(handle(time), handle(rows))
        return
    fitting = min(
        (2**14 if is_flat else s.state.target.cache_bytes / 8) / max(row_bytes, 1),
        trips / (_TILES_FOR_A_THREAD * s.state.target.cores),
    )
    unit = _ROWS_FOR_LANES if is_flat or fitting >= _ROWS_FOR_LANES else 1
    size = max(int(fitting // unit), 1) * unit
    with s.state.trial(handle(time)):
        s.interchange(handle(time), s.tile(handle(rows), size)[0] if size > 1 else handle(rows))
