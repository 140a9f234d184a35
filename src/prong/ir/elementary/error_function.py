"""`erf` and `erfc`.

    erf(x) = x + x * P(x**2) up to the x0 at which it is 3/4, and 1 - exp(Q(x - x0)) / 4 from there
    erfc(x) = exp(-x**2) * (x + b + R(t)) / (sqrt(pi) * (x * (x + b) + c)), with t = (x - k) / (x + k)

Without `R` the quotient is right to two parts in a hundred, so only it needs pairs, and the polynomial does not.
"""

from prong.ir.elementary.coefficients import ERF_FAR, ERF_NEAR, ERF_RANGE, ERFC, ERFC_LARGEST, ERFC_SHAPE, ROOT_PI
from prong.ir.elementary.exponential import exp_unscaled, precise_exp
from prong.ir.elementary.operands import Operand, fma, polynomial, power_of_two, scaled, select
from prong.ir.elementary.pairs import Pair, exact_product, exact_sum, ordered_sum, product, quotient, times


def erf(x: Operand) -> Operand:
    middle, largest = ERF_RANGE[x.type]
    size = abs(x).at_most(largest)
    near = fma(size, polynomial(size * size, ERF_NEAR[x.type], by_horner=3), size)
    n, fraction = exp_unscaled(polynomial(size - middle, ERF_FAR[x.type], by_horner=2))
    return select(size < middle, near, fma(-fraction, power_of_two(n - 2), 1)).with_sign_of(x)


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
