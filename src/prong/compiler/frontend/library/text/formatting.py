"""From values to strings: the fields of f-strings, `str`, `repr`, `format` and `%`. Templates must be constants."""

import dataclasses
import inspect
import itertools
import operator
import re
import string
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from prong.abi import messages
from prong.abi.objects import types
from prong.abi.signature.groups import is_enum
from prong.compiler.builder.catching import from_word
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.library.common.words import method, outlined, shifted_right
from prong.compiler.frontend.library.python.attributes import get_attribute
from prong.compiler.frontend.library.text import cpython
from prong.compiler.frontend.library.text.core import as_text, blank, constant_of, folded, joined, part, set_code
from prong.compiler.frontend.values import cells, enums, intrinsics
from prong.compiler.frontend.values.cases import each_case
from prong.compiler.frontend.values.constants import NONE, integer, real
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.exceptions import Caught
from prong.compiler.frontend.values.heap import slots
from prong.compiler.frontend.values.kinds import PY_BOOL, PY_FLOAT, PY_INT
from prong.compiler.frontend.values.members import class_of, is_generated, looked_up, method_of, refuse_special_methods
from prong.compiler.frontend.values.model import (
    HeapObject,
    LocalObject,
    Mixed,
    Number,
    Static,
    StaticTuple,
    Text,
    Value,
)
from prong.compiler.frontend.values.numbers import by_cases
from prong.compiler.frontend.values.views import values_under
from prong.compiler.ir.types import BOOL, F64, I64, U64

INTS_WRAP = True
_PLAIN, _REPR = Static(""), Static("r")
_PLAIN_TEXTS_OF_ERRORS = [cls.__str__ for cls in (BaseException, KeyError, NameError, AttributeError)]
_PERCENT_FIELD = re.compile(r"%([-+ 0#]*)(\d*)(\.\d+)?([diouxXeEfFgGsr%])")


@outlined
def _digits(number: int, shift: int) -> str:
    """In decimal if `shift` is 0, and else with so many bits to a digit."""
    made, at, rest = blank(65 if shift else 20), 65 if shift else 20, -number if number < 0 else number
    while rest or at == len(made):
        quotient = shifted_right(rest, shift) if shift else shifted_right(rest, 1) // 5
        digit, rest, at = rest - (quotient << shift if shift else 10 * quotient), quotient, at - 1
        set_code(made, at, digit + (0x30 if digit < 10 else 0x57))
    if number < 0:
        at -= 1
        set_code(made, at, 0x2D)
    return part(made, at, len(made) - at)


def _register_base(function: Any, prefix: str, shift: int) -> None:
    @method(function)
    def in_base(number: Any, /) -> str:
        value = operator.index(number)
        return f"{'-'[: value < 0]}{prefix}{_digits(value, shift)[value < 0 :]}"


for _base in ((bin, "0b", 1), (oct, "0o", 3), (hex, "0x", 4)):
    _register_base(*_base)


def _has_own_text(cls: type) -> bool:
    return not (cls in types.CONTAINERS or cls.__module__ in ("builtins", "numpy")) and not (
        issubclass(cls, tuple)
        and all(is_generated(found) or not hasattr(found, "__code__") for found in _text_methods(cls))
    )


def _text_methods(cls: type) -> list[object]:
    return [looked_up(cls, name) for name in ("__format__", "__str__", "__repr__")]


def holds_instances(context: Context, value: Value) -> bool:
    """Whether to show it may run the program's code, or tell of an object that only compiled code has."""
    parts = list(values_under([value]))
    if context.has_cells and any(isinstance(own, LocalObject) and own.cls is dict for own in parts):
        fields = (cells.fields_of(context, own).values() for own in parts if isinstance(own, LocalObject))
        if any(holds_instances(context, field) for own in fields for field in own):
            return True
    table = context.knowledge.types
    reached = table.reachable(slots.slot_of(context, own) for own in parts if isinstance(own, HeapObject))
    classes = [*(table[number].cls for number in reached), *filter(None, map(class_of, parts))]
    return isinstance(value, Caught) or any(_has_own_text(cls) and not _is_plain_enum(cls) for cls in classes)


def _is_plain_enum(cls: type) -> bool:
    return is_enum(cls) and all(getattr(found, "__module__", "enum") == "enum" for found in _text_methods(cls))


