"""Named tuples and frozen dataclasses: making and copying them, and the special methods that their classes define."""

import copy
import dataclasses
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from prong.abi.signature.groups import field_names, oddity_of
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.values.arrays import stored
from prong.compiler.frontend.values.cases import each_case
from prong.compiler.frontend.values.constants import boolean
from prong.compiler.frontend.values.context import Context, literal
from prong.compiler.frontend.values.heap.objects import placed
from prong.compiler.frontend.values.kinds import Kind
from prong.compiler.frontend.values.members import class_of, is_generated, method_of
from prong.compiler.frontend.values.model import Either, Keywords, Mixed, Number, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import truth
from prong.compiler.frontend.values.views import Array, Elementwise

_ARITHMETIC: dict[np.ufunc, str] = {
    np.add: "add", np.subtract: "sub", np.multiply: "mul", np.divide: "truediv", np.floor_divide: "floordiv",
    np.remainder: "mod", np.power: "pow", np.matmul: "matmul", np.left_shift: "lshift", np.right_shift: "rshift",
    np.bitwise_and: "and", np.bitwise_or: "or", np.bitwise_xor: "xor",
}  # fmt: skip
_COMPARISONS: dict[np.ufunc, tuple[str, str]] = {
    np.equal: ("eq", "eq"), np.not_equal: ("ne", "ne"), np.less: ("lt", "gt"), np.less_equal: ("le", "ge"),
    np.greater: ("gt", "lt"), np.greater_equal: ("ge", "le"),
}  # fmt: skip
_UNARY: dict[np.ufunc, str] = {np.negative: "neg", np.positive: "pos", np.invert: "invert", np.absolute: "abs"}
_BUILTINS = {function: f"__{function.__name__}__" for function in (len, abs, float, int, complex, round)}
_SEEN_BY_NUMPY = ("__len__", "__getitem__", "__array__", "__array_ufunc__", "__array_priority__")


def is_instance(value: Value) -> bool:
    return class_of(value) not in (None, str)


def construct(context: Context, cls: type, positional: Sequence[Value], named: Mapping[str, Value]) -> Value:
    is_tuple = issubclass(cls, tuple)
    maker, other = (getattr(cls, name) for name in ("__new__", "__init__")[:: 1 if is_tuple else -1])
    if oddity := oddity_of(cls):
        context.refuse(oddity)
    if not is_generated(maker) or inspect.isfunction(other) or inspect.isfunction(type(cls).__call__):
        context.refuse(f"`{cls.__name__}` has a constructor of its own, so it can be passed in but not made here")
    with context.holding(*positional, *named.values()):
        fields, extras = fields_for(context, cls, maker, positional, named)
        if unset := [name for name in field_names(cls) if name not in fields]:
            context.refuse(f"`{cls.__name__}` sets `{unset[0]}` itself, so it can be passed in but not made here")
        made = StaticTuple(tuple(fields.values()), cls)
        if not is_tuple and (finish := method_of(context, made, "__post_init__")):
            context.call(finish, extras, {})
    return made


def fields_for(
    context: Context, cls: type, maker: Any, positional: Sequence[Value], named: Mapping[str, Value]
) -> tuple[dict[str, Value], list[Value]]:
    """What a constructor that `dataclass` or `namedtuple` wrote sets, and what it passes to `__post_init__`."""
    parameters = inspect.signature(maker)
    try:
        given = dict(parameters.bind(cls, *positional, **named).arguments)
    except TypeError as error:
        context.fail(TypeError, literal(f"{cls.__name__}() {error}"))
    fields: Mapping[str, dataclasses.Field[Any]] = getattr(cls, "__dataclass_fields__", {})
    names, site = [field.name for field in dataclasses.fields(cls)] if fields else field_names(cls), context.site

    def value_of(name: str) -> Value | None:
        if name in given:
            return stored(context, given[name])
        if name in fields and fields[name].default_factory is not dataclasses.MISSING:
            context.site = (*site, name)
            made = context.call(context.read_attribute(fields[name], "default_factory"), [], {})
            made, context.site = placed(context, stored(context, made), context.site), site
            return made
        if name in parameters.parameters:
            return context.read_default(maker, name)
        return None if fields[name].default is dataclasses.MISSING else context.read_attribute(fields[name], "default")

    values: dict[str, Value] = {}
    with context.holding() as held:
        for name in (*names, *(name for name in list(parameters.parameters)[1:] if name not in names)):
            if value := value_of(name):
                held.append(values.setdefault(name, value))
    return {name: values.pop(name) for name in names if name in values}, list(values.values())


