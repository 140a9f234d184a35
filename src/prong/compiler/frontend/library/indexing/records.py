"""Structured arrays and their records. Each operation is that of ordinary arrays, once for each column.

An argument's columns are strided views of its memory. A new structured array has a dense array for each column, which
suits SIMD lanes; only if it is returned are they packed into records.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeGuard

import numpy as np

from prong.abi.structures import Column, columns_of
from prong.compiler.frontend.library.common.axes import integer_tuple
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.constants import EVERYTHING, integer, is_ellipsis, lift
from prong.compiler.frontend.values.context import Context, literal
from prong.compiler.frontend.values.kinds import DType
from prong.compiler.frontend.values.model import Method, Mixed, Number, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import static_int
from prong.compiler.frontend.values.views import Array, Elementwise, Records, Root
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import Node

_ELLIPSIS = Static(Ellipsis)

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
    if isinstance(key, StaticTuple) and key.cls is list and key.items:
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


def is_tuple(value: Value) -> TypeGuard[StaticTuple]:
    return isinstance(value, StaticTuple) and issubclass(value.cls, tuple)


def _items(key: Value) -> tuple[Value, ...]:
    return key.items if is_tuple(key) else (key,)


def _column_keys(context: Context, records: Records, key: Value) -> list[Value]:
    """For each column, the key that selects these records. Arrays in it are read once, before any column is written."""
    items: list[Value] = []
    for item in _items(key):
        if not isinstance(item, Array | Elementwise):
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
    items += [] if any(map(is_ellipsis, items)) else [_ELLIPSIS]
    return [StaticTuple((*items, *[EVERYTHING] * len(column.shape))) for column in columns_of(records.dtype)]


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
    return Records(records.dtype, rank, columns, not rank and not any(map(is_ellipsis, _items(key))))


def set_records(context: Context, records: Records, key: Value, value: Value, set_item: SetItem) -> None:
    if (names := _named(context, records, key)) is not None:
        view = _field_view(context, records, names) if isinstance(names, str) else _some_fields(context, records, names)
        if isinstance(view, Records):
            return set_records(context, replace(view, is_scalar=False), _ELLIPSIS, value, set_item)
        return set_item(context, view, StaticTuple(()) if records.is_scalar and not view.shape else _ELLIPSIS, value)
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
    if is_tuple(value):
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
    rank = len(item.shape) if isinstance(item, Array | Elementwise) else int(isinstance(item, StaticTuple))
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
            return integer_tuple(records.shape)
        case "size" | "nbytes":
            return integer(size if name == "size" else size * records.dtype.itemsize)
        case "ndim" | "dtype" | "itemsize":
            return lift({"ndim": records.rank, "dtype": records.dtype, "itemsize": records.dtype.itemsize}[name])
        case "copy":
            return Method(records, Static(np.ndarray.copy))
        case "reshape" | "flatten" | "sort" | "argsort" if not records.is_scalar:
            return Method(records, Static(getattr(np.ndarray, name)))
        case "T" if not records.is_scalar:
            axes = range(records.rank)[::-1]
            columns = (array.transposed([*axes, *range(records.rank, len(array.shape))]) for array in records.columns)
            return replace(records, columns=tuple(columns))
    fix = f'write `["{name}"]`' if name in records.names else "apply it to a field"
    context.refuse(f"`.{name}` of {records.noun} is not supported", fix=fix)
