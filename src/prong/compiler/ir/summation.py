"""The one order of a `pairwise` fork's float sums, which depends on nothing but its extent.

Each iteration gives a *term*: what its body makes of -0.0. The terms are cut into blocks of 64. In a block, term `i`
is added to partial sum `i % 8`, and the eight are joined by halving; fewer than eight terms go left to right. The
blocks are added up in order, in float64, and what that loses to rounding is kept apart and added at the end.

No partial sum has more terms than in NumPy's shortest blocks, and beyond one block the error hardly grows. Lanes can go
along a sum or across several, and threads can take its blocks or its terms, and the bits stay the same.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple, TypeVar

from prong.compiler.ir import fold
from prong.compiler.ir.loops import Carry, Fork
from prong.compiler.ir.nodes import Node, const, is_scalar
from prong.compiler.ir.statements import Statement
from prong.compiler.ir.types import F64, Scalar

REORDERING_MODES = ("reorder", "fast")  # the values of `fp` that let a loop's float sums be reordered
PARTIALS, BLOCK = 8, 64

T = TypeVar("T")


def pairwise_sums(statement: Statement) -> list[Carry]:
    if not (isinstance(statement, Fork) and statement.pairwise):
        return []
    return [c for c in statement.carries if c.reduction == "add" and is_scalar(c.param) and c.param.scalar.is_float]


def by_halving(partials: Sequence[T], add: Callable[[T, T], T]) -> T:
    half = len(partials) // 2
    return by_halving(list(map(add, partials[:half], partials[half:])), add) if half else partials[0]


def block_sum(partials: Sequence[Node], terms: Node) -> Node:
    return fold.select(terms < PARTIALS, reduce(Node.__add__, partials), by_halving(partials, Node.__add__))


def two_sum(a: Node, b: Node) -> tuple[Node, Node]:
    """Knuth's: the rounded sum, and what that has lost."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


class Total(NamedTuple):
    """The sum of the blocks so far."""

    rounded: Node = const(-0.0, F64)
    lost: Node = const(-0.0, F64)

    def plus(self, block: Node) -> "Total":
        """A float64 loses nothing that a float32 could show."""
        total, lost = two_sum(self.rounded, block.cast(F64))
        return Total(total, self.lost + lost if block.type is F64 else self.lost)

    def value(self, type_: Scalar) -> Node:
        """What an infinite sum loses is NaN, and of no use."""
        is_of_use = (fold.apply("abs", self.lost) < math.inf) & self.lost.ne(0)
        return fold.select(is_of_use, self.rounded + self.lost, self.rounded).cast(type_)


def sum_of(terms: Sequence[Node], type_: Scalar) -> Node:
    """The whole order, as one expression."""
    zero, sums = const(-0.0, type_), []
    for first in range(0, max(len(terms), 1), BLOCK):
        block = terms[first : first + BLOCK]
        sums.append(block_sum([sum(block[k::PARTIALS], zero) for k in range(PARTIALS)], const(len(block))))
    return sums[0] if len(sums) == 1 else reduce(Total.plus, sums, Total()).value(type_)
