"""`log` on lanes, inline: libmvec's is slower, and in float32 is off by almost 4 ulp.

    log(x) = n * log(2) + log(m), with x = 2**n * m and m between sqrt(1/2) and sqrt(2)
    log(m) = 2 * atanh(s) = 2 * s + s * t, with f = m - 1, s = f / (2 + f) and t = 2/3 * s**2 + 2/5 * s**4 + ...

`f` is exact and `s` is not. Since 2 * s = f - s * f, the sum is taken as f - s * (f - t), where the rounding of `s`
touches only the small term. The error is about 1 ulp at most.
"""

import math

from prong.backends.cpu.series import Series
from prong.backends.cpu.text import Code, Value
from prong.ir.types import F32, F64

_TERMS = {F32: 4, F64: 10}  # of t: the rest is below a twentieth of an ulp


def log(code: Code, x: Value) -> Value:
    series = Series(code, x)
    number, fma, log_two = series.number, series.fma, series.format.log_two
    is_unusual = code.binary("or", _is_tiny(code, series, x), code.binary("fcmp ueq", x, math.inf))
    n, m = code.branch(
        code.any(is_unusual), lambda: _split_any(code, series, x), lambda: _split(code, series, x), is_rare=True
    )
    f = code.binary("fsub", m, 1.0)
    s = code.binary("fdiv", f, code.binary("fadd", m, 1.0))
    square = code.binary("fmul", s, s)
    coefficients = [2 / (2 * k + 3) for k in range(_TERMS[series.scalar])]
    excess = fma(series.polynomial(square, coefficients), square, code.binary("fmul", f, -1.0))
    small = fma(s, excess, code.binary("fmul", n, number(log_two[1])))
    return fma(n, number(log_two[0]), code.binary("fadd", f, small))


def _is_tiny(code: Code, series: Series, x: Value) -> Value:
    return code.binary("fcmp olt", x, 2.0 ** (1 - series.format.bias))


def _split(code: Code, series: Series, x: Value) -> tuple[Value, Value]:
    """`n` and `m`, both as floats, for a positive normal number. Any other gives some `m` in the same range."""
    integer, width, bias, _ = series.format
    least = series.bits_of(math.sqrt(0.5))
    # With this added, the exponent goes up at sqrt(2) and not at 2.
    bits = code.binary("add", code.convert("bitcast", x, integer), series.bits_of(1) - least)
    m = code.binary("add", code.binary("and", bits, (1 << width) - 1), least)
    # The exponent becomes the last bits of a float, since AVX2 cannot convert 64-bit integers.
    shifted = code.binary("or", code.binary("lshr", bits, width), series.bits_of(2.0**width))
    n = code.binary("fsub", code.convert("bitcast", shifted, series.scalar), 2.0**width + bias)
    return n, code.convert("bitcast", m, series.scalar)


def _split_any(code: Code, series: Series, x: Value) -> tuple[Value, Value]:
    """Where the logarithm is infinite or NaN, so is `n`, and the sum passes that on."""
    number, width, is_tiny = series.number, series.format.fraction_bits, _is_tiny(code, series, x)
    n, m = _split(code, series, code.binary("fmul", x, code.select(is_tiny, number(2.0**width), number(1))))
    n = code.binary("fsub", n, code.select(is_tiny, number(width), number(0)))
    n = code.select(code.binary("fcmp olt", x, math.inf), n, x)
    outside = code.select(code.binary("fcmp oeq", x, 0.0), number(-math.inf), number(-math.nan))
    return code.select(code.binary("fcmp ole", x, 0.0), outside, n), m
