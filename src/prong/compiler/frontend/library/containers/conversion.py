"""From lists of run-time length to arrays, as NumPy makes them before it does anything else, and back.

The dtype of such an array depends on the items that the list has, and is float64 if it has none. So the result may
be an `Either`, and what follows is compiled for each case.
"""

import array
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import combinations
from typing import Any

import numpy as np

from prong.abi.objects import types
from prong.abi.objects.types import Slot
from prong.compiler.frontend.library.common.arguments import as_dtype
from prong.compiler.frontend.library.common.registry import composite
from prong.compiler.frontend.library.common.words import by_cases
from prong.compiler.frontend.library.containers.joining import JOINERS, as_one_part
from prong.compiler.frontend.values import enums
from prong.compiler.frontend.values.cases import each_case
from prong.compiler.frontend.values.constants import integer, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.heap import objects
from prong.compiler.frontend.values.kinds import DType
from prong.compiler.frontend.values.model import (
    Either,
    HeapObject,
    Method,
    Mixed,
    Number,
    Static,
    StaticTuple,
    Value,
    cases_of,
)
from prong.compiler.frontend.values.numbers import as_index, kinds_of
from prong.compiler.frontend.values.views import Array, Elementwise
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import ZERO, const
from prong.errors import Unforeseen

_FLOAT, _INDEX = np.dtype(float), np.dtype(np.intp)
_CHECKED_FOR = (type(None), str)
_DEEPEST = 8
_BUFFERS = (bytearray, array.array)
_TAKE_A_DTYPE = (np.array, np.asarray, np.ascontiguousarray, np.asanyarray)


def is_sequence(context: Context, value: Value) -> bool:
    return objects.kind_of(context, value) == "sequence"


def _holds_sequence(context: Context, value: Value) -> bool:
    is_group = isinstance(value, Either) or (isinstance(value, StaticTuple) and value.is_sequence)
    inner = (_holds_sequence(context, item) for item in value.children())
    return any(inner) if is_group else is_sequence(context, value) or enums.is_member(value)


def as_arrays(
    context: Context, values: Sequence[Value], for_index: bool = False, dtype: DType | None = None
) -> list[Value]:
    """With an array for each such list in them, and a number for each member of an `IntEnum`."""

    def convert(value: Value) -> Value:
        if not _holds_sequence(context, value):
            return value
        if isinstance(value, Either):
            return each_case(context, convert, value)
        if isinstance(value, HeapObject):
            return _array_of(context, value, dtype, _INDEX if for_index else _FLOAT)
        assert isinstance(value, StaticTuple)
        return (
            enums.underlying(context, value)
            if enums.is_member(value)
            else replace(value, items=tuple(map(convert, value.items)))
        )

    with context.holding(*values):
        return list(map(convert, values))


def is_numpys(ufunc: np.ufunc, operand: Value) -> bool:
    """Whether it would take a list beside it for an array. One of NumPy's integers times a list repeats it."""
    strong = [kind for kind in kinds_of(operand) if not kind.weak] if isinstance(operand, Number | Mixed) else []
    return isinstance(operand, Array | Elementwise) or (bool(strong) and ufunc is not np.multiply)


def beside_arrays(context: Context, ufunc: np.ufunc, operands: Sequence[Value]) -> tuple[Value, ...]:
    """The operands of an operator."""
    is_for_numpy = any(is_numpys(ufunc, case) for operand in operands for _, case in cases_of(operand))
    return tuple(as_arrays(context, operands) if is_for_numpy else operands)


