"""Start each monoid reduction at its identity, and combine the result with the real initial value afterwards.

    before                                   after
    s = fork i < n, s = 5: s + a[i]          t = fork i < n, t = -0.0: t + a[i]
                                             s = 5 + t

Then the fork can be cut anywhere, and each piece run from the identity too. `&` starts at all ones, a float sum at
-0.0, and `min` and `max` at an infinity, which NaN still beats. An argmax starts with any index: one that has not
beaten the identity cannot beat the real initial value either.
"""

from collections.abc import Mapping, Sequence

from prong.compiler.analysis.reductions import key_of
from prong.compiler.builder.builder import Builder
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold, monoids
from prong.compiler.ir.loops import Carry, Fork
from prong.compiler.ir.nodes import ZERO, Node
from prong.compiler.ir.statements import OVERFLOW
from prong.compiler.passes.forks.fork_chunk import emit_range


def is_monoid(carry: Carry) -> bool:
    return carry.reduction in monoids.MONOIDS


def identities(fork: Fork, values: Sequence[Node]) -> list[Node]:
    """`values`, with each monoid's replaced by its identity."""
    pairs = zip(fork.carries, values, strict=True)
    return [monoids.identity(carry.reduction, value.scalar) if is_monoid(carry) else value for carry, value in pairs]


def combined(builder: Builder, fork: Fork, earlier: Mapping[Carry, Node], later: Mapping[Carry, Node]) -> list[Node]:
    """For each carry in `later`, its two parts as one. One that is not a monoid has its later value."""

    def one(carry: Carry) -> Node:
        if not is_monoid(carry):
            return later[carry]
        if carry.reduction == monoids.PAYLOAD:
            key = key_of(fork, carry)
            assert key is not None
            return fold.select(monoids.beats(key.reduction, later[key], earlier[key]), later[carry], earlier[carry])
        if carry.reduction == monoids.CHECKED_ADD:
            builder.check(~fold.apply("add_overflows", earlier[carry], later[carry]), OVERFLOW)
        return monoids.combine(carry.reduction, earlier[carry], later[carry])

    return [one(carry) for carry in later]


def needs_cleaning(fork: Fork) -> bool:
    inits = [carry.init for carry in fork.carries]
    return identities(fork, inits) != inits


def clean(rewriter: Rewriter, fork: Fork) -> list[Node]:
    inits = [carry.init for carry in fork.carries]
    parts = emit_range(rewriter, fork, fork.dim, ZERO, identities(fork, inits))
    return combined(rewriter.builder, fork, *(dict(zip(fork.carries, own, strict=True)) for own in (inits, parts)))
