"""Generator expressions and list comprehensions, each in a scope of its own.

One that is reduced by `sum`, `min`, `max`, `any` or `all` becomes a loop, and so does a long list that NumPy is to
make an array of. Any other is unrolled into its items.
"""

import ast
from collections.abc import Sequence
from typing import Any

import numpy as np

from prong.compiler.frontend import objects
from prong.compiler.frontend.expressions import Expressions
from prong.compiler.frontend.interfaces import Stager
from prong.compiler.frontend.library.python import compensated_sum, gathering
from prong.compiler.frontend.library.python.iteration import as_sized_iterable, unpack
from prong.compiler.frontend.syntax.scopes import COMPREHENSION, assigned_in
from prong.compiler.frontend.values.arrays import stored
from prong.compiler.frontend.values.constants import NONE, integer
from prong.compiler.frontend.values.error_state import entered
from prong.compiler.frontend.values.model import Closure, Frame, Static, StaticTuple, Value
from prong.compiler.ir.nodes import value_of

Comprehension = ast.GeneratorExp | ast.ListComp
_MOST_UNROLLED = 64
_INERT = (ast.Name, ast.Constant, ast.Attribute, ast.Tuple, ast.UnaryOp, ast.USub, ast.Load)

# What a builtin does with an iterable: before the loop, for each `ITEM`, and after it.
_EXTREME = (
    "seen = False",
    "item = ITEM\nif not seen or item {} best:\n best = item\nseen = True",
    "if not seen:\n EMPTY\nreturn best",
)
_REDUCERS: dict[object, tuple[str, str, str]] = {
    sum: ("total = extra", "total = total + ITEM", "return total"),
    any: ("pass", "if ITEM:\n return True", "return False"),
    all: ("pass", "if not ITEM:\n return False", "return True"),
    max: (_EXTREME[0], _EXTREME[1].format(">"), _EXTREME[2]),
    min: (_EXTREME[0], _EXTREME[1].format("<"), _EXTREME[2]),
}
_COMPENSATED_SUM = (
    "total, lost = extra, 0.0",
    "item = ITEM\ntotal, lost = before_adding(total, lost, item)\ntotal = total + item",
    "return corrected(total, lost)",
)
_HELPERS = {f".{f.__name__}": Static(f) for f in (ValueError, compensated_sum.before_adding, compensated_sum.corrected)}


class Comprehensions:
    def __init__(self, stager: Stager, expressions: Expressions) -> None:
        self.stager, self.context, self.expressions = stager, stager.context, expressions

    def call(self, builtin: object, node: ast.Call) -> Value | None:
        """The result, if this is the call of a builtin that consumes an iterable."""
        first = node.args[0] if node.args else None
        is_alone = len(node.args) == 1 and not isinstance(first, ast.Starred)
        if isinstance(first, ast.GeneratorExp) and is_alone and (builtin is tuple or builtin is list):
            return StaticTuple(self.items(first), tuple if builtin is tuple else list)
        if not any(builtin is reducer for reducer in _REDUCERS) or not (is_alone or builtin is sum):
            return None
        # `any` and `all` stop early, which would skip errors that building the whole list raises.
        streams = isinstance(first, ast.GeneratorExp) or builtin not in (any, all)
        return self._reduce(node, builtin, first if isinstance(first, Comprehension) and streams else None)

    def _reduce(self, node: ast.Call, builtin: Any, generator: Comprehension | None) -> Value:
        context = self.context
        sources = [generator.generators[0].iter, *node.args[1:]] if generator else node.args
        convert = objects.as_iterable if len(sources) + len(node.keywords) == 1 else None
        values = self.expressions.all([*sources, *(keyword.value for keyword in node.keywords)], convert)
        allowed = {"start"} if builtin is sum else set() if builtin in (any, all) else {"default"}
        for keyword in node.keywords:
            if keyword.arg not in allowed:
                context.refuse(f"`{keyword.arg}=` of `{builtin.__name__}` is not supported", fix="write a loop")
        if not node.args or len(values) not in (1, 2):
            context.fail(TypeError, f"{builtin.__name__}() takes an iterable and at most one more argument")
        iterable, *extras = (stored(context, value) for value in values)
        compensates = builtin is sum and compensated_sum.IS_COMPENSATED and not context.reorders
        template = _COMPENSATED_SUM if compensates else _REDUCERS[builtin]
        definition = self.stager.synthesized(node, lambda: _reducer(node, builtin, template, generator, bool(extras)))
        arguments = {".iterable": iterable, ".extra": (*extras, integer(0))[0], **_HELPERS}
        code = self.stager.code_for(definition, context.frame.code.function)
        return self.stager.calls.inline(code, arguments, context.frame)

    def leading_arguments(self, function: Value, call: ast.Call) -> list[Value]:
        """The arguments that are evaluated here, if the first is a list for which NumPy would take an array as well."""
        context, node, rest = self.context, call.args[0] if call.args else None, arguments_of(call)[1:]
        if not (isinstance(function, Static) and isinstance(node, ast.ListComp) and _is_plain(node, rest)):
            return []
        takes_arrays = any(function.held is known for known in gathering.TAKE_LISTS_AS_ARRAYS)
        if not takes_arrays or any(keyword.arg is None for keyword in call.keywords):
            return []
        iterable = self.expressions.value(node.generators[0].iter)
        items = as_sized_iterable(context, iterable)
        length = value_of(items.length)
        if items.must_unroll or (length is not None and length <= _MOST_UNROLLED):
            return [StaticTuple(self._items_over(node, iterable), list)]
        definition = self.stager.synthesized(node.generators[0], lambda: _function_of_item(node))
        compute = Closure(definition, context.frame, {"__asarray__": Static(np.asarray)})
        with context.holding(items) as held:
            held += (others := self.expressions.all(rest))
            names = [*("dtype" for _ in call.args[1:]), *(keyword.arg for keyword in call.keywords)]
            dtype = others[names.index("dtype")] if "dtype" in names else NONE
            arguments = [function, compute, items, integer(items.length), dtype]
            return [context.call(Static(gathering.gather), arguments, {}), *others]

    def items(self, node: Comprehension) -> tuple[Value, ...]:
        """Its sequences must have constant lengths."""
        return self._items_over(node, self.expressions.value(node.generators[0].iter))

    def _items_over(self, node: Comprehension, iterable: Value) -> tuple[Value, ...]:
        context = self.context
        definition = self.stager.synthesized(node, lambda: _scope_of(node))
        code = self.stager.code_for(definition, context.frame.code.function)
        with entered(context, Frame({}, code, context.frame)):
            return tuple(self._unrolled(node.elt, node.generators, iterable))

    def _unrolled(self, element: ast.expr, clauses: Sequence[ast.comprehension], iterable: Value) -> list[Value]:
        clause, *rest = clauses
        items = unpack(self.context, iterable)
        self.stager.recursion.budget.unroll(self.context, len(items))
        with self.context.holding(*items) as held:
            start = len(held)
            for item in items:
                self.stager.statements.assign(clause.target, item)
                if not all(map(self._passes, clause.ifs)):
                    continue
                if rest:
                    held += self._unrolled(element, rest, self.expressions.value(rest[0].iter))
                else:
                    held.append(self.expressions.value(element))
            return held[start:]

    def _passes(self, test: ast.expr) -> bool:
        decided = self.context.builder.decide(self.expressions.condition(test))
        if decided is None:
            self.context.refuse("the length of this list would depend on the data", fix="use a mask on an array")
        return decided


