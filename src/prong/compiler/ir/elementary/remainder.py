"""`fmod`, which is exact."""

import math

from prong.compiler.ir.elementary.operands import Operand, fma, from_libm, rarely, select


def fmod(x: Operand, y: Operand) -> Operand:
    """The rounded quotient's whole part is the true one or one more, while a float holds it."""
    a, b = abs(x), abs(y)
    count = (a / b).apply("trunc")
    rest = fma(-count, b, a)
    usual = select(rest < 0, rest + b, rest).with_sign_of(x)
    return rarely(~((count < 1 / x.format.epsilon) & (b < math.inf)), lambda: [from_libm("fmod", x, y)], usual)[0]
