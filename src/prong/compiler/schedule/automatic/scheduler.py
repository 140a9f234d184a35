"""The steps, with the questions that choosing among them needs."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from prong.compiler.analysis.lanes import blocker_of_lanes
from prong.compiler.builder.editor import name_of
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import is_scalar
from prong.compiler.ir.queries import is_marked, loops_in, walk
from prong.compiler.ir.statements import Block, Statement
from prong.compiler.ir.types import HOST
from prong.compiler.passes.forks.fork_coalesce import inner_fork
from prong.compiler.schedule.state import LoopHandle, State
from prong.compiler.schedule.steps import Schedule

_MANY_LOOPS = 80


class Scheduler(Schedule):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.device = HOST  # whose nests it is choosing for
        self.state, self.editor, self.dependences = state, state.editor, state.dependences
        self._touched, self._round_touched = set(state.touched), set(state.round_touched)
        # At most 1: how much of the usual growth of the code each nest may have, in a function of many.
        loops = sum(isinstance(statement, Loop) for statement in walk(state.function.body))
        self.size_budget = min(_MANY_LOOPS / max(loops, 1), 1.0)
        self.lane_plans: dict[Statement, Any] = {}  # what the lane model has worked out

    @property
    def is_alone(self) -> bool:
        """Whether the user's schedule has touched nothing."""
        return not self._touched

    def own_loops(self, block: Block | None = None) -> Iterator[Loop]:
        """The outermost loops that are still the scheduler's to choose for."""
        for loop in loops_in(self.state.function.body if block is None else block):
            if name_of(loop) in self._touched or is_marked(loop) or loop.is_remainder:
                continue
            inside = [inner for inner in walk(loop.body) if isinstance(inner, Loop)]
            holds_touched = any(name_of(inner) in self._touched or is_marked(inner) for inner in inside)
            device = self.state.device_of(loop)
            is_mixed = any(isinstance(inner, Fork) and inner.dims[0].device not in (None, device) for inner in inside)
            if holds_touched or is_mixed or name_of(loop) in self._round_touched:
                yield from self.own_loops(loop.body)
            elif device == self.device:
                yield loop

    def each(self, loops: Iterable[Loop]) -> Iterator[Loop]:
        """Each as it is when its turn comes: by name, because a step may rebuild the function."""
        for name in [name_of(loop) for loop in loops]:
            if name in self.editor.loops and not self.editor.loops[name].is_remainder:
                yield self.editor.loops[name]

    def is_free(self, loop: Loop) -> bool:
        return isinstance(loop, Fork) and self.dependences(loop).blocker is None

    def is_over_parts(self, loop: Loop) -> bool:
        """Whether it runs over the parts that have private copies. They are few, however long the loop was."""
        return name_of(loop) in self.state.parts

    def has_ordered_sums(self, loop: Loop) -> bool:
        """Whether it would be free but for float sums or products, whose terms can still be computed at once."""
        return isinstance(loop, Fork) and self.dependences(loop).in_order is not None

    def is_a_reduction(self, loop: Loop) -> bool:
        """Whether it gives only numbers, and its iterations depend on each other through nothing else."""
        return all(map(is_scalar, loop.results)) and (self.is_free(loop) or self.has_ordered_sums(loop))

    def may_vectorize(self, fork: Fork, in_order: bool = False) -> bool:
        is_free = self.is_free(fork) or (in_order and self.has_ordered_sums(fork))
        return is_free and not fork.is_remainder and not blocker_of_lanes(fork, self.dependences(fork).reductions)


def perfect_nest(loop: Loop, belongs: Callable[[Fork], bool]) -> list[Fork]:
    """From `loop` inwards, the forks that are each all of the one before, up to the first that does not belong."""
    nest: list[Fork] = []
    fork = loop if isinstance(loop, Fork) else None
    while fork is not None and belongs(fork):
        nest.append(fork)
        fork = inner_fork(fork)
    return nest


def handle(loop: Loop) -> LoopHandle:
    return LoopHandle(name_of(loop))
