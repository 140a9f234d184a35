"""Numbers of about twice the precision, as the unevaluated sum of two floats.

A function that keeps its leading terms in a pair rounds just once where it matters, in `Pair.rounded`.
"""

from __future__ import annotations

from typing import NamedTuple

from prong.compiler.ir.elementary.operands import Operand, fma, select


class Pair(NamedTuple):
    high: Operand
    low: Operand

    def rounded(self) -> Operand:
        return self.high + self.low

    def normalized(self) -> Pair:
        """With `low` below the last place of `high`. Products, quotients and roots need that of their operands."""
        return ordered_sum(self.high, self.low)

    def plus_small(self, term: Operand) -> Pair:
        return Pair(self.high, self.low + term)

    def negated(self) -> Pair:
        return Pair(-self.high, -self.low)


def choose(condition: Operand, a: Pair, b: Pair) -> Pair:
    return Pair(select(condition, a.high, b.high), select(condition, a.low, b.low))


def ordered_sum(large: Operand, small: Operand) -> Pair:
    """Dekker's sum. It is exact if `large` is a multiple of the last place of `small`, as it is if it is the larger."""
    high = large + small
    return Pair(high, (large - high) + small)


def exact_sum(a: Operand, b: Operand | float) -> Pair:
    """Knuth's sum."""
    high = a + b
    from_b = high - a
    return Pair(high, (a - (high - from_b)) + (b - from_b))


def exact_product(a: Operand, b: Operand | float) -> Pair:
    high = a * b
    return Pair(high, fma(a, b, -high))


def product_added(a: Operand, b: Operand | float, c: Operand | float) -> Pair:
    """`a * b + c`, where the product is so small beside `c` that the sum less `c` is exact."""
    high = fma(a, b, c)
    return Pair(high, fma(a, b, c - high))


def total(a: Pair, b: Pair) -> Pair:
    return exact_sum(a.high, b.high).plus_small(a.low + b.low)


def times(a: Pair, b: Operand) -> Pair:
    high, low = exact_product(a.high, b)
    return Pair(high, fma(a.low, b, low))


def product(a: Pair, b: Pair) -> Pair:
    high, low = exact_product(a.high, b.high)
    return Pair(high, fma(a.low, b.high, fma(a.high, b.low, low)))


def quotient(a: Pair, b: Pair) -> Pair:
    inverse = 1 / b.high
    high = a.high * inverse
    return Pair(high, fma(-high, b.low, fma(-high, b.high, a.high) + a.low) * inverse)


def square_root(a: Pair) -> Pair:
    high = a.high.apply("sqrt")
    return Pair(high, (fma(-high, high, a.high) + a.low) / (high + high).at_least(high.format.least_normal))
