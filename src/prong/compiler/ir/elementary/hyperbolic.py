"""The hyperbolic functions and their inverses: the textbook formulas, in pairs, so that cancellation does no harm."""

import math

from prong.compiler.ir.elementary.exponential import limit, precise_exp, precise_expm1
from prong.compiler.ir.elementary.logarithm import log_of_pair
from prong.compiler.ir.elementary.operands import Operand, power_of_two, scaled, select
from prong.compiler.ir.elementary.pairs import (
    Pair,
    choose,
    exact_product,
    exact_sum,
    ordered_sum,
    quotient,
    square_root,
)


def sinh(x: Operand) -> Operand:
    return _odd(x, _half_sum(x, -1))


def cosh(x: Operand) -> Operand:
    return _half_sum(x, 1)


def tanh(x: Operand) -> Operand:
    """-e / (2 + e), with e = expm1(-2|x|)."""
    e = precise_expm1(abs(x).at_most(x.format.fraction_bits / 2) * -2).normalized()
    return quotient(e, ordered_sum(x.like(2), e.high).plus_small(e.low)).rounded().with_sign_of(x)


def asinh(x: Operand) -> Operand:
    return _odd(x, _area(abs(x), 1))


def acosh(x: Operand) -> Operand:
    return select(x < 1, -math.nan, _area(x, -1))


def atanh(x: Operand) -> Operand:
    size, one = abs(x), x.like(1)
    usual = log_of_pair(quotient(ordered_sum(one, size), ordered_sum(one, -size))) * 0.5
    return _odd(x, select(size < 1, usual, select(size.eq(1), x.like(math.inf), math.nan)))


def _odd(x: Operand, size: Operand) -> Operand:
    return select(abs(x) < x.format.negligible, x, size.with_sign_of(x))


def _half_sum(x: Operand, sign: int) -> Operand:
    """(exp|x| + sign * exp(-|x|)) / 2."""
    n, rising = precise_exp(abs(x).at_most(limit(x) * math.log(2)))
    rising = rising.normalized()
    falling = quotient(Pair(power_of_two(n.at_most(x.format.fraction_bits) * -2) * sign, x.like(-0.0)), rising)
    return scaled(ordered_sum(rising.high, falling.high).plus_small(rising.low + falling.low).rounded(), n - 1)


def _area(x: Operand, sign: int) -> Operand:
    """log(x + sqrt(x**2 + sign)), which is log(2 * x) once `x` is large."""
    square = exact_product(x, x)
    root = square_root(exact_sum(square.high, sign).plus_small(square.low).normalized())
    total = exact_sum(x, root.high).plus_small(root.low)
    is_large = x > 4 / x.format.negligible
    result = log_of_pair(choose(is_large, Pair(x, x.like(0)), total), select(is_large, x.like(1), 0))
    return select(x < math.inf, result, x)
