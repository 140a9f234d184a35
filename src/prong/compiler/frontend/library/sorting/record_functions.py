"""The versions of NumPy's functions that make, copy, join and sort structured arrays."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from prong.abi.structures import columns_of, flaw_of
from prong.compiler.frontend.library.common.arguments import require_default
from prong.compiler.frontend.library.common.axes import as_indices, integer_tuple, items_of
from prong.compiler.frontend.library.indexing import reshaping
from prong.compiler.frontend.library.indexing.basic_indexing import get_item, set_item
from prong.compiler.frontend.library.indexing.records import attribute, field, is_tuple
from prong.compiler.frontend.library.sorting.sorts import kind_of_sort
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.constants import EVERYTHING, NONE, integer, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.kinds import DType
from prong.compiler.frontend.values.model import Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import static_int
from prong.compiler.frontend.values.views import Array, Elementwise, Index, Records
from prong.compiler.ir.nodes import const

F = TypeVar("F", bound=Callable[..., Value | None])
_C, _LAST, _STABLE = Static("C"), integer(-1), Static("stable")


_OVERLOADS: dict[object, Callable[..., Value | None]] = {}


def _overload(*targets: object) -> Callable[[F], F]:
    def register(function: F) -> F:
        _OVERLOADS.update(dict.fromkeys(targets, function))
        return function

    return register


def call(context: Context, target: object, positional: Sequence[Value], named: Mapping[str, Value]) -> Value | None:
    """The result of a library function whose arguments make it about records; None for any other call."""
    arguments = [*positional, *named.values()]
    if target not in _OVERLOADS or not any(map(_is_about_records, arguments)):
        return None
    try:
        inspect.signature(_OVERLOADS[target]).bind(context, *positional, **named)
    except TypeError as error:
        context.refuse(f"this call is not supported for structured arrays: {error}")
    with context.holding(*arguments):
        return _OVERLOADS[target](context, *positional, **named)


def _is_about_records(value: Value) -> bool:
    if isinstance(value, StaticTuple):
        is_field = len(value.items) > 1 and isinstance(name := value.items[0], Static) and isinstance(name.held, str)
        return is_field or any(map(_is_about_records, value.items))
    if isinstance(value, Static):
        return "," in value.held if isinstance(value.held, str) else getattr(value.held, "names", None) is not None
    return isinstance(value, Records)


def _as_dtype(context: Context, value: Value) -> DType:
    def constant(part: Value) -> Any:
        if isinstance(part, StaticTuple) and part.cls in (tuple, list):
            return part.cls(map(constant, part.items))
        return part.held if isinstance(part, Static) else static_int(context, part, "a size in a dtype")

    try:
        dtype: DType = np.dtype(constant(value))
    except (TypeError, ValueError) as error:
        context.fail_like(error)
    if flaw := dtype.names is not None and flaw_of(dtype):
        context.refuse(f"the dtype {dtype} is not supported: {flaw}")
    return dtype


def _create(context: Context, maker: object, shape: Index, dtype: DType) -> Value:
    if dtype.names is None:
        return context.call(Static(maker), [integer_tuple(shape), Static(dtype)], {})
    if maker is np.ones and any(column.is_opaque for column in columns_of(dtype)):
        context.refuse(f"`np.ones` is not supported for the dtype {dtype}")
    return _from_columns(
        dtype,
        len(shape),
        [_create(context, maker, (*shape, *map(const, column.shape)), column.dtype) for column in columns_of(dtype)],
    )


def _from_columns(dtype: DType, rank: int, values: Sequence[Value]) -> Records:
    columns = tuple(value for value in values if isinstance(value, Array))
    for column in columns:
        column.root.is_column = True
    return Records(dtype, rank, columns)


def _register_makers(maker: object, like: object) -> None:
    @_overload(maker)
    def make(context: Context, shape: Value, dtype: Value = NONE, order: Value = _C) -> Value:
        require_default(context, order=(order, ("C",)))
        return _create(context, maker, as_indices(context, shape), _as_dtype(context, dtype))

    @_overload(like)
    def make_like(context: Context, a: Value, dtype: Value = NONE, *, shape: Value = NONE) -> Value:
        if not isinstance(a, Records | Array | Elementwise):
            context.refuse(f"{a.noun} cannot be the model of a structured array")
        extents = a.shape if is_none(shape) else as_indices(context, shape)
        return _create(context, maker, extents, a.dtype if is_none(dtype) else _as_dtype(context, dtype))


_register_makers(np.empty, np.empty_like)
_register_makers(np.zeros, np.zeros_like)
_register_makers(np.ones, np.ones_like)


@_overload(np.copy)
def _copied(context: Context, a: Value) -> Records:
    if not isinstance(a, Records):
        context.refuse(f"{a.noun} cannot be made into a structured array", fix="assign to one from `np.zeros`")
    copies = [arrays.store_in_c_order(context, column) for column in a.columns]
    return _from_columns(a.dtype, a.rank, copies)


@_overload(np.ndarray.copy)
def _copy_method(context: Context, a: Value) -> Value:
    return replace(_copied(context, a), is_scalar=isinstance(a, Records) and a.is_scalar)


@_overload(np.reshape)
def _reshape(context: Context, a: Value, shape: Value) -> Value:
    if not isinstance(a, Records) or a.is_scalar:
        context.refuse(f"{a.noun} cannot be reshaped like this")
    extents = reshaping.new_extents(context, a.shape, as_indices(context, shape))

    wanted = [(*extents, *column.shape[a.rank :]) for column in a.columns]
    if a.rank > 1 and any(column.root.is_column for column in a.columns):
        columns = tuple(map(context.doubled, a.columns, _copied(context, a).columns))
    elif a.rank < 2 or context.require_static(reshaping.has_view(context, a.columns[0], wanted[0])):
        columns = a.columns
    else:
        columns = _copied(context, a).columns
    return Records(a.dtype, len(extents), tuple(map(reshaping.in_c_order, columns, wanted)))


@_overload(np.ndarray.reshape)
def _reshape_method(context: Context, a: Value, first: Value, /, *others: Value) -> Value:
    return _reshape(context, a, StaticTuple((first, *others)) if others else first)


@_overload(np.ndarray.flatten)
def _flatten(context: Context, a: Value) -> Value:
    return _copied(context, _reshape(context, a, integer(-1)))


@_overload(np.array)
def _array(context: Context, object: Value, dtype: Value = NONE) -> Value:
    if is_none(dtype) or (isinstance(object, Records) and object.dtype == _as_dtype(context, dtype)):
        return _copied(context, object)
    if not (isinstance(object, StaticTuple) and object.cls is list and all(map(is_tuple, object.items))):
        context.refuse(f"{object.noun} cannot be made into a structured array", fix="use a list of tuples")
    made = _create(context, np.zeros, (const(len(object.items)),), _as_dtype(context, dtype))
    for position, item in enumerate(object.items):
        set_item(context, made, integer(position), item)
    return made


@_overload(np.asarray, np.asanyarray)
def _as_array(context: Context, a: Value, dtype: Value = NONE) -> Value:
    if isinstance(a, Records) and (is_none(dtype) or a.dtype == _as_dtype(context, dtype)):
        return replace(a, is_scalar=False)
    return _array(context, a, dtype)


@_overload(np.concatenate)
def _concatenate(context: Context, parts: Value, /) -> Value:
    items = [item for item in _items_of_sequence(parts) if isinstance(item, Records) and item.rank]
    if len(items) < len(_items_of_sequence(parts)) or len({(item.dtype, item.rank) for item in items}) != 1:
        context.refuse("only structured arrays of one dtype and rank can be joined")
    joined = [
        arrays.stored(context, context.call(Static(np.concatenate), [StaticTuple(columns)], {}))
        for columns in zip(*(item.columns for item in items), strict=True)
    ]
    if np.result_type(*(item.dtype for item in items)) != items[0].dtype:
        context.refuse("NumPy changes this dtype when it joins arrays, which is not supported")
    return _from_columns(items[0].dtype, items[0].rank, joined)


def _items_of_sequence(value: Value) -> tuple[Value, ...]:
    return value.items if isinstance(value, StaticTuple) and value.is_sequence else (NONE,)


def _keys_for_sorting(context: Context, a: Value, axis: Value, order: Value) -> StaticTuple:
    """The fields, as `lexsort` takes them. Those that `order` leaves out break ties."""
    if not isinstance(a, Records) or a.rank != 1:
        context.refuse("only a one-dimensional structured array can be sorted")
    require_default(context, axis=(axis, (-1, 0)))
    if any(a.dtype[name].kind not in "biufc" for name in a.names):
        context.refuse("records can be sorted only if each field is one number", fix="use `np.lexsort` of the fields")
    first = [] if is_none(order) else [getattr(item, "held", None) for item in items_of(order)]
    if len(set(first)) < len(first) or not set(first) <= set(a.names):
        context.fail(ValueError, "`order` has an unknown or a repeated field name")
    names = [*first, *(name for name in a.names if name not in first)]
    return StaticTuple(tuple(field(context, a, str(name)) for name in reversed(names)))


@_overload(np.argsort, np.ndarray.argsort)
def _argsort(
    context: Context, a: Value, axis: Value = _LAST, kind: Value = NONE, order: Value = NONE, *, stable: Value = NONE
) -> Value:
    if kind_of_sort(context, kind, NONE, stable) != "stable":
        context.refuse("`argsort` of records must be stable, or the order of ties is NumPy's own", "pass `stable=True`")
    return context.call(Static(np.lexsort), [_keys_for_sorting(context, a, axis, order)], {})


@_overload(np.sort)
def _sort(
    context: Context, a: Value, axis: Value = _LAST, kind: Value = NONE, order: Value = NONE, *, stable: Value = NONE
) -> Value:
    """Records tie only if all their fields do, so a stable sort serves for every kind."""
    kind_of_sort(context, kind, NONE, stable)
    return get_item(context, a, _argsort(context, a, axis, _STABLE, order))


@_overload(np.ndarray.sort)
def _sort_in_place(
    context: Context, a: Value, axis: Value = _LAST, kind: Value = NONE, order: Value = NONE, *, stable: Value = NONE
) -> Value:
    set_item(context, a, EVERYTHING, _sort(context, a, axis, kind, order, stable=stable))
    return NONE


@_overload(np.dtype)
def _dtype(context: Context, dtype: Value) -> Value:
    return Static(_as_dtype(context, dtype))


@_overload(len)
def _length(context: Context, value: Value, /) -> Value | None:
    if not isinstance(value, Records) or not (value.is_scalar or value.rank):
        return None
    return integer(len(value.names) if value.is_scalar else value.shape[0])


def _register_attribute(name: str) -> None:
    @_overload(getattr(np, name))
    def read(context: Context, a: Value) -> Value | None:
        return attribute(context, a, name) if isinstance(a, Records) else None


for _name in ("shape", "ndim", "size"):
    _register_attribute(_name)
