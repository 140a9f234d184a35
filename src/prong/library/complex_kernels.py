"""Complex arithmetic on pairs of floats, shared by Python's `complex` and NumPy's ufuncs."""

import math
from collections.abc import Callable

import numpy as np

from prong.ir.fold import apply, select
from prong.ir.nodes import Node, const
from prong.library.kernels import is_finite, is_infinite, is_nan
from prong.staging.values import Parts


def _pick(condition: Node, a: Parts, b: Parts) -> Parts:
    return select(condition, a[0], b[0]), select(condition, a[1], b[1])


def multiply(z: Parts, w: Parts) -> Parts:
    return z[0] * w[0] - z[1] * w[1], z[0] * w[1] + z[1] * w[0]


def divide(z: Parts, w: Parts, by_reciprocal: bool = True) -> Parts:
    """Smith's method, which scales by the larger part. NumPy multiplies by a reciprocal where Python divides."""
    (a, b), (c, d) = z, w
    wide = apply("abs", c) >= apply("abs", d)
    large, small = _pick(wide, (c, d), (d, c))
    ratio = small / large
    denominator = large + small * ratio
    top = _pick(wide, (a + b * ratio, b - a * ratio), (a * ratio + b, b * ratio - a))
    quotient = tuple(part * (1 / denominator) if by_reciprocal else part / denominator for part in top)
    return _pick(is_zero(w), (a / apply("abs", c), b / apply("abs", c)), quotient)


def is_zero(z: Parts) -> Node:
    return z[0].eq(0) & z[1].eq(0)


def equal(z: Parts, w: Parts) -> Node:
    return z[0].eq(w[0]) & z[1].eq(w[1])


def whole_power(z: Parts, exponent: int, by_reciprocal: bool = True) -> Parts:
    one = const(1, z[0].scalar), const(0, z[0].scalar)
    if exponent <= 0:
        return divide(one, whole_power(z, -exponent), by_reciprocal) if exponent else one
    if exponent == 1:
        return z
    half = whole_power(multiply(z, z), exponent // 2)
    return multiply(z, half) if exponent % 2 else half


def exp(z: Parts) -> Parts:
    x, y = z
    # Two halves, so that a result that fits is not lost to an overflow of its modulus.
    large = x > math.log(np.finfo(x.scalar.dtype).max) - 1
    scale = apply("exp", select(large, x * 0.5, x))
    again = select(large, scale, const(1, x.scalar))
    general = scale * apply("cos", y) * again, select(y.eq(0), y, scale * apply("sin", y) * again)
    at_infinity = select(x > 0, x, scale), select(x > 0, y - y, apply("copysign", scale, y))
    return _pick(is_infinite(x) & ~is_finite(y), at_infinity, general)


def sqrt(z: Parts) -> Parts:
    x, y = z
    size = apply("abs", x).max(apply("abs", y))
    limits = np.finfo(x.scalar.dtype)
    huge, tiny = size > float(limits.max) / 4, size < float(limits.tiny) * 4
    scale = select(huge, const(0.5, x.scalar), select(tiny, const(2.0**30, x.scalar), const(1, x.scalar)))
    a, b = x * (scale * scale), y * (scale * scale)
    root = apply("sqrt", (apply("abs", a) + apply("hypot", a, b)) * 0.5) / scale
    other = select(is_zero(z), y, y / (root * 2))
    general = _pick(x >= 0, (root, other), (apply("abs", other), apply("copysign", root, y)))
    return _pick(is_infinite(y), (const(math.inf, x.scalar), y), general)


def log(z: Parts) -> Parts:
    x, y = z
    modulus = apply("hypot", x, y)
    large, small = apply("abs", x).max(apply("abs", y)), apply("abs", x).min(apply("abs", y))
    near_one = apply("log1p", (large - 1) * (large + 1) + small * small) * 0.5
    return select((modulus > 0.71) & (modulus < 1.73), near_one, apply("log", modulus)), apply("atan2", y, x)


KERNELS: dict[np.ufunc, Callable[..., Parts]] = {
    np.add: lambda z, w: (z[0] + w[0], z[1] + w[1]),
    np.subtract: lambda z, w: (z[0] - w[0], z[1] - w[1]),
    np.multiply: multiply,
    np.divide: divide,
    np.square: lambda z: multiply(z, z),
    np.negative: lambda z: (-z[0], -z[1]),
    np.positive: lambda z: z,
    np.conjugate: lambda z: (z[0], -z[1]),
    np.absolute: lambda z: (apply("hypot", *z),),
    np.equal: lambda z, w: (equal(z, w),),
    np.not_equal: lambda z, w: (~equal(z, w),),
    np.isnan: lambda z: (is_nan(z[0]) | is_nan(z[1]),),
    np.isinf: lambda z: (is_infinite(z[0]) | is_infinite(z[1]),),
    np.isfinite: lambda z: (is_finite(z[0]) & is_finite(z[1]),),
    np.exp: exp,
    np.sqrt: sqrt,
    np.log: log,
}
