"""Comprehensions and generator expressions, each in a scope of its own.

Each is the loop that it stands for, in a function that is inlined. One that `sum`, `min`, `max`, `any` or `all` reduces
makes no list, and neither does a long list that NumPy is to make an array of. A short list is unrolled into its items.
"""

import ast
import collections
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from prong.compiler.frontend import objects
from prong.compiler.frontend.expressions import Expressions
from prong.compiler.frontend.interfaces import Stager
from prong.compiler.frontend.library.python import compensated_sum, gathering
from prong.compiler.frontend.library.python.iteration import as_sized_iterable, constant_length, is_sized, unpack
from prong.compiler.frontend.sizes import lists_to_roll, need_not_unroll
from prong.compiler.frontend.syntax.desugaring import assignment, load, located
from prong.compiler.frontend.syntax.scopes import COMPREHENSION, assigned_in, definition_with
from prong.compiler.frontend.values.arrays import stored
from prong.compiler.frontend.values.constants import NONE, integer
from prong.compiler.frontend.values.error_state import entered
from prong.compiler.frontend.values.heap.objects import new_dict, new_sequence
from prong.compiler.frontend.values.model import Closure, Frame, Method, Static, StaticTuple, Value

Comprehension = ast.GeneratorExp | ast.ListComp
_MOST_UNROLLED = 64
_INERT = (ast.Name, ast.Constant, ast.Attribute, ast.Tuple, ast.UnaryOp, ast.USub, ast.Load)
_ITERABLE, _RESULT = ".iterable", ".result"
# Each takes all the items before it does anything that shows, so a list will do for a generator.
_EXHAUSTING = (list, tuple, set, frozenset, dict, sorted, collections.Counter, str.join, math.fsum, math.prod)

