"""What each ufunc does to real elements that already have the dtypes of its loop."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from prong.compiler.frontend.library.scalars import float_bits
from prong.compiler.ir.fold import apply, product, select
from prong.compiler.ir.nodes import FALSE, TRUE, Node, const
from prong.compiler.ir.types import BOOL, F64, I64, SCALARS, U8, U64

Kernel = Callable[..., Node]


def is_nan(x: Node) -> Node:
    return x.ne(x)


def is_infinite(x: Node) -> Node:
    return apply("abs", x).eq(math.inf) if x.scalar.is_float else FALSE


def is_finite(x: Node) -> Node:
    return apply("abs", x) < math.inf if x.scalar.is_float else TRUE


def float_divmod(a: Node, b: Node) -> tuple[Node, Node]:
    """Floored division as Python and NumPy both do it: the remainder is exact, and the quotient agrees with it."""
    zero = const(0, a.scalar)
    truncated = apply("fmod", a, b)
    crosses = truncated.ne(0) & ((b < 0) ^ (truncated < 0))
    remainder = select(crosses, truncated + b, select(truncated.eq(0), apply("copysign", zero, b), truncated))
    near = (a - truncated) / b
    near = select(crosses, near - 1, near)
    whole = apply("floor", near)
    quotient = select(near.eq(0), apply("copysign", zero, a / b), select(near - whole > 0.5, whole + 1, whole))
    return select(b.eq(0), a / b, quotient), remainder


def floor_divide(a: Node, b: Node) -> Node:
    return float_divmod(a, b)[0] if a.scalar.is_float else a // b


def remainder(a: Node, b: Node) -> Node:
    return float_divmod(a, b)[1] if a.scalar.is_float else a % b


def _fmod(a: Node, b: Node) -> Node:
    if a.scalar.is_float:
        return apply("fmod", a, b)
    floored = a % b
    return select(floored.ne(0) & ((a < 0) ^ (b < 0)), floored - b, floored)


def round_decimal(x: Node, digits: Node) -> Node:
    """Python's `round`, in which the exact value of `x` decides what only looks like a tie after scaling."""
    powers = (select((digits & 2**k).ne(0), const(10**2**k, F64), const(1, F64)) for k in range(5))
    scale = product(powers, F64)  # exact, for up to 22 digits
    scaled = x * scale
    error = apply("fma", x, scale, -scaled)  # `scaled + error` is exact
    nearest = apply("rint", scaled)
    is_false_tie = apply("abs", scaled - nearest).eq(0.5) & error.ne(0)
    whole = select(is_false_tie, scaled + apply("copysign", const(0.5, F64), error), nearest)
    return select(apply("abs", scaled) < 2.0**53, apply("copysign", whole / scale, x), x)


def compare(op: str, a: Node, b: Node) -> Node:
    """`a op b`, where one may be uint64 and the other int64."""
    if a.type is b.type:
        return apply(op, a, b)
    signed = a if a.type is I64 else b
    if_negative = op == "ne" or (op != "eq" and signed is a)
    return select(signed < 0, const(if_negative, BOOL), apply(op, a.cast(U64), b.cast(U64)))


def _sign(x: Node) -> Node:
    one, zero = const(1, x.scalar), const(0, x.scalar)
    return select(x > 0, one, select(x < 0, -one, select(x.eq(0), zero, x)))


def _or_for_bool(op: str, for_bool: str) -> Kernel:
    return lambda a, b: apply(for_bool if a.type is BOOL else op, a, b)


def _for_floats(op: str) -> Kernel:
    return lambda x: apply(op, x) if x.scalar.is_float else x


def _ignoring_nan(extreme: Kernel) -> Kernel:
    return lambda a, b: select(is_nan(a), b, select(is_nan(b), a, extreme(a, b)))


def _log_add_exp2(a: Node, b: Node) -> Node:
    general = a.max(b) + apply("log1p", apply("exp2", -apply("abs", a - b))) * math.log2(math.e)
    return select(a.eq(b), a + 1, general)


def fraction_and_whole(x: Node) -> tuple[Node, Node]:
    whole = apply("trunc", x)
    return apply("copysign", select(is_infinite(x), const(0, x.scalar), x - whole), x), whole


def _bit_count(x: Node) -> Node:
    """Of the absolute value."""
    magnitude = apply("abs", x) if x.scalar.is_signed else x
    return apply("popcount", magnitude.cast(SCALARS[f"u{x.scalar.bits}"])).cast(U8)