def for_numpy(
    context: Context, function: Value, arguments: Sequence[Value], keywords: Sequence[str]
) -> Sequence[Value]:
    """The arguments of a call, of which the last have these names."""
    if not any(_holds_sequence(context, value) for value in arguments):
        return arguments
    target = getattr(function.function if isinstance(function, Method) else function, "held", None)
    home = str(getattr(getattr(target, "__objclass__", target), "__module__", ""))
    if not (isinstance(target, np.ufunc) or home.partition(".")[0] in ("numpy", "scipy")) or target in TAKE_LISTS:
        return arguments
    count = len(arguments) - len(keywords)
    named = dict(zip(keywords, arguments[count:], strict=True))
    if target in JOINERS and is_sequence(context, arguments[0]) and _form_of_items(context, arguments[0])[0]:  # type: ignore[arg-type]
        axis = arguments[1] if count > 1 else named.get("axis", integer(0))
        return [context.call(Static(as_one_part), [Static(JOINERS[target]), arguments[0], axis], {}), *arguments[1:]]
    if target is not np.array and target in _TAKE_A_DTYPE and getattr(arguments[0], "cls", None) in _BUFFERS:
        context.refuse(f"an array cannot share the memory of {arguments[0].noun} here", fix="use `np.array`")
    given = arguments[1] if count > 1 else named.get("dtype")
    has_dtype = target in _TAKE_A_DTYPE and isinstance(given, Static) and not is_none(given)
    return as_arrays(context, arguments, dtype=as_dtype(context, given) if given and has_dtype else None)


def _form(context: Context, slot: Slot, depth: int = 0) -> tuple[set[int], set[DType]]:
    """The ranks and the dtypes that NumPy may find in what a slot holds."""
    ranks, dtypes = set[int](), set[DType]()
    for case in slot:
        inner: list[Slot] = []
        if isinstance(case, types.NumberCase | types.ArrayCase):
            ranks.add(len(case.extents) if isinstance(case, types.ArrayCase) else 0)
            dtypes.add(case.dtype if isinstance(case, types.ArrayCase) else np.dtype(case.cls))
        elif isinstance(case, types.TupleCase) and issubclass(case.cls, int):
            ranks.add(0)
            dtypes.add(np.dtype(int))
        elif isinstance(case, types.TupleCase) and issubclass(case.cls, tuple):
            inner = list(case.items)
        elif isinstance(case, types.ObjectCase) and case.cls in (list, tuple, deque) and depth < _DEEPEST:
            inner = [context.knowledge.types[case.type].slot("item")]
        elif _is_checked_for(case) and not all(map(_is_checked_for, slot)):
            continue
        else:
            context.refuse("a list that may hold something other than numbers cannot be made an array")
        for own_ranks, own_dtypes in (_form(context, own, depth + 1) for own in inner):
            ranks, dtypes = ranks | {1 + rank for rank in own_ranks or [0]}, dtypes | own_dtypes
    return ranks, dtypes


def _is_checked_for(case: types.Case) -> bool:
    return isinstance(case, types.TextCase) or (isinstance(case, types.FixedCase) and case.constant.held is None)


def _form_of_items(context: Context, sequence: HeapObject) -> tuple[int, list[DType]]:
    ranks, dtypes = _form(context, objects.type_of(context, sequence).slot("item"))
    return max(ranks, default=0), sorted(dtypes, key=lambda dtype: dtype.num)


def _array_of(context: Context, sequence: HeapObject, dtype: DType | None, if_empty: DType) -> Value:
    if sequence.cls is bytes:
        context.refuse("NumPy takes `bytes` for a string", fix="use `np.frombuffer`")
    rank, dtypes = _form_of_items(context, sequence)
    dtype = np.dtype(np.uint8) if sequence.cls is bytearray and dtype is None else dtype
    length, context.knowledge.sweeps = objects.header(context, sequence, "length"), True
    if sequence.cls is array.array and dtype is None:
        dtype = vars(objects.get_field(context, sequence, ".typecode"))["held"]

    def made(chosen: DType, item_rank: int = rank) -> Value:
        return context.call(Static(_filled), [sequence, Static(chosen), integer(item_rank + 1)], {})

    def with_items() -> Value:
        if dtype is not None or (len(dtypes) == 1 and not rank):
            return made(dtypes[0] if dtype is None else dtype)
        seen = as_index(
            context, context.call(Static(_dtypes_in), [sequence, StaticTuple(tuple(map(Static, dtypes)))], {})
        )
        subsets = [own for count in range(len(dtypes) + 1) for own in combinations(range(len(dtypes)), count)]
        results: dict[DType, list[int]] = {}
        for own in (
            subsets if _may_have_no_numbers(context, objects.type_of(context, sequence).slot("item")) else subsets[1:]
        ):
            results.setdefault(reduce(np.promote_types, [dtypes[k] for k in own] or [_FLOAT]), []).append(
                sum(1 << k for k in own)
            )
        *earlier, last = results or [_FLOAT]
        among = partial(made, last)
        for result in earlier:
            among = partial(choose, context, fold.any_of(map(seen.eq, results[result])), partial(made, result), among)
        return among()

    empty = if_empty if dtype is None else dtype
    if not rank and (dtype is not None or dtypes in ([], [empty])):
        return made(empty)
    return choose(
        context, length > 0, with_items, lambda: context.call(Static(np.empty), [integer(0), Static(empty)], {})
    )


