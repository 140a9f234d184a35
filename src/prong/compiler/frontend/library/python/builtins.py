"""Python's builtins. The front end expands `sum`, `min`, `max`, `any` and `all` of an iterable into loops."""

import operator
from functools import partial, reduce
from typing import Any

import numpy as np

from prong.abi import streams
from prong.abi.signature.groups import is_enum
from prong.compiler.frontend.library.common.registry import composite, primitive
from prong.compiler.frontend.library.python import iteration
from prong.compiler.frontend.library.python.cursors import Cursor
from prong.compiler.frontend.library.python.operators import operate
from prong.compiler.frontend.library.python.python_numbers import OPERATORS
from prong.compiler.frontend.library.scalars import integer_routines, real_arithmetic
from prong.compiler.frontend.values import arrays, intrinsics
from prong.compiler.frontend.values.cases import each_case
from prong.compiler.frontend.values.constants import NONE, boolean, integer, is_none, lift, real
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.heap.objects import new_sequence, on_heap
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.kinds import PY_COMPLEX
from prong.compiler.frontend.values.members import class_of, method_of
from prong.compiler.frontend.values.model import (
    Either,
    Foreign,
    Keywords,
    Mixed,
    Number,
    Static,
    StaticTuple,
    Text,
    Value,
)
from prong.compiler.frontend.values.numbers import (
    as_element,
    as_float,
    as_index,
    as_number,
    by_cases,
    float_to_int,
    is_huge_int,
    overflow_unless,
    truth,
)
from prong.compiler.frontend.values.views import Array, Records
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import ZERO
from prong.compiler.ir.types import I64, U64

_ZERO, _EMPTY = integer(0), StaticTuple(())
_EXACT_POWERS_OF_TEN = 22


@primitive(len)
def length(context: Context, value: Value, /) -> Value:
    if isinstance(value, Array) and value.shape:
        return integer(value.shape[0])
    if isinstance(value, StaticTuple) and value.is_sequence:
        return integer(len(value.items))
    if isinstance(value, SizedIterable) and (value.has_len or not value.is_iterator):
        overflow_unless(context, value.excess.eq(0))
        return integer(value.length.max(0))
    if isinstance(value, Static) and isinstance(value.held, str):
        return integer(len(value.held))
    if isinstance(value, Keywords) or (isinstance(value, Static) and is_enum(value.held)):
        return integer(iteration.as_sized_iterable(context, value).length)
    context.fail(TypeError, f"object of type '{value.describe()}' has no len()")


@primitive(bool, takes_elementwise=True)
def to_bool(context: Context, value: Value = _ZERO, /) -> Value:
    return boolean(truth(context, value))


@primitive(operator.index)
def to_index(context: Context, value: Value, /) -> Value:
    return integer(as_index(context, value))


@primitive(int)
def to_int(context: Context, value: Value = _ZERO, /, base: Value | None = None) -> Value:
    if class_of(value) is str:
        return context.call(Static(intrinsics.parse_int), [value, integer(as_index(context, base) if base else 10)], {})
    if base is not None:
        context.fail(TypeError, "int() can't convert non-string with explicit base")

    def convert(number: Value) -> Value:
        if not isinstance(number, Number):
            return number if is_huge_int(number) else integer(as_index(context, number))
        letter = number.kind.letter
        if letter != "c" and number.constant is not None and np.isfinite(number.constant):
            return lift(int(number.constant))
        if letter in "fc":
            return integer(float_to_int(context, number.node if letter == "f" else as_float(context, number)))
        return integer(number.node.cast(I64) if letter == "b" else as_index(context, number))

    return by_cases(context, [as_number(context, value)], convert)


@primitive(float)
def to_float(context: Context, value: Value = _ZERO, /) -> Value:
    if isinstance(value, Static) and isinstance(value.held, str):
        try:
            return real(float(value.held))
        except ValueError as error:
            context.fail_like(error)
    if isinstance(value, Text):
        return context.call(Static(intrinsics.parse_float), [value], {})
    return real(as_float(context, as_number(context, value)))


@primitive(complex)
def to_complex(context: Context, real: Value = _ZERO, imag: Value = NONE) -> Value:
    if is_none(imag):
        return Number(PY_COMPLEX, as_element(context, as_number(context, real), PY_COMPLEX.dtype))
    if any(isinstance(part, Number) and part.kind.letter == "c" for part in (real, imag)):
        context.refuse("both arguments of `complex` must be real", fix="write `a + 1j * b`")
    return Number(PY_COMPLEX, (as_float(context, real), as_float(context, imag)))