@primitive(dataclasses.replace)
def replace_in_dataclass(context: Context, obj: Value, /, **changes: Value) -> Value:
    if not dataclasses.is_dataclass(cls := class_of(obj)):
        context.fail(TypeError, "replace() should be called on dataclass instances")
    fields = dataclasses.fields(cls)
    if fixed := [field.name for field in fields if not field.init and field.name in changes]:
        context.refuse(f"`{fixed[0]}` is declared with `init=False`, so it cannot be replaced")
    kept = {
        field.name: _field(context, obj, field.name) for field in fields if field.init and field.name not in changes
    }
    return context.call(Static(cls), [], {**kept, **changes})


def _field(context: Context, instance: Value, name: str) -> Value:
    if isinstance(instance, StaticTuple):
        return instance.items[field_names(instance.cls).index(name)]
    return context.call(Static(getattr), [instance, Static(name)], {})


def replace_in_tuple(context: Context, record: StaticTuple, /, **changes: Value) -> Value:
    names = field_names(record.cls)
    if unknown := changes.keys() - names:
        context.refuse(f"`{record.cls.__name__}` has no field `{min(unknown)}`")
    return StaticTuple(tuple(map(changes.get, names, record.items)), record.cls)


def as_keywords(context: Context, record: StaticTuple, /) -> Value:
    return Keywords(dict(zip(field_names(record.cls), record.items, strict=True)))


TUPLE_METHODS = {"_replace": replace_in_tuple, "_asdict": as_keywords}
for _method in TUPLE_METHODS.values():
    primitive(_method)(_method)


def make_from_iterable(context: Context, cls: type, items: Sequence[Value]) -> Value:
    """A named tuple's `_make`."""
    if len(items) != len(field_names(cls)):
        context.fail(TypeError, f"Expected {len(field_names(cls))} arguments, got {len(items)}")
    if oddity := oddity_of(cls):
        context.refuse(oddity)
    return StaticTuple(tuple(items), cls)


def member_with_value(name: str, members: Any, value: Any) -> Any:
    for own, member in members:
        if own == value or (isinstance(value, type(member)) and member is value):
            return member
    raise ValueError(f"{value!r} is not a valid {name}")


def call_builtin(context: Context, target: object, positional: Sequence[Value]) -> Value | None:
    """`len(value)` and the like, where the value's class defines it."""
    name = next((name for function, name in _BUILTINS.items() if function is target), None)
    method = method_of(context, positional[0], name) if name and positional else None
    return method and context.call(method, positional[1:], {})