def _may_have_no_numbers(context: Context, slot: Slot) -> bool:
    return any(isinstance(case, types.ObjectCase) for case in types.cases_in(slot))


@by_cases
def _bit_of(context: Context, value: Value, dtypes: StaticTuple) -> Value:
    known, value = [vars(item)["held"] for item in dtypes.items], enums.underlying(context, value)
    cases = [(flag, kind.dtype) for kind, flag in value.flags.items()] if isinstance(value, Mixed) else []
    bits = [flag.cast(ZERO.scalar) * (1 << known.index(dtype)) for flag, dtype in cases if dtype in known]
    return integer(
        sum(bits, ZERO) if cases else const(1 << known.index(vars(value).get("dtype") or vars(value)["kind"].dtype))
    )


def _is_nested(value: Any) -> bool:
    return isinstance(value, types.SEQUENCES)


def _dtypes_in(value: Any, dtypes: Any) -> int:
    """A bit for each."""
    if isinstance(value, _CHECKED_FOR):
        _not_a_number()
    if not _is_nested(value):
        return _bit_of(value, dtypes)  # type: ignore[no-any-return]
    seen = 0
    for item in value:
        seen |= _dtypes_in(item, dtypes)
    return seen


def _shape_of(value: Any, rank: int) -> Any:
    if isinstance(value, _CHECKED_FOR):
        _not_a_number()
    if not _is_nested(value):
        if np.ndim(value) != rank:
            _ragged()
        return np.shape(value)
    if rank <= 1:
        return (len(value),) if rank else _ragged()
    if len(value) == 0:
        raise NotImplementedError("an empty list is made part of an array, whose rank then depends on the data")
    return (len(value), *_shape_of(value[0], rank - 1))


def _ragged() -> None:
    raise ValueError("setting an array element with a sequence. The requested array has an inhomogeneous shape")


def _not_a_number() -> None:
    raise Unforeseen("a list that may hold None or a string is made an array")


def _fill(target: Any, value: Any) -> None:
    if isinstance(value, _CHECKED_FOR):
        _not_a_number()
    if not _is_nested(value):
        if np.shape(value) != target.shape:
            _ragged()
        target[...] = value
    elif len(value) != len(target):
        _ragged()
    else:
        for k, item in enumerate(value):
            if isinstance(item, _CHECKED_FOR):
                _not_a_number()
            elif target.ndim > 1:
                _fill(target[k], item)
            elif _is_nested(item) or np.ndim(item):
                _ragged()
            else:
                target[k] = item


def _filled(sequence: Any, dtype: Any, rank: int) -> Any:
    result = np.empty(_shape_of(sequence, rank), dtype)
    _fill(result, sequence)
    return result


@composite(np.ndarray.tolist)
def to_list(a: Any, /) -> Any:
    return a.item() if np.ndim(a) == 0 else _nested_lists(a)


def _nested_lists(a: Any) -> Any:
    return [row.item() if a.ndim == 1 else _nested_lists(row) for row in a]


@composite(np.fromiter)
def from_iterable(iter: Any, dtype: Any, count: int = -1) -> Any:
    items = []
    if count != 0:
        for item in iter:
            items.append(item)
            if len(items) == count:
                break
    if len(items) < count:
        raise ValueError(f"iterator too short: Expected {count} but iterator had only {len(items)} items.")
    return np.array(items, dtype)


TAKE_LISTS = (np.fromiter, np.frombuffer)