@primitive(np.ndarray.item)
def item(context: Context, a: Value, /) -> Value:
    if not isinstance(a, Array | Number | Mixed):
        context.fail(TypeError, f"`item` does not apply to {a.noun}")
    if isinstance(a, Array):
        context.require(
            fold.product(a.shape).eq(1), ValueError, "can only convert an array of size 1 to a Python scalar"
        )
        a = arrays.read_element(context, a, (ZERO,) * len(a.shape))
    converters = {"b": to_bool, "i": to_int, "u": to_int, "f": to_float, "c": to_complex}
    return by_cases(context, [a], lambda number: converters[number.kind.letter](context, number))


@primitive(round)
def round_(context: Context, number: Value, ndigits: Value = NONE) -> Value:
    def rounded(x: Value) -> Value:
        if not isinstance(x, Number) or x.kind.letter == "c":
            context.fail(TypeError, f"type {x.describe()} doesn't define __round__ method")
        if is_none(ndigits):
            return to_int(context, Number(x.kind, (fold.apply("rint", x.node),)) if x.kind.letter == "f" else x)
        if not x.kind.weak:
            return context.call(Static(np.round), [x, ndigits], {})
        digits, is_float = as_index(context, ndigits), x.kind.letter == "f"

        def usually() -> Value:
            return real(real_arithmetic.round_decimal(x.node, digits)) if is_float else to_int(context, x)

        def by_cpython() -> Value:
            wanted = Static(np.dtype(float if is_float else int))
            return item(
                context,
                context.call(Static(intrinsics.evaluated), [Static("round(value0, value1)"), wanted, x, ndigits], {}),
            )

        is_usual = (digits >= 0) & ((digits <= _EXACT_POWERS_OF_TEN) | (not is_float))
        return usually() if context.speculate(is_usual) else choose(context, is_usual, usually, by_cpython)

    return by_cases(context, [number], rounded)


@primitive(divmod)
def divmod_(context: Context, a: Value, b: Value, /) -> Value:
    return StaticTuple((operate(context, np.floor_divide, a, b), operate(context, np.remainder, a, b)))


@primitive(pow, takes_elementwise=True)
def power(context: Context, base: Value, exp: Value, mod: Value = NONE) -> Value:
    if is_none(mod):
        return operate(context, np.power, base, exp)

    def modular(*values: Value) -> Value:
        if not all(is_huge_int(value) or (isinstance(value, Number) and value.kind.weak) for value in values):
            context.fail(TypeError, "pow() with a modulus takes Python ints only")
        return context.call(Static(integer_routines.modular_power), [to_index(context, value) for value in values], {})

    return by_cases(context, [base, exp, mod], modular)


def _register_operator(ufunc: np.ufunc, *functions: object) -> None:
    @primitive(*functions, takes_elementwise=True)
    def call(context: Context, *values: Value) -> Value:
        if len(values) != ufunc.nin:
            context.fail(TypeError, f"expected {ufunc.nin} arguments, got {len(values)}")
        return operate(context, ufunc, *values)


for _ufunc, _function in OPERATORS.items():
    _register_operator(_ufunc, _function, *([abs] if _ufunc is np.absolute else []))


def _least(iterable: Any, key: Any) -> Any:
    return min(iterable, key=key)


def _greatest(iterable: Any, key: Any) -> Any:
    return max(iterable, key=key)


@composite(sum)
def _total(iterable: Any, /, start: Any = 0) -> Any:
    """As the next two, for where it is called by another name."""
    return sum(iterable, start)


@composite(any)
def _any(iterable: Any, /) -> Any:
    return any(iterable)


@composite(all)
def _all(iterable: Any, /) -> Any:
    return all(iterable)


def _register_extreme(function: object, beats: np.ufunc) -> None:
    @primitive(function)
    def extreme(context: Context, first: Value, /, *others: Value, key: Value = NONE) -> Value:
        if not others or not is_none(key):
            iterable = StaticTuple((first, *others)) if others else first
            return context.call(Static(_least if function is min else _greatest), [iterable, key], {})

        def keep_first_of_equals(best: Value, other: Value) -> Value:
            wins = truth(context, each_case(context, partial(operate, context, beats), other, best))
            if isinstance(best, Number) and isinstance(other, Number) and best.kind == other.kind:
                return Number(best.kind, (context.facts.refine(fold.select(wins, other.node, best.node)),))
            return choose(context, wins, lambda: other, lambda: best)

        return reduce(keep_first_of_equals, others, first)


_register_extreme(max, np.greater)
_register_extreme(min, np.less)


