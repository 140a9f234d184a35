"""Complex arithmetic on pairs of floats, shared by Python's `complex` and NumPy's ufuncs."""

import math
from collections.abc import Callable

import numpy as np

from prong.compiler.builder.builder import Builder
from prong.compiler.frontend.library.common.installed_numpy import (
    FUSES_COMPLEX_PRODUCTS,
    RECIPROCAL_OF_ZERO_IS_INFINITE,
)
from prong.compiler.frontend.library.scalars import complex_functions as functions
from prong.compiler.frontend.library.scalars import real_arithmetic
from prong.compiler.frontend.library.scalars.complex_functions import is_zero, pick
from prong.compiler.frontend.library.scalars.real_arithmetic import is_finite, is_infinite, is_nan
from prong.compiler.frontend.values.casts import is_nonzero
from prong.compiler.frontend.values.model import Parts
from prong.compiler.ir.fold import any_of, apply, select
from prong.compiler.ir.nodes import TRUE, Node, const
from prong.compiler.ir.types import I32


def multiply(z: Parts, w: Parts) -> Parts:
    return z[0] * w[0] - z[1] * w[1], z[0] * w[1] + z[1] * w[0]


def _multiply_add(a: Node, b: Node, c: Node) -> Node:
    return apply("fma", a, b, c) if FUSES_COMPLEX_PRODUCTS else a * b + c


def _fused_multiply(z: Parts, w: Parts) -> Parts:
    """NumPy's SIMD loop does not round the products of the first operand's real part."""
    return _multiply_add(z[0], w[0], -(z[1] * w[1])), _multiply_add(z[0], w[1], z[1] * w[0])


def _scaled_modulus(z: Parts) -> Parts:
    """NumPy's SIMD loop, which is often a unit in the last place from `hypot`."""
    x, y = (apply("abs", part) for part in z)
    large, small = pick(x < y, (y, x), (x, y))
    ratio = small / select(large.eq(0), const(1, x.scalar), large)
    usual = apply("sqrt", _multiply_add(ratio, ratio, const(1, x.scalar))) * large
    return (select(is_infinite(x) | is_infinite(y), const(math.inf, x.scalar), usual),)


def divide(z: Parts, w: Parts, by_reciprocal: bool = True) -> Parts:
    """Smith's method, which scales by the larger part. NumPy multiplies by a reciprocal where Python divides."""
    (a, b), (c, d) = z, w
    if d is const(0, d.scalar):  # the same, but for a `c` that is 0 or NaN, where the ratio makes no difference
        wide: Node = TRUE
        ratio, denominator = apply("copysign", d, c), c
    else:
        wide = apply("abs", c) >= apply("abs", d)
        large, small = pick(wide, (c, d), (d, c))
        ratio = small / large
        denominator = large + small * ratio
    top = pick(wide, (a + b * ratio, b - a * ratio), (a * ratio + b, b * ratio - a))
    quotient = tuple(part * (1 / denominator) if by_reciprocal else part / denominator for part in top)
    return pick(is_zero(w), (a * math.inf, b * math.inf), quotient)


def equal(z: Parts, w: Parts) -> Node:
    return z[0].eq(w[0]) & z[1].eq(w[1])


def power(builder: Builder, z: Parts, w: Parts) -> Parts:
    """NumPy's: small whole exponents are products, and so are exact for small whole numbers."""
    zero, count = const(0, z[0].scalar), w[0].cast(I32)
    is_whole = w[1].eq(0) & count.cast(w[0].scalar).eq(w[0]) & (apply("abs", w[0]) < 100)
    result = builder.branch(
        is_whole, lambda: small_power(z, count), lambda: functions.exp(multiply(w, functions.log(z)))
    )
    of_zero = select(w[0] > 0, zero, zero + math.nan)
    return pick(is_zero(z) & ~is_zero(w), (of_zero, of_zero), tuple(result))


def small_power(z: Parts, exponent: Node, by_reciprocal: bool = True) -> Parts:
    """For an exponent below 128 in size, with products that fold away if it is a constant."""
    one: Parts = const(1, z[0].scalar), const(0, z[0].scalar)
    size, result = apply("abs", exponent), one
    for bit in (1 << k for k in range(7)):
        product = pick((size & bit - 1).eq(0), z, multiply(result, z))
        result, z = pick((size & bit).ne(0), product, result), multiply(z, z)
    return pick(exponent < 0, divide(one, result, by_reciprocal), result)


def polar_power(z: Parts, w: Parts) -> Parts:
    """Python's, for an exponent that is not a small whole number."""
    modulus, angle = apply("hypot", *z), apply("atan2", z[1], z[0])
    length, phase = apply("pow", modulus, w[0]), angle * w[0]
    turned = length / apply("exp", angle * w[1]), phase + w[1] * apply("log", modulus)
    length, phase = pick(w[1].eq(0), (length, phase), turned)
    return pick(is_zero(z), (modulus, modulus), (length * apply("cos", phase), length * apply("sin", phase)))


def _reciprocal(z: Parts) -> Parts:
    wide = apply("abs", z[1]) <= apply("abs", z[0])
    large, small = pick(wide, z, z[::-1])
    ratio = small / large
    first, second = pick(wide, (const(1, ratio.scalar), ratio), (ratio, const(1, ratio.scalar)))
    real, imaginary = first / (large + small * ratio), -second / (large + small * ratio)
    return select(is_zero(z) & RECIPROCAL_OF_ZERO_IS_INFINITE, const(math.inf, real.scalar), real), imaginary


