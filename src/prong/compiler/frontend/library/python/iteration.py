"""What a `for` loop can run over. What has a length that is known when it starts is a fork. The rest are iterators."""

from collections import deque
from dataclasses import replace
from functools import partial, reduce

from prong.abi.signature.groups import is_enum, members_of
from prong.abi.signature.leaves import SHORT_EXTENT
from prong.compiler.frontend.library.common.arguments import as_stored_array
from prong.compiler.frontend.library.common.axes import check_item_count
from prong.compiler.frontend.library.common.positions import range_length
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.common.words import by_cases
from prong.compiler.frontend.library.indexing import records
from prong.compiler.frontend.library.indexing.basic_indexing import get_item
from prong.compiler.frontend.library.python import cursors
from prong.compiler.frontend.library.python.python_numbers import checked
from prong.compiler.frontend.values import arrays, intrinsics
from prong.compiler.frontend.values.arrays import stored
from prong.compiler.frontend.values.cases import each_case
from prong.compiler.frontend.values.constants import NONE, boolean, integer, is_none, lift
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.heap.objects import absence_of, kind_of
from prong.compiler.frontend.values.iterables import (
    Generator,
    SizedIterable,
    holds_iterator,
    is_range,
    parts_of_range,
    range_of,
)
from prong.compiler.frontend.values.members import class_of, method_of
from prong.compiler.frontend.values.model import Either, Foreign, Keywords, Mixed, Number, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import as_index, is_huge_int, overflow_unless, static_flag
from prong.compiler.frontend.values.views import Array, Elementwise, Records
from prong.compiler.ir.fold import apply, select
from prong.compiler.ir.nodes import ZERO, Node, const, value_of
from prong.compiler.ir.types import BOOL, I64, U64
from prong.errors.limits import LONGEST_SEQUENCE

_FALSE, _ZERO = boolean(False), integer(0)
_JUST_BEYOND = (I64.limits[0] - 1, I64.limits[1] + 1)  # a stop that does not fit, though every item does


def _of_container(context: Context, value: Value) -> Value:
    """It may have holes. The value itself if it is no container, or one with no length."""
    if isinstance(value, Static) and is_enum(value.held):
        return lift(members_of(value.held))
    is_object = isinstance(value, Keywords) or (class_of(value) and not getattr(value, "is_sequence", False))
    counted = context.call(Static(intrinsics.sized), [value], {}) if is_object else None
    return counted if isinstance(counted, SizedIterable) else value


def is_sized(context: Context, value: Value) -> bool:
    value = _of_container(context, value)
    if isinstance(value, SizedIterable):
        return value.is_present is None and not has_changed(context, value)
    return getattr(value, "is_sequence", False) or not (isinstance(value, Either) or class_of(value))


def has_constant_length(context: Context, value: Value) -> bool:
    """And one that is worth unrolling."""
    if not is_sized(context, value):
        return False
    length = constant_length(counted := as_sized_iterable(context, value))
    return length is not None and (counted.must_unroll or length <= LONGEST_SEQUENCE)


@by_cases
def length_if_known(context: Context, value: Value) -> Value:
    value = context.shared(value) if isinstance(value, Foreign) else value
    if not is_sized(context, value):
        return NONE
    overflow_unless(context, (counted := as_sized_iterable(context, value)).excess.eq(0))
    return integer(counted.length.max(0))


def for_a_loop(context: Context, value: Value, may_change: bool) -> Value:
    """A `SizedIterable`, or else an iterator."""
    is_missing, rest = absence_of(value, NONE)
    context.require(~is_missing, TypeError, "'NoneType' object is not iterable")
    counted = _of_container(context, value := rest or value)
    may_change |= isinstance(counted, SizedIterable) and has_changed(context, counted)
    if may_change or not (isinstance(counted, SizedIterable) or is_sized(context, counted)):
        return each_case(context, lambda case: context.call(Static(iter), [case], {}), value)
    return counted if isinstance(counted, SizedIterable) else as_sized_iterable(context, counted)


def has_changed(context: Context, counted: SizedIterable) -> bool:
    """Whether a container that it goes over may have gained or lost an item, since it was made."""
    return any(context.scope.get(root) is not value for root, value in counted.watched)


def _made(context: Context, cls: type, *arguments: Value) -> Value:
    return context.call(Static(cls), arguments, {})


@primitive(iter)
def iterator_of(context: Context, value: Value, /) -> Value:
    if (cls := class_of(value)) and issubclass(cls, Generator | cursors.Cursor):
        return value
    if isinstance(value, Keywords):
        return _made(context, cursors.Forwards, lift(tuple(value.named)))
    if method := method_of(context, value, "__iter__"):
        return context.call(method, [], {})
    if cls and not getattr(value, "is_sequence", False):
        context.fail(TypeError, f"'{value.describe()}' object is not iterable")
    counted = as_sized_iterable(context, value)
    if counted.is_range:
        return _made(context, cursors.Counting, *map(integer, parts_of_range(counted)[:3]))
    if counted.cursor is not None:
        return counted.cursor()
    is_indexed = isinstance(value, Array | StaticTuple)
    return _made(context, cursors.Forwards, value if is_indexed else replace(counted, is_iterator=False))


@primitive(intrinsics.advance)
def advance(context: Context, iterator: Value) -> Value:
    cls = class_of(iterator) or object
    if issubclass(cls, Generator):
        return context.call(Static(intrinsics.resume), [iterator], {})
    if issubclass(cls, cursors.Cursor):
        return context.call(Static(cls.advance), [iterator], {})
    if not method_of(context, iterator, "__next__"):
        context.fail(TypeError, f"'{iterator.describe()}' object is not an iterator")
    return context.call(Static(cursors.advance_own), [iterator], {})


