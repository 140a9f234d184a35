"""Conversions of float16, which LLVM holds as an `i16`.

Only a processor that converts by itself is shown the type `half`. On another, LLVM would call its support library.
"""

from prong.compiler.codegen.llvm.text import Code, Value, constant, overload, type_text
from prong.compiler.ir.types import F16, F32, F64, U32

_SHIFT = 13  # the bits of a float32's fraction that a float16 lacks
_REBIAS = (127 - 15) << 23
_SIGN, _LEAST_NORMAL, _INFINITY, _QUIET_NAN = 0x8000, 0x0400, 0x7C00, 0x7E00


def widened(code: Code, value: Value) -> Value:
    """As a float32."""
    if code.target.converts_float16:
        half = code.let(f"bitcast {value} to {_half(value)}", None)
        return _fenced(
            code, code.let(f"fpext {_half(value)} {half.text} to {type_text(F32, value.lanes)}", F32, value.lanes)
        )
    bits = code.convert("zext", value, U32)
    size = code.binary("and", bits, _SIGN - 1)
    normal = code.binary("add", code.binary("shl", size, _SHIFT), _REBIAS)
    subnormal = code.convert("bitcast", code.binary("fmul", code.convert("sitofp", size, F32), 2.0**-24), U32)
    finite = code.select(code.binary("icmp slt", size, _LEAST_NORMAL), subnormal, normal)
    magnitude = code.select(code.binary("icmp slt", size, _INFINITY), finite, code.binary("add", normal, _REBIAS))
    sign = code.binary("shl", code.binary("and", bits, _SIGN), 16)
    return code.convert("bitcast", code.binary("or", magnitude, sign), F32)


def rounded(code: Code, value: Value) -> Value:
    """The float16 that is nearest to a float32 or a float64."""
    value = _rounded_to_odd(code, value) if value.scalar is F64 else value
    if code.target.converts_float16:
        half = code.let(f"fptrunc {_fenced(code, value)} to {_half(value)}", None)
        return code.let(f"bitcast {_half(value)} {half.text} to {type_text(F16, value.lanes)}", F16, value.lanes)
    absolute = _absolute(code, value)
    size = code.convert("bitcast", absolute, U32)
    kept = code.binary("lshr", size, _SHIFT)
    up = code.binary("add", code.binary("and", kept, 1), (1 << _SHIFT - 1) - 1 - _REBIAS)  # a tie goes to even
    normal = code.binary("lshr", code.binary("add", size, up), _SHIFT)
    # The last place of 0.5 is that of a subnormal float16, so the addition does the rounding.
    subnormal = code.binary("and", code.convert("bitcast", code.binary("fadd", absolute, 0.5), U32), _SIGN - 1)
    finite = code.select(code.binary("fcmp olt", absolute, 2.0**-14), subnormal, normal)
    nan = code.binary("or", code.binary("and", kept, _LEAST_NORMAL - 1), _QUIET_NAN)
    special = code.select(code.binary("fcmp uno", value, value), nan, constant(_INFINITY, U32, value.lanes))
    magnitude = code.select(code.binary("fcmp olt", absolute, 2.0**16), finite, special)
    sign = code.binary("and", code.binary("lshr", code.convert("bitcast", value, U32), 16), _SIGN)
    return code.convert("trunc", code.binary("or", magnitude, sign), F16)


def _rounded_to_odd(code: Code, value: Value) -> Value:
    """A float32 towards zero, whose last bit is set if it is inexact. Rounding that again is like rounding once."""
    nearest = code.convert("fptrunc", value, F32)
    back = code.convert("fpext", nearest, F64)
    is_beyond = code.binary("fcmp ogt", _absolute(code, back), _absolute(code, value))
    truncated = code.binary("sub", code.convert("bitcast", nearest, U32), code.convert("zext", is_beyond, U32))
    is_inexact = code.convert("zext", code.binary("fcmp one", back, value), U32)
    return code.convert("bitcast", code.binary("or", truncated, is_inexact), F32)


def _half(value: Value) -> str:
    return "half" if value.lanes == 1 else f"<{value.lanes} x half>"


def _absolute(code: Code, value: Value) -> Value:
    return code.call(f"llvm.fabs.{overload(value)}", [value], value.scalar, value.lanes)


def _fenced(code: Code, value: Value) -> Value:
    """Or LLVM would do the arithmetic round it in `half`, which few processors can."""
    return code.call(f"llvm.arithmetic.fence.{overload(value)}", [value], value.scalar, value.lanes)
