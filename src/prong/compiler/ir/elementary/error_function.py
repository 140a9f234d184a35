"""`erf` and `erfc`.

    erf(x0 + d) = erf(x0) + erf'(x0) * (the integral of exp(-2 * x0 * t - t**2) from 0 to d), with x0 from a table
    erfc(x) = exp(-x**2) * (x + b + R(t)) / (sqrt(pi) * (x * (x + b) + c)), with t = (x - k) / (x + k)

The table holds `erf(x) - min(x, 1)` and its slope, which are so small that their rounding hardly counts. The quotient
in `erfc` is right to two parts in a hundred without `R`, so only it needs pairs, and the polynomial does not.
"""

import decimal
import functools
import math

import numpy as np

from prong.compiler.ir.elementary.coefficients import ERFC, ERFC_LARGEST, ERFC_SHAPE, ROOT_PI
from prong.compiler.ir.elementary.exponential import precise_exp
from prong.compiler.ir.elementary.operands import Operand, Table, fma, look_up, polynomial, power_of_two, scaled, select
from prong.compiler.ir.elementary.pairs import Pair, exact_product, exact_sum, ordered_sum, product, quotient, times
from prong.compiler.ir.types import F64, Scalar

_ROWS_PER_UNIT = 128
_SATURATED = 6  # `erf` rounds to 1 from here
# Of the integral over d: row j has the coefficients of d**(2 * j) * (x0 * d)**i.
_SERIES = [
    [(-2) ** i * (-1) ** j / (math.factorial(i) * math.factorial(j) * (i + 2 * j + 1)) for i in range(count)]
    for j, count in enumerate((6, 4, 2, 1))
]


def erf(x: Operand) -> Operand:
    size, shifter = abs(x), x.format.shifter / _ROWS_PER_UNIT
    shifted = select(size < _SATURATED, size, _SATURATED) + shifter  # NaN too needs a row
    value, slope = look_up(_table(x.type), shifted.reinterpret() & 1023)
    x0 = shifted - shifter
    d, is_below_one = size.at_most(_SATURATED) - x0, x0 < 1
    square, cross, excess = d * d, x0 * d, x.like(_SERIES[-1][0])
    for row in reversed(_SERIES[1:-1]):
        excess = fma(excess, square, polynomial(cross, row, by_horner=len(row) - 1))
    excess = fma(polynomial(cross, _SERIES[0][1:], by_horner=4), cross, excess * square)
    mean_slope = fma(slope + select(is_below_one, x.like(1), 0), excess, slope)
    return (select(is_below_one, size, 1) + fma(d, mean_slope, value)).with_sign_of(x)


@functools.cache
def _table(type_: Scalar) -> Table:
    """By erf(x) = erf'(x) * (x + 2 * x**3 / 3 + 4 * x**5 / (3 * 5) + ...)."""
    rows = []
    with decimal.localcontext(decimal.Context(prec=36)):
        root_pi = sum(map(decimal.Decimal, ROOT_PI[F64]))
        for row in range(_SATURATED * _ROWS_PER_UNIT + 1):
            x = term = series = decimal.Decimal(row) / _ROWS_PER_UNIT
            slope, growth, odd = 2 * (-x * x).exp() / root_pi, 2 * x * x, 3
            while series + (term := term * growth / odd) != series:
                series, odd = series + term, odd + 2
            rows.append((float(slope * series - x.min(1)), float(slope - (x < 1))))
    return Table(f"erf_table_{type_}", np.array(rows, type_.dtype))


def erfc(x: Operand) -> Operand:
    (b, c, k), (largest,) = ERFC_SHAPE[x.type], ERFC_LARGEST[x.type]
    size = abs(x).at_most(largest)
    n, gaussian = precise_exp(*exact_product(-size, size))
    shifted = exact_sum(size, b)
    high, low = times(shifted, size)
    below = exact_sum(high, c).plus_small(low)
    below = product(below, Pair(*map(x.like, ROOT_PI[x.type])))
    rest = polynomial((size - k) / (size + k), ERFC[x.type], by_horner=3)
    above = ordered_sum(shifted.high, rest).plus_small(shifted.low)
    high, low = product(gaussian.normalized(), quotient(above, below))
    scale = -power_of_two(n.at_least(-x.format.fraction_bits))
    reflected = ordered_sum(x.like(2), high * scale)
    return select(x < 0, reflected.high + fma(low, scale, reflected.low), scaled(high + low, n))