def _log_add_exp(a: Node, b: Node) -> Node:
    general = a.max(b) + apply("log1p", apply("exp", -apply("abs", a - b)))
    return select(a.eq(b), a + math.log(2), general)


maximum, minimum = _or_for_bool("max", "or"), _or_for_bool("min", "and")

_SAME_NAME = {
    np.subtract: "sub", np.divide: "div", np.negative: "neg", np.invert: "not", np.fabs: "abs",
    np.bitwise_and: "and", np.bitwise_or: "or", np.bitwise_xor: "xor", np.left_shift: "shl", np.right_shift: "shr",
    np.sqrt: "sqrt", np.cbrt: "cbrt", np.rint: "rint", np.copysign: "copysign", np.hypot: "hypot",
    np.power: "pow", np.float_power: "pow",
    np.exp: "exp", np.exp2: "exp2", np.expm1: "expm1", np.log: "log", np.log2: "log2", np.log10: "log10",
    np.log1p: "log1p", np.sin: "sin", np.cos: "cos", np.tan: "tan", np.sinh: "sinh", np.cosh: "cosh", np.tanh: "tanh",
    np.arcsin: "asin", np.arccos: "acos", np.arctan: "atan", np.arctan2: "atan2",
    np.arcsinh: "asinh", np.arccosh: "acosh", np.arctanh: "atanh",
}  # fmt: skip

COMPARISONS: dict[np.ufunc, Kernel] = {
    np.equal: partial(compare, "eq"),
    np.not_equal: partial(compare, "ne"),
    np.less: partial(compare, "lt"),
    np.less_equal: partial(compare, "le"),
    np.greater: lambda a, b: compare("lt", b, a),
    np.greater_equal: lambda a, b: compare("le", b, a),
}

KERNELS: dict[np.ufunc, Kernel] = {
    **{ufunc: partial(apply, op) for ufunc, op in _SAME_NAME.items()},
    **COMPARISONS,
    np.add: _or_for_bool("add", "or"),
    np.multiply: _or_for_bool("mul", "and"),
    np.floor_divide: floor_divide,
    np.remainder: remainder,
    np.fmod: _fmod,
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: 1 / x if x.scalar.is_float else (1 / x.cast(F64)).cast(x.scalar),
    np.positive: lambda x: x,
    np.conjugate: lambda x: x,
    np.absolute: lambda x: apply("abs", x) if x.scalar.dtype.kind in "if" else x,
    np.sign: _sign,
    np.maximum: maximum,
    np.minimum: minimum,
    np.fmax: _ignoring_nan(maximum),
    np.fmin: _ignoring_nan(minimum),
    np.floor: _for_floats("floor"),
    np.ceil: _for_floats("ceil"),
    np.trunc: _for_floats("trunc"),
    np.isnan: is_nan,
    np.isinf: is_infinite,
    np.isfinite: is_finite,
    np.signbit: lambda x: apply("copysign", const(1, x.scalar), x) < 0,
    np.logical_and: lambda a, b: a.cast(BOOL) & b.cast(BOOL),
    np.logical_or: lambda a, b: a.cast(BOOL) | b.cast(BOOL),
    np.logical_xor: lambda a, b: a.cast(BOOL) ^ b.cast(BOOL),
    np.logical_not: lambda x: ~x.cast(BOOL),
    np.logaddexp: _log_add_exp,
    np.logaddexp2: _log_add_exp2,
    np.nextafter: float_bits.next_after,
    np.spacing: float_bits.spacing,
    np.ldexp: float_bits.scaled,
    np.bitwise_count: _bit_count,
    np.heaviside: lambda x, at_zero: select(x.eq(0), at_zero, select(is_nan(x), x, (x > 0).cast(x.scalar))),
    **dict.fromkeys((np.deg2rad, np.radians), lambda x: x * (const(math.pi, x.scalar) / 180)),
    **dict.fromkeys((np.rad2deg, np.degrees), lambda x: x * (180 / const(math.pi, x.scalar))),
}

WITH_TWO_RESULTS: dict[np.ufunc, Callable[..., tuple[Node, Node]]] = {
    np.divmod: lambda a, b: (floor_divide(a, b), remainder(a, b)),
    np.modf: fraction_and_whole,
    np.frexp: float_bits.split,
}
