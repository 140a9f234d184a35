"""`exp`, `sin` and the rest: a register at a time from glibc's libmvec if it is there, else one by one."""

import ctypes
import functools

from prong.backends.cpu.text import Code, Value
from prong.ir.types import F32
from prong.runtime.machine import host


@functools.cache
def _library() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libmvec.so.1") if host().triple.startswith("x86_64") else None
    except OSError:
        return None


def address_of(symbol: str) -> int | None:
    function = getattr(_library(), symbol, None) if symbol.startswith("_ZGV") else None
    return ctypes.cast(function, ctypes.c_void_p).value if function else None


def call(code: Code, op: str, args: list[Value]) -> Value:
    type_, lanes = args[0].scalar, args[0].lanes
    assert type_ is not None
    name = op + "f" * (type_ is F32)
    isa, width = ("d", 32 // type_.size) if "+avx2" in host().features else ("b", 16 // type_.size)
    symbol = f"_ZGV{isa}N{width}{'v' * len(args)}_{name}"
    if lanes == 1 or address_of(symbol) is None:
        return code.from_lanes(lanes, lambda k: code.call(name, [code.lane(arg, k) for arg in args], type_, pure=True))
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
