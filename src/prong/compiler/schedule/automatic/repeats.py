"""Find the work that a call would do many times over, and do it once."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import product, takewhile

from prong.compiler.analysis.cost import flat_cost
from prong.compiler.analysis.strides import axis_along
from prong.compiler.builder.builder import depends_on
from prong.compiler.builder.editor import name_of
from prong.compiler.builder.scratch import MOST_ENTRIES
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import Node, is_scalar
from prong.compiler.ir.queries import defined_in, walk
from prong.compiler.ir.statements import Check, Read, Statement
from prong.compiler.passes.arrays import tabulation
from prong.compiler.passes.forks import sliding
from prong.compiler.schedule import tables
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle
from prong.errors import ScheduleError

_LEAST_SHARE = 0.04  # of the call's work
_USES = 4  # of each entry, that repay a table
_LARGEST_TABLE = 2**26  # bytes, unless the loop has as large an array already
# In `flat_cost`, what a look in a table costs: one in the cache, one in memory, and one that lanes must gather from.
_NEAR, _FAR, _GATHERED = 6, 14, 24
_FEWEST_TERMS = 16  # of a window


def _busy_loops(s: Scheduler, top: Loop) -> list[Loop]:
    loops = (loop for loop in walk([top]) if isinstance(loop, Loop) and s.sizes.are_given)
    return [loop for loop in loops if s.sizes.share_of([loop]) * s.sizes.odds_of_reaching(loop) >= _LEAST_SHARE]


def _loops_round(s: Scheduler, inner: Loop, top: str) -> list[Loop]:
    """From the top of its nest down to itself."""
    around = [*(outer for outer in s.editor.ancestors(inner) if isinstance(outer, Loop)), inner]
    return around[[*map(name_of, around)].index(top) :] if top in map(name_of, around) else []


def tabulate(s: Scheduler) -> None:
    before = len(s.state.lines)
    for top in s.each(s.own_loops()):
        for by_value, inner in product((False, True), _busy_loops(s, top)):
            with suppress(ScheduleError):
                tabulate_in(s, name_of(inner), name_of(top), by_value)
    if len(s.state.lines) > before:
        s.fuse_arrays()  # those that now only serve to fill a table


def tabulate_in(s: Scheduler, name: str, top: str, by_value: bool = False) -> None:
    """Each value before the outermost loop that does not change it."""
    if name not in s.editor.loops or flat_cost([s.editor.loops[name]]) < (_GATHERED if by_value else 2):
        return
    for outer in s.each(_loops_round(s, s.editor.loops[name], top)):
        inner = s.editor.loops.get(name)
        if inner is None or s.sizes.trips(outer) < _USES or not (least_cost := _least_cost(s, outer, inner, by_value)):
            continue
        if s.choose(f"tabulate{' by value' * by_value} before {name_of(outer)}", inner, True, 0.05):
            s.tabulate(handle(outer), handle(inner), least_cost, by_value=by_value)
            s.state.clean_up()
            if by_value:  # what is left is for the values that a guess has missed
                return


def _least_cost(s: Scheduler, outer: Loop, inner: Loop, by_value: bool) -> int | None:
    """Of the values whose tables would pay, if any would."""
    uses = s.sizes.runs_of(inner) * s.sizes.trips(inner) / max(s.sizes.runs_of(outer), 1)
    for least_cost in [_GATHERED] if by_value else [_NEAR, _FAR]:
        found = (made := tables.tables_for(s.state, outer, inner, least_cost, by_value)).values
        makers = [made.statements.get(value) for values in found.values() for value in values]
        if all(isinstance(m, Loop) and s.sizes.share_of([m]) < _LEAST_SHARE for m in makers):
            return None
        if not s.is_free(outer) and _differ_between_lanes(s, outer, [key.size for keys in found for key in keys]):
            return None
        entries = {keys: s.sizes.typical(tabulation.entries_of(keys)) for keys in found}
        if max(entries.values()) * _USES > uses:
            return None
        size = sum(entries[keys] * value.scalar.size for keys in found if keys for value in found[keys])
        if least_cost != _NEAR or size <= s.state.target.cache_bytes / 4:
            are_bounded = all(
                s.sizes.of(key.size) is not None or _is_an_extent(s, key, inner) for k in found for key in k
            )
            return least_cost if are_bounded and size <= max(_LARGEST_TABLE, _largest_array(s, inner)) else None
    return None


def _differ_between_lanes(s: Scheduler, loop: Loop, sizes: Sequence[Node]) -> bool:
    """If a free loop round it had them, which tables of such sizes would rule out."""
    free = [outer for outer in s.editor.ancestors(loop) if isinstance(outer, Fork) and s.is_free(outer)]
    return bool(free) and any(depends_on(size, defined_in(free[-1:])) for size in sizes)


def _is_an_extent(s: Scheduler, key: tabulation.Key, inner: Loop) -> bool:
    """Whether, though the data decide it, it is known to be no longer than an array that the loop goes along."""
    unchecked = takewhile(lambda statement: not _checks_an_index(statement), inner.body)
    return any(isinstance(read, Read) and axis_along(read, key.node) is not None for read in unchecked)


def _checks_an_index(statement: Statement) -> bool:
    return any(isinstance(check, Check) and check.failure.error is IndexError for check in walk([statement]))


def _largest_array(s: Scheduler, loop: Loop) -> float:
    sizes = (s.sizes.bytes_of(read.array) for read in walk(loop.body) if isinstance(read, Read))
    return max(filter(math.isfinite, sizes), default=0)


def slide(s: Scheduler, top: Loop) -> None:
    """Along the innermost loop that moves the window."""
    name = name_of(top)
    for inner in s.each(_busy_loops(s, top)):
        if not isinstance(inner, Fork) or not all(map(is_scalar, inner.results)) or inner.is_remainder:
            continue
        if s.sizes.statements_run([inner]) < 2 * _FEWEST_TERMS or s.sizes.odds_of_reaching(inner) <= 0.1:
            continue
        for outer in (loop for loop in _loops_round(s, inner, name)[-2::-1] if isinstance(loop, Fork)):
            if (window := sliding.window_of(outer, inner, s.editor)) is None:
                continue
            terms = math.prod(map(s.sizes.trips, window.nest))
            columns = s.sizes.typical(window.length) * terms / s.sizes.trips(window.moving)
            is_usual = terms >= _FEWEST_TERMS and 2 * columns < s.sizes.trips(outer) * terms
            fits = not window.between or math.prod(map(s.sizes.typical, window.shape)) <= MOST_ENTRIES / 8
            if fits and s.choose("slide", inner, is_usual, 0.05):
                s.slide(handle(outer), handle(inner))
            break