def _collected(context: Context, cls: type, iterable: Value) -> Value:
    if (cls is tuple or context.site not in context.knowledge.on_heap) and iteration.has_constant_length(
        context, iterable
    ):
        return StaticTuple(iteration.unpack(context, iterable), cls)
    made = new_sequence(context, (*context.site, cls) if cls is tuple else context.site, cls, ())
    context.call(Static(list.extend), [made, iterable], {})
    return made


@primitive(tuple)
def to_tuple(context: Context, iterable: Value = _EMPTY, /) -> Value:
    return iterable if class_of(iterable) is tuple else _collected(context, tuple, iterable)


@primitive(intrinsics.with_open_length, takes_objects=True)
def with_open_length(context: Context, value: Value, /) -> Value:
    return on_heap(context, value) if isinstance(value, StaticTuple) and value.cls is tuple else value


@primitive(list)
def to_list(context: Context, iterable: Value = _EMPTY, /) -> Value:
    return _collected(context, list, iterable)


@primitive(operator.delitem)
def delete_item(context: Context, container: Value, key: Value, /) -> Value:
    if isinstance(container, StaticTuple) and container.cls is list:
        return context.call(Static(list.__delitem__), [container, key], {})
    if not (method := method_of(context, container, "__delitem__")):
        context.fail(TypeError, f"'{container.describe()}' object doesn't support item deletion")
    return context.call(method, [key], {})


@composite(int.bit_length)
def bit_length(self: int, /) -> int:
    count, rest = 0, abs(self)
    for shift in (32, 16, 8, 4, 2, 1):
        count, rest = (count + shift, rest >> shift) if rest >> shift else (count, rest)
    return count + rest


@primitive(int.bit_count)
def bit_count(context: Context, self: Value, /) -> Value:
    return integer(fold.apply("popcount", fold.apply("abs", as_index(context, self)).cast(U64)).cast(I64))


@composite(float.is_integer)
def is_integer(self: float, /) -> bool:
    return bool(np.isfinite(self) and np.floor(self) == self)


@primitive(slice)
def to_slice(context: Context, first: Value, second: Value | None = None, step: Value = NONE, /) -> Value:
    return StaticTuple((NONE, first, NONE) if second is None else (first, second, step), slice)


def _classes_in(context: Context, classes: Value) -> tuple[Any, ...]:
    if isinstance(classes, StaticTuple) and issubclass(classes.cls, tuple):
        return tuple(cls for item in classes.items for cls in _classes_in(context, item))
    if not isinstance(classes, Static):
        context.fail(TypeError, "isinstance() arg 2 must be a type, a tuple of types, or a union")
    try:
        issubclass(object, classes.held)
    except TypeError as error:
        if isinstance(classes.held, type):  # such as a protocol with data members, which looks at the instance
            context.refuse(f"`isinstance` is not supported with `{classes.held.__name__}`")
        context.fail_like(error)
    return (classes.held,)


def class_or_none(value: Value) -> type | None:
    match value:
        case Number():
            return value.kind.python_type
        case Static():
            return type(value.held)
        case Records():
            return np.void if value.is_scalar else np.ndarray
        case SizedIterable() if not value.is_iterator:
            return range
        case Array() | Keywords() | Text():
            return np.ndarray if isinstance(value, Array) else dict if isinstance(value, Keywords) else str
    return getattr(value, "cls", None)


@primitive(type, takes_objects=True)
def type_of(context: Context, value: Value, /) -> Value:
    if isinstance(value, Mixed):
        return Either(tuple((flag, Static(kind.python_type)) for kind, flag in value.flags.items()))
    cls = class_or_none(value)
    if (
        cls is None
        or (cls.__module__.startswith("prong.") and not context.frame.code.is_library)
        or isinstance(value, Records)
    ):
        context.refuse(f"`type` is not supported for {value.noun}", fix="use `isinstance`")
    return Static(cls)


@primitive(isinstance, takes_objects=True)
def is_instance(context: Context, value: Value, classes: Value, /) -> Value:
    held = _classes_in(context, classes)
    if isinstance(value, Mixed):
        return boolean(fold.any_of(flag for kind, flag in value.flags.items() if issubclass(kind.python_type, held)))
    if isinstance(value, Static):
        return boolean(isinstance(value.held, held))
    if isinstance(value, Foreign) and value.leaf < 0 and not streams.kind_of(value.cls):
        context.refuse(value.why)
    cls = Cursor if isinstance(value, SizedIterable) and value.is_iterator else class_or_none(value)
    is_made_up = cls is not None and cls.__module__.startswith("prong.")
    if cls is None or (is_made_up and not context.frame.code.is_library and any(type(own) is not type for own in held)):
        context.refuse(f"`isinstance` is not supported for {value.noun}")
    return boolean(issubclass(cls, held))
