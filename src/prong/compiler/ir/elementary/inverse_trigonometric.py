"""`atan`, `atan2`, `asin` and `acos`. Each is a multiple of pi/4, plus or minus the series of an argument up to 1/2.

atan(a / b) = pi/2 - atan(b / a) = pi/4 + atan((a - b) / (a + b))
asin(x) = pi/2 - 2 * asin(sqrt((1 - x) / 2))
"""

import math

from prong.compiler.ir.elementary.coefficients import ASIN, ATAN, SHORT_QUARTER_PI
from prong.compiler.ir.elementary.operands import Operand, fma, polynomial, rarely, select
from prong.compiler.ir.elementary.pairs import Pair, ordered_sum, quotient, square_root


def atan(x: Operand) -> Operand:
    size = abs(x).at_most(x.format.epsilon**-2)
    is_steep = size > 1
    eighths, angle = _first_octant(select(is_steep, 1, size), select(is_steep, size, 1))
    return _turned(select(is_steep, 2 - eighths, eighths), select(is_steep, x.like(-1), 1), angle).with_sign_of(x)


def atan2(y: Operand, x: Operand) -> Operand:
    own, is_steep = x.format, abs(x) < abs(y)
    small, large = select(is_steep, abs(x), abs(y)), select(is_steep, abs(y), abs(x))
    # Scaled, the sum and the reciprocal do not overflow, and the residue of the division does not underflow.
    scale = select(large > 2.0 ** (own.bias // 2), x.like(2.0**-8), 4 / own.epsilon**2)
    small, large = rarely(
        large.eq(math.inf),
        lambda: (select(small < math.inf, 0, small.at_most(1)), x.like(1)),
        small * scale,
        (large * scale).at_least(own.least_normal),
    )
    eighths, angle = _first_octant(small, large)
    eighths, side = select(is_steep, 2 - eighths, eighths), x.like(1).with_sign_of(x)
    return _turned(fma(eighths - 2, side, 2), select(is_steep, -side, side), angle).with_sign_of(y)


def asin(x: Operand) -> Operand:
    is_large, angle = _arcsine(abs(x))
    return _turned(select(is_large, x.like(2), 0), select(is_large, x.like(-2), 1), angle).with_sign_of(x)


def acos(x: Operand) -> Operand:
    (is_large, angle), side = _arcsine(abs(x)), x.like(1).with_sign_of(x)
    return _turned(select(is_large, fma(side, -2, 2), 2), select(is_large, side + side, -side), angle)


def _first_octant(small: Operand, large: Operand) -> tuple[Operand, Pair]:
    """atan(small / large), as eighths of a turn and the rest."""
    eighths = select(small + small < large, small.like(0), 1)
    above = Pair(fma(-eighths, large, small), small.like(-0.0))
    t, error = quotient(above, ordered_sum(large, eighths * small))
    square = t * t
    return eighths, Pair(t, fma(square, fma(t, polynomial(square, ATAN[t.type]), -error), error))


def _arcsine(size: Operand) -> tuple[Operand, Pair]:
    """Whether `size` is above 1/2, and the arcsine of the reduced argument."""
    is_large, gap = size > 0.5, fma(size, -0.5, 0.5)
    root = square_root(Pair(gap, size.like(-0.0)))
    s, square = select(is_large, root.high, size), select(is_large, gap, size * size)
    return is_large, Pair(s, fma(s * square, polynomial(square, ASIN[s.type]), select(is_large, root.low, 0)))


def _turned(eighths: Operand, factor: Operand, angle: Pair) -> Operand:
    """eighths * pi/4 + factor * angle."""
    first, second = SHORT_QUARTER_PI[factor.type]
    high, low = ordered_sum(eighths * first, factor * angle.high)
    return high + fma(factor, angle.low, fma(eighths, second, low))
