"""`log`, `log2`, `log10` and `log1p`.

    log(x) = n * log(2) + log(1 + f), with x = 2**n * (1 + f) and 1 + f between sqrt(1/2) and sqrt(2)
    log(1 + f) = 2 * atanh(t / 2) = t + t**3 / 12 + t**5 / 80 + ..., with t = f / (1 + f / 2)

The terms after `t` are a hundredth of it at most, so with `t` in a pair the result is nearly always the nearest float.
"""

import math

from prong.compiler.ir.elementary.coefficients import LOG, LOG2_E, LOG10_E, PRECISE_LOG, SHORT_LN2, TWELFTH
from prong.compiler.ir.elementary.operands import Operand, fma, polynomial, power_of_two, rarely, select
from prong.compiler.ir.elementary.pairs import (
    Pair,
    exact_product,
    exact_sum,
    ordered_sum,
    product,
    product_added,
    times,
)


def log(x: Operand) -> Operand:
    n, f, special = _split_checked(x)
    return _sum(n, _ratio(f), special).rounded()


def log2(x: Operand) -> Operand:
    return _rescaled(x, LOG2_E[x.type])


def log10(x: Operand) -> Operand:
    return _rescaled(x, LOG10_E[x.type])


def log1p(x: Operand) -> Operand:
    whole = exact_sum(x, 1)
    usual = select(abs(x) < x.format.epsilon / 4, x, log_of_pair(whole))
    return rarely(~((x > -1) & (x < math.inf)), lambda: [special_log(whole.high)], usual)[0]


def log_of_pair(x: Pair, doublings: Operand | None = None) -> Operand:
    """Of `x * 2**doublings`, for a positive normal `x`."""
    n, m = _split_normal(x.high)
    f, error = ordered_sum(m - 1, x.low * power_of_two(-n.at_most(n.format.bias - 1)))
    n = n if doublings is None else n + doublings
    return _sum(n, _ratio(f, error), n).rounded()


def precise_log(x: Operand) -> Pair:
    """To about twelve bits more than a float has, for a positive finite `x`. The pair is normalized."""
    n, m = split(x)
    t, error = _ratio(m - 1)
    square, series, twelfth = exact_product(t, t), PRECISE_LOG[x.type], TWELFTH[x.type]
    factor = product_added(square.high, polynomial(square.high, series), twelfth[0])
    factor = factor.plus_small(fma(square.low, series[0], twelfth[1]))
    rest = product(times(square, t), factor)
    slope = polynomial(square.high, (1, 1 / 4, 1 / 16, 1 / 64), by_horner=0)
    leading = _with_exponent(n, t)
    high, low = ordered_sum(leading.high, rest.high)
    small = fma(error, slope, fma(n, SHORT_LN2[x.type][1], leading.low))
    return ordered_sum(high, low + (rest.low + small))


def special_log(x: Operand) -> Operand:
    """Of what is not a positive finite number."""
    return select(x.eq(0), -math.inf, select(x < 0, -math.nan, x))


def split(x: Operand) -> tuple[Operand, Operand]:
    """`n` and `1 + f`, for a positive finite number. Any other gives finite ones too."""
    is_subnormal, width = x < x.format.least_normal, x.format.fraction_bits
    n, m = _split_normal(select(is_subnormal, x * 2.0**width, x))
    return n - select(is_subnormal, x.like(width), 0), m


def _split_normal(x: Operand) -> tuple[Operand, Operand]:
    width, least = x.format.fraction_bits, x.like(math.sqrt(0.5)).reinterpret()
    bits = x.reinterpret() + (x.like(1).reinterpret() - least)  # the exponent now goes up at sqrt(2), and not at 2
    # The exponent becomes the last bits of a float, since AVX2 cannot convert 64-bit integers.
    shifted = (bits >> width | x.like(2.0**width).reinterpret()).reinterpret()
    return shifted - (2.0**width + x.format.bias), ((bits & (1 << width) - 1) + least).reinterpret()


def _split_checked(x: Operand) -> tuple[Operand, Operand, Operand]:
    """`n`, `f`, and what multiplies the low part of log(2): `n`, or the result itself if that is not finite."""

    def unusual() -> tuple[Operand, Operand, Operand]:
        n, m = split(x)
        return n, m, select((x > 0) & (x < math.inf), n, special_log(x))

    n, m = _split_normal(x)
    n, m, special = rarely((x < x.format.least_normal) | ~(x < math.inf), unusual, n, m, n)
    return n, m - 1, special


def _ratio(f: Operand, error: Operand | None = None) -> Pair:
    """`t`, for `f + error`."""
    inverse = 1 / fma(f, 0.5, 1)
    t = f * inverse
    residue = fma(t, f * -0.5, f - t)
    return Pair(t, (residue if error is None else fma(error, inverse, residue)) * inverse)


def _with_exponent(n: Operand, t: Operand) -> Pair:
    log_two = SHORT_LN2[n.type][0]
    high = fma(n, log_two, t)
    return Pair(high, fma(n, log_two, -high) + t)


def _sum(n: Operand, t: Pair, special: Operand) -> Pair:
    square, (high, low) = t.high * t.high, _with_exponent(n, t.high)
    small = fma(special, SHORT_LN2[n.type][1], low + t.low)
    return Pair(high, fma(square * t.high, polynomial(square, LOG[n.type], by_horner=0), small))


def _rescaled(x: Operand, factor: tuple[float, ...]) -> Operand:
    n, f, special = _split_checked(x)
    high, low = _sum(n, _ratio(f), special)
    return fma(high, factor[0], fma(low, factor[0], high * factor[1]))
