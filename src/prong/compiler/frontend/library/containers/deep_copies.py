"""`copy.deepcopy`. A copy has the type of its original, and a dict of addresses keeps what is shared shared."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from prong.abi.objects import types
from prong.abi.signature.groups import is_enum
from prong.compiler.frontend.library.common.words import by_cases, does_much, intrinsic, method, new
from prong.compiler.frontend.library.containers import lists, sets
from prong.compiler.frontend.values import closures
from prong.compiler.frontend.values.cases import each_case
from prong.compiler.frontend.values.constants import boolean, integer
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap import objects, slots
from prong.compiler.frontend.values.members import looked_up
from prong.compiler.frontend.values.model import HeapObject, Number, Static, StaticTuple, Value
from prong.compiler.frontend.values.views import Array
from prong.errors import Unforeseen

_HOOKS = ("__deepcopy__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__")


@method(copy.deepcopy, note="Not of a recursive type, or of an instance that was passed in.")
def deep_copy(x: Any) -> Any:
    if isinstance(x, np.ndarray):
        return x.copy("K")
    does_much()
    return _copied(_on_heap(x), new(dict))


@intrinsic
def _on_heap(context: Context, value: Value) -> Value:
    table, value = context.knowledge.types, objects.storable(context, value)
    parts = [slots.slot_of(context, value)]
    for number in table.reachable(parts):
        own = [slot for _, slot in table[number].slots]
        if number in table.reachable(own) or (
            table[number].kind == "instance" and types.OUTSIDE in table[number].traits
        ):
            context.refuse(f"a `{table[number].cls.__name__}` that is recursive or was passed in cannot be copied here")
        parts += own
    for case in (case for slot in parts for case in types.cases_in(slot)):
        cls = getattr(case, "cls", object)
        is_own = any(hasattr(looked_up(cls, name), "__code__") for name in _HOOKS) and cls.__module__ != "collections"
        is_made_up = cls.__module__.startswith("prong.") and not issubclass(cls, closures.Flat)
        if isinstance(case, types.OpaqueCase) or is_made_up or (is_own and not is_enum(cls)):
            context.refuse(f"a `{cls.__name__}` cannot be copied here")
    return value


def _copied(x: Any, memo: Any) -> Any:
    if _is_array(x):
        if x.size and _address(x) in memo:
            raise Unforeseen("an array may be reached twice in a deep copy")
        memo[_address(x)] = 0
        return x.copy("K")
    if not _has_address(x):
        return _with_copied_items(x, memo)
    if _address(x) not in memo:
        made = _with_copied_fields(x, memo)
        if isinstance(x, types.SEQUENCES):
            for item in x:
                lists.append(made, _copied(item, memo))
        elif isinstance(x, types.SETS):
            sets.clear(made)  # which gives it a table
            for item in x:
                sets.add(made, _copied(item, memo))
        elif _is_table(x):
            for key, value in x.items():
                made[_copied(key, memo)] = _copied(value, memo)
        memo[_address(x)] = _address(made)
        return made
    return _at(x, memo[_address(x)])


@by_cases
def _has_address(context: Context, value: Value) -> Value:
    return boolean(isinstance(value, HeapObject))


@by_cases
def _is_array(context: Context, value: Value) -> Value:
    return boolean(isinstance(value, Array))


@by_cases
def _is_table(context: Context, value: Value) -> Value:
    return boolean(objects.kind_of(context, value) == "mapping")


@by_cases
def _address(context: Context, value: HeapObject | Array) -> Value:
    return integer(value.address if isinstance(value, HeapObject) else value.origin[0])


@by_cases
def _at(context: Context, held: HeapObject, address: Number) -> Value:
    return replace(held, address=address.node)


@by_cases
def _with_copied_items(context: Context, value: Value, memo: Value) -> Value:
    if not isinstance(value, StaticTuple) or closures.is_flat(value):
        return value
    return replace(value, items=_each_copied(context, value.items, memo))


@by_cases
def _with_copied_fields(context: Context, held: HeapObject, memo: Value) -> Value:
    """A container is empty as yet."""
    names = objects.type_of(context, held).fields
    fields = _each_copied(context, [objects.get_field(context, held, name) for name in names], memo)
    return objects.new_object(context, held.type, dict(zip(names, fields, strict=True)))


def _each_copied(context: Context, values: Sequence[Value], memo: Value) -> tuple[Value, ...]:
    site, copies = context.site, []
    for position, value in enumerate(values):
        context.site = (*site, position)
        copies.append(each_case(context, lambda own: context.call(Static(_copied), [own, memo], {}), value))
    context.site = site
    return tuple(copies)
