"""Make objects, read and write their fields wherever they are, and put on the heap whatever a slot is to hold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from prong.abi.heap import WORD
from prong.abi.objects import types
from prong.abi.objects.types import ObjectType
from prong.compiler.frontend.values import cells, closures
from prong.compiler.frontend.values.arrays import stored
from prong.compiler.frontend.values.cases import without_impossible_cases
from prong.compiler.frontend.values.cells import ABSENT
from prong.compiler.frontend.values.context import ARRAYS, Context, Restart
from prong.compiler.frontend.values.heap import sharing, slots, spaces
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.model import (
    Closure,
    Either,
    Foreign,
    HeapObject,
    LocalObject,
    Method,
    Mixed,
    Number,
    Static,
    StaticTuple,
    Text,
    Value,
    cases_of,
)
from prong.compiler.frontend.values.numbers import is_huge_int, overflow_unless
from prong.compiler.frontend.values.views import Array, Root, Site
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import FALSE, ZERO, Node, const

Object = HeapObject | LocalObject
_LONGEST_TUPLE, _DEEPEST_TUPLE = 32, 6  # in a slot


def type_of(context: Context, held: HeapObject) -> ObjectType:
    return context.knowledge.types[held.type]


def note(context: Context, held: HeapObject, trait: str) -> None:
    context.knowledge.types.note(held.type, trait)


def kind_of(context: Context, value: Value) -> types.Kind | None:
    if isinstance(value, LocalObject):
        return "record" if value.cls is dict else "instance"
    return type_of(context, value).kind if isinstance(value, HeapObject) else None


# Words


def _space_for(context: Context, held: HeapObject, name: str) -> Root:
    return spaces.space_of(context, held, name if name[0] in ".[" else "entries")


def load_slot(context: Context, held: HeapObject, name: str, address: Node) -> Value:
    """`address` is the object's own, or that of one of its entries."""
    type_, space = type_of(context, held), _space_for(context, held, name)
    start = type_.offset(name) if type_.slot(name) else 0
    return slots.value_in(
        context, type_.slot(name), lambda k, *form: spaces.load(context, space, address + (start + k) * WORD, *form)
    )


def admit(context: Context, number: int, name: str, value: Value) -> Value:
    """`value`, in a form that this slot of this type now has a case for."""
    value = storable(context, value)
    context.knowledge.types.widen(number, name, slots.slot_of(context, value))
    return value


def store_slot(context: Context, held: HeapObject, name: str, address: Node, value: Value) -> None:
    value = admit(context, held.type, name, value)
    type_, space = type_of(context, held), _space_for(context, held, name)
    for position, word in enumerate(slots.words_of(context, type_.slot(name), value), type_.offset(name)):
        if word is not None:
            spaces.store(context, space, address + position * WORD, word)


def header(context: Context, held: HeapObject, name: str) -> Node:
    address = held.address + type_of(context, held).offset(name) * WORD
    bounds = spaces.LENGTH if name in ("length", "used") else None
    return spaces.load(context, spaces.space_of(context, held, "header"), address, bounds=bounds)


def set_header(context: Context, held: HeapObject, name: str, word: Node) -> None:
    address = held.address + type_of(context, held).offset(name) * WORD
    spaces.store(context, spaces.space_of(context, held, "header"), address, word)


def allocate_entries(context: Context, held: HeapObject, count: Node) -> Node:
    type_ = type_of(context, held)
    has_pointers = any(types.holds_addresses(type_.slot(name)) for name in types.ENTRIES[type_.kind])
    return spaces.allocate(context, count * (type_.stride * WORD), has_pointers)


# Fields


def get_field(context: Context, held: Object, name: str) -> Value:
    """It may be ABSENT."""
    if isinstance(held, LocalObject):
        return without_impossible_cases(context, cells.get(context, held, name))
    if kind_of(context, held) == "instance":
        sharing.want_attribute(context, held, name[1:])
    if name not in type_of(context, held).fields:
        return ABSENT
    return without_impossible_cases(context, load_slot(context, held, name, held.address))


def set_field(context: Context, held: Object, name: str, value: Value) -> None:
    if isinstance(held, LocalObject):
        return cells.put(context, held, name, value)
    if kind_of(context, held) == "instance":
        sharing.want_attribute(context, held, name[1:])
    note(context, held, types.WRITTEN + name)
    return store_slot(context, held, name, held.address, value)


