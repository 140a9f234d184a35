"""What a `for` loop can run over: anything with a length that is known when the loop starts."""

from functools import partial, reduce

from prong.ir.fold import apply, select
from prong.ir.nodes import ONE, ZERO, Node, const, value_of
from prong.ir.types import BOOL
from prong.library import records
from prong.library.arguments import as_stored_array, check_item_count
from prong.library.indexing import get_item
from prong.library.positions import range_length
from prong.library.python_numbers import checked
from prong.library.registry import primitive
from prong.staging import arrays
from prong.staging.context import Context
from prong.staging.numbers import as_index, overflow_unless, static_flag
from prong.staging.values import (
    Array,
    Counted,
    Group,
    Lazy,
    Mixed,
    Number,
    Records,
    Value,
    boolean,
    holds_iterator,
    integer,
    is_none,
)

_FALSE, _ZERO = boolean(False), integer(0)


def as_counted(context: Context, value: Value) -> Counted:
    if isinstance(value, Counted):
        return value
    if isinstance(value, Group) and value.is_sequence:
        return Counted(
            const(len(value.items)), lambda k: get_item(context, value, integer(k)), (value,), must_unroll=True
        )
    if isinstance(value, Records) and value.is_scalar:
        length = const(len(value.names))
        return Counted(length, lambda k: get_item(context, value, integer(k)), (value,), must_unroll=True)
    if isinstance(value, Records) and value.rank:
        return Counted(value.shape[0], partial(records.row, value), (value,))
    if is_none(value) or isinstance(value, Number | Mixed):
        context.fail(TypeError, f"'{value.describe()}' object is not iterable")
    if not isinstance(value, Array | Lazy):
        context.refuse(f"{value.noun} cannot be iterated over here")
    array = as_stored_array(context, value)
    if not array.shape:
        context.fail(TypeError, "iteration over a 0-d array")

    def item(k: Node) -> Value:
        return array.row(k) if len(array.shape) > 1 else arrays.read_element(context, array, (k,))

    return Counted(array.shape[0], item, (array,))


def unpack(context: Context, value: Value, count: int | None = None) -> tuple[Value, ...]:
    """All the items. Their number must be a constant, or `count`."""
    if isinstance(value, Group) and value.is_sequence and count in (None, len(value.items)):
        return value.items
    counted = as_counted(context, value)
    length = counted.length.max(0)
    if count is None and (count := _constant_length(counted)) is None:
        context.refuse("the number of items here must be a constant", fix="use a tuple, a loop or `np.array([...])`")
    check_item_count(context, count)
    context.require(length <= count, ValueError, f"too many values to unpack (expected {count})")
    context.require(length >= count, ValueError, f"not enough values to unpack (expected {count}, got {{}})", length)
    return tuple(counted.item(const(k)) for k in range(count))


def _constant_length(counted: Counted) -> int | None:
    length = value_of(counted.length)
    return None if length is None else max(int(length), 0)


@primitive(range)
def range_(context: Context, *bounds: Value) -> Value:
    if not 1 <= len(bounds) <= 3:
        context.fail(TypeError, f"range expected 1 to 3 arguments, got {len(bounds)}")
    nodes = [as_index(context, bound) for bound in bounds]
    start, stop, step = (ZERO, nodes[0], ONE) if len(nodes) == 1 else (*nodes, ONE)[:3]
    context.require(step.ne(0), ValueError, "range() arg 3 must not be zero")
    forwards = context.decide(step > 0)
    is_forwards = step > 0 if forwards is None else const(forwards, BOOL)

    def fits(end: Node) -> Node:
        return ~select(is_forwards, apply("sub_overflows", end, start), apply("sub_overflows", start, end))

    if not context.facts.proves(fits(stop)) and any(_is_extreme(context, bound) for bound in (start, stop)):
        stop = select(is_forwards, stop.max(start), stop.min(start))  # an empty range is never too long
    overflow_unless(context, fits(stop))
    return Counted(range_length(context, start, stop, step), lambda k: integer(start + k * step))


def _is_extreme(context: Context, bound: Node) -> bool:
    """Only such a bound is worth clamping, which would hide the loop's extent from the prover."""
    return any(context.decide(inside) is False for inside in (bound >= -(2**62), bound < 2**62))


@primitive(enumerate)
def enumerate_(context: Context, iterable: Value, start: Value = _ZERO) -> Value:
    inner, first = as_counted(context, iterable), as_index(context, start)

    def item(k: Node) -> Value:
        return Group((integer(checked(context, "add", first, k)), inner.item(k)))

    return Counted(inner.length, item, (inner,), True, inner.must_unroll)


@primitive(zip)
def zip_(context: Context, *iterables: Value, strict: Value = _FALSE) -> Value:
    inners = tuple(as_counted(context, iterable) for iterable in iterables)
    lengths = [inner.length for inner in inners] or [ZERO]
    shortest = reduce(lambda a, b: context.facts.refine(a.min(b)), lengths)
    # A strict zip raises only on reaching the end of the shortest, so a loop that leaves before that does not.
    may_raise = static_flag(context, strict) and not all(context.speculate(n.eq(lengths[0])) for n in lengths)
    length = reduce(lambda a, b: a.max(b), lengths) if may_raise else shortest

    def item(k: Node) -> Value:
        if may_raise:
            context.require(k < shortest, ValueError, "zip() arguments have different lengths")
        return Group(tuple(inner.item(k) for inner in inners))

    must_unroll = value_of(length) is not None and any(inner.must_unroll for inner in inners)
    return Counted(length, item, inners, True, must_unroll)


@primitive(reversed)
def reversed_(context: Context, sequence: Value, /) -> Value:
    inner = as_counted(context, sequence)
    if holds_iterator(inner):
        context.fail(TypeError, "an iterator is not reversible")
    return Counted(inner.length, lambda k: inner.item(inner.length - 1 - k), (inner,), True, inner.must_unroll)
