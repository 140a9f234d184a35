"""The steps, with the questions that choosing among them needs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from prong.compiler.builder.editor import name_of
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import Node, is_scalar
from prong.compiler.ir.queries import is_marked, loops_in, walk
from prong.compiler.ir.statements import Block
from prong.compiler.ir.summation import PARTIALS
from prong.compiler.ir.types import HOST
from prong.compiler.passes.forks.fork_coalesce import inner_fork
from prong.compiler.schedule.model.planner import Planner
from prong.compiler.schedule.model.sizes import Sizes
from prong.compiler.schedule.state import LoopHandle, State
from prong.compiler.schedule.steps import Schedule

_MANY_LOOPS = 80
_OTHER_WIDTHS: dict[str, Callable[[list[int]], list[int]]] = {
    "widen": lambda usual: [usual[-1] if len(usual) > 1 else min(2 * usual[0], 64)],
    "narrow": lambda usual: [usual[0] if len(usual) > 1 else max(usual[0] // 2, PARTIALS)],
    "keep off lanes": lambda _: [],
}


class Scheduler(Schedule):
    def __init__(self, state: State, sizes: Mapping[Node, float] = {}, reversals: frozenset[str] = frozenset()) -> None:
        """`sizes` are the values of the parameters, if they are to count. `reversals` name choices: see `search`."""
        super().__init__(state)
        self.device = HOST  # whose nests it is choosing for
        self.state, self.editor, self.dependences = state, state.editor, state.dependences
        self._touched, self._round_touched = set(state.touched), set(state.round_touched)
        # At most 1: how much of the usual growth of the code each nest may have, in a function of many.
        loops = sum(isinstance(statement, Loop) for statement in walk(state.function.body))
        self.size_budget = min(_MANY_LOOPS / max(loops, 1), 1.0)
        self.sizes, self.reversals = Sizes(state.editor, sizes), reversals
        self.planner = self.new_planner()  # for the last phases
        self.cycles = 0.0  # once it is done
        self._promises: dict[str, float] = {}

    def new_planner(self) -> Planner:
        return Planner(self.state, self.sizes, self.size_budget, self._widths)

    def choose(self, what: str, loop: Loop, is_usual: bool, doubt: float, scope: Sequence[Loop] = ()) -> bool:
        """Whether to take a step. `doubt` is about the chance that the usual answer is the worse one."""
        choice = f"{what} {name_of(loop)}"
        loops = list(self.each(scope or [loop]))  # a phase may have found them before an earlier step
        self._promises[choice] = doubt * self.sizes.share_of(loops) if loops else 0
        return is_usual != (choice in self.reversals)

    def by_promise(self) -> list[tuple[str, float]]:
        """The choices that it has met."""
        return sorted(self._promises.items(), key=lambda pair: -pair[1])

    def offer_other_lanes(self, fork: Fork) -> None:
        """The model has judged these already, so they are worth only a measurement."""
        for what in _OTHER_WIDTHS:
            self.choose(what, fork, False, 0.02)

    def _widths(self, fork: Fork, usual: list[int]) -> list[int]:
        changes = (change for what, change in _OTHER_WIDTHS.items() if f"{what} {fork.dim.name}" in self.reversals)
        return next(changes, list)(usual)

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
        return (
            is_free
            and not fork.is_remainder
            and not self.state.blocker_of_lanes(fork, self.dependences(fork).reductions)
        )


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
