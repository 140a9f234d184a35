"""Python's operators, where an operand or the result may be an int beyond 64 bits."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from prong.compiler.analysis.intervals import fits
from prong.compiler.frontend.library.python import operators
from prong.compiler.frontend.library.python.big_integers import estimates, words
from prong.compiler.frontend.library.python.big_integers.evaluation import (
    LONGEST_SHIFT,
    RING,
    UFUNCS,
    big,
    bounds_of,
    by_size,
    can_wrap,
    estimated,
    in_words,
    is_large,
    is_small,
    narrowed,
    operands_of,
    plain,
    useful,
    wrapped,
)
from prong.compiler.frontend.library.python.big_integers.narrowing import narrow
from prong.compiler.frontend.library.python.python_numbers import python_operation
from prong.compiler.frontend.library.scalars import integer_routines, real_arithmetic
from prong.compiler.frontend.values.big_integers import BigInt, Estimate, Formula, Wide
from prong.compiler.frontend.values.cases import each_case
from prong.compiler.frontend.values.constants import boolean, integer, lift, real
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.kinds import PY_BOOL, PY_FLOAT, PY_INT, Kind
from prong.compiler.frontend.values.model import Either, Mixed, Number, Static, Value
from prong.compiler.frontend.values.numbers import (
    as_float,
    as_index,
    by_cases,
    is_huge_int,
    overflow_unless,
    settled,
    truth,
)
from prong.compiler.frontend.values.views import Array, Elementwise
from prong.compiler.ir.fold import all_of, apply, select
from prong.compiler.ir.nodes import ONE, TRUE, ZERO, Node, const, value_of
from prong.compiler.ir.types import F64, I64, U64

_OPS = {ufunc: op for op, ufunc in UFUNCS.items()}
_MOST_OPERATIONS = 64  # in one formula, which is walked at each use
_MOST_UNROLLED_POWER = 8


def operate(context: Context, ufunc: np.ufunc, *values: Value) -> Value:
    """As `operators.operate`, but an operand may be a `BigInt`, and so may the result."""
    values = tuple(settled(context, value) for value in values)
    has_big = any(isinstance(value, BigInt) for value in values)
    if all(map(is_int, values)) and ufunc is not np.matmul:
        is_constant = not has_big and all(not isinstance(v, Number) or v.constant is not None for v in values)
        has_huge = any(map(is_huge_int, values)) and ufunc not in real_arithmetic.COMPARISONS
        if not is_constant and (has_big or has_huge or _may_grow(ufunc)):
            return _on_ints(context, ufunc, *(big(context, value) for value in values))
    elif has_big and any(isinstance(value, Mixed) for value in values):
        return by_cases(context, values, partial(operate, context, ufunc))
    elif has_big:
        return _with_other_type(context, ufunc, *values)
    return operators.operate(context, ufunc, *(narrow(context, value) for value in values))


def operate_on_powers(context: Context, ufunc: np.ufunc, *values: Value) -> Value | None:
    """`2**k` is a float if `k` is negative. A sum or product of it keeps the cases apart, to remain a formula."""
    cases = [value.cases[0] if isinstance(value, Either) and _is_power(value) else (TRUE, value) for value in values]
    is_whole = all_of(flag for flag, _ in cases)
    if _OPS.get(ufunc) not in RING or is_whole == TRUE or not all(is_int(case) for _, case in cases):
        return None

    def as_real(case: Value) -> Value:
        return real(to_float(context, case) if isinstance(case, BigInt) else as_float(context, case))

    def with_fractions() -> Value:
        return operate(context, ufunc, *(each_case(context, as_real, value) for value in values))

    whole = operate(context, ufunc, *(case for _, case in cases))
    return Either(((is_whole, whole), (~is_whole, choose(context, is_whole, lambda: real(0.0), with_fractions))))


def _is_power(value: Either) -> bool:
    (_, first), (_, second), *others = value.cases
    return isinstance(first, Formula) and isinstance(second, Number) and second.kind == PY_FLOAT and not others


def is_int(value: Value) -> bool:
    is_number = isinstance(value, Number) and value.kind in (PY_INT, PY_BOOL)
    return is_number or isinstance(value, BigInt) or is_huge_int(value)


def _may_grow(ufunc: np.ufunc) -> bool:
    return _OPS.get(ufunc) in (*RING, "shl", "pow")


def _on_ints(context: Context, ufunc: np.ufunc, a: BigInt, b: BigInt | None = None) -> Value:
    if b is None:
        if ufunc in (np.negative, np.invert):
            return formula(context, "sub", big(context, integer(-(ufunc is np.invert))), a)
        return formula(context, "abs", a) if ufunc is np.absolute else a
    if ufunc in real_arithmetic.COMPARISONS:
        return boolean(_compared(context, ufunc, a, b))
    if ufunc in (np.left_shift, np.right_shift):
        count = narrowed(context, b)
        context.require(count.node >= 0, ValueError, "negative shift count")
        b = _at_least_zero(context, count)
    if ufunc is np.floor_divide and not any(map(is_large, (a, b))):
        return python_operation(context, ufunc, narrowed(context, a), narrowed(context, b))
    return _BINARY[ufunc](context, a, b) if ufunc in _BINARY else formula(context, _OPS[ufunc], a, b)


def _shifted_left(context: Context, a: BigInt, count: BigInt) -> Value:
    """A width that is a parameter, as in `(1 << bits) - 1`, is either assumed to fit or is likely not to."""
    width = narrowed(context, count)
    if _constant(a) is None or not width.node.is_known_at_entry:
        return formula(context, "shl", a, count)
    if not context.speculate(width.node < 63):
        context.speculate(width.node <= 64)
    result = formula(context, "shl", a, _at_least_zero(context, width))
    return replace(result, is_large=True) if isinstance(result, Formula) else result


def _at_least_zero(context: Context, number: Number) -> Formula:
    low, high = context.facts.interval(number.node)
    return Formula("int", (number,), (max(low, 0), max(high, 0)))


def formula(context: Context, op: str, *operands: BigInt) -> Value:
    """A `Number` if the result is proved or assumed to fit."""
    if sum(getattr(operand, "size", 1) for operand in operands) > _MOST_OPERATIONS:
        operands = tuple(big(context, narrowed(context, operand)) for operand in operands)
    known = [bounds for bounds in map(bounds_of, operands) if bounds is not None]
    is_bounded = len(known) == len(operands) and op in UFUNCS and op != "pow"
    is_bounded = is_bounded and (op != "shl" or known[1][1] <= LONGEST_SHIFT)
    bounds = useful(words.bounds_of(op, *known)) if is_bounded else None
    size = 1 + sum(getattr(operand, "size", 1) for operand in operands)
    result = Formula(op, operands, bounds, any(map(is_large, operands)), size)
    if bounds is not None and fits(bounds):
        return integer(wrapped(context, result)[0]) if can_wrap(result) else plain(in_words(context, result))
    if op in (*RING, "shl") and all(map(is_small, operands)):
        low, is_all = wrapped(context, result)
        if context.speculate(is_all) if context.loop_depth else context.facts.proves(is_all):
            return integer(low)
    return result


def _constant(value: BigInt) -> int | None:
    bounds = value.bounds if isinstance(value, Formula | Wide) else None
    return bounds[0] if bounds is not None and bounds[0] == bounds[1] else None


def _log2(value: BigInt) -> int | None:
    """Of a constant power of two."""
    number = _constant(value) or 0
    return number.bit_length() - 1 if number > 0 and number & (number - 1) == 0 else None


def _power(context: Context, base: BigInt, exponent: BigInt) -> Value:
    count, known = narrowed(context, exponent), _constant(exponent)
    if _constant(base) in (-1, 0, 1) or context.decide(count.node >= 0) is False:
        return python_operation(context, np.power, narrowed(context, base), count)
    whole: Value
    if known is not None and known <= _MOST_UNROLLED_POWER:
        first: Value = narrowed(context, base) if is_small(base) else base
        return integer_routines.by_squaring(first, known, integer(1), partial(operate, context, np.multiply))
    times = _at_least_zero(context, integer(context.facts.refine(count.node.max(0))))
    if _log2(base) == 1:
        whole = _shifted_left(context, big(context, integer(1)), times)
    else:
        whole = formula(context, "pow", base, times)
    if context.facts.proves(count.node >= 0):
        return whole
    inverse = choose(
        context,
        count.node < 0,
        lambda: python_operation(context, np.power, real(to_float(context, base)), real(count.node.cast(F64))),
        lambda: real(0.0),
    )
    return Either(((count.node >= 0, whole), (count.node < 0, inverse)))


def _masked(context: Context, a: BigInt, b: BigInt) -> Value:
    """A mask of one word that is not negative needs only the low word of the other side."""
    for other, mask in ((a, b), (b, a)):
        bounds = bounds_of(mask)
        if bounds is None or bounds[1] > U64.limits[1] or not (can_wrap(other) and can_wrap(mask)):
            continue
        if bounds[0] < 0 and (bounds[1] < 0 or not is_small(mask) or is_large(other)):
            continue
        (low, is_all), bits = wrapped(context, other), wrapped(context, mask)[0]
        if bounds[0] < 0:
            overflow_unless(context, (bits >= 0) | is_all)
        if bounds[1] <= I64.limits[1]:
            return integer(low & bits)
        limit = words.bounds_of("and", bounds, bounds_of(other) or (-1, 0))
        return plain(Wide((low.cast(U64) & bits.cast(U64),), limit, is_large(a) or is_large(b)))
    masked = partial(python_operation, context, np.bitwise_and)
    return by_size(context, [a, b], masked, lambda: plain(_exactly(context, "and", a, b)))


def _exactly(context: Context, op: str, a: BigInt, b: BigInt) -> Wide:
    return words.compute(op, in_words(context, a), in_words(context, b))


def _shifted_right(context: Context, a: BigInt, count: BigInt) -> Value:
    shifted = partial(python_operation, context, np.right_shift)
    return by_size(context, [a, count], shifted, lambda: plain(_exactly(context, "shr", a, count)))


def _require_nonzero(context: Context, divisor: BigInt) -> None:
    context.require(_compared(context, np.not_equal, divisor, words.ZERO), ZeroDivisionError, "division by zero")


def _divided(context: Context, a: BigInt, b: BigInt, which: int) -> Value:
    _require_nonzero(context, b)
    result = words.divided(in_words(context, a), in_words(context, b))[which]
    return plain(replace(result, is_large=is_large(b if which else a)))


def floor_quotient(context: Context, a: BigInt, b: BigInt) -> Value:
    if (count := _log2(b)) is not None:
        return _shifted_right(context, a, big(context, integer(count)))
    divided = partial(python_operation, context, np.floor_divide)
    return by_size(context, [a, b], divided, partial(_divided, context, a, b, 0))


def remainder(context: Context, a: BigInt, b: BigInt) -> Value:
    if (count := _log2(b)) is not None:
        return _masked(context, a, big(context, lift(2**count - 1)))
    reduce = partial(python_operation, context, np.remainder)
    if not is_small(b):
        return by_size(context, [a, b], reduce, partial(_divided, context, a, b, 1))
    _require_nonzero(context, b)
    if is_large(a):
        return _residue(context, a, b)
    # The `%` comes after the branch, where range analysis can see it.
    modulus = narrowed(context, b)
    congruent = _nearby(context, a, modulus.node) or by_size(
        context, [a], lambda n: n, partial(_residue, context, a, b)
    )
    return reduce(integer(as_index(context, congruent)), modulus)


def _nearby(context: Context, a: BigInt, modulus: Node) -> Value | None:
    """For an index such as `(i + 1) % n`, with no branch: a multiple of `n` above 2**62 brings `i + 1` back."""
    bounds = bounds_of(a)
    if not (isinstance(a, Formula) and a.op in ("add", "sub") and all(map(is_small, operands_of(a)))):
        return None
    if bounds is None or max(map(abs, bounds)) >= 2**63 + 2**62 or not modulus.is_known_at_entry:
        return None
    if not context.speculate(modulus > 0):
        return None
    (low, is_all), multiple = wrapped(context, a), const(I64.limits[1]) // modulus * modulus
    return integer(select(is_all, low, select(low < 0, low - multiple, low + multiple)))


def _residue(context: Context, a: BigInt, modulus: BigInt) -> Value:
    """`a % modulus`. An int with no useful bounds is never formed: its operands are reduced instead."""
    if isinstance(a, Wide) and (number := _constant(a)) is not None and not useful(a.bounds):
        digits = number.bit_length() // 2
        upper = Formula("shl", (Wide.constant(number >> digits), big(context, integer(digits))), None)
        a = Formula("add", (upper, Wide.constant(number % 2**digits)), None)
    if not isinstance(a, Formula) or a.bounds is not None or a.op in ("and", "or", "xor", "abs"):
        return plain(words.divided(in_words(context, a), in_words(context, modulus))[1])
    (left, right), m = operands_of(a), narrowed(context, modulus)
    if a.op in ("perm", "comb"):
        routine = integer_routines.modular_permutations if a.op == "perm" else integer_routines.modular_combinations
        arguments: list[Value] = [narrowed(context, left), narrowed(context, right), m]
        return context.call(Static(routine), arguments, {})
    first = _residue(context, left, modulus)
    if a.op in RING:
        second = _residue(context, right, modulus)
    else:
        arguments = [first if a.op == "pow" else integer(2), narrowed(context, right), m]
        second = context.call(Static(integer_routines.modular_power), arguments, {})
        if a.op == "pow" or _constant(left) == 1:
            return second
    combined = _exactly(context, a.op if a.op in RING else "mul", big(context, first), big(context, second))
    return _residue(context, combined, modulus)


def _compared(context: Context, ufunc: np.ufunc, a: BigInt, b: BigInt) -> Node:
    kernel = real_arithmetic.COMPARISONS[ufunc]
    for x, y in ((a, b), (b, a)):
        if (sign := _sign_of_overflow(context, x)) is not None and (is_small(y) or y is words.ZERO):
            (low, is_all), other = wrapped(context, x), wrapped(context, y)[0]
            pairs = [pair if x is a else pair[::-1] for pair in ((low, other), (sign, ZERO))]
            return select(is_all, *(context.facts.refine(kernel(*pair)) for pair in pairs))

    def exactly() -> Value:
        difference = _exactly(context, "sub", a, b)
        return boolean(
            kernel(select(words.is_negative(difference), -ONE, (~words.is_zero(difference)).cast(I64)), ZERO)
        )

    def by_estimate() -> Value:
        gap = estimates.subtract(estimated(context, a), estimated(context, b))
        is_known = estimates.has_known_sign(gap)
        return choose(context, is_known, lambda: boolean(kernel(gap.high, const(0, F64))), exactly)

    is_bounded = bounds_of(a) is not None and bounds_of(b) is not None
    compare = partial(python_operation, context, ufunc)
    return truth(context, by_size(context, [a, b], compare, exactly if is_bounded else by_estimate))


def _sign_of_overflow(context: Context, value: BigInt) -> Node | None:
    """One operation that overflows is beyond every int that fits, so its sign decides a comparison."""
    if not (isinstance(value, Formula) and value.op in RING and all(map(is_small, operands_of(value)))):
        return None
    a, b = (context.facts.refine(wrapped(context, operand)[0] < 0) for operand in operands_of(value))
    is_negative = a.ne(b) if value.op == "mul" else ~b if value.op == "sub" else b if value_of(b) is not None else a
    return select(is_negative, -ONE, ONE)


def to_float(context: Context, value: BigInt) -> Node:
    def rounded() -> Value:
        if bounds_of(value) is not None:
            return real(words.to_float(in_words(context, value)))
        return real(_rounded(context, estimated(context, value), "int too large to convert to float"))

    return as_float(context, by_size(context, [value], lambda n: real(as_float(context, n)), rounded))


def _rounded(context: Context, estimate: Estimate, too_large: str) -> Node:
    nearest, is_certain = estimates.rounded(estimate)
    overflow_unless(context, is_certain)
    context.require(real_arithmetic.is_finite(nearest), OverflowError, too_large)
    return nearest


def _quotient(context: Context, a: BigInt, b: BigInt) -> Value:
    if (count := _log2(b)) is not None and bounds_of(a) is not None and bounds_of(b) is not None:
        return real(to_float(context, a) * 2.0**-count)

    def rounded() -> Value:
        if bounds_of(a) is not None and bounds_of(b) is not None:
            _require_nonzero(context, b)
            return real(words.ratio(in_words(context, a), in_words(context, b)))
        above, below = estimated(context, a), estimated(context, b)
        context.require(below.high.ne(0) | below.error.ne(0), ZeroDivisionError, "division by zero")
        size = _rounded(context, estimates.divide(above, below), "integer division result too large for a float")
        return real(apply("copysign", size, above.high * below.high))

    return by_size(context, [a, b], partial(python_operation, context, np.divide), rounded)


_BINARY: dict[np.ufunc, Callable[[Context, BigInt, BigInt], Value]] = {
    np.remainder: remainder, np.floor_divide: floor_quotient, np.divide: _quotient, np.power: _power,
    np.left_shift: _shifted_left, np.right_shift: _shifted_right, np.bitwise_and: _masked,
}  # fmt: skip


def _with_other_type(context: Context, ufunc: np.ufunc, *values: Value) -> Value:
    """One operand is a `BigInt`, and the other is no Python int."""
    other = next(value for value in values if not isinstance(value, BigInt))
    if ufunc in real_arithmetic.COMPARISONS and isinstance(other, Number):
        if other.kind == PY_FLOAT:
            return _compared_with_float(context, ufunc, other, *values)
        if other.kind.letter in "iu":
            a, b = (big(context, of_numpy(other) if value is other else value) for value in values)
            return Number(Kind(PY_BOOL.dtype), (_compared(context, ufunc, a, b),))
    return operators.operate(context, ufunc, *(beside(context, value, other) for value in values))


def of_numpy(number: Number) -> Value:
    """The Python int for one of NumPy's."""
    return Wide((number.node,), U64.limits, True) if number.node.type is U64 else integer(number.node.cast(I64))


