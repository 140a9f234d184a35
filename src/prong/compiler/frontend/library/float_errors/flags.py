"""The flags that one operation on one element sets, from its operands and its result.

The rules are those of IEEE 754. A NaN from operands that are not NaN is invalid. An infinity from finite operands is a
division by zero at a pole, and an overflow elsewhere. A result underflows if it is below the normal range and inexact.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from prong.compiler.frontend.library.common.installed_numpy import RECIPROCAL_OF_ZERO_IS_INFINITE
from prong.compiler.frontend.library.scalars import float_bits
from prong.compiler.frontend.library.scalars.real_arithmetic import is_finite, is_infinite, is_nan
from prong.compiler.frontend.values.kinds import DType
from prong.compiler.frontend.values.model import Parts
from prong.compiler.ir.fold import all_of, any_of, apply, select
from prong.compiler.ir.nodes import FALSE, TRUE, Node, const
from prong.compiler.ir.types import I32, I64, U64, Scalar, part_type


class Flags(NamedTuple):
    """In NumPy's order of priority."""

    divide: Node = FALSE
    over: Node = FALSE
    under: Node = FALSE
    invalid: Node = FALSE

    def __or__(self, other: Flags) -> Flags:
        return Flags(*(a | b for a, b in zip(self, other, strict=True)))

    def only_if(self, condition: Node) -> Flags:
        return Flags(*(flag & condition for flag in self))


def union(several: Iterable[Flags]) -> Flags:
    return Flags(*map(any_of, zip(*several, strict=True)))


_LOGARITHMS = {np.log, np.log2, np.log10, np.log1p}
_EXPONENTIALS = {np.exp, np.exp2}
_NEAR_THE_IDENTITY = {
    np.sin, np.tan, np.arcsin, np.arctan, np.sinh, np.arcsinh, np.arctanh, np.expm1, np.log1p,
}  # fmt: skip
_ELEMENTARY = {*_LOGARITHMS, *_EXPONENTIALS, *_NEAR_THE_IDENTITY, np.sqrt, np.cos, np.cosh, np.arccos, np.arccosh}
_RING_OPS: dict[np.ufunc, str] = {np.add: "add", np.subtract: "sub", np.multiply: "mul"}
_FACTORS = {np.deg2rad: np.pi / 180, np.radians: np.pi / 180, np.rad2deg: 180 / np.pi, np.degrees: 180 / np.pi}


def of_ufunc(ufunc: np.ufunc, operands: Sequence[Parts], result: Parts, on_scalars: bool = False) -> Flags:
    """For `divmod`, the result is the quotient. `on_scalars` is for an operator of NumPy's scalars."""
    if len(operands[0]) > 1:
        return _of_complex(ufunc, operands, result, on_scalars)
    reals = [parts[0] for parts in operands]
    if reals[0].scalar.is_float:
        return _of_real(ufunc, reals, result[0])
    if not reals[0].scalar.is_integer:
        return Flags()
    return _of_integers(ufunc, reals) | Flags(over=_wraps(ufunc, reals, result[0]) if on_scalars else FALSE)


def is_tiny(x: Node) -> Node:
    return apply("abs", x) < float(np.finfo(x.scalar.dtype).smallest_normal)


def lowest_bit(x: Node) -> Node:
    """The greatest power of two that divides `x`, or zero."""
    size = apply("abs", x)
    bits, fraction = apply("reinterpret", size), 2 ** np.finfo(x.scalar.dtype).nmant - 1
    return select((bits & fraction).eq(0), size, size - apply("reinterpret", bits & bits - 1))


def _standard(operands: Sequence[Node], results: Sequence[Node], pole: Node = FALSE, under: Node = FALSE) -> Flags:
    is_new_infinity = any_of(map(is_infinite, results)) & all_of(map(is_finite, operands))
    is_new_nan = any_of(map(is_nan, results)) & ~any_of(map(is_nan, operands))
    return Flags(is_new_infinity & pole, is_new_infinity & ~pole, under, is_new_nan)


def _of_sum(a: Node, b: Node, result: Node) -> Flags:
    return _standard([a, b], [result])


def _loses_bits(a: Node, b: Node) -> Node:
    """Whether the product has a bit below the subnormal range."""
    return a.ne(0) & b.ne(0) & (lowest_bit(a) * lowest_bit(b)).eq(0)


def _of_product(a: Node, b: Node, result: Node) -> Flags:
    return _standard([a, b], [result], under=is_tiny(result) & _loses_bits(a, b))


def _of_fused(a: Node, b: Node, addend: Node, result: Node) -> Flags:
    return _standard([a, b, addend], [result], under=is_tiny(result) & _loses_bits(a, b))


def _of_quotient(a: Node, b: Node, result: Node) -> Flags:
    is_exact = (result * b).eq(a) & (lowest_bit(result) * lowest_bit(b)).eq(lowest_bit(a))
    return _standard([a, b], [result], b.eq(0), is_tiny(result) & is_finite(b) & ~is_exact)


