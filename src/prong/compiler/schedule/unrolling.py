"""The unroll step. A tile has a constant extent except at the end, so its nest is first compiled for both cases."""

from functools import partial

from prong.compiler.analysis.cost import flat_cost
from prong.compiler.builder.builder import depends_on
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.loops import Fork, Loop, Role
from prong.compiler.ir.nodes import Node, value_of
from prong.compiler.ir.queries import defined_in
from prong.compiler.ir.statements import Statement
from prong.compiler.ir.summation import REORDERING_MODES
from prong.compiler.passes.forks import fork_unroll
from prong.compiler.passes.parallel.fma import Contractor, products_summed_by
from prong.compiler.schedule.state import LoopHandle, State
from prong.errors import limits


def is_too_large(fork: Fork, copies: int) -> bool:
    return copies * (flat_cost(fork.body, fork.yields) + 1) > limits.MOST_UNROLLED_COST


def unroll(state: State, loop: LoopHandle, factor: int | None) -> None:
    fork = state.fork(loop)
    is_tile = fork and factor is None and fork.dim.extent.op == "min" and value_of(fork.dim.extent.args[1]) is not None
    if fork and is_tile:
        _separate_full_tiles(state, fork)
        fork = state.fork(loop)
    if fork is None:
        return
    extent = value_of(fork.dim.extent)
    copies = int(factor or extent or 0)
    if factor is None and extent is None:
        state.refuse("its extent is not a constant", fork, "give a factor")
    if is_too_large(fork, copies):
        state.refuse(f"{copies} copies of its body are too many to compile", fork, "give a smaller factor")
    if factor is not None:
        state.regroup(fork)
        return state.rewrite("fork-unroll", fork, lambda rewriter: fork_unroll.unroll_by(rewriter, fork, copies))
    # Now, as no loop will be left to show that they may be fused.
    products = products_summed_by(fork) if state.fp in REORDERING_MODES and state.target.has_fma else {}
    unrolled = partial(fork_unroll.unroll_fully, fork=fork, extent=copies)
    state.rewrite("fork-unroll", fork, lambda rewriter: unrolled(Contractor(rewriter.builder, products)))
    state.function.notes.append((fork.span, f"{loop.name}: unrolled"))
    state.succeed([loop])
    if is_tile:
        state.clean_up()
    return None


def _separate_full_tiles(state: State, tile: Fork) -> None:
    """Branch on whether the tile is full, round the outermost loop in which that does not change."""
    left, size = tile.dim.extent.args
    top: Statement = tile
    for ancestor in reversed(state.editor.ancestors(tile)):
        if depends_on(left, defined_in([ancestor])):
            break
        top = ancestor if isinstance(ancestor, Loop) else top

    def version(rewriter: Rewriter, suffix: str) -> list[Node]:
        with rewriter.scope(), rewriter.renaming(suffix, Role.REMAINDER if suffix else Role.MAIN):
            if not suffix:
                rewriter.bind([tile.dim.extent], [size])
            rewriter.block([top])
            return rewriter.nodes(top.results)

    def emit(rewriter: Rewriter) -> list[Node]:
        return rewriter.builder.branch(size <= left, lambda: version(rewriter, ""), lambda: version(rewriter, "~rest"))

    state.rewrite("fork-unroll", top, emit)
