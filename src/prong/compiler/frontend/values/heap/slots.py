"""From a value to the words of a slot and back. `abi/objects/types.py` says what the words are."""

from collections.abc import Callable, Sequence
from types import MethodType
from typing import cast

import numpy as np

from prong.abi.objects import types
from prong.abi.objects.types import Case, Slot
from prong.abi.signature.keys import Constant
from prong.compiler.frontend.values.casts import cast_parts
from prong.compiler.frontend.values.constants import integer
from prong.compiler.frontend.values.context import ARRAYS, Context
from prong.compiler.frontend.values.heap import spaces
from prong.compiler.frontend.values.iterables import SizedIterable, is_range, parts_of_range
from prong.compiler.frontend.values.kinds import WEAK_KINDS, Kind, common_dtype
from prong.compiler.frontend.values.model import (
    Either,
    Foreign,
    HeapObject,
    Method,
    Mixed,
    Number,
    Static,
    StaticTuple,
    Text,
    Value,
    cases_of,
)
from prong.compiler.frontend.values.views import Array
from prong.compiler.ir import fold
from prong.compiler.ir.function import c_strides
from prong.compiler.ir.nodes import ONE, TRUE, Node, const, undefined, value_of
from prong.compiler.ir.types import F64, I64, Scalar, part_type

Load = Callable[[int, Scalar, tuple[int, int] | None], Node]  # a word, by its position, type and bounds
Words = list[Node | None]  # None for one that does not matter
_LARGEST_CONSTANT_EXTENT = 64


def _plain_cases(value: Value) -> list[tuple[Node, Value]]:
    """With no `Mixed` among them."""
    cases: list[tuple[Node, Value]] = []
    for flag, case in cases_of(value):
        if isinstance(case, Mixed):
            cases += [(flag & own, case.case(kind)) for kind, own in case.flags.items()]
        else:
            cases.append((flag, case))
    return cases


def _items_of(value: Value) -> tuple[Value, ...]:
    if is_range(value):
        start, step, length, _ = parts_of_range(value)
        return integer(start), integer(start + length.max(0) * step), integer(step)
    return (value.receiver, value.function) if isinstance(value, Method) else tuple(value.children())


def slot_of(context: Context, value: Value) -> Slot:
    """The value must have been through `storable`."""
    return tuple(_case_of(context, case) for _, case in _plain_cases(value))


def _case_of(context: Context, value: Value) -> Case:
    match value:
        case Number(kind):
            return types.NumberCase(kind.python_type)
        case Text() | Static(str()):
            return types.TextCase()
        case Static(held):
            return types.FixedCase(Constant(held))
        case HeapObject(cls, number):
            return types.ObjectCase(cls, number)
        case Foreign():
            return types.OpaqueCase(value.cls)
        case StaticTuple() | Method() | SizedIterable():
            cls = value.cls if isinstance(value, StaticTuple) else MethodType if isinstance(value, Method) else range
            return types.TupleCase(cls, tuple(slot_of(context, item) for item in _items_of(value)))
    assert isinstance(value, Array)
    known = [value_of(extent) for extent in value.shape]
    extents = tuple(int(n) if n is not None and n <= _LARGEST_CONSTANT_EXTENT else None for n in known)
    is_dense = all(map(context.facts.equal, _place(context, value)[1], c_strides(value.shape, value.dtype.itemsize)))
    return types.ArrayCase(value.dtype, extents, is_dense, value.writeable == TRUE)


def _place(context: Context, array: Array) -> tuple[Node, tuple[Node, ...]]:
    return context.layout(array, context.scope.get(array.root))


def words_of(context: Context, slot: Slot, value: Value) -> Words:
    """Each is an i64 or an f64. The slot must have been widened for the value."""
    tags, width = {types.form_of(case): tag for tag, case in enumerate(slot)}, types.width_of(slot)
    result: Words = [None] * width
    for flag, case in _plain_cases(value):
        tag = tags[types.form_of(_case_of(context, case))]
        words = _words_of_case(context, slot[tag], case)
        words = [const(tag), *words] if types.has_tag(slot) or (width and not words) else words
        result = [_either(flag, words[k] if k < len(words) else None, old) for k, old in enumerate(result)]
    return result


def _either(flag: Node, new: Node | None, old: Node | None) -> Node | None:
    if new is None or old is None:
        return old if new is None else new
    return fold.select(flag, new, old) if new.type is old.type else fold.select(flag, as_bits(new), as_bits(old))


def as_bits(word: Node | None) -> Node:
    return undefined(I64) if word is None else fold.apply("reinterpret", word) if word.type is F64 else word


