"""`sin`, `cos` and `tan`.

    |x| = n * pi/2 + r, with |r| <= pi/4, and then the sine or the cosine of r, as n says

Three floats' worth of pi/2 leave `r` accurate up to `_LARGEST`. Beyond it float32 goes to the float64 function, and
float64 to the C library's.
"""

import math

from prong.compiler.ir.elementary.coefficients import COS, HALF_PI, SIN
from prong.compiler.ir.elementary.operands import Operand, fma, from_libm, polynomial, rarely, select
from prong.compiler.ir.elementary.pairs import Pair, choose, exact_product, ordered_sum, product_added, quotient
from prong.compiler.ir.types import F32, F64

_LARGEST = {F32: 2.0**16, F64: 2.0**40}


def sin(x: Operand) -> Operand:
    n, r = _reduced(x)
    size = select(_is_odd(n), _cosine(r).rounded(), _sine(r).rounded())
    return _unless_huge("sin", x, _flipped(size, (n << x.type.bits - 2) ^ x.reinterpret()))


def cos(x: Operand) -> Operand:
    n, r = _reduced(x)
    size = select(_is_odd(n), _sine(r).rounded(), _cosine(r).rounded())
    return _unless_huge("cos", x, _flipped(size, n + 1 << x.type.bits - 2))


def tan(x: Operand) -> Operand:
    n, r = _reduced(x)
    sine, cosine, is_odd = _sine(r, precisely=True).normalized(), _cosine(r).normalized(), _is_odd(n)
    size = quotient(choose(is_odd, cosine, sine), choose(is_odd, sine, cosine)).rounded()
    return _unless_huge("tan", x, _flipped(size, (n << x.type.bits - 1) ^ x.reinterpret()))


def _reduced(x: Operand) -> tuple[Operand, Pair]:
    """Bits that end with those of `n`, and `r`."""
    size, (first, second, third) = abs(x), HALF_PI[x.type]
    shifted = fma(size, 2 / math.pi, x.format.shifter)
    n = shifted - x.format.shifter
    middle = exact_product(n, -second)
    r = ordered_sum(fma(n, -first, size), middle.high)
    return shifted.reinterpret(), r.plus_small(fma(n, -third, middle.low))


def _sine(r: Pair, precisely: bool = False) -> Pair:
    x, series = r.high, SIN[r.high.type]
    square = exact_product(x, x)
    cube = exact_product(square.high, x)
    small = fma(r.low * -0.5, square.high, r.low)
    if precisely:
        small = fma(fma(square.low, x, cube.low), series[0], small)
    return Pair(x, fma(cube.high, polynomial(square.high, series), small))


def _cosine(r: Pair) -> Pair:
    x = r.high
    square, (high, low) = x * x, product_added(x * -0.5, x, 1)
    return Pair(high, fma(square * square, polynomial(square, COS[x.type], by_horner=0), fma(-x, r.low, low)))


def _is_odd(n: Operand) -> Operand:
    return (n & 1).eq(1)


def _flipped(x: Operand, bits: Operand) -> Operand:
    """Negated where the first of `bits` is set."""
    return (x.reinterpret() ^ bits & 1 << x.type.bits - 1).reinterpret()


def _unless_huge(name: str, x: Operand, usual: Operand) -> Operand:
    def huge() -> list[Operand]:
        return [from_libm(name, x) if x.type is F64 else x.cast(F64).apply(name).cast(F32)]

    return rarely(abs(x) > _LARGEST[x.type], huge, usual)[0]