# What a builtin does with an iterable: before the loop, for each `ITEM`, and after it.
_EXTREME = (
    "seen = False",
    "item = ITEM\nif not seen or item {} best:\n best = item\nseen = True",
    "if not seen:\n EMPTY\nreturn best",
)
_EXTREME_BY_KEY = (
    "seen = False",
    "item = ITEM\nrank = item if key is None else key(item)\n"
    "if not seen or rank {} top:\n best, top = item, rank\nseen = True",
    _EXTREME[2],
)
_REDUCERS: dict[object, tuple[str, str, str]] = {
    sum: ("total = extra", "total = total + ITEM", "return total"),
    any: ("pass", "if ITEM:\n return True", "return False"),
    all: ("pass", "if not ITEM:\n return False", "return True"),
    max: _EXTREME,
    min: _EXTREME,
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
        """The result, if this is the call of a builtin that reduces an iterable."""
        first = node.args[0] if node.args else None
        is_alone = len(node.args) == 1 and not isinstance(first, ast.Starred)
        if not any(builtin is reducer for reducer in _REDUCERS) or not (is_alone or builtin is sum):
            return None
        # `any` and `all` stop early, which would skip errors that building the whole list raises.
        streams = isinstance(first, ast.GeneratorExp) or builtin not in (any, all)
        return self._reduce(node, builtin, first if isinstance(first, Comprehension) and streams else None)

    def _reduce(self, node: ast.Call, builtin: Any, generator: Comprehension | None) -> Value:
        context = self.context
        sources = [generator.generators[0].iter, *node.args[1:]] if generator else node.args
        values = self.expressions.all([*sources, *(keyword.value for keyword in node.keywords)], objects.as_iterable)
        allowed = {"start"} if builtin is sum else set() if builtin in (any, all) else {"default", "key"}
        for keyword in node.keywords:
            if keyword.arg not in allowed:
                context.refuse(f"`{keyword.arg}=` of `{builtin.__name__}` is not supported", fix="write a loop")
        names = [keyword.arg for keyword in node.keywords]
        key = values.pop(names.index("key") - len(names)) if "key" in names else None
        if not node.args or len(values) not in (1, 2):
            context.fail(TypeError, f"{builtin.__name__}() takes an iterable and at most one more argument")
        iterable, *extras = (stored(context, value) for value in values)
        compensates = builtin is sum and compensated_sum.IS_COMPENSATED and not context.reorders
        template = _COMPENSATED_SUM if compensates else _EXTREME_BY_KEY if key else _REDUCERS[builtin]
        arguments = {_ITERABLE: iterable, ".extra": (*extras, integer(0))[0], ".key": key or NONE, **_HELPERS}
        return self._run(node, builtin, lambda: _reducer(node, builtin, template, generator, bool(extras)), arguments)

    def _run(
        self, origin: ast.expr, role: object, body: Callable[[], list[ast.stmt]], arguments: dict[str, Value]
    ) -> Value:
        context, stager = self.context, self.stager
        definition = stager.synthesized(
            (origin, role), lambda: definition_with(origin, COMPREHENSION, [*arguments], body())
        )
        return stager.recursion.call(
            stager, stager.code_for(definition, context.frame.code.function), arguments, context.frame
        )

    def leading_arguments(self, function: Value, call: ast.Call) -> list[Value]:
        """The arguments evaluated here, if the first is a comprehension that the callee can take in another form."""
        context, node, rest = self.context, call.args[0] if call.args else None, arguments_of(call)[1:]
        target = getattr(function.function if isinstance(function, Method) else function, "held", None)
        if isinstance(node, ast.GeneratorExp) and _are_inert(rest) and any(target is known for known in _EXHAUSTING):
            with self.expressions.at(node):
                return [self.evaluate(node, as_list=True)]
        if not (
            isinstance(function, Static) and isinstance(node, ast.ListComp) and _is_plain(node) and _are_inert(rest)
        ):
            return []
        takes_arrays = any(function.held is known for known in gathering.TAKE_LISTS_AS_ARRAYS)
        if not takes_arrays or any(keyword.arg is None for keyword in call.keywords):
            return []
        iterable = self.expressions.value(node.generators[0].iter)
        site, items = (
            (self.stager.call_path, node),
            as_sized_iterable(context, iterable) if is_sized(context, iterable) else None,
        )
        if items is None or self._is_short(iterable) or (gathering.NOT_GATHERED, site) in context.knowledge.facts:
            with self.expressions.at(node):
                return [self._list(node, iterable)]
        definition = self.stager.synthesized(node.generators[0], lambda: _function_of_item(node))
        compute = Closure(definition, context.frame, {"__asarray__": Static(np.asarray)})
        with context.holding(items) as held, gathering.or_else_a_list(context, site, items):
            held += (others := self.expressions.all(rest))
            names = [*("dtype" for _ in call.args[1:]), *(keyword.arg for keyword in call.keywords)]
            dtype = others[names.index("dtype")] if "dtype" in names else NONE
            arguments = [function, compute, items, integer(items.length), dtype]
            return [context.call(Static(gathering.gather), arguments, {}), *others]

    def evaluate(self, node: Comprehension | ast.SetComp | ast.DictComp, as_list: bool = False) -> Value:
        context, iterable = self.context, self.expressions.value(node.generators[0].iter, objects.as_iterable)
        with context.holding(iterable):
            return self._over(node, iterable, as_list)

    def _over(self, node: Comprehension | ast.SetComp | ast.DictComp, iterable: Value, as_list: bool) -> Value:
        context = self.context
        if isinstance(node, ast.ListComp) or (as_list and isinstance(node, ast.GeneratorExp)):
            return self._list(node, iterable)
        if isinstance(node, ast.GeneratorExp):
            arguments = {_ITERABLE: context.call(Static(iter), [iterable], {})}
            return self._run(node, iter, lambda: _loops(node.generators, [ast.Expr(ast.Yield(node.elt))]), arguments)
        if isinstance(node, ast.SetComp):
            return self._filled(node, iterable, context.call(Static(set), [], {}), [_method("add", node.elt)])
        store = ast.Assign([ast.Subscript(load(_RESULT), load(".key"), ast.Store())], node.value)
        return self._filled(node, iterable, new_dict(context, context.site, {}), [assignment(".key", node.key), store])

    def _filled(self, node: Any, iterable: Value, result: Value, body: list[ast.stmt]) -> Value:
        arguments = {_ITERABLE: iterable, _RESULT: result}
        return self._run(node, list, lambda: [*_loops(node.generators, body), ast.Return(load(_RESULT))], arguments)

    def _is_short(self, iterable: Value) -> bool:
        if not is_sized(self.context, iterable):
            return False
        items = as_sized_iterable(self.context, iterable)
        return items.must_unroll or (
            (constant_length(items) or 0) <= _MOST_UNROLLED and constant_length(items) is not None
        )

    def _list(self, node: Comprehension, iterable: Value) -> Value:
        context, site = self.context, self.context.site
        if site not in context.knowledge.on_heap and self._is_short(iterable):
            definition = self.stager.synthesized(node, lambda: _scope_of(node))
            with entered(
                context, Frame({}, self.stager.code_for(definition, context.frame.code.function), context.frame)
            ):
                items = self._unrolled(node.elt, node.generators, iterable)
            if items is not None:
                return StaticTuple(tuple(items), list, frozenset([site]))
            context.knowledge.type_at(site, list)  # what has been emitted twice is thrown away with this attempt
        result = new_sequence(context, site, list, ())
        return self._filled(node, iterable, result, [_method("append", node.elt)])

    def _unrolled(self, element: ast.expr, clauses: Sequence[ast.comprehension], iterable: Value) -> list[Value] | None:
        """None if their number turns out not to be a constant."""
        (clause, *rest), context, stager = clauses, self.context, self.stager
        items, path = unpack(context, iterable), stager.call_path
        stager.recursion.budget.unroll(context, len(items))
        with context.holding(*items) as held:
            start, before = len(held), stager.recursion.budget.on_objects
            for position, item in enumerate(items):
                with stager.unrolled(path, position):
                    stager.statements.assign(clause.target, item)
                    tests = (context.builder.decide(self.expressions.condition(test)) for test in clause.ifs)
                    if (passes := next((test for test in tests if not test), True)) and rest:
                        inner = self.expressions.value(rest[0].iter, objects.as_iterable)
                        more = self._unrolled(element, rest, inner) if self._is_short(inner) else None
                    else:
                        more = [context.narrow(self.expressions.kept(element))] if passes else []
                if (
                    passes is None
                    or more is None
                    or (position == 0 and self._should_roll(iterable, len(items), before))
                ):
                    return None
                held += more
            return held[start:]

    def _should_roll(self, iterable: Value, count: int, since: int) -> bool:
        """By what its first item has cost."""
        budget = self.stager.recursion.budget
        if budget.is_costly(since) and need_not_unroll(iterable):
            return True
        return budget.is_costly(since, count - 1) and bool(lists_to_roll(self.context, iterable))


def _method(name: str, argument: ast.expr) -> ast.stmt:
    return ast.Expr(ast.Call(ast.Attribute(load(_RESULT), name, ast.Load()), [argument], []))


def _loops(clauses: Sequence[ast.comprehension], body: list[ast.stmt]) -> list[ast.stmt]:
    for clause in reversed(clauses):
        for test in reversed(clause.ifs):
            body = [ast.If(test, body, [])]
        body = [ast.For(clause.target, load(_ITERABLE) if clause is clauses[0] else clause.iter, body, [])]
    return body


def _reducer(
    node: ast.Call, builtin: Any, template: Sequence[str], generator: Comprehension | None, has_extra: bool
) -> list[ast.stmt]:
    """The loop that a call of `sum`, `min`, `max`, `any` or `all` stands for. Its own names start with a dot."""
    element: ast.expr = generator.elt if generator else load(".each")
    empty = "return extra" if has_extra else f"raise ValueError({_complaint_of(builtin)!r})"

    class Fill(ast.NodeTransformer):
        def visit_Name(self, name: ast.Name) -> ast.expr:
            return element if name.id == "ITEM" else located(ast.Name("." + name.id, name.ctx), node)

    def parsed(text: str) -> list[ast.stmt]:
        tree = ast.parse(text.replace("EMPTY", empty).replace("{}", ">" if builtin is max else "<"))
        for part in ast.walk(tree):
            ast.copy_location(part, node)
        return list(Fill().visit(tree).body)

    before, body, after = map(parsed, template)
    clauses = generator.generators if generator else [ast.comprehension(ast.Name(".each", ast.Store()), element, [], 0)]
    return [*before, *_loops(clauses, body), *after]


def _complaint_of(builtin: Any) -> str:
    try:
        builtin(())
    except ValueError as error:
        return str(error)
    return ""


def arguments_of(node: ast.Call) -> list[ast.expr]:
    return [*node.args, *(keyword.value for keyword in node.keywords)]


def _is_plain(node: Comprehension) -> bool:
    """Whether it has one item for each of a sequence, and assigns nothing outside."""
    clause, *others = node.generators
    return not (others or clause.ifs or any(isinstance(part, ast.NamedExpr) for part in ast.walk(node)))


def _are_inert(later: list[ast.expr]) -> bool:
    """Whether these can be evaluated before or after anything else."""
    parts = (part for argument in later if not isinstance(argument, ast.Lambda) for part in ast.walk(argument))
    return all(isinstance(part, _INERT) for part in parts)


def _function_of_item(node: ast.ListComp) -> ast.FunctionDef:
    """The element as a function of the item. A comprehension there becomes an array too."""
    element = node.elt
    if isinstance(element, ast.ListComp):
        element = ast.Call(load("__asarray__"), [element], [])
    body = [ast.Assign([node.generators[0].target], load("__item__")), ast.Return(element)]
    return definition_with(node, COMPREHENSION, ["__item__", "__asarray__"], body)


def _scope_of(node: Comprehension) -> ast.FunctionDef:
    """A function that is never run, whose locals are the comprehension's targets."""
    names = assigned_in(clause.target for clause in node.generators)
    return definition_with(node, COMPREHENSION, names, [ast.Assert(node)])