def absence_of(value: Value, absent: Static = ABSENT) -> tuple[Node, Value | None]:
    """When it is `absent`, and what it is otherwise."""
    cases = cases_of(value)
    others = tuple(pair for pair in cases if not (isinstance(pair[1], Static) and pair[1].held is absent.held))
    flag = fold.any_of(flag for flag, case in cases if isinstance(case, Static) and case.held is absent.held)
    return flag, None if not others else others[0][1] if len(others) == 1 else Either(others)


# New objects


def new_object(context: Context, number: int, fields: Mapping[str, Value] = {}) -> HeapObject:
    """Its other fields are ABSENT, and a container's header is all zeros."""
    context.knowledge.made.add((number, frozenset(fields)))
    fields = {name: admit(context, number, name, value) for name, value in fields.items()}
    fields = {
        name: fields.get(name) or admit(context, number, name, ABSENT)
        for name in context.knowledge.types[number].fields
    }
    type_ = context.knowledge.types[number]
    has_pointers = type_.kind in types.HEADERS or any(types.holds_addresses(type_.slot(name)) for name in fields)
    held = HeapObject(type_.cls, number, spaces.allocate(context, const(type_.size * WORD), has_pointers))
    for name in type_.header:
        is_index = name == "index"  # every lookup then finds one place, which is empty
        set_header(context, held, name, spaces.constant_text(context, "").address if is_index else ZERO)
    for name, value in fields.items():
        store_slot(context, held, name, held.address, value)
    return held


def complete_fields(context: Context) -> None:
    """After an attempt: a field that came up later starts ABSENT, as the next would otherwise have to learn."""
    table = context.knowledge.types
    for number, given in sorted(context.knowledge.made, key=lambda made: made[0]):
        for name in table[number].fields if table[number].kind == "instance" else ():
            table.widen(number, name, () if name in given else slots.slot_of(context, ABSENT))


def new_sequence(context: Context, site: Site, cls: type, items: Sequence[Value]) -> HeapObject:
    number = context.knowledge.type_at(site, cls)
    items = [admit(context, number, "item", item) for item in items]
    held = new_object(context, number)
    if items:
        data, count = allocate_entries(context, held, const(len(items))), const(len(items))
        for name, word in {"data": data, "length": count, "capacity": count}.items():
            set_header(context, held, name, word)
        for position, item in enumerate(items):
            store_slot(context, held, "item", data + position * type_of(context, held).stride * WORD, item)
    return held


def new_dict(context: Context, site: Site, fields: Mapping[str, Value]) -> Object:
    """One whose keys are constant strings, each after a bracket."""
    if site not in context.knowledge.on_heap:
        local = cells.new(context, site, dict)
        for name, value in fields.items():
            cells.put(context, local, name, value)
        return local
    number = context.knowledge.on_heap[site]
    fields = {name: storable(context, value) for name, value in fields.items()}
    context.knowledge.types.have_keys(number, (name[1:] for name in fields))
    if context.knowledge.types[number].kind == "record":
        return new_object(context, number, fields)
    held = new_object(context, number)
    for name, value in fields.items():
        context.call(Static(dict.__setitem__), [held, Static(name[1:]), value], {})
    return held


def placed(context: Context, value: Value, site: Site) -> Value:
    """A new list is known by the site that makes it. It is on the heap if an earlier attempt found it must be."""
    if not isinstance(value, StaticTuple):
        return value
    if any(isinstance(item, StaticTuple) for item in value.items):
        items = tuple(placed(context, item, (*site, k)) for k, item in enumerate(value.items))
        value = value if all(map(_is_same, items, value.items)) else replace(value, items=items)
    if value.cls is not list or not all(type(origin) is object for origin in value.origins):
        return value
    if site in context.knowledge.on_heap:
        return new_sequence(context, site, list, value.items)
    return replace(value, origins=frozenset([site]))


def _is_same(a: Value, b: Value) -> bool:
    return a is b


# Escaping


