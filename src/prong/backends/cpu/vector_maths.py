"""`sin`, `pow` and the rest: a register at a time from glibc's libmvec if it is there, else one by one."""

import math

from prong.backends.cpu import exponential, logarithm
from prong.backends.cpu.text import Code, Value, constant, overload
from prong.ir.types import F32
from prong.runtime import libmvec
from prong.runtime.machine import host

_INLINE = {"exp": exponential.exp, "log": logarithm.log}
_LOGARITHMS = ("log2", "log10")
_ISA_LETTERS = {16: "b", 32: "d", 64: "e"}  # of the x86 vector ABI, by a register's bytes: SSE, AVX2, AVX-512


def call(code: Code, op: str, args: list[Value]) -> Value:
    type_, lanes = args[0].scalar, args[0].lanes
    assert type_ is not None
    if op in _INLINE and lanes > 1:
        return _INLINE[op](code, args[0])
    name = op + "f" * (type_ is F32)
    isa, width = _ISA_LETTERS[host().vector_bytes], host().vector_bytes // type_.size
    symbol = f"_ZGV{isa}N{width}{'v' * len(args)}_{name}"
    if lanes == 1 or libmvec.address_of(symbol) is None:
        return code.from_lanes(lanes, lambda k: code.call(name, [code.lane(arg, k) for arg in args], type_, pure=True))
    if op in _LOGARITHMS:
        return _logarithm(code, symbol, width, args[0])
    if op == "pow":
        return _power(code, symbol, width, *args)
    return _by_registers(code, symbol, width, args)


# libmvec does a lane by itself, many times slower, if its result is not an ordinary number. Programs make many,
# as in `np.where(x > 0, np.log2(x), 0)`, so those lanes get a harmless input and are set here.


def _logarithm(code: Code, symbol: str, width: int, x: Value) -> Value:
    is_outside = code.binary("fcmp ole", x, 0.0)
    usual = _by_registers(code, symbol, width, [code.select(is_outside, _like(x, 1.0), x)])
    unusual = code.select(code.binary("fcmp oeq", x, 0.0), _like(x, -math.inf), _like(x, -math.nan))
    return code.select(is_outside, unusual, usual)


def _power(code: Code, symbol: str, width: int, x: Value, y: Value) -> Value:
    def is_whole(value: Value) -> Value:
        truncated = code.call(f"llvm.trunc.{overload(value)}", [value], value.scalar, value.lanes)
        return code.binary("fcmp oeq", truncated, value)

    is_negative = code.binary("and", code.binary("fcmp olt", x, 0.0), code.binary("fcmp ogt", x, -math.inf))
    vanishes = code.binary("and", code.binary("fcmp oeq", x, 0.0), code.binary("fcmp ogt", y, 0.0))
    base = code.select(is_negative, code.binary("fmul", x, -1.0), code.select(vanishes, _like(x, 1.0), x))
    usual = _by_registers(code, symbol, width, [base, y])
    is_integer = is_whole(y)
    is_odd = code.binary("and", is_integer, code.binary("xor", is_whole(code.binary("fmul", y, 0.5)), True))
    signed = code.select(is_odd, code.binary("fmul", usual, -1.0), usual)
    of_negative = code.select(is_integer, signed, _like(x, -math.nan))
    return code.select(is_negative, of_negative, code.select(vanishes, code.select(is_odd, x, _like(x, 0.0)), usual))


def _like(model: Value, number: float) -> Value:
    assert model.scalar is not None
    return constant(number, model.scalar, model.lanes)


def _by_registers(code: Code, symbol: str, width: int, args: list[Value]) -> Value:
    type_, lanes = args[0].scalar, args[0].lanes
    pieces = [
        code.call(
            symbol,
            [code.shuffle(arg, [(start + k) % lanes for k in range(width)]) for arg in args],
            type_,
            width,
            pure=True,
        )
        for start in range(0, lanes, width)
    ]
    while len(pieces) > 1:
        pieces = [code.shuffle(a, range(2 * a.lanes), b) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
    return code.shuffle(pieces[0], range(lanes))
