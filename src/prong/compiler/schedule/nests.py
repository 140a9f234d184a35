"""The steps that change how loops nest and follow one another."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from prong.compiler.analysis.dependence import EARLIER, array_name
from prong.compiler.analysis.effects import ERRORS_IN_ORDER, shows_its_order
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.queries import is_marked, walk
from prong.compiler.passes.forks import (
    fork_bufferize,
    fork_coalesce,
    fork_dim_merge,
    fork_fission,
    fork_interchange,
    fork_skew,
    library_product,
    segmenting,
    streaming,
    unclipping,
)
from prong.compiler.passes.forks.merging import Group
from prong.compiler.schedule.naming import cut_position
from prong.compiler.schedule.state import LoopHandle, State


def _distinct_forks(state: State, loops: Sequence[LoopHandle]) -> list[Fork | None]:
    forks = [state.fork(loop) for loop in loops]
    if len(set(loops)) < len(loops):
        state.refuse("it names one loop twice")
    return forks


def reorder(state: State, loops: Sequence[LoopHandle], swap: bool) -> None:
    """Bring each loop of the new order outwards in turn, by swapping neighbours."""
    forks = [fork for fork in _distinct_forks(state, loops) if fork]
    if len(forks) < 2:
        return
    deepest = max(forks, key=lambda fork: len(state.editor.ancestors(fork)))
    path = [*state.editor.ancestors(deepest), deepest]
    if any(fork not in path for fork in forks):
        state.refuse("the loops are not in one nest", deepest)
    chain = path[min(map(path.index, forks)) :]
    order = [statement.dim.name for statement in chain if isinstance(statement, Fork)]
    if len(order) < len(chain):
        state.refuse("a branch or a `while` lies between the loops", chain[0])
    named = [fork.dim.name for fork in forks]
    incoming = iter([name for name in order[::-1] if name in named] if swap else named)
    for level, name in enumerate([next(incoming) if name in named else name for name in order]):
        for position in range(order.index(name), level, -1):
            _swap(state, order[position - 1], name)
            order[position - 1 : position + 1] = name, order[position - 1]
    state.touched.update(order)


def _swap(state: State, outer_name: str, inner_name: str) -> None:
    outer, inner = (state.fork(LoopHandle(name)) for name in (outer_name, inner_name))
    if outer is None or inner is None:
        return
    if fork_coalesce.inner_fork(outer) is not inner:
        fix = "cut the rest off with `s.fission`"
        state.refuse(f"the loop `{outer_name}` does more than run the loop `{inner_name}`", outer, fix)
    if blocker := fork_interchange.blocker_of_interchange(outer, inner, state.editor):
        state.refuse(blocker, outer)
    state.regroup(outer, inner)
    state.rewrite("fork-interchange", outer, lambda rewriter: fork_interchange.interchange(rewriter, outer, inner))
    state.check_marks()


def collapse(state: State, outer_loop: LoopHandle, inner_loop: LoopHandle) -> LoopHandle:
    outer, inner = _distinct_forks(state, [outer_loop, inner_loop])
    if outer is None or inner is None:
        return outer_loop if outer else inner_loop
    if outer not in state.editor.ancestors(inner)[-1:]:
        state.refuse(f"`{inner_loop.name}` is not directly inside `{outer_loop.name}`", outer)
    if blocker := fork_coalesce.blocker_of_coalescing(outer):
        state.refuse(blocker, outer)
    state.regroup(outer, inner)
    # After the merge, analysis could no longer read the indices.
    is_independent = state.dependences(outer).is_independent and state.dependences(inner).is_independent
    both = replace(fork_coalesce.coalesced(outer), independent=is_independent)
    name = f"{outer_loop.name}*{inner_loop.name}"
    state.rewrite("fork-dim-merge", outer, lambda rewriter: fork_dim_merge.merge_dims(rewriter, both, name))
    state.function.rewrites["fork-coalesce"] += 1
    state.check_marks()
    return state.succeed([outer_loop, inner_loop], name)[0]


def fuse(state: State, loops: Sequence[LoopHandle]) -> LoopHandle:
    forks = [fork for fork in _distinct_forks(state, loops) if fork]
    if len(forks) < 2:
        return LoopHandle(forks[0].dim.name) if forks else loops[-1]
    block = state.editor.block_of(forks[0])
    if stranger := next((fork for fork in forks if fork not in block), None):
        state.refuse("the loops do not follow one another in one block", stranger)
    forks.sort(key=block.index)
    olds = block[block.index(forks[0]) : block.index(forks[-1]) + 1]
    group, elsewhere = (
        Group(forks[0], state.editor.buffers, state.editor.facts_at(forks[0])),
        state.editor.used_beside(forks),
    )
    for statement in olds:
        if isinstance(statement, Fork) and statement in forks:
            if blocker := group.blocker(statement, [EARLIER] if group.members else ()):
                state.refuse(blocker, statement)
            for stale in (array for array in statement.consumes if array in group.results and array in elsewhere):
                state.refuse(f"`{array_name(stale)}` is needed later as the first loop leaves it", statement)
            group.add(statement)
        elif not group.can_follow(statement):
            state.refuse(f"line {statement.span.line}, between the loops, cannot move above the first", statement)
    name = f"{loops[0].name}+{loops[-1].name}"

    def emit(rewriter: Rewriter) -> list[Node]:
        rewriter.block([statement for statement in olds if statement not in forks])
        parallel, lanes = any(fork.dim.parallel for fork in forks), max(fork.dim.lanes for fork in forks)
        group.emit(rewriter, [replace(forks[-1].dim, name=name, parallel=parallel, lanes=lanes)], independent=False)
        return rewriter.nodes(result for statement in olds for result in statement.results)

    state.rewrite("fork-fusion", olds, emit)
    state.check_marks()
    return state.succeed(loops, name)[0]


def fission(state: State, loop: LoopHandle, place: str | LoopHandle | None) -> tuple[LoopHandle, ...]:
    """`place` is the variable whose assignment comes after the cut, or the loop that comes before it."""
    fork, count = state.fork(loop), 2
    if fork and place is None:
        groups = fork_fission.independent_groups(fork)
        if (count := len(groups)) < 2:
            state.refuse("all its results need one another", fork, 'name a statement with `before="x"`')
        if shows_its_order(fork, state.editor.buffers):
            state.refuse(ERRORS_IN_ORDER, fork)
        state.rewrite("fork-fission", fork, lambda rewriter: fork_fission.fission(rewriter, fork, groups))
        state.check_marks()
    elif fork and isinstance(place, LoopHandle):
        inner = state.fork(place)
        if inner is None or inner not in fork.body:
            state.refuse(f"`{place.name}` is not directly inside `{loop.name}`", fork)
        _cut(state, fork_bufferize.Cut(fork, fork.body.index(inner) + 1))
    elif fork:
        position = cut_position(fork, str(place))
        if position is None:
            state.refuse(f"no statement in the loop assigns `{place}`", fork)
        _cut(state, fork_bufferize.Cut(fork, position))
    return state.succeed([loop], *(f"{loop.name}.{number}" for number in range(1, count + 1)))


def extract(state: State, loop: LoopHandle) -> tuple[LoopHandle, ...]:
    reason = "it does not have a free first part and a serial second one"
    return _cut_in_two(state, loop, fork_bufferize.free_prefix, reason)


def draw_first(state: State, loop: LoopHandle) -> tuple[LoopHandle, ...]:
    return _cut_in_two(state, loop, fork_bufferize.after_the_draws, "it is not held in order by random draws alone")


def _cut_in_two(
    state: State, loop: LoopHandle, find: Callable[[Fork, list[str]], fork_bufferize.Cut | None], why_not: str
) -> tuple[LoopHandle, ...]:
    if fork := state.fork(loop):
        cut = find(fork, state.dependences(fork).reductions)
        if cut is None:
            state.refuse(why_not, fork)
        _cut(state, cut)
    return state.succeed([loop], f"{loop.name}.1", f"{loop.name}.2")


def _cut(state: State, cut: fork_bufferize.Cut) -> None:
    if blocker := cut.blocker(state.editor):
        state.refuse(blocker, cut.fork)
    state.rewrite("fork-fission", cut.fork, lambda rewriter: fork_bufferize.bufferize(rewriter, cut))
    state.function.rewrites["fork-bufferize"] += bool(cut.crossing)
    state.check_marks()


def segment(state: State, loop: LoopHandle) -> None:
    if fork := state.fork(loop):
        segments = segmenting.segments_of(fork, state.dependences(fork).reductions, state.editor.buffers)
        if segments is None:
            state.refuse("it is not held in order only by arrays that it goes through from offsets that it reads", fork)
        state.rewrite("segment", fork, lambda rewriter: segmenting.segment(rewriter, fork, segments))


def unclip(state: State, outer_loop: LoopHandle, inner_loop: LoopHandle) -> None:
    outer, inner = _distinct_forks(state, [outer_loop, inner_loop])
    if outer and inner:
        clipping = unclipping.clipping_of(inner, outer, state.editor.facts_at(inner))
        if clipping is None or is_marked(inner):
            state.refuse(f"it is not a serial loop over a clipped window that moves with `{outer_loop.name}`", inner)
        state.regroup(inner)
        state.rewrite("unclip", inner, lambda rewriter: unclipping.unclip(rewriter, inner, clipping))


def skew(state: State, outer_loop: LoopHandle, inner_loop: LoopHandle, height: int, width: int) -> LoopHandle:
    outer, inner = _distinct_forks(state, [outer_loop, inner_loop])
    if outer and inner:
        if fork_coalesce.inner_fork(outer) is not inner:
            state.refuse(f"the loop `{outer_loop.name}` does more than run the loop `{inner_loop.name}`", outer)
        slope = fork_skew.slope_for(outer, inner, state.editor)
        if not isinstance(slope, int):
            state.refuse(slope, outer)
        state.rewrite("fork-skew", outer, lambda rewriter: fork_skew.skew(rewriter, outer, inner, slope, height, width))
        state.check_marks()
    return state.succeed([], f"{outer_loop.name}.waves", f"{outer_loop.name}.tiles")[1]


def stream(state: State, outer_loop: LoopHandle, inner_loop: LoopHandle) -> tuple[LoopHandle, ...]:
    outer, inner = _distinct_forks(state, [outer_loop, inner_loop])
    if outer and inner:
        if any(map(is_marked, walk([outer]))) or state.is_on_lanes(outer):
            state.refuse("a loop is already on threads or lanes", outer, "stream first")
        dependences, editor = (state.dependences(outer), state.dependences(inner)), state.editor
        if blocker := streaming.blocker_of_streaming(outer, inner, dependences, editor.facts_at(outer), editor.buffers):
            state.refuse(blocker, outer)
        state.rewrite(
            "stream", outer, lambda rewriter: streaming.stream(rewriter, outer, inner, dependences[1].reductions)
        )
    return state.succeed([], f"{inner_loop.name}.tasks", f"{inner_loop.name}.columns")


def blas(state: State, loops: Sequence[LoopHandle]) -> LoopHandle:
    rows, columns, depth = _distinct_forks(state, loops)
    if rows and columns and depth:
        if not state.is_aligned or state.is_on_lanes(rows):
            state.refuse("an argument is unaligned, or a loop round the nest is on lanes", rows)
        product = library_product.product_in(rows, columns, depth, state.editor.facts_at(rows), state.editor.buffers)
        if isinstance(product, str):
            state.refuse(product, depth)
        device = state.device_of(rows)
        state.rewrite("blas", rows, lambda rewriter: library_product.call_library(rewriter, product, device))
    return state.succeed(loops[-1:], f"{loops[-1].name}.tiles")[0]