def _words_of_case(context: Context, case: Case, value: Value) -> Words:
    match value:
        case Number(_, parts):
            return [part.cast(F64 if part.scalar.is_float else I64) for part in parts]
        case Static(str() as text):
            return _words_of_case(context, case, spaces.constant_text(context, text))
        case Text(address, length):
            return [address, length]
        case HeapObject() | Foreign():
            return [value.address]
    if isinstance(case, types.TupleCase):
        pairs = zip(case.items, _items_of(value), strict=True)
        return [word for slot, item in pairs for word in words_of(context, slot, item)]
    if isinstance(case, types.ArrayCase) and isinstance(value, Array):
        address, strides = _place(context, value)
        extents = [extent for extent, known in zip(value.shape, case.extents, strict=True) if known is None]
        return [
            address,
            *extents,
            *strides * (not case.is_dense),
            *[value.writeable.cast(I64)] * (not case.is_writeable),
        ]
    return []


def value_in(context: Context, slot: Slot, load: Load, start: int = 0, is_certain: bool = True) -> Value:
    """`is_certain` unless the words may be those of another case."""
    if not slot:
        context.fail(SystemError, "a value was read from where none was put")
    if len(slot) == 1:
        return _value_of_case(context, slot[0], load, start, is_certain)
    tag, has_tag = load(start, I64, None), types.has_tag(slot)
    flags = [tag.eq(k) for k in range(len(slot))]
    rest = len(slot) - 1 if has_tag else next(k for k, case in enumerate(slot) if isinstance(case, types.ObjectCase))
    flags[rest] = ~fold.any_of(flag for k, flag in enumerate(flags) if k != rest)
    return one_of(
        [
            (flag, _value_of_case(context, case, load, start + has_tag, False))
            for flag, case in zip(flags, slot, strict=True)
        ]
    )


def one_of(cases: Sequence[tuple[Node, Value]]) -> Value:
    """The numbers among them become one case."""
    numbers = {case.kind: (flag, case) for flag, case in cases if isinstance(case, Number)}
    others = [(flag, case) for flag, case in cases if not isinstance(case, Number)]
    if len(numbers) > 1:
        others.append((fold.any_of(flag for flag, _ in numbers.values()), mixed(list(numbers.values()))))
    else:
        others += numbers.values()
    return others[0][1] if len(others) == 1 else Either(tuple(others))


def mixed(cases: Sequence[tuple[Node, Number]]) -> Mixed:
    """Of numbers of different kinds."""
    common, payloads = common_dtype(number.kind for _, number in cases), dict[np.dtype[np.generic], tuple[Node, ...]]()
    for flag, number in cases:
        for dtype in {number.dtype, number.dtype if common is None else common}:
            parts = cast_parts(number.parts, dtype)
            payloads[dtype] = tuple(
                fold.select(flag, *pair) for pair in zip(parts, payloads.get(dtype, parts), strict=True)
            )
    return Mixed({number.kind: flag for flag, number in cases}, payloads)


def _value_of_case(context: Context, case: Case, load: Load, start: int, is_certain: bool) -> Value:
    positions, length = iter(range(start, start + types.case_width(case))), spaces.LENGTH if is_certain else None

    def word(bounds: tuple[int, int] | None = None) -> Node:
        return load(next(positions), I64, bounds)

    match case:
        case types.NumberCase(cls):
            kind = WEAK_KINDS.get(cls) or Kind(np.dtype(cls))
            part = part_type(kind.dtype)
            return Number(kind, tuple(load(k, F64 if part.is_float else I64, None).cast(part) for k in positions))
        case types.TextCase():
            return Text(word(), word(length))
        case types.FixedCase(constant):
            return Static(constant.held)
        case types.OpaqueCase(cls):
            return Foreign.at(cls, word())
        case types.ObjectCase(cls, number):
            return HeapObject(cls, number, word())
        case types.TupleCase(cls, slots):
            items = []
            for slot in slots:
                items.append(value_in(context, slot, load, start, is_certain))
                start += types.width_of(slot)
            if cls is range:
                step = cast(Number, items.pop()).node  # of another case, it may be anything
                return context.call(Static(range), [*items, integer(fold.select(step.eq(0), ONE, step))], {})
            return Method(*items) if cls is MethodType else StaticTuple(tuple(items), cls, frozenset())
    address, shape = word(), tuple([word(length) if n is None else const(n) for n in case.extents])
    strides = c_strides(shape, case.dtype.itemsize) if case.is_dense else [word() for _ in shape]
    steps, writeable = tuple((stride,) for stride in strides), TRUE if case.is_writeable else word().ne(0)
    return Array(context.space(ARRAYS), case.dtype, shape, (address,), steps, writeable=writeable)
