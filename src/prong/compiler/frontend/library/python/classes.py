"""Instances of ordinary classes: making one, its attributes, and `super`."""

import functools
import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import FunctionType, MemberDescriptorType, SimpleNamespace

from prong.abi.objects import types
from prong.abi.objects.classes import why_not_plain
from prong.abi.objects.types import IMMUTABLE
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.common.words import by_cases, intrinsic
from prong.compiler.frontend.library.python import instances
from prong.compiler.frontend.values import cells, closures, stand_ins
from prong.compiler.frontend.values.constants import NONE
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.heap import objects, sharing
from prong.compiler.frontend.values.heap.objects import Object
from prong.compiler.frontend.values.members import is_generated, looked_up, member_of, method_of
from prong.compiler.frontend.values.model import Closure, Foreign, HeapObject, LocalObject, Method, Static, Value
from prong.compiler.ir.nodes import Node


def why_not_made(cls: type) -> str | None:
    return why_not_plain(cls) or ("it is `object`" if cls is object else None)


def construct(context: Context, cls: type, positional: Sequence[Value], named: Mapping[str, Value]) -> Value:
    """One for the heap is made without an address and then copied there, so that no field starts absent."""
    if inspect.isabstract(cls):
        context.fail(TypeError, f"Can't instantiate abstract class {cls.__name__}")
    site, on_heap = (*context.site, cls), context.knowledge.on_heap
    unfinished = (*site, "unfinished")
    made: Object
    if site in on_heap and unfinished in on_heap:
        made = objects.new_object(context, context.knowledge.types.merge(on_heap[site], on_heap[unfinished]))
    else:
        made = cells.new(context, unfinished if site in on_heap else site, cls)
    with context.holding(made):
        _initialize(context, Static(cls), made, *positional, **named)
    if isinstance(made, LocalObject) and made.site == unfinished:
        return objects.new_object(context, on_heap[site], cells.fields_of(context, made))
    return made


@intrinsic
def _initialize(context: Context, owner: Static, made: Object, /, *positional: Value, **named: Value) -> Value:
    """By the `__init__` that this class has or inherits."""
    cls, function = owner.held, looked_up(owner.held, "__init__")
    if is_generated(function):
        fields, extras = instances.fields_for(context, cls, function, positional, named)
        for name, value in fields.items():
            set_attribute(context, made, name, value)
        if finish := method_of(context, made, "__post_init__"):
            context.call(finish, extras, {})
    elif isinstance(function, FunctionType):
        is_own = cls.__module__.startswith("prong.")
        context.call(
            Static(function) if is_own else context.read_attribute(cls, "__init__"), [made, *positional], named
        )
    elif cls is SimpleNamespace and not positional:
        for name, value in named.items():
            set_attribute(context, made, name, value)
    elif positional or named:
        context.fail(TypeError, f"{cls.__name__}() takes no arguments")
    return NONE


def attribute(context: Context, held: Object, name: str) -> Value:
    cls, found = held.cls, looked_up(held.cls, name)
    stand_ins.check_read(context, cls, name)
    if name == "__class__":
        return Static(cls)
    if cls in types.CONTAINERS and name not in ("maxlen", "default_factory"):
        return method_of(context, held, name) or context.refuse(f"`.{name}` of {held.noun} is not supported")
    if isinstance(found, property):
        return member_of(context, held, name) or context.refuse(f"`{name}` of {held.noun} cannot be read")
    if not _is_plain(found) and cls not in types.CONTAINERS:
        context.refuse(f"`{name}` of {held.noun} is no plain attribute")

    def of_class() -> Value:
        if isinstance(found, functools.cached_property):
            objects.set_field(context, held, f".{name}", value := context.call(Static(found.func), [held], {}))
            return value
        if type(found) is MemberDescriptorType or not any(name in vars(base) for base in cls.__mro__):
            if cls.__module__.startswith("prong.") and not context.frame.code.is_library:  # it stands for a built-in
                context.refuse(f"`.{name}` of an iterator is not supported")
            context.fail(AttributeError, f"'{cls.__name__}' object has no attribute '{name}'")
        return member_of(context, held, name) or context.refuse(f"`.{name}` of {held.noun} is not supported")

    is_absent, own = objects.absence_of(objects.get_field(context, held, f".{name}"))
    return choose(context, is_absent, of_class, lambda: own or NONE)


def _is_plain(found: object) -> bool:
    """Whether an attribute of the instance's own comes first."""
    return type(found) is MemberDescriptorType or not (hasattr(found, "__set__") or hasattr(found, "__delete__"))


