"""`getattr` and `hasattr` with constant names, and what the patterns of `match` ask."""

import collections.abc
from functools import partial

from prong.abi.signature.groups import field_names
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.python import classes
from prong.compiler.frontend.library.python.attributes import get_attribute
from prong.compiler.frontend.library.python.builtins import class_or_none, is_instance
from prong.compiler.frontend.values import intrinsics
from prong.compiler.frontend.values.constants import boolean
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.members import looked_up
from prong.compiler.frontend.values.model import (
    Closure,
    HeapObject,
    LocalObject,
    Method,
    Mixed,
    Number,
    Static,
    Value,
)
from prong.compiler.frontend.values.numbers import as_index, by_cases, truth

_MATCH_THEMSELVES = (bool, int, float, str, list, tuple, dict, set, frozenset)


@primitive(hasattr, note="The name must be a constant.")
def has_attribute(context: Context, obj: Value, name: Value, /) -> Value:
    own = classes.constant_name(context, name)
    if isinstance(obj, Mixed):
        return by_cases(context, [obj], lambda number: has_attribute(context, number, name))
    cls = class_or_none(obj)
    if cls is None or (isinstance(obj, Static) and callable(obj.held)):
        context.refuse(f"`hasattr` is not supported for {obj.noun}")
    is_slot = type(looked_up(cls, own)).__name__ == "member_descriptor"
    if (
        isinstance(obj, HeapObject | LocalObject)
        and cls.__module__ != "builtins"
        and (is_slot or not hasattr(cls, own))
    ):
        return boolean(classes.has_own(context, obj, own))
    return boolean(hasattr(obj.held if isinstance(obj, Static) else cls, own) or own in field_names(cls))


@primitive(getattr, note="The name must be a constant.")
def get_by_name(context: Context, obj: Value, name: Value, default: Value | None = None, /) -> Value:
    get = partial(get_attribute, context, obj, classes.constant_name(context, name))
    return (
        get()
        if default is None
        else choose(context, truth(context, has_attribute(context, obj, name)), get, lambda: default)
    )


@primitive(callable)
def is_callable(context: Context, obj: Value, /) -> Value:
    if isinstance(obj, Static):
        return boolean(callable(obj.held))
    cls = class_or_none(obj)
    return boolean(
        isinstance(obj, Closure | Method) or bool(cls and (cls.__name__ == "function" or looked_up(cls, "__call__")))
    )


@primitive(intrinsics.always, takes_objects=True, takes_cases=True)
def always(context: Context, _: Value) -> Value:
    return boolean(True)


@primitive(intrinsics.matches)
def matches(context: Context, subject: Value, kind: Static, detail: Value) -> Value:
    if kind.held == "mapping":
        if vars(detail)["held"] is not None:
            context.refuse("`**` in a pattern is not supported")
        return is_instance(context, subject, Static(collections.abc.Mapping))
    cls = class_or_none(subject)
    if cls is None or not issubclass(cls, collections.abc.Sequence) or issubclass(cls, str | bytes | bytearray):
        return boolean(False)
    length, (count, has_star) = as_index(context, context.call(Static(len), [subject], {})), detail.children()
    return boolean(
        length >= as_index(context, count) if vars(has_star)["parts"][0].value else length.eq(as_index(context, count))
    )


@primitive(intrinsics.captured)
def captured(context: Context, subject: Value, cls: Static, position: Number) -> Value:
    at, names = position.constant, getattr(cls.held, "__match_args__", ())
    if cls.held in _MATCH_THEMSELVES and at == 0:
        return subject
    if at >= len(names):
        context.fail(TypeError, f"{cls.held.__name__}() accepts {len(names)} positional sub-patterns")
    return get_attribute(context, subject, names[at])