def beside(context: Context, value: Value, other: Value) -> Value:
    """`value`, as NumPy or Python converts it to combine it with `other`, or to store it there."""
    if isinstance(value, BigInt) and isinstance(other, Number | Array | Elementwise):
        return converted(context, value, other.dtype)
    return narrow(context, value)


def converted(context: Context, value: BigInt, dtype: np.dtype[np.generic]) -> Value:
    if dtype.kind in "fc":
        return real(to_float(context, value))
    if dtype != U64.dtype or not is_large(value):
        return narrowed(context, value)
    wide = in_words(context, value)
    overflow_unless(context, words.is_within(wide, U64.limits))
    return Number(Kind(dtype), wide.words[:1])


def _compared_with_float(context: Context, ufunc: np.ufunc, x: Number, *values: Value) -> Value:
    """Python does not round the int."""
    (whole,), kernel = (value for value in values if isinstance(value, BigInt)), real_arithmetic.COMPARISONS[ufunc]
    order = -1 if values[0] is x else 1

    def by_estimate() -> Value:
        gap = estimates.subtract(estimated(context, whole), estimates.of_float(x.node))
        is_finite = real_arithmetic.is_finite(x.node)
        overflow_unless(context, estimates.has_known_sign(gap) | ~is_finite)
        return boolean(kernel(*[select(is_finite, gap.high, -x.node), const(0, F64)][::order]))

    return by_size(context, [whole], lambda n: python_operation(context, ufunc, *[n, x][::order]), by_estimate)


def as_estimate(context: Context, value: Value) -> Value:
    """For a product that a loop carries: a `Number` while it fits, and from then on an estimate."""

    def convert(case: Value) -> Value:
        if not isinstance(case, BigInt):
            return case
        return by_size(context, [case], lambda number: number, partial(estimated, context, case))

    return each_case(context, convert, value)
