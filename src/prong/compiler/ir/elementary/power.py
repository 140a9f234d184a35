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
from prong.compiler.ir.elementary.pairs import Pair, choose, exact_product, ordered_sum, product, quotient, square_root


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


_EXPONENT_BITS = 5


def is_simple_exponent(y: float | None) -> bool:
    """Whether it is small, and whole or a half, so that a few products make the power."""
    return y is not None and 0 < abs(y) < 2**_EXPONENT_BITS and (2.0 * y).is_integer()


def power(x: Operand, y: Operand) -> Operand:
    """Which way an element goes depends on that element alone. Lanes skip the ways that none of them takes."""
    is_simple = is_whole(y + y) & (abs(y) > 0) & (abs(y) < 2**_EXPONENT_BITS)
    is_short = functools.reduce(operator.or_, map(y.eq, _SHORT_CUTS))

    def simply() -> list[Operand]:
        results = rarely(~is_short, lambda: [_by_squaring(x, y)], x)
        for exponent, function in _SHORT_CUTS.items():
            results = rarely(y.eq(exponent), lambda f=function: [f(x)], *results)  # type: ignore[misc]
        return results

    (simple,) = rarely(is_simple, simply, x)
    return rarely(~(is_short | (is_simple & simple.eq(simple))), lambda: [_by_logarithm(x, y)], simple)[0]


def power_by_constant(x: Operand, y: float) -> Operand:
    """The bits of `power`, for a simple exponent that has no short cut, in code that is short enough to inline."""
    simple = _by_squaring(x, x.like(y))
    return rarely(~simple.eq(simple), lambda: [x.apply("pow", y)], simple)[0]


def _by_squaring(x: Operand, y: Operand) -> Operand:
    """In pairs. NaN where those could overflow or underflow."""
    size, zero, count = abs(x), x.like(0), abs(y).apply("trunc")

    def is_odd(number: Operand) -> Operand:
        return is_whole(number) & ~is_whole(number * 0.5)

    def from_bit(bit: int, base: Pair, total: Pair) -> list[Operand]:
        rest = (count * 2.0**-bit).apply("trunc")
        is_first = (rest * 2.0**bit).eq(abs(y))
        total = choose(is_odd(rest), choose(is_first, base, product(total, base)), total)
        if bit + 1 == _EXPONENT_BITS:
            return list(total)
        return rarely(
            rest > 1,
            lambda: from_bit(bit + 1, product(base, base) if bit else exact_product(size, size), total),
            *total,
        )

    root = Pair(*rarely(~is_whole(y), lambda: square_root(Pair(size, zero)), zero, zero))
    total = Pair(*from_bit(0, Pair(size, zero), root))
    (result,) = rarely(y < 0, lambda: [quotient(Pair(x.like(1), zero), total).rounded()], total.rounded())
    limit = x.format.least_normal / x.format.epsilon**2
    is_moderate = (size > limit) & (total.high > limit) & (total.high < 1 / limit)
    is_right = (is_moderate | (x.eq(0) & (y > 0))) & (is_whole(y) | ~(x < 0))
    return select(is_right, select(is_odd(y), result.with_sign_of(x), result), math.nan)


def _by_logarithm(x: Operand, y: Operand) -> Operand:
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
    return rarely(~is_usual, special, rounded * power_of_two(n))[0]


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
