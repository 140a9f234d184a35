"""The elementary functions of a complex number, with the branch cuts and the special values of C99's Annex G.

The inverse functions follow Kahan's "Branch Cuts for Complex Elementary Functions". Each circular function is its
hyperbolic one, turned by a right angle.
"""

import math
from collections.abc import Callable

import numpy as np

from prong.compiler.frontend.library.scalars.real_arithmetic import is_finite, is_infinite, is_nan
from prong.compiler.frontend.values.model import Parts
from prong.compiler.ir.fold import apply, select
from prong.compiler.ir.nodes import Node, const, value_of
from prong.compiler.ir.types import F64

Function = Callable[[Parts], Parts]
_LN2 = math.log(2)


def pick(condition: Node, a: Parts, b: Parts) -> Parts:
    return select(condition, a[0], b[0]), select(condition, a[1], b[1])


def is_zero(z: Parts) -> Node:
    return z[0].eq(0) & z[1].eq(0)


def _abs(x: Node) -> Node:
    return apply("abs", x)


def _signed(magnitude: Node | float, sign: Node) -> Node:
    return apply("copysign", magnitude if isinstance(magnitude, Node) else const(magnitude, sign.scalar), sign)


def _exceeds(z: Parts, limit: float) -> Node:
    return (_abs(z[0]) > limit) | (_abs(z[1]) > limit)


def _in_double(function: Function) -> Function:
    """Several roundings in single precision would add up to more than four units in the last place."""
    return lambda z: tuple(part.cast(z[0].scalar) for part in function(tuple(part.cast(F64) for part in z)))


def modulus(z: Parts) -> Node:
    """Scaled by a power of two where a square would leave the range. It is several times as fast as `hypot`."""
    limit, scale = (2.0**500, 2.0**600) if z[0].type is F64 else (2.0**50, 2.0**100)
    size, one = _abs(z[0]) + _abs(z[1]), const(1, z[0].scalar)
    down, up = (select(size > limit, one / s, select(size < 1 / limit, one * s, one)) for s in (scale, 1 / scale))
    x, y = z[0] * down, z[1] * down
    return select(is_infinite(z[0]) | is_infinite(z[1]), one * math.inf, apply("sqrt", x * x + y * y) * up)


def _is_zero_or_nan(x: Node, depth: int = 8) -> bool:
    """By its form, as the real part of `1j * angle` is."""
    if not x.args or not x.args[-1].scalar.is_float or depth == 0:
        return value_of(x) == 0
    args = [_is_zero_or_nan(arg, depth - 1) for arg in x.args]
    if x.op in ("add", "sub", "neg", "cast"):
        return all(args)
    return {"mul": any(args), "div": args[0], "fma": any(args[:2]) and args[-1]}.get(x.op, False)


def exp(z: Parts) -> Parts:
    x, y = z
    if _is_zero_or_nan(x):
        return (x + 1) * apply("cos", y), select(y.eq(0), y, (x + 1) * apply("sin", y))
    # Two halves, so that a result that fits is not lost to an overflow of its modulus.
    large = x > math.log(np.finfo(x.scalar.dtype).max) - 1
    scale = apply("exp", select(large, x * 0.5, x))
    again = select(large, scale, const(1, x.scalar))
    general = scale * apply("cos", y) * again, select(y.eq(0), y, scale * apply("sin", y) * again)
    at_infinity = select(x > 0, x, scale), select(x > 0, y - y, apply("copysign", scale, y))
    return pick(is_infinite(x) & ~is_finite(y), at_infinity, general)


def sqrt(z: Parts) -> Parts:
    x, y = z
    size = apply("abs", x).max(apply("abs", y))
    limits = np.finfo(x.scalar.dtype)
    huge, tiny = size > float(limits.max) / 4, size < float(limits.tiny) * 4
    scale = select(huge, const(0.5, x.scalar), select(tiny, const(2.0**30, x.scalar), const(1, x.scalar)))
    a, b = x * (scale * scale), y * (scale * scale)
    root = apply("sqrt", (apply("abs", a) + apply("hypot", a, b)) * 0.5) / scale
    other = select(is_zero(z), y, y / (root * 2))
    general = pick(x >= 0, (root, other), (apply("abs", other), apply("copysign", root, y)))
    return pick(is_infinite(y), (const(math.inf, x.scalar), y), general)


def log(z: Parts) -> Parts:
    x, y = z
    large, small = _abs(x).max(_abs(y)), _abs(x).min(_abs(y))
    limits, zero = np.finfo(x.scalar.dtype), const(0, x.scalar)
    # The modulus itself may overflow, or be subnormal and so inexact.
    huge, tiny = large > float(limits.max) / 2, large < float(limits.tiny)
    scale = select(huge, zero + 0.5, select(tiny, zero + 2.0**60, zero + 1))
    size = apply("hypot", x * scale, y * scale)
    far = apply("log", size) + select(huge, zero + _LN2, select(tiny, zero - 60 * _LN2, zero))
    near_one = apply("log1p", (large - 1) * (large + 1) + small * small) * 0.5
    return select((size > 0.71) & (size < 1.73), near_one, far), apply("atan2", y, x)


def log10(z: Parts) -> Parts:
    return tuple(part / math.log(10) for part in log(z))


