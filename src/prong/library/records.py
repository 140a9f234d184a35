"""Structured arrays and their records. Each operation is that of ordinary arrays, once for each column.

An argument's columns are strided views of its memory. A new structured array has a dense array for each column, which
suits SIMD lanes; only if it is returned are they packed into records.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeGuard, TypeVar

import numpy as np

from prong.ir import fold
from prong.ir.nodes import Node, const
from prong.library import shapes
from prong.library.arguments import as_indices, require_default
from prong.staging import arrays
from prong.staging.context import Context, literal
from prong.staging.numbers import static_int
from prong.staging.values import (
    EVERYTHING,
    NONE,
    Array,
    DType,
    Group,
    Index,
    Lazy,
    Method,
    Mixed,
    Number,
    Records,
    Root,
    Static,
    Value,
    integer,
    is_none,
    lift,
)
from prong.structures import Column, columns_of, flaw_of

_ELLIPSIS = Static(Ellipsis)
_C = Static("C")

F = TypeVar("F", bound=Callable[..., Value | None])
GetItem = Callable[[Context, Value, Value], Value]
SetItem = Callable[[Context, Value, Value, Value], None]

# Fields


def field(context: Context, records: Records, name: str) -> Value:
    """A view of the field; or, of one record, a number."""
    view = _field_view(context, records, name)
    return (
        arrays.read_element(context, view, ())
        if records.is_scalar and isinstance(view, Array) and not view.shape
        else view
    )


def _field_view(context: Context, records: Records, name: str) -> Array | Records:
    if name not in records.names:
        if name in (records.dtype.fields or ()):
            context.refuse(f"`{name}` is the title of a field, which is not supported", fix="use its name")
        context.fail(ValueError, "no field of name " + literal(name))
    dtype = records.dtype[name]
    chosen = [(column, array) for column, array in _pairs(records) if column.path[0] == name]
    if dtype.base.names is not None:
        rank = records.rank + len(dtype.shape)
        return Records(dtype.base, rank, tuple(array for _, array in chosen), records.is_scalar and not rank)
    ((column, array),) = chosen
    if column.is_opaque:
        context.refuse(f"the field `{name}` has dtype {dtype.base}, which can only be copied with its record")
    return array


def _pairs(records: Records) -> list[tuple[Column, Array]]:
    return list(zip(columns_of(records.dtype), records.columns, strict=True))


def _named(context: Context, records: Records, key: Value) -> str | list[str] | None:
    """The field or fields that a key names, if it does."""
    if isinstance(key, Static) and isinstance(key.held, str):
        return key.held
    if isinstance(key, Group) and key.cls is list and key.items:
        names = [item.held for item in key.items if isinstance(item, Static) and isinstance(item.held, str)]
        return names if len(names) == len(key.items) else None
    if records.is_scalar:
        if not isinstance(key, Number | Mixed):
            context.refuse(f"a record cannot be indexed by {key.noun}", fix="use the name of a field")
        position = static_int(context, key, "the position of a field")
        if not -len(records.names) <= position < len(records.names):
            context.fail(IndexError, f"invalid index ({position})")
        return records.names[position]
    return None


def _some_fields(context: Context, records: Records, names: list[str]) -> Records:
    try:
        dtype = records.dtype[names]
    except (KeyError, ValueError) as error:
        context.fail_like(error)
    columns = (array for name in dtype.names or () for column, array in _pairs(records) if column.path[0] == name)
    return replace(records, dtype=dtype, columns=tuple(columns))


# Indexing


def _is_ellipsis(item: Value) -> bool:
    return isinstance(item, Static) and item.held is Ellipsis


def _is_tuple(value: Value) -> TypeGuard[Group]:
    return isinstance(value, Group) and issubclass(value.cls, tuple)


def _items(key: Value) -> tuple[Value, ...]:
    return key.items if _is_tuple(key) else (key,)


def _column_keys(context: Context, records: Records, key: Value) -> list[Value]:
    """For each column, the key that selects these records. Arrays in it are read once, before any column is written."""
    items: list[Value] = []
    for item in _items(key):
        if not isinstance(item, Array | Lazy):
            items.append(item)
        elif not item.shape:
            context.refuse("a structured array cannot be indexed by an array with no axes", fix="use `int(...)`")
        elif item.dtype.kind == "b" and not items and len(item.shape) <= records.rank:
            message = "boolean index did not match indexed array; size of axis is {} but that of the mask is {}"
            for extent, own in zip(records.shape, item.shape, strict=False):
                context.require(extent.eq(own), IndexError, message, extent, own)
            items += _items(context.call(Static(np.nonzero), [item], {}))
        else:
            items.append(arrays.store(context, arrays.elements_of(context, item), private=True))
    items += [] if any(map(_is_ellipsis, items)) else [_ELLIPSIS]
    return [Group((*items, *[EVERYTHING] * len(column.shape))) for column in columns_of(records.dtype)]


def row(records: Records, at: Node) -> Records:
    return Records(
        records.dtype, records.rank - 1, tuple(array.row(at) for array in records.columns), records.rank == 1
    )


def get_records(context: Context, records: Records, key: Value, get_item: GetItem) -> Value:
    if (names := _named(context, records, key)) is not None:
        return field(context, records, names) if isinstance(names, str) else _some_fields(context, records, names)
    keys = _column_keys(context, records, key)
    with context.holding(records, *keys):
        selected = [get_item(context, array, own) for array, own in zip(records.columns, keys, strict=True)]
    columns = tuple(array for value in selected if isinstance(array := arrays.stored(context, value), Array))
    for array, original in zip(columns, records.columns, strict=True):
        array.root.is_column |= array.root is not original.root
    rank = len(columns[0].shape) - len(columns_of(records.dtype)[0].shape)
    return Records(records.dtype, rank, columns, not rank and not any(map(_is_ellipsis, _items(key))))


def set_records(context: Context, records: Records, key: Value, value: Value, set_item: SetItem) -> None:
    if (names := _named(context, records, key)) is not None:
        view = _field_view(context, records, names) if isinstance(names, str) else _some_fields(context, records, names)
        if isinstance(view, Records):
            return set_records(context, replace(view, is_scalar=False), _ELLIPSIS, value, set_item)
        return set_item(context, view, Group(()) if records.is_scalar and not view.shape else _ELLIPSIS, value)
    sources = _sources(context, records.dtype, value)
    overwritten: set[Root] = set()
    for array, source in zip(records.columns, sources, strict=True):
        if isinstance(source, Array) and not overwritten.isdisjoint({source.root, *source.root.aliases}):
            if not isinstance(value, Records):
                context.refuse("a field is assigned a view of one that is assigned before it", fix="`.copy()` the view")
            sources = [arrays.store(context, arrays.elements_of(context, old), private=True) for old in value.columns]
            break
        overwritten.add(array.root)
    keys = _column_keys(context, records, key)
    with context.holding(records, *sources, *keys):
        for array, own, source in zip(records.columns, keys, sources, strict=True):
            set_item(context, array, own, source)
    return None


def _sources(context: Context, dtype: DType, value: Value) -> list[Value]:
    """What each column is assigned."""
    if isinstance(value, Records):
        if _forms(value.dtype) != _forms(dtype):
            context.refuse(f"{value.noun} cannot be assigned to records with other fields", fix="assign each field")
        return list(value.columns)
    if _is_tuple(value):
        names = dtype.names or ()
        if len(value.items) != len(names):
            message = f"could not assign tuple of length {len(value.items)} to structure with {len(names)} fields."
            context.fail(ValueError, message)
        pairs = zip(names, value.items, strict=True)
        return [source for name, item in pairs for source in _field_sources(context, dtype[name], item)]
    if not isinstance(value, Number | Mixed) or any(column.is_opaque for column in columns_of(dtype)):
        context.refuse(f"{value.noun} cannot be assigned to these records", fix="assign each field")
    return [value] * len(columns_of(dtype))


def _field_sources(context: Context, dtype: DType, item: Value) -> list[Value]:
    if dtype.names is not None and not (isinstance(item, Records) and item.rank):
        return _sources(context, dtype, item)
    rank = len(item.shape) if isinstance(item, Array | Lazy) else int(isinstance(item, Group))
    if dtype.base.names is not None or columns_of(dtype)[0].is_opaque or rank > len(dtype.shape):
        context.refuse(
            f"{item.noun} cannot be assigned to a field of dtype {dtype} in a tuple", fix="assign each field"
        )
    return [item]


def _forms(dtype: DType) -> object:
    """Records of one form are assigned to each other by position, with casts between numbers."""
    if dtype.base.names is not None:
        return dtype.shape, [_forms(dtype.base[name]) for name in dtype.base.names]
    return dtype if columns_of(dtype)[0].is_opaque else (dtype.shape, dtype.base.kind == "c")


# Attributes


def attribute(context: Context, records: Records, name: str) -> Value:
    size = fold.product(records.shape)
    match name:
        case "shape":
            return Group(tuple(map(integer, records.shape)))
        case "size" | "nbytes":
            return integer(size if name == "size" else size * records.dtype.itemsize)
        case "ndim" | "dtype" | "itemsize":
            return lift({"ndim": records.rank, "dtype": records.dtype, "itemsize": records.dtype.itemsize}[name])
        case "copy":
            return Method(records, Static(np.ndarray.copy))
        case "reshape" | "flatten" if not records.is_scalar:
            return Method(records, Static(getattr(np.ndarray, name)))
        case "T" if not records.is_scalar:
            axes = range(records.rank)[::-1]
            columns = (array.transposed([*axes, *range(records.rank, len(array.shape))]) for array in records.columns)
            return replace(records, columns=tuple(columns))
    fix = f'write `["{name}"]`' if name in records.names else "apply it to a field"
    context.refuse(f"`.{name}` of {records.noun} is not supported", fix=fix)


# Functions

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
    if isinstance(value, Group):
        is_field = len(value.items) > 1 and isinstance(name := value.items[0], Static) and isinstance(name.held, str)
        return is_field or any(map(_is_about_records, value.items))
    if isinstance(value, Static):
        return "," in value.held if isinstance(value.held, str) else getattr(value.held, "names", None) is not None
    return isinstance(value, Records)


def _as_dtype(context: Context, value: Value) -> DType:
    def constant(part: Value) -> Any:
        if isinstance(part, Group) and part.cls in (tuple, list):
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
        return context.call(Static(maker), [Group(tuple(map(integer, shape))), Static(dtype)], {})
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
        if not isinstance(a, Records | Array | Lazy):
            context.refuse(f"{a.noun} cannot be the model of a structured array")
        extents = a.shape if is_none(shape) else as_indices(context, shape)
        return _create(context, maker, extents, a.dtype if is_none(dtype) else _as_dtype(context, dtype))


_register_makers(np.empty, np.empty_like)
_register_makers(np.zeros, np.zeros_like)
_register_makers(np.ones, np.ones_like)


def _copied(context: Context, value: Value) -> Records:
    if not isinstance(value, Records):
        context.refuse(f"{value.noun} cannot be made into a structured array", fix="assign to one from `np.zeros`")
    copies = [arrays.store(context, arrays.elements_of(context, column)) for column in value.columns]
    return _from_columns(value.dtype, value.rank, copies)


@_overload(np.ndarray.copy)
def _copy_method(context: Context, a: Value) -> Value:
    return replace(_copied(context, a), is_scalar=isinstance(a, Records) and a.is_scalar)


@_overload(np.copy)
def _copy(context: Context, a: Value) -> Value:
    return _copied(context, a)


@_overload(np.reshape)
def _reshape(context: Context, a: Value, shape: Value) -> Value:
    if not isinstance(a, Records) or a.is_scalar:
        context.refuse(f"{a.noun} cannot be reshaped like this")
    extents = shapes.new_extents(context, a.shape, as_indices(context, shape))

    wanted = [(*extents, *column.shape[a.rank :]) for column in a.columns]
    if a.rank > 1 and any(column.has_unknown_layout for column in a.columns):
        columns = tuple(map(context.doubled, a.columns, _copied(context, a).columns))
    elif a.rank < 2 or context.insist(shapes.has_view(context, a.columns[0], wanted[0])):
        columns = a.columns
    else:
        columns = _copied(context, a).columns
    return Records(a.dtype, len(extents), tuple(map(shapes.in_c_order, columns, wanted)))


@_overload(np.ndarray.reshape)
def _reshape_method(context: Context, a: Value, first: Value, /, *others: Value) -> Value:
    return _reshape(context, a, Group((first, *others)) if others else first)


@_overload(np.ndarray.flatten)
def _flatten(context: Context, a: Value) -> Value:
    return _copied(context, _reshape(context, a, integer(-1)))


@_overload(np.array)
def _array(context: Context, object: Value, dtype: Value = NONE) -> Value:
    if is_none(dtype) or (isinstance(object, Records) and object.dtype == _as_dtype(context, dtype)):
        return _copied(context, object)
    if not (isinstance(object, Group) and object.cls is list and all(map(_is_tuple, object.items))):
        context.refuse(f"{object.noun} cannot be made into a structured array", fix="use a list of tuples")
    made = _create(context, np.zeros, (const(len(object.items)),), _as_dtype(context, dtype))
    for position, item in enumerate(object.items):
        context.call(Static(_put), [made, integer(position), item], {})
    return made


def _put(array: Any, position: int, item: Any) -> None:
    array[position] = item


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
        arrays.stored(context, context.call(Static(np.concatenate), [Group(columns)], {}))
        for columns in zip(*(item.columns for item in items), strict=True)
    ]
    if np.result_type(*(item.dtype for item in items)) != items[0].dtype:
        context.refuse("NumPy changes this dtype when it joins arrays, which is not supported")
    return _from_columns(items[0].dtype, items[0].rank, joined)


def _items_of_sequence(value: Value) -> tuple[Value, ...]:
    return value.items if isinstance(value, Group) and value.is_sequence else (NONE,)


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
