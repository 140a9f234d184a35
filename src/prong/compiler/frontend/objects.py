"""Read numbers and arrays out of objects that compiled code cannot hold: instances, dicts, enums and long lists.

    def step(self, p):                       parameters: self.u, self.dt, p["nu"]
        self.u += self.dt * p["nu"]

Compiled code never changes such an object, so each part is read once, at entry, through a guard. That is right only
where reading runs none of the program's code. Whatever is not allowed here is refused by `Expressions`.
"""

import collections
import enum
import functools
import inspect
from dataclasses import replace
from types import FunctionType, MemberDescriptorType, SimpleNamespace
from typing import NoReturn

import numpy as np

from prong.abi import references
from prong.abi.references import Part
from prong.compiler.frontend import reporters
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.indexing.basic_indexing import get_item
from prong.compiler.frontend.library.python.attributes import get_attribute
from prong.compiler.frontend.unsupported import is_foreign_code
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.constants import NONE, boolean, is_none
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.kinds import PY_FLOAT, PY_INT
from prong.compiler.frontend.values.model import Foreign, Method, Number, Static, StaticTuple, Value
from prong.compiler.frontend.values.views import Array
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import ONE, ZERO, Node
from prong.compiler.ir.types import I64

_PLAIN_LOOKUPS: list[object] = [cls.__getattribute__ for cls in (object, SimpleNamespace, dict, int, str)]
_PLAIN_DICTS = (dict, collections.OrderedDict, collections.defaultdict)
_SAME_IN_ANY_BYTE_ORDER = {
    "sum", "mean", "min", "max", "std", "var", "argmin", "argmax", "any", "all", "astype"
}  # fmt: skip
_TAKE_ITERABLES = (len, enumerate, zip, reversed, sum, min, max)
_REDUCTIONS = (np.sum, np.mean, np.min, np.max, np.std, np.var)
_MOST_WASTE = 8  # times as many numbers as are read may be converted
_DEEPEST = 4  # objects inside each other: a tree is not compiled node by node


class Unknown:
    """The class of what a statement would have assigned, in a survey that has gone past its refusal."""


UNKNOWN = Foreign("", Unknown, -1, ZERO, "")


def first_in(value: Value) -> Foreign | None:
    return value if isinstance(value, Foreign) else next(filter(None, map(first_in, value.children())), None)


def refuse(context: Context, value: Foreign) -> NoReturn:
    context.refuse(value.why, value.fix)


def _read(context: Context, owner: Foreign, part: Part, key: str | int = "") -> Value | None:
    """None if it is not there."""
    name = owner.name + {"item": f"[{key!r}]", "numbers": ""}.get(part, f".{key}")
    if owner.name.count(".") + owner.name.count("[") >= _DEEPEST:
        refuse(context, owner)
    value = context.guard((owner.leaf, part, key), name, references.Within(owner.leaf, part, key))
    return None if isinstance(value, Static) and value.held is references.MISSING else value


def attribute(context: Context, owner: Foreign, name: str) -> Value:
    cls = owner.cls
    if owner.leaf < 0:
        refuse(context, owner)
    if reporters.is_reporting_method(cls, name):
        return reporters.BoundReporter(owner, name)
    if cls is np.ndarray and name == "shape":
        return _shape(context, owner)
    if cls is np.ndarray and name in _SAME_IN_ANY_BYTE_ORDER:
        return get_attribute(context, arrays.elements_of(context, _numbers(context, owner)), name)
    if cls in _PLAIN_DICTS and name == "get":
        return Method(owner, Static(_get))
    if cls.__getattribute__ not in _PLAIN_LOOKUPS or reporters.is_reporter_class(cls):
        refuse(context, owner)
    if issubclass(cls, enum.Enum) and name in ("name", "value") and getattr_static(cls, name) is vars(enum.Enum)[name]:
        name = f"_{name}_"
    found = getattr_static(cls, name)
    if type(found) is MemberDescriptorType or not hasattr(found, "__get__"):
        value = _read(context, owner, "attribute", name)
    elif type(found) is functools.cached_property:
        value = _read(context, owner, "own", name)
    else:
        value = _computed(context, owner, name, found)
    return value or context.refuse(f"`{owner.name}.{name}` is no plain attribute, so only the interpreter can read it")


