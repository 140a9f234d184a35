"""Division without the divider, to the same bits. Floored quotients and remainders are 0 for a divisor of 0.

No processor divides a vector of integers, so lanes multiply by the divisor's reciprocal, as floats. `(a + 1/2) / b` is
at least `1 / 2b` from a whole number. Two roundings move it by less than that while `a` has three bits fewer than the
float's fraction, so its floor is the quotient. LLVM lifts the reciprocal out of the loops that do not change it.

For floats, `a * (1 / b)` and one correction by two fused multiply-adds give the correctly rounded quotient, if nothing
underflows (Brisebarre, Muller and Raina, "Accelerating correctly rounded floating-point division", 2004).
"""

import math

from prong.compiler.analysis.intervals import static_interval
from prong.compiler.codegen.llvm.text import Code, Value, constant, overload
from prong.compiler.ir.nodes import Node, value_of
from prong.compiler.ir.types import F32, F64, I32, I64, Scalar

_MOST = {F32: 2**20, F64: 2**49}
_DIVISORS, _LEAST_QUOTIENT = 2.0**100, 2.0**-800  # within these, the remainder of a float64 is exact


def floored(code: Code, node: Node, a: Value, b: Value) -> Value:
    type_, is_quotient = node.scalar, node.op == "floordiv"
    divisor = int(value_of(node.args[1]) or 0)
    if divisor > 0 and divisor & (divisor - 1) == 0:
        shift = "ashr" if type_.is_signed else "lshr"
        return code.binary(shift, a, divisor.bit_length() - 1) if is_quotient else code.binary("and", a, divisor - 1)
    if a.lanes == 1 and (is_quotient or divisor or not type_.is_signed):
        return _by_dividing(code, node, a, b)
    if a.lanes == 1:  # an index that wraps round is mostly in range already
        is_in_range = code.binary("and", code.binary("icmp sge", a, 0), code.binary("icmp slt", a, b))
        return code.branch(is_in_range, lambda: [a], lambda: [_by_dividing(code, node, a, b)])[0]
    reach = max(map(abs, static_interval(node.args[0])))
    if reach <= _MOST[F64]:
        return _by_reciprocal(code, node, a, b, F32 if reach <= _MOST[F32] else F64)
    is_large = code.binary(
        "icmp ugt", code.binary("add", a, _MOST[F64] * type_.is_signed), _MOST[F64] * (1 + type_.is_signed)
    )
    exact, quick = lambda: [_by_dividing(code, node, a, b)], lambda: [_by_reciprocal(code, node, a, b, F64)]
    return code.branch(code.any(is_large), exact, quick, is_rare=True)[0]


def _by_reciprocal(code: Code, node: Node, a: Value, b: Value, float_: Scalar) -> Value:
    type_, lanes = node.scalar, a.lanes
    x, y = (code.convert("sitofp" if type_.is_signed else "uitofp", value, float_) for value in (a, b))
    half = code.call(f"llvm.copysign.{overload(y)}", [constant(0.5, float_, lanes), y], float_, lanes)
    near = code.binary("fmul", code.binary("fadd", x, half), code.binary("fdiv", constant(1, float_, lanes), y))
    if type_.is_signed and min(static_interval(arg)[0] for arg in node.args) < 0:
        near = code.call(f"llvm.floor.{overload(near)}", [near], float_, lanes)
    # The least integer divided by -1 must have room before it wraps.
    through = I32 if float_ is F32 else I64
    whole = code.convert("fptosi", near, through)
    quotient = code.convert(
        "bitcast" if type_.size == through.size else "trunc" if type_.size < through.size else "sext", whole, type_
    )
    result = quotient if node.op == "floordiv" else code.binary("sub", a, code.binary("mul", quotient, b))
    return code.select(code.binary("icmp eq", b, 0), constant(0, type_, lanes), result)


def _by_dividing(code: Code, node: Node, a: Value, b: Value) -> Value:
    type_, is_quotient = node.scalar, node.op == "floordiv"
    zero, one = constant(0, type_, a.lanes), constant(1, type_, a.lanes)
    by_zero = code.binary("icmp eq", b, zero)
    if not type_.is_signed or min(static_interval(arg)[0] for arg in node.args) >= 0:
        return code.select(
            by_zero, zero, code.binary("udiv" if is_quotient else "urem", a, code.select(by_zero, one, b))
        )
    # Dividing the least integer by -1 traps, so that is done as a product.
    special = code.binary("or", by_zero, code.binary("icmp eq", b, -1))
    safe = code.select(special, one, b)
    quotient, remainder = code.binary("sdiv", a, safe), code.binary("srem", a, safe)
    signs_differ = code.binary("icmp slt", code.binary("xor", remainder, b), 0)
    rounds_down = code.binary("and", code.binary("icmp ne", remainder, 0), signs_differ)
    if not is_quotient:
        return code.binary("add", remainder, code.select(rounds_down, b, zero))
    return code.select(
        special, code.binary("mul", a, b), code.binary("sub", quotient, code.select(rounds_down, one, zero))
    )


def by_shared_divisor(code: Code, a: Value, b: Value) -> Value:
    """A vector of float64 over one scalar. Where the reciprocal will not do, it is NaN, and then the lanes divide."""

    def call(name: str, *args: Value) -> Value:
        return code.call(f"llvm.{name}.{overload(args[0])}", args, F64, args[0].lanes)

    def negated(value: Value) -> Value:
        return code.let(f"fneg {value}", F64, value.lanes)

    size = call("fabs", b)
    is_moderate = code.binary(
        "and", code.binary("fcmp olt", size, _DIVISORS), code.binary("fcmp ogt", size, 1 / _DIVISORS)
    )
    inverse = code.select(is_moderate, code.binary("fdiv", constant(1, F64), size), constant(math.nan, F64))
    sign, zero = call("copysign", constant(1, F64), b), code.binary("fmul", inverse, 0)
    sizes, inverses, signs, zeros = (code.splat(value, a.lanes) for value in (size, inverse, sign, zero))
    near = code.binary("fmul", a, inverses)
    # With these signs, and a positive divisor, a zero keeps its own.
    quotient = call("fma", negated(call("fma", near, sizes, negated(a))), inverses, near)
    is_odd = code.binary("fcmp ult", call("fabs", quotient), _LEAST_QUOTIENT)
    needs_divider = code.any(code.binary("and", is_odd, code.binary("fcmp une", a, zeros)))
    exact, quick = (
        lambda: [code.binary("fdiv", a, code.splat(b, a.lanes))],
        lambda: [code.binary("fmul", quotient, signs)],
    )
    return code.branch(needs_divider, exact, quick, is_rare=True)[0]
