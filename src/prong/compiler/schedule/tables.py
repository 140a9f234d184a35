"""The steps that put in a table what a loop would compute again and again."""

from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.passes.arrays import tabulation
from prong.compiler.passes.forks import sliding
from prong.compiler.schedule.state import LoopHandle, State


def _nested(state: State, outer: LoopHandle, inner: LoopHandle) -> tuple[Loop, Loop] | None:
    """None if one has folded away. Either may be a `while`."""
    first, second = (state.editor.loops.get(getattr(own, "name", "")) or state.fork(own) for own in (outer, inner))
    if first is None or second is None:
        return None
    if first is not second and first not in state.editor.ancestors(second):
        state.refuse(f"`{inner.name}` is not inside `{outer.name}`", first)
    if state.is_on_lanes(first):
        state.refuse("a loop on lanes cannot make an array in each iteration", first)
    return first, second


def tables_for(state: State, outer: Loop, inner: Loop, least_cost: int, by_value: bool) -> tabulation.Tables:
    """A guess needs a branch, which lanes would pay for twice, so only a loop that stays in order gets one."""
    is_serial = not isinstance(inner, Fork) or state.dependences(inner).blocker is not None
    return tabulation.tables_for(outer, inner, least_cost, by_value, by_value and is_serial, state.editor)


def tabulate(state: State, outer: LoopHandle, inner: LoopHandle, least_cost: int, by_value: bool) -> None:
    if loops := _nested(state, outer, inner):
        tables = tables_for(state, *loops, least_cost, by_value)
        if not tables.values:
            keys = "one small whole number" if by_value else "the indices of loops of fixed extent"
            state.refuse(f"nothing so costly in `{inner.name}` changes with {keys} alone", loops[1])
        state.rewrite("tabulate", loops[0], lambda rewriter: tabulation.tabulate(rewriter, tables))


def slide(state: State, outer: LoopHandle, inner: LoopHandle) -> None:
    first, second = state.fork(outer), state.fork(inner)
    if first and second and _nested(state, outer, inner):
        window = sliding.window_of(first, second, state.editor) if first is not second else None
        if window is None:
            state.refuse(f"it is not a sum of small whole numbers over a window that moves with `{outer.name}`", second)
        state.rewrite("slide", first, lambda rewriter: sliding.slide(rewriter, window))