def getattr_static(cls: type, name: str) -> object:
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)


def _computed(context: Context, owner: Foreign, name: str, found: object) -> Value | None:
    """A property or a method, which is inlined."""
    inner = found.fget if type(found) is property else getattr(found, "__func__", found)
    function = references.uncompiled(inner)
    if not isinstance(function, FunctionType) or is_foreign_code(function, context.frames[0].code.function):
        refuse(context, owner)
    if type(found) is property:
        context.read_attribute(owner.cls, name)  # so that replacing it is noticed
        return context.call(Static(function), [owner], {})
    if type(found) in (staticmethod, classmethod):
        return _read(context, owner, "attribute", name)
    method = _read(context, owner, "method", name)
    return method and Method(owner, method)


def may_set_again(owner: Foreign, name: str) -> bool:
    """Whether to give the attribute the object that it has changes nothing."""
    found = getattr_static(owner.cls, name)
    is_plain = any(
        getattr_static(owner.cls, "__setattr__") is getattr_static(cls, "__setattr__")
        for cls in (object, SimpleNamespace)
    )
    return is_plain and (found is None or type(found) is MemberDescriptorType)


def item(context: Context, container: Foreign, key: Value) -> Value:
    if container.cls in _PLAIN_DICTS:
        return _read(context, container, "item", _constant(context, container, key)) or refuse(context, container)
    if container.cls is np.ndarray:
        found = get_item(context, numbers := _numbers(context, container), key)
        size = fold.product(found.shape) if isinstance(found, Array) else ONE
        if not (_sweeps(context, key, numbers) or context.speculate(size * _MOST_WASTE >= fold.product(numbers.shape))):
            refuse(context, container)
        return replace(container, numbers=found) if isinstance(found, Array) else found
    if not (isinstance(key, Number) and key.kind.letter in "iu"):
        refuse(context, container)
    if not _sweeps(context, key, numbers := _numbers(context, container)):
        refuse(context, container)
    at, length = key.node.cast(I64), numbers.shape[0]
    is_inside = (at < length) & (at >= (0 if key.kind.letter == "u" else -length))
    context.require(is_inside, IndexError, f"{container.cls.__name__} index out of range")
    return _as_python(get_item(context, numbers, key))


def _sweeps(context: Context, key: Value, numbers: Array) -> bool:
    """Whether the loops round an index take it over enough of the numbers to repay converting them all."""
    first = key.items[0] if isinstance(key, StaticTuple) and key.items else key
    if not (isinstance(first, Number) and first.kind.letter in "iu" and context.loop_depth and numbers.shape):
        return False
    at = context.facts.exact(first.node.cast(I64))
    low, high = (context.facts.bound(at, is_upper, lambda atom: atom.is_known_at_entry) for is_upper in (False, True))
    return (
        low is not None
        and high is not None
        and context.speculate((high.node() - low.node() + 1) * _MOST_WASTE >= numbers.shape[0])
    )


def _shape(context: Context, value: Foreign) -> StaticTuple:
    if value.numbers is not None:
        shape = get_attribute(context, value.numbers, "shape")
    else:
        shape = _read(context, value, "shape", "shape") or NONE if value.cls in (list, tuple, np.ndarray) else NONE
    return shape if isinstance(shape, StaticTuple) else refuse(context, value)


def _constant(context: Context, container: Foreign, key: Value) -> str | int:
    held = key.held if isinstance(key, Static) else key.constant if isinstance(key, Number) else None
    if type(held) not in (str, int):
        context.refuse(f"`{container.name}` is a dict, whose keys must be constants here")
    assert isinstance(held, str | int)
    return held