def _of_real(ufunc: np.ufunc, operands: Sequence[Node], result: Node) -> Flags:
    x, y = operands[0], operands[-1]
    if ufunc in _ELEMENTARY:
        pole = TRUE if ufunc in _LOGARITHMS or ufunc is np.arctanh else FALSE
        return _standard([x], [result], pole, _vanishes(ufunc, x, result))
    if ufunc in _FACTORS:
        return _of_product(x, const(_FACTORS[ufunc], x.scalar), result)
    match ufunc:
        case np.add | np.subtract | np.fmod | np.remainder:
            return _standard(operands, [result])
        case np.multiply | np.square:
            return _of_product(x, y, result)
        case np.divide:
            return _of_quotient(x, y, result)
        case np.reciprocal:
            return _of_quotient(const(1, x.scalar), x, result)
        case np.floor_divide | np.divmod:
            flags = _standard(operands, [result], y.eq(0), _of_quotient(x, y, x / y).under & result.eq(0))
            # An infinite quotient is subtracted from its floor, and `divmod` takes a remainder even by zero.
            by_zero = y.eq(0) & ~is_nan(x) if ufunc is np.divmod else FALSE
            return flags | Flags(invalid=flags.over | by_zero)
        case np.power | np.float_power:
            is_exact = x.eq(0) | ~is_finite(x) | ~is_finite(y)
            return _standard(operands, [result], x.eq(0), is_tiny(result) & ~is_exact)
        case np.hypot:
            return _standard(operands, [result], under=is_tiny(result) & x.ne(0) & y.ne(0))
        case np.arctan2:
            return Flags(under=is_tiny(result) & x.ne(0) & is_finite(y))
        case np.ldexp:
            is_inexact = float_bits.scaled(result, -y.cast(I64).max(-(2**31))).ne(x)
            return _standard([x], [result], under=is_tiny(result) & is_inexact)
        case np.nextafter:
            return _standard([x], [result], under=is_tiny(result) & x.ne(y))._replace(invalid=FALSE)
        case np.spacing:
            return _standard([x], [result], under=is_tiny(x + result) & x.ne(0))._replace(invalid=FALSE)
        case np.logaddexp | np.logaddexp2:
            gap = -apply("abs", x - y)
            is_lost = is_tiny(apply("exp" if ufunc is np.logaddexp else "exp2", gap)) & is_finite(gap)
            return Flags(over=_of_sum(x, y, gap).over, under=is_lost, invalid=is_nan(x) | is_nan(y))
    return Flags()


def _vanishes(ufunc: np.ufunc, x: Node, result: Node) -> Node:
    if ufunc in _EXPONENTIALS:
        return is_tiny(result) & is_finite(x)
    return is_tiny(x) & x.ne(0) if ufunc in _NEAR_THE_IDENTITY else FALSE


def _of_integers(ufunc: np.ufunc, operands: Sequence[Node]) -> Flags:
    a, b = operands[0], operands[-1]
    match ufunc:
        case np.floor_divide | np.divmod:
            return Flags(divide=b.eq(0), over=a.eq(a.scalar.limits[0]) & b.eq(-1) if a.scalar.is_signed else FALSE)
        case np.remainder | np.fmod:
            return Flags(divide=b.eq(0))
        case np.reciprocal:  # it divides as floats, and casts the infinity
            return Flags(divide=a.eq(0), invalid=a.eq(0))
    return Flags()


