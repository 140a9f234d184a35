"""Shape the innermost loops for lanes, and take out of them what need not be done in every iteration."""

from contextlib import suppress

from prong.compiler.analysis.cost import flat_cost
from prong.compiler.analysis.lanes import natural_lanes
from prong.compiler.analysis.strides import offset_of, stride_of
from prong.compiler.builder.editor import name_of
from prong.compiler.ir import polynomial
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import value_of
from prong.compiler.ir.queries import loops_in, walk
from prong.compiler.ir.statements import Read, Write
from prong.compiler.passes.forks import fork_peel, forwarding, unclipping, versioning
from prong.compiler.passes.forks.fork_coalesce import blocker_of_coalescing, inner_fork
from prong.compiler.schedule.automatic import repeats
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle
from prong.errors import ScheduleError

_SHORT_ROW = 64
_PEELED_COST = 1500
_VERSIONED_COST = 200


def collapse(s: Scheduler, loop: Loop) -> None:
    """Short rows fill lanes badly, and few rows share out badly. Rows that lie end to end are as good as one."""
    for outer in s.each(fork for fork in walk([loop]) if isinstance(fork, Fork)):
        inner = inner_fork(outer) if isinstance(outer, Fork) and s.sizes.are_given else None
        if (
            not isinstance(outer, Fork)
            or inner is None
            or blocker_of_coalescing(outer)
            or outer.pairwise
            or inner.pairwise
        ):
            continue
        is_short = not loops_in(inner.body) and s.sizes.trips(inner) < _SHORT_ROW
        if (is_short or s.sizes.trips(outer) < 4 * s.state.target.cores) and s.is_free(outer) and s.is_free(inner):
            is_usual = is_short and all(
                _is_dense(a, outer, inner) for a in walk(outer.body) if isinstance(a, Read | Write)
            )
            if s.choose("collapse", outer, is_usual, 0.15):
                with suppress(ScheduleError):
                    s.collapse(handle(outer), handle(inner))


def _is_dense(access: Read | Write, outer: Fork, inner: Fork) -> bool:
    step = stride_of(access, inner.dim.index)
    across = polynomial.of(offset_of(access)).split(outer.dim.index)[0]
    return step is not None and (across - polynomial.of(inner.dim.extent) * step).value == 0


def unclip(s: Scheduler, loop: Loop) -> None:
    """A window that moves with the nearest free loop round it, which may then have the lanes."""
    for fork in s.each(inner for inner in walk(loop.body) if isinstance(inner, Fork) and inner.dim.extent.args):
        around = [outer for outer in s.editor.ancestors(fork) if isinstance(outer, Fork)]
        if not isinstance(fork, Fork) or fork.pairwise or fork.dim.extent.is_known_at_entry or not s.sizes.are_given:
            continue
        outer = next(filter(s.is_free, around[::-1]), None)
        clipping = outer and unclipping.clipping_of(fork, outer, s.editor.facts_at(fork))
        if (
            outer
            and clipping
            and (s.sizes.of(clipping.width) or 0) <= unclipping.WIDEST
            and s.choose("unclip", fork, False, 0.6)
        ):
            s.unclip(handle(outer), handle(fork))
            s.state.clean_up()
            with suppress(ScheduleError):  # its weights may now depend on the place in the window alone
                repeats.tabulate_in(s, name_of(fork), name_of(loop))


def extend(s: Scheduler, loop: Loop) -> None:
    """To whole vectors, where most of a short loop would be left over."""
    for fork in s.each(_innermost(loop)):
        if isinstance(fork, Fork) and s.sizes.are_given and s.sizes.is_exact(fork) and not fork.pairwise:
            lanes, trips = natural_lanes(fork, s.state.target.vector_bytes), s.sizes.trips(fork)
            if (
                trips < 3 * lanes
                and trips % lanes > lanes / 2
                and s.may_vectorize(fork)
                and s.choose("extend", fork, False, 0.08)
            ):
                s.extend(handle(fork), lanes)


def peel(s: Scheduler, loop: Loop) -> None:
    if isinstance(loop, Fork) and _is_worth_peeling(s, loop):
        s.peel(handle(loop))
        return
    for nested in loops_in(loop.body):
        peel(s, nested)


def _is_worth_peeling(s: Scheduler, fork: Fork) -> bool:
    is_innermost = all(isinstance(n, Fork) and value_of(n.dim.extent) is not None for n in loops_in(fork.body))
    if not (is_innermost and fork.dim.extent.is_known_at_entry and flat_cost([fork]) < _PEELED_COST):
        return False
    may_peel = s.may_vectorize(fork) and s.state.may_regroup(fork)
    return may_peel and fork_peel.find_cuts(fork, s.editor.facts_at(fork)) is not None


def version(s: Scheduler, loop: Loop) -> None:
    for fork in s.each(_innermost(loop)):
        is_small = flat_cost([fork]) < _VERSIONED_COST
        if isinstance(fork, Fork) and is_small and versioning.usual_case(fork, s.editor.facts_at(fork)) is not None:
            s.version(handle(fork))


def forward(s: Scheduler, loop: Loop) -> None:
    for fork in s.each(_innermost(loop)):
        if not isinstance(fork, Fork) or s.is_free(fork):
            continue
        if forwarding.handovers_in(fork, s.editor.facts_at(fork), s.editor.buffers):
            s.forward(handle(fork))


def _innermost(loop: Loop) -> list[Loop]:
    return [inner for inner in walk([loop]) if isinstance(inner, Loop) and not loops_in(inner.body)]
