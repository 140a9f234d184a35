"""Operations on the representation of a float: its exponent, and its neighbours."""

import math

import numpy as np

from prong.compiler.ir.fold import apply, select
from prong.compiler.ir.nodes import Node, const
from prong.compiler.ir.types import I32, I64

_LIFT = 64  # a shift of the exponent that makes any subnormal number normal


def _format(x: Node) -> tuple[int, int]:
    """The bits of the fraction, and the bias of the exponent."""
    limits = np.finfo(x.scalar.dtype)
    return limits.nmant, limits.maxexp - 1


def _least(x: Node) -> Node:
    return const(float(np.finfo(x.scalar.dtype).smallest_subnormal), x.scalar)


def _shifted(op: str, bits: Node, count: int) -> Node:
    return apply(op, bits, const(count, bits.scalar))


def next_after(x: Node, towards: Node) -> Node:
    bits = apply("reinterpret", x)
    neighbour = apply("reinterpret", select((x < towards) ^ (x > 0), bits - 1, bits + 1))
    moved = select(x.eq(0), apply("copysign", _least(x), towards), neighbour)
    return select(x.eq(towards), towards, select((x < towards) | (x > towards), moved, x + towards))


def spacing(x: Node) -> Node:
    """The step away from zero. The bits after infinity's are a NaN, as the answer for it should be."""
    return select(x.eq(0), _least(x), apply("reinterpret", apply("reinterpret", x) + 1) - x)


def split(x: Node) -> tuple[Node, Node]:
    """`frexp`: a fraction from a half up to one, and an exponent."""
    width, bias = _format(x)
    is_subnormal = apply("abs", x) < 2.0 ** (1 - bias)
    bits = apply("reinterpret", select(is_subnormal, x * 2.0**_LIFT, x))
    field = (2 * bias + 1) << width
    exponent = _shifted("shr", bits & field, width).cast(I32) - (bias - 1) - is_subnormal.cast(I32) * _LIFT
    fraction = apply("reinterpret", bits & ~field | (bias - 1) << width)
    is_ordinary = x.ne(0) & (apply("abs", x) < math.inf)
    return select(is_ordinary, fraction, x), select(is_ordinary, exponent, const(0, I32))


def scaled(x: Node, count: Node) -> Node:
    """`ldexp`, by three powers of two. If one of the first two rounds, the last is so small that it leaves zero."""
    width, bias = _format(x)
    total = count.min(3 * (bias - 1)).max(-3 * (bias - 1)).cast(I32)
    last = total.min(bias).max(1 - bias)
    half = _shifted("shr", total - last, 1)
    for part in (half, total - last - half, last):
        x *= apply("reinterpret", _shifted("shl", (part + bias).cast(I64 if x.scalar.size == 8 else I32), width))
    return x
