"""The message of a `raise` or an `assert`: a constant template, and the numbers that fill it at run time.

The ways of building one are recognised from their syntax, so that no string need be made.
"""

import ast
import itertools
import re
import string
from collections.abc import Sequence

from prong.compiler.frontend.expressions import Expressions
from prong.compiler.frontend.library.text.core import as_text
from prong.compiler.frontend.values import intrinsics
from prong.compiler.frontend.values.cases import without_impossible_cases
from prong.compiler.frontend.values.constants import NONE
from prong.compiler.frontend.values.context import literal
from prong.compiler.frontend.values.enums import is_member
from prong.compiler.frontend.values.exceptions import Caught, as_arguments
from prong.compiler.frontend.values.join import payload_as
from prong.compiler.frontend.values.members import class_of, refuse_special_methods
from prong.compiler.frontend.values.model import (
    Either,
    HeapObject,
    LocalObject,
    Mixed,
    Number,
    Static,
    StaticTuple,
    Text,
    Value,
)
from prong.compiler.frontend.values.numbers import is_huge_int
from prong.compiler.ir.nodes import Node

_PERCENT_FIELD = re.compile(r"%([%sr]|[-+ 0]?\d*(?:[di]|(?:\.\d+)?[feg]))")


class Message:
    def __init__(self, expressions: Expressions) -> None:
        self._expressions, self._context = expressions, expressions.context
        self.values: list[Node] = []

    def of_exception(self, nodes: Sequence[ast.expr]) -> str:
        """As `template`. Any other argument than one string stays what it is."""
        if len(nodes) == 1 and (
            _is_text(nodes[0]) or (isinstance(nodes[0], ast.Call) and getattr(nodes[0].func, "id", "") == "str")
        ):
            return self.template(nodes[0])
        values = [without_impossible_cases(self._context, value) for value in self._expressions.all(nodes)]
        if len(values) == 1 and class_of(values[0]) is str:
            return self._field(values[0])
        template, words = as_arguments(self._context, values)
        self.values += words
        return template

    def template(self, node: ast.expr) -> str:
        """The text of `node`, with a field for each number that it appends to `values`."""
        match node:
            case ast.JoinedStr(parts):
                return "".join(map(self.template, parts))
            case ast.FormattedValue(inner, conversion, format_spec):
                spec = Message(self._expressions).template(format_spec) if format_spec else ""
                return self._field(self._expressions.value(inner), spec, conversion == ord("r"))
            case ast.BinOp(left, ast.Add(), right) if _is_text(left) or _is_text(right):
                return self.template(left) + self.template(right)
            case ast.BinOp(ast.Constant(str(text)), ast.Mod(), right):
                return self._percent(text, self._expressions.value(right))
            case ast.Call(ast.Attribute(ast.Constant(str(text)), "format"), arguments, []):
                return self._format(text, [self._expressions.value(argument) for argument in arguments])
            case ast.Call(ast.Name("str") as function, [inner], []):
                callee = self._expressions.value(function)
                if isinstance(callee, Static) and callee.held is str:
                    return self.template(inner)
        return self._field(self._expressions.value(node))

    def _percent(self, text: str, operand: Value) -> str:
        values = list(
            operand.items if isinstance(operand, StaticTuple) and issubclass(operand.cls, tuple) else [operand]
        )
        first, *rest = _PERCENT_FIELD.split(text)
        specs, tails = rest[::2], rest[1::2]
        if len(values) != len(specs) - specs.count("%") or "%" in first + "".join(tails):
            self._context.refuse("this format is not supported in a message", fix="use an f-string")
        pieces = [literal(first)]
        for spec, tail in zip(specs, tails, strict=True):
            pieces += ["%" if spec == "%" else self._percent_field(values.pop(0), spec), literal(tail)]
        return "".join(pieces)

    def _percent_field(self, value: Value, spec: str) -> str:
        width, letter = spec[:-1].replace("-", "<"), spec[-1]
        if letter in "di":
            value = self._context.call(Static(int), [value], {})
        return self._field(value, width + letter * (letter in "feg"), letter == "r")

    def _format(self, text: str, values: list[Value]) -> str:
        pieces = []
        positions = itertools.count()
        for before, name, spec, conversion in string.Formatter().parse(text):
            pieces.append(literal(before))
            if name is not None:
                position = int(name) if name.isdigit() else next(positions)
                if position >= len(values) or (name and not name.isdigit()):
                    self._context.refuse("this format is not supported in a message", fix="use an f-string")
                pieces.append(self._field(values[position], spec or "", conversion == "r"))
        return "".join(pieces)

    def _field(self, value: Value, spec: str = "", as_repr: bool = False) -> str:
        value = without_impossible_cases(self._context, value)
        if "{" in spec:
            self._context.refuse("the format of a number in a message must be constant")
        if isinstance(value, Static) and is_huge_int(value):
            return literal(format(value.held, spec))
        if isinstance(value, Static):
            refuse_special_methods(self._context, value, "a message with", "str", "format")
            return literal(format(repr(value.held) if as_repr else str(value.held), spec))
        if isinstance(value, StaticTuple) and value.cls is tuple:
            items = [self._field(item, as_repr=True) for item in value.items]
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        if isinstance(value, Either | HeapObject | LocalObject | Caught) or is_member(value):
            conversion = Static("r") if as_repr else NONE
            value, spec, as_repr = (
                self._context.call(Static(intrinsics.formatted), [value, conversion, Static(spec)], {}),
                "",
                False,
            )
            value = as_text(self._context, value)
        if isinstance(value, Text):
            self.values += [value.address, value.length]
            return f"{{!{'q' if as_repr else 't'}:{spec}}}"
        if isinstance(value, Mixed) and value.common is not None and value.common.kind != "c":
            self.values += payload_as(value, value.common)
        elif isinstance(value, Number) and value.kind.letter != "c":
            self.values.append(value.node)
        else:
            self._context.refuse(
                f"{value.noun} cannot be part of a message", fix="give one of its numbers, or its shape"
            )
        return f"{{:{spec}}}"


def _is_text(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_text(node.left) or _is_text(node.right)
    if isinstance(node, ast.Call):
        return isinstance(node.func, ast.Attribute) and _is_text(node.func.value)
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))
