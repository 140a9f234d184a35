"""Take out of the innermost loops what need not be done in every iteration."""

from prong.compiler.analysis.cost import flat_cost
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import value_of
from prong.compiler.ir.queries import loops_in, walk
from prong.compiler.passes.forks import fork_peel, forwarding, versioning
from prong.compiler.schedule.automatic.scheduler import Scheduler, handle

_PEELED_COST = 1500
_VERSIONED_COST = 200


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
