"""Search among schedules, by limited discrepancy.

A *rollout* schedules the whole function. At each choice it does what is usually best, but for the choices that it has
been told to reverse, and the model prices what it ends with. So a step is judged with all that it makes possible. The
search starts from the usual rollout, and reverses one more choice at a time, the most promising first.

Its budget is counted in statements that are rewritten, so it is the same on any machine. It grows with the cycles of
the call: a call that is over at once gets one rollout.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from prong.compiler.ir.nodes import Node
from prong.compiler.ir.types import HOST
from prong.compiler.schedule.automatic.rollout import roll_out
from prong.compiler.schedule.automatic.scheduler import Scheduler
from prong.compiler.schedule.state import State

_CYCLES_FOR_A_STATEMENT = 2e4  # of the call, for each that the search may rewrite
_MOST_STATEMENTS = 6000
_LEAST_PROMISE = 0.03
_CLEARLY = 0.94  # the model is not trusted with a closer call


class Outcome(NamedTuple):
    state: State
    reversed: frozenset[str]
    others: list[str]  # the choices that it met and took as usual, the most promising first
    cycles: float


def search(state: State, sizes: Mapping[Node, float], reversals: Collection[str] | None = None) -> Outcome:
    """Schedule the nests that no step has touched. Given `reversals`, make just that rollout."""
    is_alone = not state.lines
    first = Scheduler(state, sizes, frozenset(reversals or ()))
    first.fuse_arrays()
    start = state.copy() if sizes and is_alone and reversals is None and state.device == HOST else None
    best = roll_out(first)
    tried, budget = {*best.reversals}, min(best.cycles / _CYCLES_FOR_A_STATEMENT, _MOST_STATEMENTS)
    while start and budget >= state.editor.work:
        untried = [choice for choice, promise in best.by_promise() if promise >= _LEAST_PROMISE and choice not in tried]
        if not untried:
            break
        tried.add(untried[0])
        other = roll_out(Scheduler(start.copy(), sizes, best.reversals | {untried[0]}))
        budget -= other.editor.work
        best = other if other.cycles < _CLEARLY * best.cycles else best
    others = [choice for choice, _ in best.by_promise() if choice not in best.reversals]
    return Outcome(best.state, best.reversals, others, best.cycles)
