"""A dict whose keys are a few constant strings is a *record*: each key is a field, and has its own type.

It is kept as an instance is. Whatever cannot be done with constant keys makes it a hash table, in the next attempt.
A `**` parameter is a record that cannot change.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from prong.abi.objects import types
from prong.compiler.frontend.library.containers import dicts
from prong.compiler.frontend.values import cells
from prong.compiler.frontend.values.arrays import stored
from prong.compiler.frontend.values.constants import NONE, boolean, integer
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.heap import objects
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.model import (
    HeapObject,
    Keywords,
    LocalObject,
    Mixed,
    Number,
    Static,
    StaticTuple,
    Value,
)
from prong.compiler.ir.nodes import Node, const, value_of


def is_record(context: Context, value: Value) -> bool:
    return isinstance(value, Keywords) or objects.kind_of(context, value) == "record"


def is_constant_key(key: Value) -> bool:
    return isinstance(key, Static) and type(key.held) is str


def keys_of(context: Context, record: Value) -> list[str]:
    if isinstance(record, HeapObject):
        return [name[1:] for name in objects.type_of(context, record).fields]
    return list(record.named if isinstance(record, Keywords) else cells.birth_of(context, record).keys)  # type: ignore[arg-type]


def _get(context: Context, record: Any, key: str) -> Value:
    return record.named[key] if isinstance(record, Keywords) else objects.get_field(context, record, f"[{key}")


def as_keywords(context: Context, value: Value) -> Keywords:
    if not is_record(context, value):
        context.refuse("`**` can only pass on a dict whose keys are constants", fix="name the arguments")
    return Keywords({key: _get(context, value, key) for key in keys_of(context, value)})


def as_table(context: Context, record: Value) -> HeapObject:
    if isinstance(record, Keywords):
        context.refuse("a `**` parameter can only be read, with constant keys", fix="make a copy with `dict`")
    table = objects.on_heap(context, record)
    objects.note(context, table, types.HASHED)
    return table


def is_looped_over_by_key(context: Context, value: Value) -> bool:
    """Whether it is a record that a loop is unrolled for. One whose values are all alike becomes a table instead."""
    if is_record(context, value) and isinstance(value, HeapObject):
        type_ = objects.type_of(context, value)
        if len(type_.fields) > 2 and len({frozenset(map(types.form_of, slot)) for _, slot in type_.slots}) == 1:
            as_table(context, value)
    return is_record(context, value)


def holds_only_numbers(context: Context, value: Value) -> bool:
    """Whether it is a record that does."""
    keys = keys_of(context, value) if objects.kind_of(context, value) == "record" else None
    return keys is not None and all(isinstance(_get(context, value, key), Number | Mixed) for key in keys)


def as_iterable(context: Context, record: Value, cls: type) -> SizedIterable:
    """As a view of this class shows it. Each value is read when the loop gets to it."""
    keys = keys_of(context, record)

    def item(k: Node, first: int = 0) -> Value:
        if keys_of(context, record) != keys or not keys:
            as_table(context, record)
            context.fail(RuntimeError, "dictionary changed size during iteration")
        if value_of(k) is None:
            return (
                item(const(first))
                if first == len(keys) - 1
                else choose(context, k.eq(first), lambda: item(const(first)), lambda: item(k, first + 1))
            )
        key = keys[int(value_of(k) or 0)]
        if cls is dicts.KEYS:
            return Static(key)
        return (
            _get(context, record, key)
            if cls is dicts.VALUES
            else StaticTuple((Static(key), _get(context, record, key)))
        )

    return SizedIterable(const(len(keys)), item, (record,), must_unroll=True)


def call(context: Context, target: object, positional: Sequence[Value], named: Mapping[str, Value]) -> Value | None:
    """A method of `dict` on a record. None if it must be a table for that."""
    record, *rest = positional
    name, keys = getattr(target, "__name__", ""), keys_of(context, record)
    key = vars(rest[0])["held"] if rest and is_constant_key(rest[0]) else None
    simple: dict[str, Callable[[], Value]] = {
        "__len__": lambda: integer(len(keys)),
        "__iter__": lambda: context.call(Static(iter), [StaticTuple(tuple(map(Static, keys)))], {}),
        "copy": lambda: objects.new_dict(context, context.site, {f"[{k}": _get(context, record, k) for k in keys}),
        "keys": lambda: dicts.view(context, Static(dicts.KEYS), record),
        "values": lambda: dicts.view(context, Static(dicts.VALUES), record),
        "items": lambda: dicts.view(context, Static(dicts.ITEMS), record),
        "update": lambda: context.call(Static(dicts.update), positional, named),
    }
    if name in simple:
        return simple[name]()
    if key is None:
        return None
    if name == "__contains__":
        return boolean(key in keys)
    if name in ("__getitem__", "get") or (name == "setdefault" and key in keys):
        if key not in keys and name == "__getitem__":
            dicts.missing(context, rest[0])
        return _get(context, record, key) if key in keys else (*rest, NONE)[1]
    if name in ("__setitem__", "setdefault") and (
        isinstance(record, LocalObject) or (key in keys and isinstance(record, HeapObject))
    ):
        objects.set_field(context, record, f"[{key}", value := stored(context, (*rest, NONE)[1]))
        return NONE if name == "__setitem__" else value
    return None