@primitive(intrinsics.formatted)
def formatted(context: Context, value: Value, conversion: Value, spec: Value) -> Value:
    def by(function: Any, *arguments: Value) -> Value:
        return context.call(Static(function), arguments, {})

    cls, letter, is_plain = class_of(value), vars(conversion)["held"], constant_of(spec) == ""
    if letter and not is_plain:
        return each_case(
            context, lambda text: formatted(context, text, NONE, spec), formatted(context, value, conversion, _PLAIN)
        )
    if isinstance(value, Mixed):
        return by_cases(context, [value], lambda number: as_text(context, formatted(context, number, conversion, spec)))
    if known := folded(
        context, {None: format, "s": str, "r": repr, "a": ascii}[letter], [value, *[spec] * (not letter)], {}
    ):
        return known
    if isinstance(value, Static):
        refuse_special_methods(context, value, "showing", "str", "repr", "format")
        return formatted(context, Static(repr(value.held) if letter == "r" else str(value.held)), NONE, spec)
    if cls is str and letter != "a":
        if letter == "r":
            return by(cpython.converted, as_text(context, value), as_text(context, Static("__repr__")))
        return value if is_plain else by(cpython.formatted, as_text(context, value), as_text(context, spec))
    if isinstance(value, Number) and (text := _of_number(context, value, letter, spec)):
        return text
    if isinstance(value, Caught) and is_plain:
        return _of_exception(context, value, letter == "r", 0)
    if enums.is_member(value) and _is_plain_enum(value.cls) and isinstance(spec, Static):
        show = repr if letter == "r" else str if letter else lambda member: format(member, spec.held)
        return as_text(context, enums.table(context, value, show))
    if cls and _has_own_text(cls):
        return _of_instance(context, value, letter, spec)
    if holds_instances(context, value) and is_plain and getattr(value, "cls", None) in (list, tuple, dict):
        table = context.knowledge.types
        if not (
            isinstance(value, HeapObject)
            and table.find(value.type) in table.reachable(dict(table[value.type].slots).values())
        ):
            return by(_of_items, value)
    if holds_instances(context, value):
        context.refuse(f"{value.noun} that holds instances cannot be shown", fix="show its items one by one")
    expression = f"f'{{value0{'!' + letter if letter else ''}:{{value1}}}}'"
    return by(intrinsics.evaluated, Static(expression), Static(str), value, spec)


def _of_items(items: Any) -> str:
    if isinstance(items, dict):
        return "{" + ", ".join([f"{key!r}: {value!r}" for key, value in items.items()]) + "}"
    inner = ", ".join([repr(item) for item in items])
    return f"[{inner}]" if isinstance(items, list) else f"({inner}{','[: len(items) == 1]})"


def _of_number(context: Context, number: Number, letter: str | None, spec: Value) -> Value | None:
    """None where NumPy has its own way."""
    is_plain, kind = constant_of(spec) == "", number.kind
    if kind.letter == "c" or number.node.type is U64 or (not kind.weak and letter == "r"):
        return None
    if kind.letter == "b" and is_plain:
        return as_text(context, choose(context, number.node, lambda: Static("True"), lambda: Static("False")))
    if kind.letter != "f" and constant_of(spec) in ("", "d"):
        return context.call(Static(_digits), [integer(number.node.cast(I64)), integer(0)], {})
    if kind.letter == "f" and kind.dtype != np.float64 and not (isinstance(spec, Static) and spec.held):
        return None
    plain = real(number.node.cast(F64)) if kind.letter == "f" else integer(number.node.cast(I64))
    if isinstance(spec, Static):
        folded(
            context, format, [real(0.0) if kind.letter == "f" else integer(0), spec], {}
        )  # for Python's own complaint
    return context.call(Static(cpython.formatted), [plain, as_text(context, spec)], {})


def _of_instance(context: Context, value: Value, letter: str | None, spec: Value) -> Value:
    cls = vars(value)["cls"]
    for name in ("__format__", "__str__", "__repr__")[{None: 0, "s": 1}.get(letter, 2) :]:
        if (own := method_of(context, value, name)) and not hasattr(looked_up(cls, name), "__wrapped__"):
            return context.call(own, [spec] * (name == "__format__"), {})
        if name == "__format__" and constant_of(spec) != "":
            context.fail(TypeError, f"unsupported format string passed to {cls.__name__}.__format__")
    if looked_up(cls, "__repr__") is object.__repr__ or not hasattr(cls, "__dataclass_fields__"):
        context.refuse(
            f"the text of {value.noun} has its address, which it does not have here", fix="define `__repr__`"
        )
    pieces: list[Value] = [Static(f"{cls.__qualname__}(")]
    for k, field in enumerate(field for field in dataclasses.fields(cls) if field.repr):
        shown = context.call(Static(repr), [get_attribute(context, value, field.name)], {})
        pieces += [Static(f"{', ' * (k > 0)}{field.name}="), shown]
    return joined(context, [*pieces, Static(")")])


