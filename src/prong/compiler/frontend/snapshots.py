"""The recipes by which Python gets lists, dicts, strings and instances, as results or as a call-out's arguments."""

from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from prong.abi import results
from prong.abi.objects import types
from prong.abi.objects.classes import why_not_plain
from prong.abi.objects.reading import Filled, Stored
from prong.abi.signature.groups import has_maker
from prong.compiler.frontend.values import cells, stand_ins
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap import slots
from prong.compiler.frontend.values.model import Either, Keywords, LocalObject, StaticTuple, Value
from prong.compiler.ir.nodes import Node


class Snapshot:
    """The base of the classes of tuples that stand for an object with no address, as it is at one moment."""

    original: ClassVar[type]
    names: ClassVar[tuple[str, ...]]


def taken(context: Context, value: Value, seen: set[int] | None = None) -> Value:
    """With a snapshot for each such object in it. One that is there twice must have an address."""
    seen = set() if seen is None else seen
    if isinstance(value, Either):
        own = [set(seen) for _ in value.cases]
        cases = tuple((flag, taken(context, case, met)) for (flag, case), met in zip(value.cases, own, strict=True))
        seen.update(*own)
        return Either(cases)
    if isinstance(value, StaticTuple) and context.has_cells:
        return replace(value, items=tuple(taken(context, item, seen) for item in value.items))
    cls: type
    if isinstance(value, Keywords):
        cls, fields = dict, {f"[{name}": item for name, item in value.named.items()}
    elif isinstance(value, LocalObject):
        if value.number in seen:
            cells.escape(context, value.site, value.cls)
        seen.add(value.number)
        cls, fields = value.cls, cells.fields_of(context, value)
    else:
        return value
    _require_python_has(context, cls)
    members = {"original": cls, "names": tuple(fields)}
    made = context.knowledge.classes.setdefault(tuple(members.values()), type(cls.__name__, (Snapshot,), members))
    return StaticTuple(tuple(taken(context, context.narrow(item), seen) for item in fields.values()), made, frozenset())


def _require_python_has(context: Context, cls: type) -> None:
    stand_ins.check_result(context, cls)
    if cls not in types.CONTAINERS and (why_not_plain(cls) or cls.__module__.startswith("prong.")):
        context.refuse("a generator or an iterator cannot leave compiled code", fix="make a list of it")


def recipe_for_group(context: Context, group: StaticTuple, items: tuple[results.Recipe, ...]) -> results.Recipe:
    if issubclass(group.cls, Snapshot):
        return Filled(group.cls.original, group.cls.names, items)
    if not has_maker(group.cls):
        context.refuse(f"{group.noun} cannot leave compiled code")
    return results.Collection(group.cls, items)


def recipe_on_heap(context: Context, value: Value, add: Callable[..., tuple[int, ...]]) -> Stored:
    table, slot = context.knowledge.types, slots.slot_of(context, value)
    for number in table.reachable([slot]):
        table.note(number, types.SEEN)
        _require_python_has(context, table[number].cls)
        for case in (case for _, inner in table[number].slots for case in types.cases_in(inner)):
            if isinstance(case, types.TupleCase) and not has_maker(case.cls):
                context.refuse(f"a {case.cls.__name__} cannot leave compiled code")
    words: list[Node] = [slots.as_bits(word) for word in slots.words_of(context, slot, value)]
    schema, (numbered,) = table.schema([slot])
    return Stored(schema, numbered, add(*words))