@primitive(intrinsics.not_done, takes_objects=True, takes_cases=True)
def not_done(context: Context, item: Value) -> Value:
    return absence_of(item, Static(intrinsics.DONE))[1] or context.fail(
        SystemError, "an iterator went on after its end"
    )


@primitive(next)
def next_(context: Context, iterator: Value, default: Value | None = None, /) -> Value:
    iterator = iterator_of(context, iterator) if holds_iterator(iterator) else iterator
    is_done, item = absence_of(context.call(Static(intrinsics.advance), [iterator], {}), Static(intrinsics.DONE))
    if default is not None:
        return choose(context, is_done, lambda: default, lambda: item or NONE)
    context.require(~is_done, StopIteration, None)
    return item or NONE


def as_sized_iterable(context: Context, value: Value) -> SizedIterable:
    if isinstance(value := _of_container(context, value), SizedIterable) and value.is_present is None:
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
    if count is not None and not is_sized(context, value):
        value = context.call(Static(cursors.exactly), [value, integer(count)], {})
    counted = as_sized_iterable(context, value)
    length = counted.length.max(0)
    if count is None and (count := constant_length(counted)) is None:
        context.refuse(
            f"the number of items here must be a constant, or an argument's length of up to {SHORT_EXTENT}",
            fix="use a tuple, a loop or `np.array([...])`",
        )
    check_item_count(context, count)
    context.require(length <= count, ValueError, f"too many values to unpack (expected {count})")
    context.require(length >= count, ValueError, f"not enough values to unpack (expected {count}, got {{}})", length)
    return tuple(counted.item(const(k)) for k in range(count))


def constant_length(counted: SizedIterable) -> int | None:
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
    counting = partial(range_of, start, step)
    overflows = select(is_forwards, apply("sub_overflows", stop, start), apply("sub_overflows", start, stop))
    is_moderate = context.speculate if context.loop_depth else context.facts.proves
    if beyond is None and ((context.frames and context.frame.code.wraps) or is_moderate(~overflows)):
        return counting(range_length(context, start, stop, step))
    has_items = select(is_forwards, start < stop, stop < start) if beyond is None else is_forwards.eq(beyond > 0)
    span, size = (select(is_forwards, x, -x).cast(U64) for x in (stop - start, step))
    final = (span - 1) // size  # the position of the last item
    counted = (final.min(I64.limits[1] - 1) + 1).cast(I64)
    length, excess = (select(has_items, n, ZERO) for n in (counted, (final + 1).cast(I64) - counted))
    if beyond is None:  # in this form, a later pass that finds the bounds to be moderate gets the usual length
        length = select(overflows, length, range_length(context, start, stop, step))
        excess = select(overflows, excess, ZERO)
    return counting(length, excess)


@primitive(enumerate)
def enumerate_(context: Context, iterable: Value, start: Value = _ZERO) -> Value:
    cursor = partial(_made, context, cursors.Numbering, iterable, integer(first := as_index(context, start)))
    if not is_sized(context, iterable):
        return cursor()
    inner = as_sized_iterable(context, iterable)

    def item(k: Node) -> Value:
        return StaticTuple((integer(checked(context, "add", first, k)), inner.item(k)))

    return SizedIterable(
        inner.length, item, (inner,), True, inner.must_unroll, excess=inner.excess, watched=inner.watched, cursor=cursor
    )


@primitive(zip)
def zip_(context: Context, *iterables: Value, strict: Value = _FALSE) -> Value:
    cursor = partial(_made, context, cursors.Zipping, StaticTuple(iterables), strict)
    if not all(is_sized(context, iterable) for iterable in iterables):
        return cursor()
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
    watched = tuple(pair for inner in inners for pair in inner.watched)
    return SizedIterable(length, item, inners, True, must_unroll, watched=watched, cursor=cursor)


@primitive(map)
def map_(context: Context, function: Value, first: Value, /, *others: Value) -> Value:
    arguments = zip_(context, first, *others)
    cursor = partial(_made, context, cursors.Mapping, function, arguments)
    if not isinstance(arguments, SizedIterable):
        return cursor()

    def item(k: Node) -> Value:
        return stored(context, context.call(function, [*arguments.item(k).children()], {}))

    return replace(arguments, item=item, sources=(arguments, function), cursor=cursor)


@primitive(reversed)
def reversed_(context: Context, sequence: Value, /) -> Value:
    own = method_of(context, sequence, "__reversed__")
    is_plain = is_sized(context, sequence) and kind_of(context, sequence) == "sequence"
    if own and (not is_plain or getattr(sequence, "cls", None) is deque):  # whose iterator watches for changes
        return context.call(own, [], {})
    if not is_sized(context, sequence) or holds_iterator(inner := as_sized_iterable(context, sequence)):
        context.fail(TypeError, f"'{sequence.describe()}' object is not reversible")
    last = inner.length + inner.excess - 1

    def cursor() -> Value:
        if is_range(sequence):
            start, before = (as_index(context, inner.item(k)) for k in (last, last - 1))
            return _made(context, cursors.Counting, integer(start), integer(before - start), integer(inner.length))
        return _made(context, cursors.Backwards, sequence, integer(inner.length))

    return replace(
        inner,
        item=lambda k: inner.item(last - k),
        sources=(inner,),
        is_iterator=True,
        is_range=False,
        has_len=False,
        cursor=cursor,
    )