def _of_exception(context: Context, caught: Caught, as_repr: bool, position: int) -> Value:
    def of_one() -> Value:
        failure, _, scalars = context.failures[caught.codes[position] - 1]
        cls, pieces = failure.error, list[Value]()
        template, is_text = messages.lone_argument(failure.message)
        is_plain = cls.__repr__ is BaseException.__repr__ and looked_up(cls, "__str__") in _PLAIN_TEXTS_OF_ERRORS
        if template is None or not is_plain or inspect.isfunction(cls.__init__):
            context.refuse(f"the text of this {cls.__name__} is not known to compiled code")
        words = map(from_word, caught.words, scalars)
        for text, spec, conversion in messages.fields_of(template):
            pieces.append(Static(text))
            if spec is not None and conversion:
                shown = Text(next(words), next(words))
                pieces.append(formatted(context, shown, _REPR if conversion == "q" else NONE, Static(spec)))
            elif spec is not None:
                word = next(words)
                kind, wide = (
                    (PY_FLOAT, F64) if word.scalar.is_float else (PY_BOOL, BOOL) if word.type is BOOL else (PY_INT, I64)
                )
                pieces.append(formatted(context, Number(kind, (word.cast(wide),)), NONE, Static(spec)))
        argument = as_text(context, joined(context, pieces))
        if is_text and (as_repr or issubclass(cls, KeyError)):
            argument = as_text(context, formatted(context, argument, _REPR, _PLAIN))
        return (
            as_text(context, joined(context, [Static(f"{cls.__name__}("), argument, Static(")")]))
            if as_repr
            else argument
        )

    if position == len(caught.codes) - 1:
        return of_one()
    return choose(
        context,
        caught.code.eq(caught.codes[position]),
        of_one,
        partial(_of_exception, context, caught, as_repr, position + 1),
    )


@primitive(str)
def to_str(context: Context, object: Value = _PLAIN) -> Value:
    return formatted(context, object, Static("s"), _PLAIN)


@primitive(repr)
def to_repr(context: Context, obj: Value, /) -> Value:
    return formatted(context, obj, _REPR, _PLAIN)


@primitive(format)
def to_format(context: Context, value: Value, format_spec: Value = _PLAIN, /) -> Value:
    return formatted(context, value, NONE, format_spec)


def _template(context: Context, value: Value) -> str:
    if not isinstance(value, Static):
        context.refuse("a template for `format` or `%` must be a constant", fix="use an f-string")
    return str(value.held)


@primitive(str.format, note="The template is a constant, whose fields are plain names or numbers.")
def with_braces(context: Context, self: Value, /, *positional: Value, **named: Value) -> Value:
    return _filled(context, _template(context, self), positional, named, itertools.count())


def _filled(
    context: Context, template: str, positional: Sequence[Value], named: Mapping[str, Value], counter: Any
) -> Value:
    pieces: list[Value] = []
    for text, name, spec, conversion in string.Formatter().parse(template):
        pieces.append(Static(text))
        if name is not None:
            key = int(name) if name.isdigit() else name or next(counter)
            if (value := dict([*enumerate(positional), *named.items()]).get(key)) is None:
                context.refuse(f"the field `{{{name}}}` is not supported, or has no value", fix="use an f-string")
            pieces.append(
                formatted(context, value, Static(conversion), _filled(context, spec or "", positional, named, counter))
            )
    return joined(context, pieces)


def with_percent(context: Context, template: Value, operand: Value) -> Value:
    text, pieces = _template(context, template), list[Value]()
    values = list(operand.items if isinstance(operand, StaticTuple) and issubclass(operand.cls, tuple) else [operand])
    fields = list(_PERCENT_FIELD.finditer(text))
    is_odd = any(field[3] and field[4] in "diouxX" for field in fields) or "%" in _PERCENT_FIELD.sub("", text)
    if is_odd or len(values) != sum(field[4] != "%" for field in fields) or class_of(operand) is tuple:
        context.refuse("this format is not supported", fix="use an f-string")
    for start, field in zip([0, *(field.end() for field in fields)], fields, strict=False):
        flags, width, precision, letter = (own or "" for own in field.groups())
        pieces.append(Static(text[start : field.start()] + "%" * (letter == "%")))
        if letter in "sr":
            spec = f"{'<' if '-' in flags else '>'}{width}{precision}" * bool(width or precision)
            pieces.append(formatted(context, values.pop(0), Static(letter), Static(spec)))
        elif letter != "%":
            number = context.call(
                Static(int if letter in "diu" else operator.index if letter in "oxX" else _as_real), [values.pop(0)], {}
            )
            sign, zeros = "+" if "+" in flags else " " * (" " in flags), "0" * ("0" in flags and "-" not in flags)
            letter = "d" if letter in "iu" else letter
            spec = f"{'<' * ('-' in flags)}{sign}{'#' * ('#' in flags)}{zeros}{width}{precision}{letter}"
            pieces.append(
                each_case(context, lambda own, spec=spec: formatted(context, own, NONE, Static(spec)), number)
            )
    return joined(context, [*pieces, Static(text[fields[-1].end() if fields else 0 :])])


def _as_real(number: Any) -> float:
    if isinstance(number, str):
        raise TypeError("must be real number, not str")
    return float(number)
