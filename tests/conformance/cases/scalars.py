"""Scalar arithmetic: Python's rules for Python numbers, NumPy's for NumPy scalars."""

import math

import numpy as np

from conformance.inputs import given
from conformance.oracle import case

NAN, INF = math.nan, math.inf


@case(*given((7, 2), (-7, 2), (0, -3), (7, 0)))
def floor_division_signs(a, b):
    return a // b, a % b, a // -b, a % -b, divmod(-a, b), a // 4, a % 4


@case(*given((2**62 + 1, 3), (-(2**63) + 1, 2**31 + 1), (2**53 + 1, 1), (6_999_999, 1_000_000)))
def floor_division_of_large_ints(a, b):
    return a // b, a % b, a // b * b + a % b - a


@case(*given((5.5, -2.0), (-4.0, 2.0), (1.0, 0.1), (-1.0, INF)))
def float_floor_division_and_modulo(a, b):
    return a // b, a % b, divmod(-a, b), math.fmod(a, b)


@case(*given((1.0, 3.0), (1.0, 0.0), (0.0, -0.0), (7, 2)))
def python_division_by_zero_raises(a, b):
    return a / b


@case(*given((np.float64(1), 0.0), (np.float32(-1), 0), (np.int64(5), 0), (np.int32(-7), 2)))
def numpy_scalar_division_by_zero_does_not_raise(a, b):
    return a / b, a // b, a % b


@case(*given((1, 2), (1, 0)))
def unused_division_still_raises(a, b):
    _ = a // b
    return a


@case(*given((-9, 1), (-9, 70), (9, 64), (9, -1)))
def shifts_of_python_ints(a, k):
    return a >> k, a << (k % 8), ~a, a & -4, a | 3, a ^ k


@case(*given((0,), (40,), (90,), (200,)), may_raise=OverflowError)
def int_growth_in_loop_overflows(n):
    value = 1
    for k in range(n):
        value = value * 2 + k % 2
    return value % 1_000_003


@case(*given((3, 5), (2**40 + 1, 2**40 + 3), (-(2**63), -1)), may_raise=OverflowError)
def int_intermediate_never_wraps(a, b):
    return a * b // b, (a // b) % 1001, abs(a) % 1001


@case(*given((2**62, 2**62 - 1), (-(2**62), -(2**62)), (0, 0)))
def ints_at_the_64_bit_limit_fit(a, b):
    return a + b, (a + b) // 3, (a + b) >> 63


@case(*given((np.uint8(200),), (np.int8(-128),), (np.uint32(4_000_000_007),), (np.int64(2**62 + 5),)))
def small_scalars_wrap(a):
    return a + a, a * a, -a, a * 3, abs(a), a << 1


@case(*given((np.uint64(2**63 + 1), np.int64(-1)), (np.uint8(200), np.int8(-3)), (np.uint32(7), np.int32(-9))))
def mixed_signedness(u, s):
    return u + s, u + 1, u > s, u == s, u // 3, u > -1


@case(*given((np.uint8(3), 252), (np.uint8(3), 256), (np.uint8(3), -1), (np.int32(3), 2**40)))
def python_int_out_of_range_for_dtype(a, k):
    return a + k


@case(*given((np.float32(0.1), 0.1), (np.float32(16_777_216), 1), (np.float32(0.1), np.float64(0.1))))
def float32_scalar_promotion(a, b):
    return a + b, a * b + a, a == b, float(a) + b


@case(*given((True, True), (True, False), (np.True_, np.True_), (np.False_, True)))
def bool_arithmetic(p, q):
    return p + q, p * q, p & q, p ^ q, not p, p + 1, p / 2


@case(*given((2**53 + 1, 2.0**53), (2**63 - 1, 2.0**63), (3, NAN), (-3, -3.0)))
def int_compared_with_float_exactly(i, x):
    return i == x, i < x, i > x, i != x


@case(*given((NAN,), (INF,), (-0.0,), (0.1,)))
def no_unsafe_float_identities(x):
    return x * 0.0, x + 0.0, 0.0 - x, x - x, x / 3.0, (x + 1e16) - 1e16, not x < 1.0, x >= 1.0, bool(x)


@case(*given((1.0 + 2.0**-30, 1.0 - 2.0**-30, -1.0), (0.1, 10.0, -1.0), (1e308, 2.0, -1e308)))
def multiply_add_rounds_twice(a, b, c):
    return a * b + c


@case(*given((NAN, 1.0), (1.0, NAN), (0.0, -0.0), (-0.0, 0.0)))
def builtin_min_max_keep_first(a, b):
    return min(a, b), max(a, b), max(a, b, -1.0), abs(a)


@case(*given((2.5,), (-3.5,), (NAN,), (INF,)))
def float_to_int_conversions(x):
    return int(x), round(x), math.floor(x), math.ceil(x), math.trunc(x), round(x + 1.0)


@case(*given((3, 4, 5), (0, 0, 7), (-2, 39, -7), (2, 3, 0)))
def integer_power(a, b, m):
    return a**b, pow(a, b, m), (-1) ** b, -(a**2)


@case(*given((2.0,), (-1.0,), (0.0,), (1000.0,)), rounding=True)
def math_domain_and_range_errors(x):
    return math.sqrt(x), math.log(x), math.exp(x)


@case(*given((0.3, 1.7), (-0.9, -0.2), (1, 2)), rounding=True)
def math_library(x, y):
    waves = math.sin(x), math.cos(y), math.tanh(x), math.atan2(x, y), math.erf(x), math.log1p(abs(x))
    return waves, math.hypot(x, y), math.copysign(math.pi, y), math.isnan(x), math.isfinite(y), abs(y) ** 0.5


@case(*given((1 + 2j, 3 - 1j), (-1.5j, 2.0), (1 + 1j, 0j)), rounding=True)
def complex_arithmetic(z, w):
    return z + w, z * w, z / w, abs(z), z.conjugate(), z.real - z.imag, z == w, complex(z.imag, 1)
