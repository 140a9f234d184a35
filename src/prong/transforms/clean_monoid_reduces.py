"""Start each monoid reduction at its identity, and combine the result with the real initial value afterwards.

    before                                   after
    s = fork i < n, s = 5: s + a[i]          t = fork i < n, t = -0.0: t + a[i]
                                             s = 5 + t

Then the fork can be cut anywhere, and each piece run from the identity too. `&` starts at all ones, a float sum at -0.0,
and `min` and `max` at an infinity, which NaN still beats.
"""

from collections.abc import Callable, Sequence

from prong.construct.builder import Builder
from prong.ir import fold, monoids
from prong.ir.nodes import Node
from prong.ir.statements import OVERFLOW, Carry, Fork


def is_monoid(carry: Carry) -> bool:
    return carry.reduction in monoids.MONOIDS


def identities(fork: Fork, values: Sequence[Node]) -> list[Node]:
    """`values`, with each monoid's replaced by its identity."""
    pairs = zip(fork.carries, values, strict=True)
    return [monoids.identity(carry.reduction, value.scalar) if is_monoid(carry) else value for carry, value in pairs]


def combined(builder: Builder, monoid: str, earlier: Node, later: Node) -> Node:
    if monoid == monoids.CHECKED_ADD:
        builder.check(~fold.apply("add_overflows", earlier, later), OVERFLOW)
    return monoids.combine(monoid, earlier, later)


def from_identities(
    builder: Builder, fork: Fork, inits: Sequence[Node], run: Callable[[list[Node]], Sequence[Node]]
) -> list[Node]:
    """The results of `fork` from `inits`, given a way to `run` it from other initial values."""
    triples = zip(fork.carries, inits, run(identities(fork, inits)), strict=True)
    return [
        combined(builder, carry.reduction, init, part) if is_monoid(carry) else part for carry, init, part in triples
    ]