def _get(context: Context, container: Foreign, key: Value, default: Value = NONE, /) -> Value:
    return _read(context, container, "item", _constant(context, container, key)) or default


primitive(_get)(_get)


def is_own_method(method: Method) -> bool:
    return isinstance(method.function, Static) and method.function.held is _get


def _numbers(context: Context, value: Foreign) -> Array:
    """A copy of a list of numbers, or of an array in another byte order. Nothing may write it, or keep a view of it."""
    if not issubclass(value.cls, list | tuple | np.ndarray) or (context.terms.in_loop and value.numbers is None):
        refuse(context, value)
    numbers = value.numbers or (not context.declines and _read(context, value, "numbers"))
    return numbers if isinstance(numbers, Array) else refuse(context, value)


def _as_python(element: Value) -> Value:
    assert isinstance(element, Number)
    return Number(PY_FLOAT if element.kind.letter == "f" else PY_INT, element.parts)


def as_operand(context: Context, value: Value) -> Value:
    """Of arithmetic, whose result has this machine's byte order."""
    if isinstance(value, Foreign) and value.cls is np.ndarray:
        return arrays.elements_of(context, _numbers(context, value))
    return value


def as_index(context: Context, value: Value) -> Value:
    if isinstance(value, StaticTuple):
        return replace(value, items=tuple(as_index(context, part) for part in value.items))
    if isinstance(value, Foreign) and issubclass(value.cls, enum.IntEnum) and _inherits(value.cls, "__index__", int):
        return attribute(context, value, "_value_")
    return as_operand(context, value)


def as_iterable(context: Context, value: Value) -> Value:
    if not isinstance(value, Foreign):
        return value
    numbers = _numbers(context, value)
    if len(numbers.shape) != 1:
        refuse(context, value)

    def element(at: Node) -> Value:
        number = arrays.read_element(context, numbers, (at,))
        return number if value.cls is np.ndarray else _as_python(number)

    return SizedIterable(numbers.shape[0], element, (numbers,))


def as_argument(context: Context, value: Value, function: object, is_alone: bool) -> Value:
    """Of a library function, by position."""
    if not isinstance(value, Foreign):
        return value
    if function is int:
        return as_index(context, value) if value.cls is not np.ndarray else value
    if function is len:
        length, *_ = _shape(context, value).items or refuse(context, value)
        assert isinstance(length, Number)
        return SizedIterable(length.node.max(0), lambda _: NONE)
    if any(function is known for known in _TAKE_ITERABLES) and (is_alone or function not in (min, max)):
        return as_iterable(context, value)
    makes_an_array = value.cls is not np.ndarray and (function is np.array or function is np.asarray)
    if is_alone and (makes_an_array or isinstance(function, np.ufunc) or any(function is f for f in _REDUCTIONS)):
        return arrays.store(context, arrays.elements_of(context, _numbers(context, value)))
    return value


def compare(context: Context, left: Value, right: Value, operator: str) -> Value | None:
    """The truth of `is`, `==` or `in`, where it follows from an object's identity or from its keys."""
    if operator == "in" and isinstance(right, Foreign) and right.cls in _PLAIN_DICTS:
        return boolean(_read(context, right, "item", _constant(context, right, left)) is not None)
    objects = [value for value in (left, right) if isinstance(value, Foreign)]
    if operator == "is" and objects and any(map(is_none, (left, right))):
        return boolean(False)
    if len(objects) < 2 or any(value.numbers for value in objects) or operator == "in":
        return None
    if operator == "is":
        return boolean(objects[0].address.eq(objects[1].address))
    cls = objects[0].cls
    is_plain = all(inspect.ismethoddescriptor(getattr_static(cls, name)) for name in ("__eq__", "__ne__"))
    if issubclass(cls, enum.Enum) and not issubclass(cls, enum.Flag | float) and cls is objects[1].cls and is_plain:
        return boolean(objects[0].address.eq(objects[1].address))
    return None


def _inherits(cls: type, name: str, base: type) -> bool:
    return getattr_static(cls, name) is vars(base)[name]