def operate(context: Context, ufunc: np.ufunc, values: Sequence[Value], plainly: Callable[..., Value]) -> Value | None:
    """An operator as the operands' classes define it; None if they do not. `plainly` operates on any values."""
    if len(values) == 1:
        return _try(context, values[0], _UNARY[ufunc]) if ufunc in _UNARY else None
    left, right = values
    if ufunc not in _COMPARISONS and ufunc not in _ARITHMETIC:
        return None
    name, reflected = _COMPARISONS.get(ufunc) or (_ARITHMETIC[ufunc], "r" + _ARITHMETIC[ufunc])
    classes = [vars(value)["cls"] for value in values if hasattr(value, "cls")]
    is_same_class = len(classes) == 2 and classes[0] is classes[1]
    can_reflect = method_of(context, right, f"__{reflected}__") and (ufunc in _COMPARISONS or not is_same_class)
    if (
        can_reflect
        and is_instance(left)
        and len(classes) == 2
        and not is_same_class
        and issubclass(classes[1], classes[0])
    ):
        is_own = ufunc in _COMPARISONS or getattr(classes[1], f"__{reflected}__") is not getattr(
            classes[0], f"__{reflected}__", None
        )
        if is_own and (result := _try(context, right, reflected, left)) is not None:
            return result
    if (result := _try(context, left, name, right)) is not None:
        return result
    if ufunc in _COMPARISONS and hasattr(left, "cls"):
        if getattr(left, "is_sequence", False) and can_reflect:
            context.refuse(f"comparing {left.noun} with {right.noun}, which defines its own order, is not supported")
        if not getattr(left, "is_sequence", False) and (result := _compare(context, ufunc, left, right, plainly)):
            return result
    return _reflect(context, left, right, reflected) if can_reflect else None


def operate_in_place(context: Context, ufunc: np.ufunc, target: Value, value: Value) -> Value | None:
    return _try(context, target, "i" + _ARITHMETIC[ufunc], value)


def _try(context: Context, receiver: Value, name: str, *arguments: Value) -> Value | None:
    if (method := method_of(context, receiver, f"__{name}__")) is None:
        return None
    with context.holding(receiver, *arguments):
        result = context.call(method, arguments, {})
    cases = [case for _, case in result.cases] if isinstance(result, Either) else [result]
    if not any(isinstance(case, Static) and case.held is NotImplemented for case in cases):
        return result
    if len(cases) > 1 or (isinstance(receiver, StaticTuple) and receiver.is_sequence):
        context.refuse(f"`__{name}__` of {receiver.noun} may return NotImplemented here, which is not supported")
    return None


def _reflect(context: Context, left: Value, right: Any, name: str) -> Value | None:
    if isinstance(left, Mixed):
        cases = Either(tuple((flag, left.case(kind)) for kind, flag in left.flags.items()))
        return each_case(context, lambda case: _reflect(context, case, right, name) or _no_operator(context), cases)
    is_numpys = isinstance(left, Array | Elementwise) or (isinstance(left, Number) and not left.kind.weak)
    if is_numpys and getattr(right.cls, "__array_ufunc__", True) is not None:
        # NumPy goes first. It takes a sequence for an array; anything else it hands its own scalar, as a Python number.
        if not isinstance(left, Number):
            return None
        if any(hasattr(right.cls, special) for special in _SEEN_BY_NUMPY):
            return _no_operator(context)
        left = context.call(Static(_as_python_number(left.kind)), [left], {})
    return _try(context, right, name, left)


def _as_python_number(kind: Kind) -> type:
    return type(kind.python_type(0).item())


def _no_operator(context: Context) -> Value:
    context.refuse("this operator is not supported between a NumPy scalar and this class")


def _compare(context: Context, ufunc: np.ufunc, left: Any, right: Any, plainly: Callable[..., Value]) -> Value | None:
    """The comparisons that a dataclass gets without writing them."""
    inherited = getattr(left.cls, f"__{_COMPARISONS[ufunc][0]}__")
    if inherited is object.__ne__ and (equal := operate(context, np.equal, [left, right], plainly)):
        return boolean(~truth(context, equal))
    if not (is_generated(inherited) and class_of(right) is left.cls):
        return None
    assert left.cls is not None
    author = next(cls for cls in left.cls.__mro__ if inherited in vars(cls).values())
    if not dataclasses.is_dataclass(author):
        return None
    names = [field.name for field in dataclasses.fields(author) if field.compare]
    firsts, seconds = (tuple(_field(context, side, name) for name in names) for side in (left, right))
    if ufunc is np.equal and sys.version_info >= (3, 13) and left is not right:
        # From this version on, a NaN that two instances share counts as the same only if they are one object.
        seconds = tuple(map(copy.copy, seconds))
    return plainly(context, ufunc, StaticTuple(firsts), StaticTuple(seconds))
