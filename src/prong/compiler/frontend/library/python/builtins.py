"""Python's builtins. The front end expands `sum`, `min`, `max`, `any` and `all` of an iterable into loops."""

import operator
from functools import reduce
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.python import iteration
from prong.compiler.frontend.library.python.operators import operate
from prong.compiler.frontend.library.python.python_numbers import OPERATORS
from prong.compiler.frontend.library.scalars import integer_routines, real_arithmetic
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.constants import NONE, boolean, integer, is_none, lift, real
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.iterables import SizedIterable
from prong.compiler.frontend.values.kinds import PY_COMPLEX
from prong.compiler.frontend.values.model import Mixed, Number, Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import (
    as_element,
    as_float,
    as_index,
    as_number,
    by_cases,
    float_to_int,
    is_huge_int,
    overflow_unless,
    static_int,
    truth,
)
from prong.compiler.frontend.values.views import Array, Records
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import ZERO
from prong.compiler.ir.types import I64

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
    context.fail(TypeError, f"object of type '{value.describe()}' has no len()")


@primitive(bool, takes_elementwise=True)
def to_bool(context: Context, value: Value = _ZERO, /) -> Value:
    return boolean(truth(context, value))


@primitive(operator.index)
def to_index(context: Context, value: Value, /) -> Value:
    return integer(as_index(context, value))


@primitive(int)
def to_int(context: Context, value: Value = _ZERO, /) -> Value:
    def convert(number: Value) -> Value:
        if isinstance(number, Static) and isinstance(number.held, str):
            context.refuse("a string cannot be converted to an int here")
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
        digits = static_int(context, ndigits, "the number of digits")
        if x.kind.letter != "f" and digits >= 0:
            return to_int(context, x)
        if not 0 <= digits <= _EXACT_POWERS_OF_TEN:
            context.refuse(f"`round` takes 0 to {_EXACT_POWERS_OF_TEN} digits", fix="round the result outside")
        return real(real_arithmetic.round_decimal(x.node, digits))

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


def _register_extreme(function: object, beats: np.ufunc) -> None:
    @primitive(function)
    def extreme(context: Context, first: Value, second: Value, /, *others: Value) -> Value:
        def keep_first_of_equals(best: Value, other: Value) -> Value:
            wins = truth(context, operate(context, beats, other, best))
            if isinstance(best, Number) and isinstance(other, Number) and best.kind == other.kind:
                return Number(best.kind, (context.facts.refine(fold.select(wins, other.node, best.node)),))
            return choose(context, wins, lambda: other, lambda: best)

        return reduce(keep_first_of_equals, (second, *others), first)


_register_extreme(max, np.greater)
_register_extreme(min, np.less)


@primitive(tuple)
def to_tuple(context: Context, iterable: Value = _EMPTY, /) -> Value:
    return StaticTuple(iteration.unpack(context, iterable))


@primitive(list)
def to_list(context: Context, iterable: Value = _EMPTY, /) -> Value:
    return StaticTuple(iteration.unpack(context, iterable), list)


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


@primitive(isinstance)
def is_instance(context: Context, value: Value, classes: Value, /) -> Value:
    held = _classes_in(context, classes)
    match value:
        case Mixed():
            return boolean(
                fold.any_of(flag for kind, flag in value.flags.items() if issubclass(kind.python_type, held))
            )
        case Number():
            return boolean(issubclass(value.kind.python_type, held))
        case Static():
            return boolean(isinstance(value.held, held))
        case Records():
            return boolean(issubclass(np.void if value.is_scalar else np.ndarray, held))
        case SizedIterable() if not value.is_iterator:
            return boolean(issubclass(range, held))
        case Array() | StaticTuple():
            return boolean(issubclass(value.cls if isinstance(value, StaticTuple) else np.ndarray, held))
    context.refuse(f"`isinstance` is not supported for {value.noun}")