def set_attribute(context: Context, owner: Value, name: str, value: Value) -> None:
    if not isinstance(owner, HeapObject | LocalObject | Foreign):
        context.fail(AttributeError, f"'NoneType' object has no attribute '{name}'")
    stand_ins.check_assignment(context, owner.cls, name)
    found = looked_up(owner.cls, name)
    if isinstance(found, property):
        if found.fset is None:
            context.fail(AttributeError, f"property '{name}' of '{owner.cls.__name__}' object has no setter")
        context.read_attribute(owner.cls, name)
        context.call(Static(found.fset), [owner, value], {})
        return
    if why := why_not_plain(owner.cls) or (not _is_plain(found) and "it is no plain attribute"):
        context.refuse(f"`.{name}` of {owner.noun} cannot be assigned: {why}")
    if not owner.cls.__dictoffset__ and type(found) is not MemberDescriptorType:
        context.fail(AttributeError, f"'{owner.cls.__name__}' object has no attribute '{name}'")
    if isinstance(owner, Foreign) and not sharing.can_be_shared(owner):
        context.refuse(owner.why, owner.fix)
    held = sharing.shared(context, owner) if isinstance(owner, Foreign) else owner
    objects.set_field(
        context, held, f".{name}", closures.flattened(context, value) if isinstance(value, Closure) else value
    )


def has_own(context: Context, held: Object, name: str) -> Node:
    return ~objects.absence_of(objects.get_field(context, held, f".{name}"))[0]


@primitive(setattr, takes_objects=True, note="The name must be a constant.")
def set_by_name(context: Context, obj: Value, name: Value, value: Value, /) -> Value:
    set_attribute(context, obj, constant_name(context, name), value)
    return NONE


@primitive(delattr, note="The name must be a constant.")
def delete_by_name(context: Context, obj: Value, name: Value, /) -> Value:
    if not isinstance(obj, HeapObject | LocalObject) or isinstance(
        looked_up(obj.cls, own := constant_name(context, name)), property
    ):
        context.refuse(f"an attribute of {obj.noun} cannot be deleted")
    context.require(has_own(context, obj, own), AttributeError, f"'{obj.cls.__name__}' object has no attribute '{own}'")
    set_attribute(context, obj, own, cells.ABSENT)
    return NONE


def constant_name(context: Context, name: Value) -> str:
    if not (isinstance(name, Static) and type(name.held) is str):
        context.refuse("the name of an attribute must be a constant")
    return str(name.held)


@dataclass(frozen=True)
class Super(Value):
    after: type
    instance: Value

    def children(self) -> Iterable[Value]:
        return (self.instance,)


@primitive(super, takes_objects=True)
def super_(context: Context, cls: Static, instance: Value, /) -> Value:
    if not hasattr(instance, "cls"):
        context.refuse("`super` is supported only in the methods of instances")
    return Super(cls.held, instance)


def inherited(context: Context, proxy: Super, name: str) -> Value:
    bases = vars(proxy.instance)["cls"].__mro__
    owner = next((base for base in bases[bases.index(proxy.after) + 1 :] if name in vars(base)), None)
    found = vars(owner)[name] if owner else None
    if name == "__init__":
        return Method(proxy.instance, Method(Static(owner), Static(_initialize)))
    if isinstance(found, property) and context.read_attribute(owner, name):
        return context.call(Static(found.fget), [proxy.instance], {})
    if not isinstance(found, FunctionType):
        context.refuse(f"`super().{name}` is not supported")
    return Method(proxy.instance, context.read_attribute(owner, name))


@by_cases
def copy_of_instance(context: Context, value: Value) -> Value:
    """Anything else that comes here cannot change."""
    if not isinstance(value, HeapObject | LocalObject | Foreign) or value.cls in IMMUTABLE:
        return value
    if own := method_of(context, value, "__copy__"):
        return context.call(own, [], {})
    if isinstance(value, Foreign) or (
        isinstance(value, HeapObject) and types.OUTSIDE in objects.type_of(context, value).traits
    ):
        context.refuse(f"{value.noun} that was passed in cannot be copied here")
    if any(
        getattr(value.cls, name) is not getattr(object, name)
        for name in ("__reduce__", "__reduce_ex__", "__getstate__")
    ):
        context.refuse(f"{value.noun} says for itself how it is copied")
    names = (
        cells.fields_of(context, value) if isinstance(value, LocalObject) else objects.type_of(context, value).fields
    )
    fields, site = {name: objects.get_field(context, value, name) for name in names}, (*context.site, value.cls)
    if site in context.knowledge.on_heap:
        return objects.new_object(context, context.knowledge.on_heap[site], fields)
    made = cells.new(context, site, value.cls)
    for name, field in fields.items():
        cells.put(context, made, name, field)
    return made
