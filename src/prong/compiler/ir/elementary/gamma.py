"""`lgamma`, in a pair, and `tgamma` as its exponential.

    up to 7.5:    gamma(k + u) = gamma(2 + u) * (2 + u) * ... * (k - 1 + u), with k whole and |u| <= 1/2
    from there:   lgamma(x) = (x - 1/2) * (log(x) - 1) + (log(2 * pi) - 1) / 2 + P(1 / x**2) / x
    below -1/2:   gamma(-x) = pi / (sin(pi * u) * x * gamma(x)), and pi / sin(pi * u) is a product of two gammas

The terms of the last cancel near the zeros that `lgamma` has below -2. Its error there is within the last place of 1,
but not of the result.
"""

import math

from prong.compiler.ir.elementary.coefficients import LGAMMA, LGAMMA_LOWS, STIRLING, STIRLING_CONSTANT
from prong.compiler.ir.elementary.exponential import limit, precise_exp
from prong.compiler.ir.elementary.logarithm import precise_log
from prong.compiler.ir.elementary.operands import (
    Operand,
    fma,
    is_whole,
    nearest_integer,
    polynomial,
    rarely,
    scaled,
    select,
)
from prong.compiler.ir.elementary.pairs import Pair, choose, ordered_sum, product, product_added, times, total

_LARGEST_K = 7


def lgamma(x: Operand) -> Operand:
    return _log_gamma(x).high


def tgamma(x: Operand) -> Operand:
    (high, low), bound = _log_gamma(x), limit(x) * math.log(2)
    n, fraction = precise_exp(high.at_most(bound).at_least(-bound), select(abs(high) < bound, low, 0))
    size = scaled(fraction.rounded(), n)
    signed = select(is_whole(x.apply("trunc") * 0.5), size.with_sign_of(x), size)
    return select((x < 0) & is_whole(x), math.nan, signed)


def _log_gamma(x: Operand) -> Pair:
    """Normalized. Where it is not finite, `low` means nothing."""
    is_reflected = x < -0.5
    size = select(is_reflected, -x, x)
    usual = _without_reflection(size)

    def unusual() -> Pair:
        high, low = choose(is_reflected, total(_log_of_reflection(size), usual.negated()).normalized(), usual)
        is_infinite = (is_whole(x) & ~(x > 0)) | ((x > 0) & ~(high < math.inf)) | x.eq(math.inf)
        return Pair(select(is_infinite, math.inf, high), low)

    return Pair(*rarely(is_reflected | x.eq(0) | (x > 2.0 ** (x.format.bias - 12)), unusual, *usual))


def _without_reflection(x: Operand) -> Pair:
    k, is_large = nearest_integer(x, 1), ~(x < _LARGEST_K + 0.5)
    factors = Pair(select(k > 2, x - 1, 1), x.like(-0.0))
    for step in range(2, _LARGEST_K - 1):
        factors = times(factors, select(k > step + 1, x - step, 1))
    divides = (k < 2) | is_large
    own = product_added(select(k.eq(0), x, 0), x, x)  # x, or x * (1 + x) where k is 0
    log = _log_of_size(choose(divides, own, factors))
    near = total(_log_gamma_near_two(x - k), choose(divides, log.negated(), log))

    w, constant = 1 / x, STIRLING_CONSTANT[x.type]
    leading = product(ordered_sum(x, x.like(-0.5)), ordered_sum(log.high, x.like(-1)).plus_small(log.low))
    rest = fma(w, polynomial(w * w, STIRLING[x.type]), constant[1])
    far = ordered_sum(leading.high, x.like(constant[0])).plus_small(leading.low + rest)
    return choose(is_large, far, near).normalized()


def _log_of_reflection(x: Operand) -> Pair:
    """log(gamma(x) * |gamma(-x)|) = log(gamma(2 + u) * gamma(2 - u) / |u * (1 - u**2) * x|)."""
    fraction = x - x.apply("trunc")
    u = fraction - nearest_integer(fraction, 1)
    divisor = times(times(product_added(-u, u, 1), u), x)
    return total(total(_log_gamma_near_two(u), _log_gamma_near_two(-u)), _log_of_size(divisor).negated())


def _log_gamma_near_two(u: Operand) -> Pair:
    """Horner's rule, with its last steps in pairs."""
    series, lows = LGAMMA[u.type], LGAMMA_LOWS[u.type]
    value = Pair(polynomial(u, series[len(lows) :]), u.like(-0.0))
    for high, low in reversed(list(zip(series, lows, strict=False))):
        value = product_added(value.high, u, high).plus_small(fma(value.low, u, low))
    return times(value, u)


def _log_of_size(x: Pair) -> Pair:
    return precise_log(abs(x.high)).plus_small(x.low / x.high)