def _sign(z: Parts) -> Parts:
    modulus, zero = functions.modulus(z), const(0, z[0].scalar)
    on_an_axis = tuple(select(is_infinite(part), apply("copysign", zero + 1, part), zero) for part in z)
    is_on_an_axis = is_zero(z) | (is_infinite(z[0]) ^ is_infinite(z[1]))
    return pick(is_on_an_axis, on_an_axis, (z[0] / modulus, z[1] / modulus))


def has_nan(z: Parts) -> Node:
    """For an element that is real or complex."""
    return any_of(map(is_nan, z))


def _precedes(op: str, z: Parts, w: Parts) -> Node:
    """NumPy orders by the real parts, and then by the imaginary ones."""
    return (z[0] < w[0]) & ~is_nan(z[1]) & ~is_nan(w[1]) | z[0].eq(w[0]) & apply(op, z[1], w[1])


def clip(z: Parts, low: Parts, high: Parts) -> Parts:
    """Unlike `maximum` and `minimum`, it orders by the real parts even where a limit's imaginary part is NaN."""

    def is_below(a: Parts, b: Parts) -> Node:
        return (a[0] < b[0]) | a[0].eq(b[0]) & (a[1] < b[1])

    raised = pick(has_nan(z) | is_below(low, z), z, low)
    return pick(has_nan(raised) | is_below(raised, high), raised, high)


def _on_truths(ufunc: np.ufunc) -> Callable[..., Parts]:
    return lambda *operands: (real_arithmetic.KERNELS[ufunc](*map(is_nonzero, operands)),)


# What Python's operators share with NumPy's.
ARITHMETIC: dict[np.ufunc, Callable[..., Parts]] = {
    np.add: lambda z, w: (z[0] + w[0], z[1] + w[1]),
    np.subtract: lambda z, w: (z[0] - w[0], z[1] - w[1]),
    np.multiply: multiply,
    np.negative: lambda z: (-z[0], -z[1]),
    np.positive: lambda z: z,
    np.absolute: lambda z: (functions.modulus(z),),
    np.equal: lambda z, w: (equal(z, w),),
    np.not_equal: lambda z, w: (~equal(z, w),),
}

KERNELS: dict[np.ufunc, Callable[..., Parts]] = {
    **ARITHMETIC,
    np.divide: divide,
    np.reciprocal: _reciprocal,
    np.square: lambda z: multiply(z, z),
    np.conjugate: lambda z: (z[0], -z[1]),
    np.sign: _sign,
    np.rint: lambda z: (apply("rint", z[0]), apply("rint", z[1])),
    np.less: lambda z, w: (_precedes("lt", z, w),),
    np.less_equal: lambda z, w: (_precedes("le", z, w),),
    np.greater: lambda z, w: (_precedes("lt", w, z),),
    np.greater_equal: lambda z, w: (_precedes("le", w, z),),
    np.maximum: lambda z, w: pick(has_nan(z) | _precedes("le", w, z), z, w),
    np.minimum: lambda z, w: pick(has_nan(z) | _precedes("le", z, w), z, w),
    np.fmax: lambda z, w: pick(has_nan(w) | _precedes("le", w, z), z, w),
    np.fmin: lambda z, w: pick(has_nan(w) | _precedes("le", z, w), z, w),
    **{ufunc: _on_truths(ufunc) for ufunc in (np.logical_and, np.logical_or, np.logical_xor, np.logical_not)},
    np.isnan: lambda z: (has_nan(z),),
    np.isinf: lambda z: (is_infinite(z[0]) | is_infinite(z[1]),),
    np.isfinite: lambda z: (is_finite(z[0]) & is_finite(z[1]),),
    np.exp2: lambda z: functions.exp(tuple(part * math.log(2) for part in z)),
    np.log2: lambda z: tuple(part * math.log2(math.e) for part in functions.log(z)),
    **{getattr(np, name): function for name, function in functions.BY_NAME.items()},
}


# Where a ufunc's loop rounds otherwise than the operators of NumPy's scalars, and than its reductions and `at`.
IN_LOOPS: dict[np.ufunc, Callable[..., Parts]] = {
    np.multiply: _fused_multiply,
    np.square: lambda z: _fused_multiply(z, z),
    np.absolute: _scaled_modulus,
}


def power_of_array(builder: Builder, is_int: Node, is_float: Node, z: Parts, w: Parts) -> Parts:
    """The operator calls another ufunc for three exponents, if they are Python's int or float."""

    def unless(condition: Node, kernel: Callable[[Parts], Parts], other: Callable[[], Parts]) -> Callable[[], Parts]:
        return lambda: tuple(builder.branch(condition, lambda: kernel(z), other))

    general = unless(is_float & w[0].eq(0.5), functions.sqrt, lambda: power(builder, z, w))
    return unless(is_int & w[0].eq(2), IN_LOOPS[np.square], unless(is_int & w[0].eq(-1), _reciprocal, general))()


def on_parts(ufunc: np.ufunc, x: Parts, y: Parts) -> Parts:
    """For two elements of one dtype, real or complex."""
    return KERNELS[ufunc](x, y) if len(x) > 1 else (real_arithmetic.KERNELS[ufunc](x[0], y[0]),)
