"""`pow`, `cbrt` and `hypot`.

Each is within a small part of the last place before its final rounding, so a result that a float can hold is exact.
"""

import functools
import math
import operator
from collections.abc import Callable

from prong.compiler.ir.elementary import exponential, logarithm
from prong.compiler.ir.elementary.coefficients import CBRT
from prong.compiler.ir.elementary.operands import (
    Operand,
    fma,
    is_whole,
    nearest_integer,
    polynomial,
    power_of_two,
    rarely,
    select,
)
from prong.compiler.ir.elementary.pairs import exact_product, ordered_sum, square_root


def cube(x: Operand) -> Operand:
    high, low = exact_product(x, x)
    return fma(high, x, _if_finite(low * x))


def fourth_power(x: Operand) -> Operand:
    high, low = exact_product(x, x)
    return fma(high, high, _if_finite((low + low) * high))


def _if_finite(correction: Operand) -> Operand:
    return select(abs(correction) < math.inf, correction, 0)


# `ir/fold.py` puts these in place of `pow` when the exponent is a constant, so `pow` must give their very bits.
_SHORT_CUTS: dict[float, Callable[[Operand], Operand]] = {
    -1: lambda x: 1 / x,
    0.5: lambda x: select(x.eq(-math.inf), math.inf, x.apply("sqrt") + 0.0),
    2: lambda x: x * x,
    3: cube,
    4: fourth_power,
}


def power(x: Operand, y: Operand) -> Operand:
    """exp(y * log|x|), with the logarithm and the product in pairs."""
    log = logarithm.precise_log(abs(x))
    high, low = exact_product(y, log.high)
    n, fraction = exponential.precise_exp(high, fma(y, log.low, low))
    rounded = fraction.rounded()

    def special() -> list[Operand]:
        is_ordinary = (abs(x) > 0) & (abs(x) < math.inf)
        exponent = select(is_ordinary, high, y * logarithm.special_log(abs(x)))
        size = select(y.eq(0) | abs(x).eq(1), 1, exponential.extreme(exponent, n, rounded))
        signed = select(is_whole(y) & ~is_whole(y * 0.5), size.with_sign_of(x), size)
        return [select(is_ordinary & (x < 0) & ~is_whole(y), -math.nan, signed)]

    is_usual = (x > 0) & (x < math.inf) & exponential.is_moderate(high)
    (general,) = rarely(~is_usual, special, rounded * power_of_two(n))

    def short_cut() -> list[Operand]:
        result = general
        for exponent, function in _SHORT_CUTS.items():
            result = select(y.eq(exponent), function(x), result)
        return [result]

    return rarely(functools.reduce(operator.or_, map(y.eq, _SHORT_CUTS)), short_cut, general)[0]


def cbrt(x: Operand) -> Operand:
    """An estimate for x / 8**k, and a step of Halley's method, which triples its digits."""
    size = abs(x)
    n, m = logarithm.split(size)
    k = nearest_integer(n, 1 / 3)
    rest = fma(k, -3, n)  # -1, 0 or 1
    up, down = 2 ** (1 / 3), 2 ** (-1 / 3)
    root = polynomial(m - 1, CBRT[x.type], by_horner=0) * polynomial(rest, (1, (up - down) / 2, (up + down) / 2 - 1))
    reduced, square = m * power_of_two(rest), exact_product(root, root)
    residue = fma(-square.low, root, fma(-square.high, root, reduced))
    root = fma(root, residue / fma(residue, -2, reduced * 3), root)
    return select((size > 0) & (size < math.inf), (root * power_of_two(k)).with_sign_of(x), x)


def hypot(x: Operand, y: Operand) -> Operand:
    x, y, own = abs(x), abs(y), x.format
    small, large = select(x < y, x, y), select(x < y, y, x)
    exponent = large.at_least(own.least_normal).at_most(1 / own.least_normal).reinterpret()
    exponent &= (2 * own.bias + 1) << own.fraction_bits
    inverse = (x.like(2.0**own.bias).reinterpret() - exponent).reinterpret()
    first, second = (exact_product(side, side) for side in (large * inverse, small * inverse))
    root = square_root(ordered_sum(first.high, second.high).plus_small(first.low + second.low))
    return select(x.eq(math.inf) | y.eq(math.inf), math.inf, root.rounded() * exponent.reinterpret())
