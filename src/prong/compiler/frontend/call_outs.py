"""Have Python run one statement in the middle of compiled code: a call that only reports, or a `raise`.

    print(f"{step}: {energy(u):.3f}")        compiled:  value1, value2 = step, energy(u)
                                             Python:    value0(f"{value1}: {value2:.3f}")

Python gets copies, and gives nothing back. All call-outs count as writes of one array, so they keep their order.
"""

import ast
import copy
import enum
import io
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from prong.abi import results
from prong.abi.routines.call_outs import LEVEL, CallOut
from prong.compiler.frontend import objects
from prong.compiler.frontend.boundary import recipe_of
from prong.compiler.frontend.expressions import Expressions
from prong.compiler.frontend.library.float_errors.handling import call_in_turn
from prong.compiler.frontend.library.python.big_integers.narrowing import narrow
from prong.compiler.frontend.reporters import BoundReporter
from prong.compiler.frontend.values import arrays
from prong.compiler.frontend.values.cases import each_case
from prong.compiler.frontend.values.constants import NONE
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Static, Value
from prong.compiler.frontend.values.views import Array, Elementwise, roots_under
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import Node, const
from prong.compiler.ir.types import F64, I64, U64, Scalar
from prong.errors import Obstacle

_LEFT_TO_PYTHON = {f.__name__: f for f in (str, repr, format, round, time.time, time.perf_counter, time.monotonic)}


def report(expressions: Expressions, reporter: Value, call: ast.Call) -> None:
    with expressions.context.holding():
        template = _Template(expressions, f"`{ast.unparse(call.func)}`")
        if isinstance(reporter, BoundReporter):
            function: ast.expr = ast.Attribute(template.hole(reporter.owner), reporter.name)
        else:
            function = template.hole(reporter)
        template.run(ast.Expr(template.call(function, call)))


def raise_(expressions: Expressions, cls: Value, call: ast.Call) -> None:
    with expressions.context.holding():
        template = _Template(expressions, "making this exception", keeps_arguments=True)
        template.run(ast.Raise(template.call(template.hole(cls), call)))


def _makes_text(node: ast.expr) -> bool:
    """Or reads the clock: whether Python must evaluate it."""
    match node:
        case ast.BinOp(left, _, right):
            return _makes_text(left) or _makes_text(right)
        case ast.Tuple(items):
            return any(map(_makes_text, items))
        case ast.Call(ast.Attribute(owner, name)):
            return name in _LEFT_TO_PYTHON or _makes_text(owner)
        case ast.Call(ast.Name(name)):
            return name in _LEFT_TO_PYTHON
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


class _Template:
    def __init__(self, expressions: Expressions, subject: str, keeps_arguments: bool = False) -> None:
        self._keeps_arguments, self._depth = keeps_arguments, 0  # how deep it is in the making of a text
        self._expressions, self._context = expressions, expressions.context
        self._why = f"{subject} needs the interpreter"
        self._values: list[Value] = []
        if self._context.terms.strict:
            self._context.refuse(self._why, fix="without `strict=True`, compiled code calls out for it")

    def hole(self, value: Value) -> ast.expr:
        self._values.append(value)
        self._context.held.append(value)
        return ast.Name(f"value{len(self._values) - 1}")

    def call(self, function: ast.expr, call: ast.Call) -> ast.expr:
        arguments, keywords = list(map(self._expression, call.args)), []
        for keyword in call.keywords:
            value = self._expression(keyword.value)
            keywords.append(
                ast.keyword(
                    keyword.arg, ast.Call(ast.Name(LEVEL), [value], []) if keyword.arg == "stacklevel" else value
                )
            )
        return ast.Call(function, arguments, keywords)

    def _expression(self, node: ast.expr) -> ast.expr:
        context = self._context
        if isinstance(node, ast.Starred | ast.FormattedValue) or _makes_text(node):
            is_formatted = not isinstance(node, ast.Starred | ast.Tuple)
            self._depth += is_formatted
            made = self._python(node)
            self._depth -= is_formatted
            return made
        value = self._expressions.reference(node)
        # The text of any other object may show arrays that compiled code has yet to write.
        if (held := objects.first_in(value)) and not (
            held is value and issubclass(held.cls, enum.Enum | io.TextIOBase)
        ):
            objects.refuse(context, held)
        if isinstance(value, Array) and self._depth:  # a later field may write to it
            value = arrays.elements_of(context, value)
        elif (
            self._keeps_arguments
            and not self._depth
            and any(roots_under([value]))
            and not isinstance(value, Elementwise)
        ):
            context.refuse("an exception cannot hold an array of compiled code")
        return self.hole(arrays.stored(context, narrow(context, value)))

    def _python(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.Call(ast.Attribute(owner, name)) if _makes_text(owner):
                return self.call(ast.Attribute(self._expression(owner), name), node)
            case ast.Call(function):
                callee = self._expressions.value(function)
                if not (isinstance(callee, Static) and any(callee.held is own for own in _LEFT_TO_PYTHON.values())):
                    self._context.refuse(f"`{ast.unparse(function)}` is not supported in a message")
                return self.call(self.hole(callee), node)
        own = copy.copy(node)
        for name, part in ast.iter_fields(node):
            if isinstance(part, ast.expr):
                setattr(own, name, self._expression(part))
            elif isinstance(part, list):
                setattr(own, name, list(map(self._expression, part)))
        return own

    def run(self, statement: ast.stmt) -> None:
        context, raises = self._context, isinstance(statement, ast.Raise)
        each_case(context, partial(_call_out, context, ast.unparse(statement), raises), *self._values)
        context.call_outs.append(
            Obstacle(context.builder.span, f"{self._why}; the code round it stays compiled", context.is_repeated)
        )


def _call_out(context: Context, statement: str, raises: bool, *values: Value) -> Value:
    ints: list[Node] = []
    floats: list[Node] = []
    blocks: list[Array] = []

    def add(*nodes: Node) -> tuple[int, ...]:
        """Floats count from the end."""
        slots = []
        for node in nodes:
            (floats if node.scalar.is_float else ints).append(node)
            slots.append(-len(floats) if node.scalar.is_float else len(ints) - 1)
        return tuple(slots)

    def copied(array: Value) -> results.Recipe:
        if not isinstance(array, Array):
            context.refuse(f"{array.noun} cannot be passed to the interpreter here")
        blocks.append(arrays.store(context, arrays.elements_of(context, array), private=True))
        return results.Copied(array.dtype, add(*array.shape), len(blocks) - 1)

    recipes = tuple(recipe_of(context, value, add, copied) for value in values)
    formats = "".join("Q" if node.type is U64 else "q" for node in ints), "d" * len(floats)
    call_out = CallOut(
        context.builder.span, context.frame.code.function.__globals__, statement, recipes, formats, len(blocks)
    )
    for block in (*blocks, _packed(context, ints, I64), _packed(context, floats, F64)):
        call_in_turn(context, "pass_out", block, fold.product(block.shape) * block.dtype.itemsize)
    address = context.guard((call_out.span, statement, repr(recipes), formats), "call_out", call_out)
    assert isinstance(address, Array)
    call_in_turn(context, "call_out", address, is_the_programs=raises)
    return NONE


def _packed(context: Context, nodes: Sequence[Node], type_: Scalar) -> Array:
    with context.privately():
        array = context.new_array(type_.dtype, (const(max(len(nodes), 1)),))
    for position, node in enumerate(nodes):
        arrays.write_element(context, array, (const(position),), (node.cast(type_),))
    return replace(array, shape=(const(len(nodes)),))