def on_heap(context: Context, value: Value) -> HeapObject:
    """Of a list or an object. If it was not there, the attempt has learned something, and this is a copy."""
    knowledge = context.knowledge
    if isinstance(value, HeapObject):
        return value
    if isinstance(value, Foreign):
        return sharing.shared(context, value)
    if isinstance(value, StaticTuple) and value.cls is not list:  # it cannot change, so a copy is as good
        return new_sequence(context, (*context.site, "tuple"), tuple, value.items)
    if isinstance(value, StaticTuple):
        return new_sequence(context, _site_on_heap(context, value), list, value.items)
    assert isinstance(value, LocalObject)
    if value.site in knowledge.on_heap:  # it is being copied already, or has been
        return HeapObject(value.cls, knowledge.on_heap[value.site], spaces.base(context))
    if not context.frames:  # its cells have gone with them
        cells.escape(context, value.site, value.cls)
    fields, number = cells.fields_of(context, value), knowledge.type_at(value.site, value.cls)
    copy = new_dict(context, value.site, fields) if value.cls is dict else new_object(context, number, fields)
    assert isinstance(copy, HeapObject)
    return copy


def _site_on_heap(context: Context, sequence: StaticTuple) -> Site:
    knowledge, sites = context.knowledge, context.escaping(sequence)
    knowledge.discard_attempt()
    for site in sites:
        knowledge.types.merge(knowledge.on_heap[sites[0]], knowledge.on_heap[site])
    return sites[0]


def stand_in(context: Context, value: StaticTuple | LocalObject, fields: Mapping[str, Value]) -> HeapObject:
    """As `on_heap`, where no code can be emitted. It has the type alone, so that the attempt can go on learning."""
    knowledge = context.knowledge
    if isinstance(value, StaticTuple):
        number, parts = knowledge.on_heap[_site_on_heap(context, value)], [("item", item) for item in value.items]
    else:
        number, parts = knowledge.type_at(value.site, value.cls), list(fields.items())
        knowledge.discard_attempt()
        if value.cls is dict:
            knowledge.types.have_keys(number, (name[1:] for name in fields))
        if not all(map(_is_storable, fields.values())):
            raise Restart
    for name, part in parts:
        knowledge.types.widen(number, name, slots.slot_of(context, part) if _is_storable(part) else ())
    return HeapObject(value.cls, number, spaces.base(context))


def _is_storable(value: Value) -> bool:
    if isinstance(value, StaticTuple):
        return value.cls is tuple and len(value.items) <= _LONGEST_TUPLE and all(map(_is_plain, value.items))
    return _is_plain(value)


def _is_plain(value: Value) -> bool:
    return isinstance(value, Number | Mixed | Text | HeapObject) or type(getattr(value, "held", 0)) in (str, type(None))


def storable(context: Context, value: Value, depth: int = 0) -> Value:
    """The same value, in a form that a slot can hold."""
    value, inner = stored(context, context.narrow(value)), partial(storable, context, depth=depth + 1)
    match value:
        case Either(cases):
            # Tuples of several shapes inside a tuple are a tree, whose type would grow with each attempt.
            is_tree = depth and sum(getattr(case, "cls", None) is tuple for _, case in cases) > 1
            depth = _DEEPEST_TUPLE if is_tree else depth
            return Either(tuple((flag, storable(context, case, depth)) for flag, case in cases))
        case StaticTuple(items, cls) if cls is not list:
            if depth >= _DEEPEST_TUPLE or (cls is tuple and len(items) > _LONGEST_TUPLE):
                return on_heap(context, value) if cls is tuple else context.refuse(f"{value.noun} is nested too deeply")
            return replace(value, items=tuple(map(inner, items)))
        case StaticTuple() | LocalObject():
            return on_heap(context, value)
        case Foreign(numbers=None):
            return sharing.if_possible(context, value)
        case Method(receiver, function):
            return Method(inner(receiver), inner(function))
        case Closure():
            return inner(closures.flattened(context, value))
        case SizedIterable(is_iterator=True):
            return inner(context.call(Static(iter), [value], {}))
        case SizedIterable(is_range=True):
            return value
        case Array(root) if ARRAYS not in root.sites:
            context.kept |= root.sites | {ARRAYS}
            if not context.function.is_callee:  # a callee starts again by itself
                context.knowledge.discard_attempt()
            steps = tuple((stride,) for stride in context.layout(value, context.scope.get(root))[1])
            return Array(context.space(ARRAYS), value.dtype, value.shape, (ZERO,), steps, writeable=value.writeable)
        case Static() if is_huge_int(value):
            overflow_unless(context, FALSE)
        case Number() | Mixed() | Static() | Text() | HeapObject() | Array():
            return value
    context.refuse(f"{value.noun} cannot be kept in a list, a dict or an object here")
