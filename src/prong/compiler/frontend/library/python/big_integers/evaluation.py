"""The ways to compute a `Formula`: checked, wrapping, in words, or as an estimate.

An operand here is a `BigInt`. One that fits is the formula `int` of a `Number`, which records its bounds.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from prong.compiler.analysis.intervals import Interval, fits
from prong.compiler.frontend.library.python import maths
from prong.compiler.frontend.library.python.big_integers import estimates, sequences, words
from prong.compiler.frontend.library.python.python_numbers import python_operation
from prong.compiler.frontend.values.big_integers import BigInt, Estimate, Formula, Wide
from prong.compiler.frontend.values.constants import integer
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.model import Number, Static, Value
from prong.compiler.frontend.values.numbers import as_index, overflow_unless
from prong.compiler.ir.fold import all_of, apply
from prong.compiler.ir.nodes import FALSE, TRUE, ZERO, Node, const, value_of
from prong.compiler.ir.statements import OVERFLOW
from prong.compiler.ir.types import I64, U64

UFUNCS: dict[str, np.ufunc] = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "and": np.bitwise_and, "or": np.bitwise_or,
    "xor": np.bitwise_xor, "shl": np.left_shift, "abs": np.absolute, "pow": np.power,
}  # fmt: skip
RING = ("add", "sub", "mul")
LONGEST_SHIFT = 256
_WIDEST = 2**512
_SEQUENCES = {
    "pow": sequences.wrapped_power,
    "perm": sequences.wrapped_permutations,
    "comb": sequences.small_combinations,
}


def big(context: Context, value: Value) -> BigInt:
    """Of any Python int or bool."""
    if isinstance(value, Number):
        node = value.node.cast(I64)
        return Formula("int", (integer(node),), context.facts.interval(node))
    assert isinstance(value, BigInt | Static)
    return value if isinstance(value, BigInt) else Wide.constant(value.held)


def operands_of(formula: Formula) -> list[BigInt]:
    return [operand for operand in formula.operands if isinstance(operand, BigInt)]


def bounds_of(value: BigInt) -> Interval | None:
    return useful(value.bounds) if isinstance(value, Formula | Wide) else None


def useful(bounds: Interval | None) -> Interval | None:
    return bounds if bounds is not None and max(map(abs, bounds)) < _WIDEST else None


def is_large(value: Value) -> bool:
    return isinstance(value, Formula | Wide) and value.is_large


def is_small(value: BigInt) -> bool:
    return isinstance(value, Formula) and value.op == "int"


def mentions(value: BigInt, test: Callable[[BigInt], bool]) -> bool:
    return test(value) or (isinstance(value, Formula) and any(mentions(x, test) for x in operands_of(value)))


def can_wrap(value: BigInt) -> bool:
    """Whether `wrapped` gives its low word even if it does not fit."""
    return not mentions(value, lambda x: isinstance(x, Estimate) or getattr(x, "op", "") in ("abs", "comb"))


def plain(wide: Wide) -> Value:
    """A `Number` if its bounds allow."""
    return integer(wide.words[0].cast(I64)) if fits(wide.bounds) else wide


def narrowed(context: Context, value: BigInt) -> Number:
    """In a loop, where a check should be cheap, each step must fit unless the int is known to be large."""
    if isinstance(value, Estimate):
        context.fail(OVERFLOW.error, OVERFLOW.message)
    if isinstance(value, Formula):
        is_one_step = all(map(is_small, operands_of(value)))
        if is_one_step or value.bounds is None or (context.loop_depth and not value.is_large):
            return _checked(context, value)
    low, is_all = wrapped(context, value)
    wide = in_words(context, value)
    if not context.facts.proves(is_all):
        overflow_unless(context, words.fits(wide) if is_large(value) else is_all | words.fits(wide))
    return integer(low if can_wrap(value) else wide.words[0].cast(I64))


def _checked(context: Context, formula: Formula) -> Number:
    operands = [x if isinstance(x, Number) else narrowed(context, big(context, x)) for x in formula.operands]
    if formula.op == "int":
        return operands[0]
    if formula.op in UFUNCS:
        result = python_operation(context, UFUNCS[formula.op], *operands)
    else:
        result = context.call(Static(getattr(maths, formula.op)), operands, {})
    return integer(as_index(context, result))


def wrapped(context: Context, value: BigInt) -> tuple[Node, Node]:
    """The low word, and a condition under which that is the value: no step overflows."""

    @cache
    def visit(x: BigInt) -> tuple[Node, Node]:
        if not isinstance(x, Formula):
            return (x.words[0].cast(I64), words.fits(x)) if isinstance(x, Wide) else (ZERO, FALSE)
        if isinstance(x.operands[0], Number):
            return x.operands[0].node, TRUE
        lows, conditions = zip(*map(visit, operands_of(x)), strict=True)
        low, is_all = _wrapped_step(context, x.op, *lows)
        return low, all_of(conditions) & context.facts.refine(is_all)

    return visit(value)


def _wrapped_step(context: Context, op: str, a: Node, b: Node = ZERO) -> tuple[Node, Node]:
    if op == "shl" and (count := value_of(b)) is not None and count < 63:
        op, b = "mul", const(1 << int(count))
    if op in RING:
        return apply(op, a, b), ~apply(f"{op}_overflows", a, b)
    if op in _SEQUENCES:
        return _SEQUENCES[op](context, a, b)
    if op == "abs":
        return apply(op, a), a.ne(I64.limits[0])
    low = apply(op, a, b)
    return low, apply("shr", low, b).eq(a) if op == "shl" else TRUE


def in_words(context: Context, value: BigInt) -> Wide:
    """A part with no useful bounds is checked to be of moderate size."""

    @cache
    def visit(x: BigInt) -> Wide:
        if isinstance(x, Wide) and useful(x.bounds):
            return x
        if isinstance(x, Formula) and is_small(x):
            return Wide((_checked(context, x).node.cast(U64),), x.bounds or I64.limits)
        if not isinstance(x, Formula):
            context.fail(OVERFLOW.error, OVERFLOW.message)
        operands = list(map(visit, operands_of(x)))
        if x.op in _SEQUENCES:
            result = sequences.in_words(context, x.op, operands[0], operands[1].words[0].cast(I64))
            return replace(result, is_large=x.is_large)
        if x.op == "shl" and operands[1].bounds[1] > LONGEST_SHIFT:
            overflow_unless(context, operands[1].words[0] <= LONGEST_SHIFT)
            operands[1] = operands[1].within((0, LONGEST_SHIFT))
        if useful(words.bounds_of(x.op, *(operand.bounds for operand in operands))):
            return replace(words.compute(x.op, *operands), is_large=x.is_large)
        return visit(big(context, _checked(context, x)))

    return visit(value)


def estimated(context: Context, value: BigInt) -> Estimate:
    @cache
    def visit(x: BigInt) -> Estimate:
        if isinstance(x, Estimate | Wide):
            return x if isinstance(x, Estimate) else estimates.of_words(x)
        assert isinstance(x, Formula)
        if x.bounds is not None or x.op in ("and", "or", "xor"):
            return estimates.of_words(in_words(context, x))
        a, b = operands_of(x)[0], operands_of(x)[-1]
        if x.op in RING:
            return {"add": estimates.add, "sub": estimates.subtract, "mul": estimates.multiply}[x.op](
                visit(a), visit(b)
            )
        if x.op == "abs":
            return estimates.chosen(visit(a).high < 0, estimates.negative(visit(a)), visit(a))
        if x.op == "shl":
            count = narrowed(context, b).node
            overflow_unless(context, count < sequences.LONGEST)
            return replace(visit(a), exponent=visit(a).exponent + count)
        # One that fits is taken as it is, which is quicker, and leaves no error where a quotient is a tie.
        result = by_size(context, [x], lambda low: visit(big(context, low)), partial(_sequence, context, x.op, a, b))
        assert isinstance(result, Estimate)
        return result

    return visit(value)


def _sequence(context: Context, op: str, first: BigInt, second: BigInt) -> Estimate:
    k = narrowed(context, second).node
    if op == "pow":
        return sequences.power(context, estimated(context, first), k)
    n = narrowed(context, first).node
    if op == "perm":
        return sequences.permutations(context, n, k)
    return estimates.divide(*(sequences.permutations(context, top, k.min(n - k)) for top in (n, k.min(n - k))))


def by_size(
    context: Context, operands: list[BigInt], if_small: Callable[..., Value], otherwise: Callable[[], Value]
) -> Value:
    """`if_small` of the operands as `Number`s, where nothing overflows. For large ones that is not worth a branch."""
    if any(map(is_large, operands)):
        return otherwise()
    lows, conditions = zip(*(wrapped(context, operand) for operand in operands), strict=True)
    if context.loop_depth:
        context.speculate(all_of(conditions))
    return choose(context, all_of(conditions), partial(if_small, *map(integer, lows)), otherwise)
