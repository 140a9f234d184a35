"""Where a `BigInt` must become something else: for code that knows only 64 bits, and where paths merge."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from prong.compiler.analysis.intervals import Interval
from prong.compiler.frontend.library.python.big_integers import words
from prong.compiler.frontend.library.python.big_integers.evaluation import (
    bounds_of,
    by_size,
    estimated,
    in_words,
    is_large,
    mentions,
    narrowed,
    plain,
)
from prong.compiler.frontend.values.big_integers import CARRIED, BigInt, Estimate, Formula, Wide, holds_big_int
from prong.compiler.frontend.values.cases import each_case
from prong.compiler.frontend.values.constants import integer
from prong.compiler.frontend.values.context import Context, PathEnds
from prong.compiler.frontend.values.model import Either, Keywords, MaybeBound, Method, Number, StaticTuple, Value
from prong.compiler.frontend.values.numbers import overflow_unless
from prong.compiler.ir.types import I64, U64

_SMALL_FACTOR = 16


def _each(context: Context, convert: Callable[[BigInt], Value], value: Value) -> Value:
    if isinstance(value, BigInt):
        return convert(value)
    if not holds_big_int(value):
        return value
    within = partial(_each, context, convert)
    match value:
        case Either():
            return each_case(context, within, value)
        case StaticTuple():
            return replace(value, items=tuple(map(within, value.items)))
        case MaybeBound():
            return replace(value, value=within(value.value))
        case Method():
            return replace(value, receiver=within(value.receiver))
        case Keywords():
            return Keywords({name: within(item) for name, item in value.named.items()})
    return value


def narrow(context: Context, value: Value) -> Value:
    """`value`, with every int in it checked to fit in 64 bits."""
    return _each(context, partial(narrowed, context), value)


def narrow_unless_large(context: Context, value: Value) -> Value:
    return _each(context, lambda x: x if is_large(x) or isinstance(x, Estimate) else narrowed(context, x), value)


def for_merge(context: Context, value: Value, is_loop: bool) -> Value:
    """No formula is left, since its operands exist on one path only."""

    def convert(x: BigInt) -> Value:
        try:
            return _carried(context, x) if is_loop else _merged(context, x)
        except PathEnds:  # the failure has been emitted, and the path is already part of the merge
            return integer(0)

    return _each(context, convert, value)


def _merged(context: Context, value: BigInt) -> Value:
    if not isinstance(value, Formula):
        return value
    if mentions(value, lambda x: isinstance(x, Estimate)):
        return estimated(context, value)
    if not value.is_large and not (value.bounds is not None and mentions(value, _is_product)):
        return narrowed(context, value)  # a sum is an offset or a counter, most likely
    return by_size(context, [value], lambda number: number, lambda: plain(in_words(context, value)))


def _is_product(value: BigInt) -> bool:
    """A small multiple, as in `3 * n + 1`, counts as a sum."""
    if not isinstance(value, Formula):
        return True
    factors = (x.operands[0] for x in value.operands if isinstance(x, Formula))
    constants = [x.constant for x in factors if isinstance(x, Number) and x.constant is not None]
    return value.op == "shl" or (value.op == "mul" and all(abs(factor) > _SMALL_FACTOR for factor in constants))


def _carried(context: Context, value: BigInt) -> Value:
    """Only what is known to be large goes round a loop in several words."""
    if isinstance(value, Estimate):
        return value
    if not is_large(value) or (isinstance(value, Formula) and bounds_of(value) is None and value.op != "shl"):
        return narrowed(context, value)
    return _clamped(context, in_words(context, value), CARRIED)


def _clamped(context: Context, wide: Wide, limits: Interval) -> Value:
    overflow_unless(context, words.is_within(wide, limits))
    low, high = (min(max(end, limits[0]), limits[1]) for end in wide.bounds)
    return plain(wide.within((low, high)))


def for_result(context: Context, value: Value) -> Value:
    """The compiled function can also return an int from 2**63 to 2**64 - 1, as a hash may be."""

    def convert(x: BigInt) -> Value:
        if not is_large(x):
            return narrowed(context, x)
        return _clamped(context, in_words(context, x), (I64.limits[0], U64.limits[1]))

    return _each(context, convert, value)
