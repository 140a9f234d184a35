"""Spell out the order of `ir/summation.py`, down to single blocks, which the back end sums.

    before                                   after
    s = pairwise fork i < n: s + a[i]        total, lost = fork b < ceil(n / 64):
                                                 t = pairwise fork i in block b: t + a[i]
                                                 total + t, lost + (what that addition lost)
                                             s = total + lost

On the GPU a block is shared by a warp or more, in an order of that device's own.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from prong.compiler.analysis.reductions import monoid_of
from prong.compiler.builder.builder import Builder, Index
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.loops import Carry, Dim, Fork
from prong.compiler.ir.monoids import identity
from prong.compiler.ir.nodes import Node, const, is_scalar
from prong.compiler.ir.summation import BLOCK, PARTIALS, Total, pairwise_sums, sum_of
from prong.compiler.ir.types import CUDA
from prong.compiler.passes.forks.fork_chunk import emit_tile

_TERMS_FOR_A_GPU_THREAD = 32


def mark_sums(fork: Fork) -> list[Carry]:
    """A transform may have left them unnamed. Gives the carries that are now marked as pairwise sums."""
    for carry in fork.carries if fork.pairwise else ():
        if is_scalar(carry.param) and carry.param.scalar.is_float and monoid_of(fork, carry)[0] == "add":
            carry.reduction = "add"
    return pairwise_sums(fork)


def over_blocks(
    builder: Builder, fork: Fork, dim: Dim, inits: Sequence[Node], block: Callable[[Index, list[Node]], Sequence[Node]]
) -> list[Node]:
    """A loop that adds up what `block` gives for the fork's sums, from -0.0. Its other values go round as they are."""
    sums = [fork.carries.index(carry) for carry in pairwise_sums(fork)]

    def totals_in(state: Sequence[Node]) -> dict[int, Total]:
        return {k: Total(state[k], lost) for k, lost in zip(sums, state[len(inits) :], strict=True)}

    def packed(values: Sequence[Node], totals: dict[int, Total]) -> list[Node]:
        firsts = (totals[k].rounded if k in totals else value for k, value in enumerate(values))
        return [*firsts, *(total.lost for total in totals.values())]

    def body(at: Index, state: list[Node]) -> list[Node]:
        values = block(at, [identity("add", v.scalar) if k in sums else state[k] for k, v in enumerate(inits)])
        return packed(values, {k: total.plus(values[k]) for k, total in totals_in(state).items()})

    finals = builder.fork([dim], packed(inits, dict.fromkeys(sums, Total())), body)
    totals = totals_in(finals)
    return [v + totals[k].value(v.scalar) if k in totals else finals[k] for k, v in enumerate(inits)]


def in_blocks(rewriter: Rewriter, fork: Fork, inits: Sequence[Node]) -> list[Node]:
    builder, dim, extent = rewriter.builder, block_dim(fork), rewriter.node(fork.dim.extent)
    is_on_gpu = dim.device == CUDA
    size = _TERMS_FOR_A_GPU_THREAD * (PARTIALS if dim.is_spread else dim.lanes) if is_on_gpu else BLOCK
    is_left_to_right = dim.lanes == 1 and builder.facts.proves(extent < PARTIALS)  # as any serial loop goes
    model = replace(fork, pairwise=not (is_on_gpu or is_left_to_right), reorders=is_on_gpu)

    def block(at: Index, starts: list[Node]) -> list[Node]:
        return emit_tile(rewriter, model, dim, at[0], const(size), starts)

    count = const(1) if builder.facts.proves(extent <= size) else ceil_div(extent, size)
    blocks = replace(dim, index=dim.index.fresh(), extent=count, parallel=False, lanes=1, is_spread=False)
    return over_blocks(builder, fork, blocks, inits, block)


def block_dim(fork: Fork) -> Dim:
    """Lanes along a sum hold whole sets of its partial sums."""
    dim = fork.dim
    return replace(dim, lanes=max(dim.lanes, PARTIALS)) if dim.lanes > 1 else dim


def unrolled(rewriter: Rewriter, fork: Fork, extent: int) -> list[Node]:
    """The whole fork as straight-line code."""
    values = inits = rewriter.nodes(carry.init for carry in fork.carries)
    terms = {fork.carries.index(carry): list[Node]() for carry in pairwise_sums(fork)}
    for i in range(extent):
        starts = [identity("add", value.scalar) if k in terms else value for k, value in enumerate(values)]
        with rewriter.another_copy(i):
            values = rewriter.iteration(fork, [const(i)], starts)
        for k, own in terms.items():
            own.append(values[k])
    return [inits[k] + sum_of(terms[k], value.scalar) if k in terms else value for k, value in enumerate(values)]
