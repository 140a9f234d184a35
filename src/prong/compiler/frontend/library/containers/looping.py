"""A container or a string as something of known length for a loop to go over."""

from functools import partial
from typing import Any

from prong.abi.heap import WORD
from prong.abi.objects import types
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.containers import dicts, records, sets
from prong.compiler.frontend.library.text.core import as_text
from prong.compiler.frontend.values import intrinsics
from prong.compiler.frontend.values.constants import NONE, integer
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap import objects, spaces
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.members import class_of
from prong.compiler.frontend.values.model import HeapObject, Static, StaticTuple, Text, Value
from prong.compiler.frontend.values.numbers import truth
from prong.compiler.ir.nodes import ONE, Node


@primitive(intrinsics.sized)
def sized(context: Context, value: Value) -> Value:
    """None for anything else."""
    cursor = partial(context.call, Static(iter), [value], {})
    if class_of(value) is str:
        text = as_text(context, value)
        return SizedIterable(text.length, lambda k: Text(text.address + 4 * k, ONE), cursor=cursor)
    is_view = isinstance(value, StaticTuple) and value.cls in (dicts.KEYS, dicts.VALUES, dicts.ITEMS)
    (held,), view = value.children() if is_view else (value,), class_of(value) if is_view else dicts.KEYS
    if records.is_looped_over_by_key(context, held):
        return records.as_iterable(context, held, view or dicts.KEYS)
    if not isinstance(held, HeapObject) or (type_ := objects.type_of(context, held)).kind == "instance":
        return NONE

    def by(function: object, *arguments: Value) -> Value:
        return context.call(Static(function), [held, *arguments], {})

    header, data = spaces.space_of(context, held, "header"), objects.header(context, held, "data")
    length = objects.header(context, held, {"sequence": "length", "mapping": "used", "set": "mask"}[type_.kind])
    common: dict[str, Any] = {"sources": (held,), "watched": ((header, context.scope.get(header)),), "cursor": cursor}
    if type_.kind == "sequence":
        return SizedIterable(
            length, lambda k: objects.load_slot(context, held, "item", data + k * (type_.stride * WORD)), **common
        )

    def item(k: Node) -> Value:
        return by(sets.member_at, integer(k)) if type_.kind == "set" else by(dicts.entry_at, Static(view), integer(k))

    def is_present(k: Node) -> Node:
        return truth(context, by((sets if type_.kind == "set" else dicts).is_present, integer(k)))

    has_holes = type_.kind == "set" or types.SPARSE in type_.traits
    return SizedIterable(length + (type_.kind == "set"), item, is_present=is_present if has_holes else None, **common)
