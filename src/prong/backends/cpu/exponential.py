"""`exp` on lanes, inline: a call would spill every register, and libmvec's table look-up is a gather.

    exp(x) = 2**n * exp(r), with n the nearest integer to x / log(2), so that |r| <= log(2) / 2

The Taylor series of exp(r) is cut where the rest is below half an ulp. 2**n is applied as two factors, which lets the
result overflow, underflow and be subnormal by itself.
"""

import math
from typing import NamedTuple

from prong.backends.cpu.text import Code, Value, constant, overload
from prong.ir.types import F32, F64, I32, I64, Scalar


class _Format(NamedTuple):
    integer: Scalar
    fraction_bits: int
    bias: int
    degree: int
    limit: float  # beyond it, either way, the result is 0 or infinite
    log_two: tuple[float, float]  # a part whose product with n is exact, and the rest


_FORMATS = {
    F32: _Format(I32, 23, 127, 7, 104.0, (0.693359375, -2.1219444005469057e-4)),
    F64: _Format(I64, 52, 1023, 13, 746.0, (0.6931471803691238, 1.9082149292705877e-10)),
}


def exp(code: Code, x: Value) -> Value:
    type_ = x.scalar
    assert type_ is not None
    own = _FORMATS[type_]

    def number(value: float) -> Value:
        return constant(float(type_.dtype.type(value)), type_, x.lanes)

    def fma(a: Value, b: Value, c: Value) -> Value:
        return code.call(f"llvm.fmuladd.{overload(x)}", [a, b, c], type_, x.lanes)

    # NaN fails both comparisons, and so stays.
    x = code.select(code.binary("fcmp ogt", x, own.limit), number(own.limit), x)
    vanishes = code.binary("fcmp olt", x, -own.limit)  # some processors take long to underflow, so these skip it
    x = code.select(vanishes, number(0), x)
    # Adding this leaves n, with twice the bias, in the last bits of the sum.
    shifter = 1.5 * 2.0**own.fraction_bits + 2 * own.bias
    shifted = fma(x, number(1 / math.log(2)), number(shifter))
    n = code.binary("fsub", shifted, shifter)
    r = fma(n, number(-own.log_two[1]), fma(n, number(-own.log_two[0]), x))
    # The even and odd terms are two chains, which halves the latency.
    square, chains = code.binary("fmul", r, r), []
    for first in (2, 3):
        *lower, highest = range(first, own.degree + 1, 2)
        chain = number(1 / math.factorial(highest))
        for power in reversed(lower):
            chain = fma(chain, square, number(1 / math.factorial(power)))
        chains.append(chain)
    result = code.binary("fadd", fma(fma(chains[1], r, chains[0]), square, r), 1.0)
    both = code.convert("bitcast", shifted, own.integer)
    half = code.binary("lshr", both, 1)
    for exponent in (half, code.binary("sub", both, half)):
        factor = code.convert("bitcast", code.binary("shl", exponent, own.fraction_bits), type_)
        result = code.binary("fmul", result, factor)
    return code.select(vanishes, number(0), result)
