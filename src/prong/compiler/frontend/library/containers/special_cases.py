"""Calls that are settled by the form of their first argument, before the library's general code sees them."""

import collections
from collections.abc import Mapping, Sequence
from typing import Any

from prong.compiler.frontend.library.containers import dicts, ordering, records
from prong.compiler.frontend.library.text.core import folded
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap import objects
from prong.compiler.frontend.values.model import Foreign, Static, StaticTuple, Value

_ONLY_READ = ("count", "index", "copy", "__contains__")


def call(context: Context, target: Any, positional: Sequence[Value], named: Mapping[str, Value]) -> Value | None:
    """None if this is none of them."""
    if not positional:
        return None
    first, owner = positional[0], getattr(target, "__objclass__", None)
    if owner is str:
        return folded(context, target, positional, named)
    changes_a_list = (owner is list and target.__name__ not in _ONLY_READ) or target in ordering.CHANGE_THEIR_LIST
    other: Value
    if changes_a_list and isinstance(first, Foreign | StaticTuple):
        other = objects.on_heap(context, first)
    elif owner in (dict, collections.OrderedDict) and records.is_record(context, first):
        if result := records.call(context, target, positional, named):
            return result
        other = records.as_table(context, first)
    elif owner in (dicts.KEYS, dicts.VALUES, dicts.ITEMS) and target.__name__ in ("__iter__", "__reversed__"):
        (mapping,) = first.children()
        if records.holds_only_numbers(context, mapping):  # an iterator over a table is plain data
            table = dicts.view(context, Static(owner), records.as_table(context, mapping))
            return context.call(Static(target), [table], {})
        if not records.is_looped_over_by_key(context, mapping):
            return None
        items = records.as_iterable(context, mapping, owner)
        return context.call(
            Static(iter), [items if target.__name__ == "__iter__" else context.call(Static(reversed), [items], {})], {}
        )
    else:
        return None
    return context.call(Static(target), [other, *positional[1:]], named)
