"""`int / int` with one rounding: long division to 55 bits, with what is left over kept in the last of them."""

from prong.compiler.codegen.llvm.arithmetic import simple
from prong.compiler.codegen.llvm.text import Code, Value, constant
from prong.compiler.ir.types import F64, I64, U64


def definition(code: Code) -> str:
    a, b, do = Value("%a", I64), Value("%b", I64), code.binary
    n, d = simple(code, "abs", I64, [a]), simple(code, "max", U64, [simple(code, "abs", I64, [b]), constant(1)])

    def next_digit(state: list[Value]) -> list[Value]:
        bit = do("icmp uge", twice := do("shl", state[1], 1), d)
        quotient = do("or", do("shl", state[0], 1), code.convert("zext", bit, I64))
        return [quotient, code.select(bit, do("sub", twice, d), twice), do("fmul", state[2], 0.5)]

    start = [do("udiv", n, d), do("urem", n, d), constant(1, F64)]
    q, r, scale = code.loop(start, lambda s: do("and", do("icmp ne", s[1], 0), do("icmp ult", s[0], 2**55)), next_digit)
    size = do("fmul", code.convert("uitofp", do("or", q, code.convert("zext", do("icmp ne", r, 0), I64)), F64), scale)
    signed = code.select(do("icmp slt", do("xor", a, b), 0), simple(code, "neg", F64, [size]), size)
    return code.function(f"internal double @prong_ratio({a}, {b}) cold noinline", signed)
