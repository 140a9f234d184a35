"""The step that runs loops band by band, and the search for the loops that are worth it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from prong.compiler.analysis.dependence import array_name
from prong.compiler.analysis.effects import Effects
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.function import Copy
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import Node, is_collection, variables_in
from prong.compiler.ir.queries import is_marked, used_in, walk
from prong.compiler.ir.statements import Alloc, Block, Statement
from prong.compiler.passes.arrays.band_plan import Plan, Stage, Unbandable, plan_bands
from prong.compiler.passes.arrays.banding import Bander
from prong.compiler.schedule.state import LoopHandle, State


class Neighbours:
    """The statements of one block, and which of them use each value."""

    def __init__(self, state: State, member: Statement) -> None:
        editor = state.editor
        self.block: Block = list(editor.block_of(member))
        self.facts, self.buffers, self._state = editor.facts_at(member), editor.buffers, state
        self._stages: dict[Fork, Stage] = {}
        self._fresh = {statement.result for statement in self.block if isinstance(statement, Alloc)}
        self._needs = {statement: set(variables_in(used_in([statement]))) for statement in self.block}
        self._users: dict[Node, set[Statement | None]] = {}
        for statement, values in self._needs.items():
            for value in values:
                self._users.setdefault(value, set()).add(statement)
        owners = editor.ancestors(member)
        for value in variables_in(owners[-1].yields if owners else state.function.returns):
            self._users.setdefault(value, set()).add(None)

    def stage(self, fork: Fork) -> Stage:
        if fork not in self._stages:
            self._stages[fork] = Stage(fork, self._state.dependences(fork), self.facts, self.buffers)
        return self._stages[fork]

    def can_precede(self, statement: Statement, forks: Sequence[Fork]) -> bool:
        """Whether it can move above these loops."""
        needs_results = any(not self._needs[statement].isdisjoint(fork.results) for fork in forks)
        used = {value for fork in forks for value in self._needs[fork]}
        if needs_results or self.buffers.may_overwrite(statement, used):
            return False
        effects = Effects.of([statement], self.buffers)
        return all(effects.commutes_with(self.stage(fork).effects) for fork in forks)

    def plan(self, forks: Sequence[Fork]) -> Plan:
        def is_used_outside(value: Node) -> bool:
            return not self._users.get(value, set()) <= {*forks}

        versions: dict[Node, list[Node]] = {}
        for carry in (carry for fork in forks for carry in fork.carries if is_collection(carry.init)):
            versions.setdefault(self.buffers.identity(carry.init), [carry.init]).append(carry.result)
        for stale in (value for values in versions.values() for value in values[1:-1] if is_used_outside(value)):
            raise Unbandable(f"`{array_name(stale)}` is needed later as an earlier loop leaves it")

        def is_private(first: Node) -> bool:
            return first in self._fresh and not any(map(is_used_outside, versions[self.buffers.identity(first)]))

        if not all(self.facts.is_moderate(self.facts.exact(fork.dim.extent) * 4096) for fork in forks):
            raise Unbandable("the extent of a loop may be a huge int")
        return plan_bands([self.stage(fork) for fork in forks], is_private, self.buffers, self.facts)

    def longest_plan(self, forks: Sequence[Fork]) -> Iterator[Plan]:
        """For the loops up to each in turn, longest first."""
        for count in range(len(forks), 0, -1):
            with suppress(Unbandable):
                yield self.plan(forks[:count])


def band(state: State, loops: Sequence[LoopHandle], rows: int | None) -> LoopHandle:
    if not loops or len(set(loops)) < len(loops):
        state.refuse("it needs one loop or more, each named once")
    forks = [fork for fork in map(state.fork, loops) if fork]
    if not forks:
        return loops[-1]
    block = state.editor.block_of(forks[0])
    if stranger := next((fork for fork in forks if fork not in block), None):
        state.refuse("the loops do not follow one another in one block", stranger)
    forks.sort(key=block.index)
    if any(map(is_marked, walk(forks))) or state.is_on_lanes(forks[0]):
        state.refuse("a loop is already on threads or lanes", forks[0], "band first")
    if any(fork.pairwise for fork in forks) and not all(f.reorders or not state.dependences(f).blocker for f in forks):
        state.refuse("one is a sum that needs its own order for accuracy, and another must keep its order", forks[0])
    neighbours = Neighbours(state, forks[0])
    olds = block[block.index(forks[0]) : block.index(forks[-1]) + 1]
    for position, statement in enumerate(olds):
        if statement not in forks and not neighbours.can_precede(statement, [f for f in forks if f in olds[:position]]):
            state.refuse(f"line {statement.span.line}, between the loops, cannot move above the first", statement)
    try:
        plan = neighbours.plan(forks)
    except Unbandable as reason:
        state.refuse(str(reason), forks[-1])
    name = forks[-1].dim.name

    def emit(rewriter: Rewriter) -> list[Node]:
        rewriter.block([statement for statement in olds if statement not in forks])
        Bander(rewriter, plan, neighbours.buffers, name, rows or state.target).emit()
        return rewriter.nodes(result for statement in olds for result in statement.results)

    state.regroup(*forks)
    state.rewrite("band", olds, emit)
    in_loop = any(isinstance(outer, Loop) for outer in state.editor.ancestors(state.editor.latest[-1]))
    for flow in plan.copies.values():
        why = f"a few rows of `{array_name(flow.first)}` at a time are copied: they are read after they are overwritten"
        state.function.copies.append(Copy(forks[-1].span, why, in_loop))
    how = "row by row, through line buffers" if plan.slides else "band by band"
    state.function.notes += [(fork.span, f"{fork.dim.name}: runs {how}, in {name}.bands") for fork in forks]
    return state.succeed(loops if plan.slides else [], f"{name}.bands")[0]