def _reducer(
    call: ast.Call, builtin: Any, template: Sequence[str], generator: Comprehension | None, has_extra: bool
) -> ast.FunctionDef:
    """The loop that a call of `sum`, `min`, `max`, `any` or `all` stands for. Its own names start with a dot."""
    element: ast.expr = generator.elt if generator else ast.Name(".each", ast.Load())
    empty = "return extra" if has_extra else f"raise ValueError('{builtin.__name__}() arg is an empty sequence')"

    class Fill(ast.NodeTransformer):
        def visit_Name(self, name: ast.Name) -> ast.expr:
            return element if name.id == "ITEM" else ast.Name("." + name.id, name.ctx)

    def parsed(text: str) -> list[ast.stmt]:
        tree = ast.parse(text.replace("EMPTY", empty))
        for part in ast.walk(tree):
            ast.copy_location(part, call)
        return list(Fill().visit(tree).body)

    before, body, after = map(parsed, template)
    clauses = generator.generators if generator else [ast.comprehension(ast.Name(".each", ast.Store()), element, [], 0)]
    for clause in reversed(clauses):
        for test in reversed(clause.ifs):
            body = [ast.If(test, body, [])]
        body = [
            ast.For(clause.target, ast.Name(".iterable", ast.Load()) if clause is clauses[0] else clause.iter, body, [])
        ]
    return _definition(call, [".iterable", ".extra", *_HELPERS], [*before, *body, *after])


def arguments_of(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _is_plain(node: ast.ListComp, later: list[ast.expr]) -> bool:
    """Whether it has one item for each of a sequence, assigns nothing outside, and can be evaluated after `later`."""
    (clause, *others), assigns = node.generators, any(isinstance(part, ast.NamedExpr) for part in ast.walk(node))
    is_inert = all(isinstance(part, _INERT) for argument in later for part in ast.walk(argument))
    return is_inert and not (others or clause.ifs or assigns)


def _function_of_item(node: ast.ListComp) -> ast.FunctionDef:
    """The element as a function of the item. A comprehension there becomes an array too."""
    element = node.elt
    if isinstance(element, ast.ListComp):
        element = ast.Call(ast.Name("__asarray__", ast.Load()), [element], [])
    body = [ast.Assign([node.generators[0].target], ast.Name("__item__", ast.Load())), ast.Return(element)]
    return _definition(node, ["__item__", "__asarray__"], body)


def _scope_of(node: Comprehension) -> ast.FunctionDef:
    """A function that is never run, whose locals are the comprehension's targets."""
    names = assigned_in(clause.target for clause in node.generators)
    return _definition(node, names, [ast.Assert(node)])


def _definition(origin: ast.expr, parameters: list[str], body: list[ast.stmt]) -> ast.FunctionDef:
    definition = ast.parse("def _(): pass").body[0]
    assert isinstance(definition, ast.FunctionDef)
    definition.name, definition.body = COMPREHENSION, body
    definition.args.args = [ast.arg(name) for name in parameters]
    return ast.fix_missing_locations(ast.copy_location(definition, origin))
