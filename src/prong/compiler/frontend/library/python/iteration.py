"""What a `for` loop can run over: anything with a length that is known when the loop starts."""

from functools import partial, reduce

from prong.abi.signature.leaves import SHORT_EXTENT
from prong.compiler.frontend.library.common.arguments import as_stored_array
from prong.compiler.frontend.library.common.axes import check_item_count
from prong.compiler.frontend.library.common.positions import range_length
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.indexing import records
from prong.compiler.frontend.library.indexing.basic_indexing import get_item
from prong.compiler.frontend.library.python.python_numbers import checked
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.constants import boolean, integer, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.iterables import SizedIterable, holds_iterator
from prong.compiler.frontend.values.model import Mixed, Number, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import as_index, is_huge_int, static_flag
from prong.compiler.frontend.values.views import Array, Elementwise, Records
from prong.compiler.ir.fold import apply, select
from prong.compiler.ir.nodes import ZERO, Node, const, value_of
from prong.compiler.ir.types import BOOL, I64, U64

_FALSE, _ZERO = boolean(False), integer(0)
_JUST_BEYOND = (I64.limits[0] - 1, I64.limits[1] + 1)  # a stop that does not fit, though every item does


def as_sized_iterable(context: Context, value: Value) -> SizedIterable:
    if isinstance(value, SizedIterable):
        return value
    if isinstance(value, StaticTuple) and value.is_sequence:
        return SizedIterable(
            const(len(value.items)), lambda k: get_item(context, value, integer(k)), (value,), must_unroll=True
        )
    if isinstance(value, Records) and value.is_scalar:
        length = const(len(value.names))
        return SizedIterable(length, lambda k: get_item(context, value, integer(k)), (value,), must_unroll=True)
    if isinstance(value, Records) and value.rank:
        return SizedIterable(value.shape[0], partial(records.row, value), (value,))
    if is_none(value) or isinstance(value, Number | Mixed):
        context.fail(TypeError, f"'{value.describe()}' object is not iterable")
    if not isinstance(value, Array | Elementwise):
        context.refuse(f"{value.noun} cannot be iterated over here")
    array = as_stored_array(context, value)
    if not array.shape:
        context.fail(TypeError, "iteration over a 0-d array")

    def item(k: Node) -> Value:
        return array.row(k) if len(array.shape) > 1 else arrays.read_element(context, array, (k,))

    return SizedIterable(array.shape[0], item, (array,))


def unpack(context: Context, value: Value, count: int | None = None) -> tuple[Value, ...]:
    """All the items. Their number must be a constant, or `count`."""
    if isinstance(value, StaticTuple) and value.is_sequence and count in (None, len(value.items)):
        return value.items
    counted = as_sized_iterable(context, value)
    length = counted.length.max(0)
    if count is None and (count := _constant_length(counted)) is None:
        context.refuse(
            f"the number of items here must be a constant, or an argument's length of up to {SHORT_EXTENT}",
            fix="use a tuple, a loop or `np.array([...])`",
        )
    check_item_count(context, count)
    context.require(length <= count, ValueError, f"too many values to unpack (expected {count})")
    context.require(length >= count, ValueError, f"not enough values to unpack (expected {count}, got {{}})", length)
    return tuple(counted.item(const(k)) for k in range(count))


def _constant_length(counted: SizedIterable) -> int | None:
    length = value_of(counted.length)
    return None if length is None else max(int(length), 0)


@primitive(range)
def range_(context: Context, *bounds: Value) -> Value:
    """Its items fit in 64 bits, so they come out right though `k * step` may wrap. Its span need not fit."""
    if not 1 <= len(bounds) <= 3:
        context.fail(TypeError, f"range expected 1 to 3 arguments, got {len(bounds)}")
    first, last, stride = (_ZERO, bounds[0], integer(1)) if len(bounds) == 1 else (*bounds, integer(1))[:3]
    beyond = last.held if isinstance(last, Static) and is_huge_int(last) and last.held in _JUST_BEYOND else None
    start, stop = as_index(context, first), as_index(context, last) if beyond is None else const(beyond)
    step = as_index(context, stride)
    context.require(step.ne(0), ValueError, "range() arg 3 must not be zero")
    forwards = context.decide(step > 0)
    is_forwards = step > 0 if forwards is None else const(forwards, BOOL)

    def item(k: Node) -> Value:
        return integer(start + k * step)

    overflows = select(is_forwards, apply("sub_overflows", stop, start), apply("sub_overflows", start, stop))
    if beyond is None and (context.speculate if context.loop_depth else context.facts.proves)(~overflows):
        return SizedIterable(range_length(context, start, stop, step), item)
    has_items = select(is_forwards, start < stop, stop < start) if beyond is None else is_forwards.eq(beyond > 0)
    span, size = (select(is_forwards, x, -x).cast(U64) for x in (stop - start, step))
    final = (span - 1) // size  # the position of the last item
    counted = (final.min(I64.limits[1] - 1) + 1).cast(I64)
    length, excess = (select(has_items, n, ZERO) for n in (counted, (final + 1).cast(I64) - counted))
    if beyond is None:  # in this form, a later pass that finds the bounds to be moderate gets the usual length
        length = select(overflows, length, range_length(context, start, stop, step))
        excess = select(overflows, excess, ZERO)
    return SizedIterable(length, item, excess=excess)


@primitive(enumerate)
def enumerate_(context: Context, iterable: Value, start: Value = _ZERO) -> Value:
    inner, first = as_sized_iterable(context, iterable), as_index(context, start)

    def item(k: Node) -> Value:
        return StaticTuple((integer(checked(context, "add", first, k)), inner.item(k)))

    return SizedIterable(inner.length, item, (inner,), True, inner.must_unroll, excess=inner.excess)


@primitive(zip)
def zip_(context: Context, *iterables: Value, strict: Value = _FALSE) -> Value:
    inners = tuple(as_sized_iterable(context, iterable) for iterable in iterables)
    lengths = [inner.length for inner in inners] or [ZERO]
    shortest = reduce(lambda a, b: context.facts.refine(a.min(b)), lengths)
    # A strict zip raises only on reaching the end of the shortest, so a loop that leaves before that does not.
    may_raise = static_flag(context, strict) and not all(context.speculate(n.eq(lengths[0])) for n in lengths)
    length = reduce(lambda a, b: a.max(b), lengths) if may_raise else shortest

    def item(k: Node) -> Value:
        if may_raise:
            context.require(k < shortest, ValueError, "zip() arguments have different lengths")
        return StaticTuple(tuple(inner.item(k) for inner in inners))

    must_unroll = value_of(length) is not None and any(inner.must_unroll for inner in inners)
    return SizedIterable(length, item, inners, True, must_unroll)


@primitive(reversed)
def reversed_(context: Context, sequence: Value, /) -> Value:
    inner = as_sized_iterable(context, sequence)
    if holds_iterator(inner):
        context.fail(TypeError, "an iterator is not reversible")
    last = inner.length + inner.excess - 1
    return SizedIterable(
        inner.length, lambda k: inner.item(last - k), (inner,), True, inner.must_unroll, excess=inner.excess
    )
