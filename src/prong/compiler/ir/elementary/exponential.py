"""`exp`, `exp2` and `expm1`.

exp(x) = 2**n * exp(r), with n the nearest integer to x / log(2), so that |r| <= log(2) / 2
"""

import math

from prong.compiler.ir.elementary.coefficients import EXP, EXP2, EXPM1, LN2
from prong.compiler.ir.elementary.operands import (
    Operand,
    fma,
    nearest_integer,
    polynomial,
    power_of_two,
    rarely,
    scaled,
    select,
)
from prong.compiler.ir.elementary.pairs import Pair, exact_sum, ordered_sum, product_added


def limit(x: Operand) -> float:
    """Beyond it, either way, `exp2` is 0 or infinite."""
    return x.format.bias + x.format.fraction_bits + 2.0


def exp(x: Operand) -> Operand:
    n, (high, low) = nearest_integer(x, 1 / math.log(2)), LN2[x.type]
    exact = fma(n, -high, x)
    r, linear = fma(n, -low, exact), ordered_sum(x.like(1), exact)
    fraction = linear.high + fma(r * r, polynomial(r, EXP[x.type]), fma(n, -low, linear.low))
    return _result(x, math.log(2), n, fraction)


def exp2(x: Operand) -> Operand:
    n = nearest_integer(x, 1)
    r, (high, low) = x - n, LN2[x.type]
    linear = product_added(r, high, 1)
    return _result(x, 1, n, linear.high + fma(r * r, polynomial(r, EXP2[x.type]), fma(r, low, linear.low)))


def expm1(x: Operand) -> Operand:
    n, excess = _reduced(x.at_least(-2.0 * x.format.fraction_bits))
    scale = power_of_two(n)
    usual = _less_one(scale, exact_sum(scale, -1), excess).rounded().with_sign_of(x)
    return rarely(x > (x.format.bias - 1) * math.log(2), lambda: [x.apply("exp")], usual)[0]


def precise_exp(x: Operand, correction: Operand | None = None) -> tuple[Operand, Pair]:
    """`n` and `exp(r)`, for `x + correction`."""
    n, excess = _reduced(x, correction)
    return n, ordered_sum(x.like(1), excess.high).plus_small(excess.low)


def precise_expm1(x: Operand) -> Pair:
    """For `x <= 0`, while `exp(x)` is normal."""
    n, excess = _reduced(x)
    scale = power_of_two(n)
    return _less_one(scale, ordered_sum(x.like(-1), scale), excess)


def is_moderate(x: Operand, per_doubling: float = math.log(2)) -> Operand:
    """Whether 2**n is a normal number."""
    return abs(x) < (x.format.bias - 2) * per_doubling


def extreme(x: Operand, n: Operand, fraction: Operand, per_doubling: float = math.log(2)) -> Operand:
    """`fraction * 2**n`, whatever `x` is. Some processors take long to underflow, so what vanishes skips that."""
    is_inside = abs(x) < limit(x) * per_doubling
    return select(is_inside, scaled(fraction, select(is_inside, n, 0)), select(x < 0, 0, x * math.inf))


def _result(x: Operand, per_doubling: float, n: Operand, fraction: Operand) -> Operand:
    usual = fraction * power_of_two(n)
    return rarely(~is_moderate(x, per_doubling), lambda: [extreme(x, n, fraction, per_doubling)], usual)[0]


def _reduced(x: Operand, correction: Operand | None = None) -> tuple[Operand, Pair]:
    """`n` and `exp(r) - 1`, which is r + r**2 / 2 in a pair and then the rest."""
    n, (high, low) = nearest_integer(x, 1 / math.log(2)), LN2[x.type]
    r, error = ordered_sum(fma(n, -high, x), n * -low if correction is None else fma(n, -low, correction))
    leading = product_added(r * 0.5, r, r)
    small = leading.low + fma(error, leading.high, error)
    return n, Pair(leading.high, fma(r * r * r, polynomial(r, EXPM1[x.type]), small))


def _less_one(scale: Operand, scale_less_one: Pair, excess: Pair) -> Pair:
    high, low = product_added(scale, excess.high, scale_less_one.high)
    return Pair(high, fma(scale, excess.low, low + scale_less_one.low))