def expm1(z: Parts) -> Parts:
    x, y = z
    half = apply("sin", y * 0.5)
    return apply("expm1", x) * apply("cos", y) - half * half * 2, apply("exp", x) * apply("sin", y)


def log1p(z: Parts) -> Parts:
    """As NumPy has it, with no care for small arguments."""
    return apply("log", apply("hypot", z[0] + 1, z[1])), apply("atan2", z[1], z[0] + 1)


def _hyperbolic(z: Parts, is_odd: bool) -> Parts:
    x, y = z
    # cosh(x) is twice the square of cosh(x / 2) there, so a product that fits need not overflow on the way.
    is_large = _abs(x) > 700
    even, odd = (apply(op, select(is_large, x * 0.5, x)) for op in ("cosh", "sinh"))
    again = select(is_large, even * 2, const(1, F64))
    first, second = (odd, even) if is_odd else (even, odd)
    real, imaginary = first * apply("cos", y) * again, second * apply("sin", y) * again
    real = select(is_infinite(x) & ~is_finite(y), first, real)
    if is_odd:
        return select(x.eq(0) & ~is_finite(y), x, real), select(y.eq(0), y, imaginary)
    return real, select(y.eq(0), y * _signed(1, x), select(x.eq(0) & ~is_finite(y), x, imaginary))


@_in_double
def sinh(z: Parts) -> Parts:
    return _hyperbolic(z, is_odd=True)


@_in_double
def cosh(z: Parts) -> Parts:
    return _hyperbolic(z, is_odd=False)


@_in_double
def tanh(z: Parts) -> Parts:
    x, y = z
    tangent, odd = apply("tan", y), apply("sinh", x)
    secant_squared = 1 + tangent * tangent
    below = 1 + secant_squared * odd * odd
    general = secant_squared * apply("sqrt", 1 + odd * odd) * odd / below, tangent / below
    flat = _signed(1, x), select(is_finite(y), tangent / secant_squared / odd / odd, _signed(0, y))
    real, imaginary = pick((_abs(x) > 22) & (is_finite(y) | is_infinite(x)), flat, general)
    return select(x.eq(0), x, real), select(y.eq(0), y, imaginary)


def _log_of_twice(z: Parts) -> Node:
    """The size of the inverse sine or cosine of a huge number."""
    return apply("log", apply("hypot", z[0] * 0.5, z[1] * 0.5)) + 2 * _LN2


@_in_double
def asinh(z: Parts) -> Parts:
    x, y = z
    (a, b), (c, d), is_huge = sqrt((1 + y, -x)), sqrt((1 - y, x)), _exceeds(z, 1e150)
    real = select(is_huge, _signed(_log_of_twice(z), x), apply("asinh", a * d - c * b))
    return real, select(y.eq(0), y, apply("atan2", y, select(is_huge, _abs(x), a * c - b * d)))


@_in_double
def acos(z: Parts) -> Parts:
    x, y = z
    (a, b), (c, d), is_huge = sqrt((1 - x, -y)), sqrt((1 + x, y)), _exceeds(z, 1e150)
    angle = apply("atan2", *pick(is_huge, (_abs(y), x), (a, c)))
    real = select(x.eq(0), const(math.pi / 2, F64), select(is_huge, angle, angle * 2))
    return real, select(is_huge, _signed(_log_of_twice(z), -y), apply("asinh", c * b - d * a))


def acosh(z: Parts) -> Parts:
    angle, size = acos(z)
    return _abs(size), _signed(angle, z[1])


@_in_double
def atanh(z: Parts) -> Parts:
    x, y = _abs(z[0]), z[1]
    gap = 1 - x
    real = apply("log1p", x * 4 / (gap * gap + y * y)) * 0.25
    real = select(gap.eq(0) & (_abs(y) < 1e-150), (_LN2 - apply("log", _abs(y))) * 0.5, real)
    general = real, apply("atan2", y * 2, gap * (1 + x) - y * y) * 0.5
    half = apply("hypot", x * 0.5, y * 0.5)
    huge = (
        select(is_infinite(half), const(0, F64), x * 0.25 / half / half),
        select(is_nan(y), y, _signed(math.pi / 2, y)),
    )
    real, imaginary = pick(_exceeds(z, 1e150), huge, general)
    return _signed(select(x.eq(0), x, real), z[0]), imaginary


def _turned(function: Function) -> Function:
    """z -> -i f(iz)"""

    def circular(z: Parts) -> Parts:
        real, imaginary = function((-z[1], z[0]))
        return imaginary, -real

    return circular


def cos(z: Parts) -> Parts:
    return cosh((-z[1], z[0]))


sin, tan, asin, atan = map(_turned, (sinh, tanh, asinh, atanh))

BY_NAME: dict[str, Function] = {
    "sqrt": sqrt, "exp": exp, "expm1": expm1, "log": log, "log10": log10, "log1p": log1p,
    "sin": sin, "cos": cos, "tan": tan, "asin": asin, "acos": acos, "atan": atan,
    "sinh": sinh, "cosh": cosh, "tanh": tanh, "asinh": asinh, "acosh": acosh, "atanh": atanh,
}  # fmt: skip