def _wraps(ufunc: np.ufunc, operands: Sequence[Node], result: Node) -> Node:
    a, b, scalar = operands[0], operands[-1], result.scalar
    if ufunc in (np.negative, np.absolute):
        return a.eq(scalar.limits[0]) if scalar.is_signed else a.ne(0) if ufunc is np.negative else FALSE
    op = _RING_OPS.get(ufunc)
    if op is None:
        return FALSE
    if scalar is U64:
        return result < a if op == "add" else a < b if op == "sub" else a.ne(0) & (result // a).ne(b)
    if scalar is I64:
        return apply(f"{op}_overflows", a, b)
    return apply(op, a.cast(I64), b.cast(I64)).ne(result.cast(I64))


class _Steps:
    """Real arithmetic that collects its flags."""

    def __init__(self) -> None:
        self.flags = Flags()

    def add(self, a: Node, b: Node) -> Node:
        self.flags |= _of_sum(a, b, a + b)
        return a + b

    def multiply(self, a: Node, b: Node) -> Node:
        self.flags |= _of_product(a, b, a * b)
        return a * b

    def divide(self, a: Node, b: Node) -> Node:
        self.flags |= _of_quotient(a, b, a / b)
        return a / b


def _of_complex(ufunc: np.ufunc, operands: Sequence[Parts], result: Parts, on_scalars: bool) -> Flags:
    z, w, steps = operands[0], operands[-1], _Steps()
    match ufunc:
        case np.add | np.subtract:
            return union(map(_of_sum, z, w, result))
        case np.multiply | np.square if not on_scalars:  # the ufunc fuses the products of the first real part
            rounded = steps.multiply(z[1], w[1]), steps.multiply(z[1], w[0])
            return steps.flags | union(map(partial(_of_fused, z[0]), w, rounded, result))
        case np.multiply:
            steps.add(steps.multiply(z[0], w[0]), -steps.multiply(z[1], w[1]))
            steps.add(steps.multiply(z[0], w[1]), steps.multiply(z[1], w[0]))
            return steps.flags
        case np.less | np.less_equal | np.greater | np.greater_equal:  # C's ordered comparisons signal
            return Flags(invalid=is_nan(z[0]) | is_nan(w[0]) | z[0].eq(w[0]) & (is_nan(z[1]) | is_nan(w[1])))
        case np.divide:
            return _of_complex_quotient(z, w)
        case np.reciprocal:
            ratio, denominator = _smith(steps, z)
            for top in (const(1, ratio.scalar), ratio):
                steps.divide(top, denominator)
            return steps.flags | Flags(divide=z[0].eq(0) & z[1].eq(0) & RECIPROCAL_OF_ZERO_IS_INFINITE)
    if ufunc in (np.power, np.float_power):
        parts, is_zero = [*z, *w], z[0].eq(0) & z[1].eq(0)
        flags = _standard(parts, result, under=all_of(map(is_tiny, result)) & all_of(map(is_finite, parts)))
        return flags.only_if(~is_zero) | Flags(invalid=flags.invalid)
    if ufunc not in (*_ELEMENTARY, np.tanh):
        return Flags()
    # Off the axes, only a logarithm has a part that is exactly zero.
    is_off_axes = z[0].ne(0) & z[1].ne(0) & (FALSE if ufunc in _LOGARITHMS else TRUE)
    under = any_of(is_tiny(part) & (part.ne(0) | is_off_axes) for part in result)
    under |= all_of(map(is_tiny, result)) if ufunc in _EXPONENTIALS else FALSE
    pole = TRUE if ufunc in (*_LOGARITHMS, np.arctan, np.arctanh) else FALSE
    return _standard(z, result, pole, under & all_of(map(is_finite, z)))


def _smith(steps: _Steps, w: Parts) -> tuple[Node, Node]:
    """The ratio and the denominator of Smith's division by `w`."""
    is_wide = apply("abs", w[0]) >= apply("abs", w[1])
    large, small = select(is_wide, *w), select(is_wide, *w[::-1])
    ratio = steps.divide(small, large)
    steps.flags |= Flags(invalid=is_nan(w[0]) | is_nan(w[1]))  # C's ordered comparison signals
    return ratio, steps.add(large, steps.multiply(small, ratio))


def _of_complex_quotient(z: Parts, w: Parts) -> Flags:
    steps = _Steps()
    ratio, denominator = _smith(steps, w)
    scale, is_wide = steps.divide(const(1, ratio.scalar), denominator), apply("abs", w[0]) >= apply("abs", w[1])
    a, b = select(is_wide, *z), select(is_wide, *z[::-1])
    steps.multiply(steps.add(a, steps.multiply(b, ratio)), scale)
    steps.multiply(steps.add(b, -steps.multiply(a, ratio)), scale)
    is_zero, zero = w[0].eq(0) & w[1].eq(0), const(0, ratio.scalar)
    by_zero = union(_of_quotient(part, zero, part / zero) for part in z)
    return by_zero.only_if(is_zero) | steps.flags.only_if(~is_zero)


def cast_may_signal(source: DType, target: DType) -> bool:
    if source.kind not in "fc" or target.kind == "b":
        return False
    return target.kind in "iu" or part_type(target).size < part_type(source).size


def of_cast(parts: Parts, target: DType) -> Flags:
    source, part = parts[0].scalar, part_type(target)
    if not cast_may_signal(source.dtype, target):
        return Flags()
    if part.is_integer:
        low, high = _convertible(part)
        whole = apply("trunc", parts[0])
        return Flags(invalid=~((whole >= float(low)) & (whole < float(high + 1))))
    return union(_of_narrowing(x, x.cast(part)) for x in parts[: 1 + (target.kind == "c")])


def _of_narrowing(x: Node, result: Node) -> Flags:
    return Flags(over=is_infinite(result) & is_finite(x), under=is_tiny(result) & result.cast(x.scalar).ne(x))


def _convertible(target: Scalar) -> tuple[int, int]:
    """C converts to a signed integer of at least 32 bits, and only then wraps."""
    through = I64 if target.size == 8 else I32
    return through.limits[0], max(through.limits[1], target.limits[1])
