"""`exp` on lanes, inline: a call would spill every register, and libmvec's table look-up is a gather.

    exp(x) = 2**n * exp(r), with n the nearest integer to x / log(2), so that |r| <= log(2) / 2

The Taylor series of exp(r) is cut where the rest is below half an ulp. 2**n is applied as two factors, which lets the
result overflow, underflow and be subnormal by itself.
"""

import math

from prong.backends.cpu.series import Series
from prong.backends.cpu.text import Code, Value
from prong.ir.types import F32, F64

_DEGREE = {F32: 7, F64: 13}
_LIMIT = {F32: 104.0, F64: 746.0}  # beyond it, either way, the result is 0 or infinite


def exp(code: Code, x: Value) -> Value:
    series = Series(code, x)
    number, fma, own, limit = series.number, series.fma, series.format, _LIMIT[series.scalar]
    # NaN fails both comparisons, and so stays.
    x = code.select(code.binary("fcmp ogt", x, limit), number(limit), x)
    vanishes = code.binary("fcmp olt", x, -limit)  # some processors take long to underflow, so these skip it
    x = code.select(vanishes, number(0), x)
    # Adding this leaves n, with twice the bias, in the last bits of the sum.
    shifter = 1.5 * 2.0**own.fraction_bits + 2 * own.bias
    shifted = fma(x, number(1 / math.log(2)), number(shifter))
    n = code.binary("fsub", shifted, shifter)
    r = fma(n, number(-own.log_two[1]), fma(n, number(-own.log_two[0]), x))
    rest = series.polynomial(r, [1 / math.factorial(power) for power in range(2, _DEGREE[series.scalar] + 1)])
    result = code.binary("fadd", fma(rest, code.binary("fmul", r, r), r), 1.0)
    both = code.convert("bitcast", shifted, own.integer)
    half = code.binary("lshr", both, 1)
    for exponent in (half, code.binary("sub", both, half)):
        factor = code.convert("bitcast", code.binary("shl", exponent, own.fraction_bits), series.scalar)
        result = code.binary("fmul", result, factor)
    return code.select(vanishes, number(0), result)
