"""Take out of the innermost loops what need not be done in every iteration."""

from prong.analysis.cost import flat_cost
from prong.ir.nodes import value_of
from prong.ir.statements import Fork, Loop, walk
from prong.schedule.automatic.scheduler import Scheduler, handle, loops_in
from prong.transforms import fork_peel, forwarding, versioning

_PEELED_COST = 1500
_VERSIONED_COST = 200


def peel(s: Scheduler, loop: Loop) -> None:
    inner = loops_in(loop.body)
    is_innermost = all(isinstance(nested, Fork) and value_of(nested.dim.extent) is not None for nested in inner)
    is_candidate = (
        isinstance(loop, Fork)
        and is_innermost
        and loop.dim.extent.is_known_at_entry
        and flat_cost([loop]) < _PEELED_COST
    )
    if (
        isinstance(loop, Fork)
        and is_candidate
        and s.may_vectorize(loop)
        and fork_peel.find_cuts(loop, s.editor.facts_at(loop))
    ):
        return s.peel(handle(loop))
    for nested in inner:
        peel(s, nested)
    return None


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
