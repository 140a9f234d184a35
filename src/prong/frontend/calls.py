"""Calls. A Python function is inlined; a library primitive emits its own IR."""

from __future__ import annotations

import ast
import dataclasses
import difflib
import inspect
from collections.abc import Mapping, Sequence
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING, Any, NoReturn

from prong.errors import CompileError
from prong.frontend.scopes import Code
from prong.frontend.source import definition_of
from prong.frontend.statements import BREAK, RESULT, RETURN, SKIP, refuse_statement
from prong.ir.nodes import FALSE
from prong.library import registry
from prong.library.attributes import field_names
from prong.signature import is_frozen_dataclass
from prong.staging.arrays import stored
from prong.staging.context import literal
from prong.staging.values import UNBOUND, Closure, Frame, Group, Method, Static, Value, integer, lift

if TYPE_CHECKING:
    from prong.frontend.stager import Stager

_MAX_DEPTH = 60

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


class Calls:
    def __init__(self, stager: Stager) -> None:
        self.stager, self.context, self.expressions = stager, stager.context, stager.expressions

    def evaluate(self, node: ast.Call) -> Value:
        context, expressions = self.context, self.expressions
        function = expressions.evaluate(node.func)
        target = function.held if isinstance(function, Static) else None
        if any(keyword.arg is None for keyword in node.keywords):
            context.refuse("`**` in a call is not supported", fix="name the arguments")
        first = node.args[0] if node.args else None
        if isinstance(first, ast.GeneratorExp) and any(target is cls for cls in (tuple, list)) and len(node.args) == 1:
            return Group(tuple(expressions.unrolled(first.elt, first.generators)), tuple if target is tuple else list)
        generator = first if isinstance(first, ast.GeneratorExp) and any(target is f for f in _REDUCERS) else None
        sources = [generator.generators[0].iter, *node.args[1:]] if generator else node.args
        with context.holding(function):
            values = expressions.all([*sources, *(keyword.value for keyword in node.keywords)])
        split = len(values) - len(node.keywords)
        positional, named = values[:split], {str(k.arg): v for k, v in zip(node.keywords, values[split:], strict=True)}
        if any(target is f for f in _REDUCERS) and (len(positional) == 1 or target is sum):
            return self._reduce(node, target, generator, positional, named)
        return self.call(function, positional, named, ast.unparse(node.func))

    def call(self, function: Value, positional: Sequence[Value], named: Mapping[str, Value], label: str = "") -> Value:
        if isinstance(function, Method):
            return self.call(function.function, [function.receiver, *positional], named, label)
        if isinstance(function, Closure):
            assert not isinstance(function.definition, ast.GeneratorExp)
            code = self.stager.code_for(function.definition, function.frame.code.function)
            return self.inline(code, self._bind(code, positional, named, function.defaults), function.frame)
        if not isinstance(function, Static):
            self.context.fail(TypeError, f"'{function.describe()}' object is not callable")
        target = getattr(function.held, "py_func", function.held)
        entry = registry.lookup(target)
        if isinstance(entry, registry.Primitive):
            return self._primitive(entry, positional, named, label)
        if isinstance(target, type) and (
            is_frozen_dataclass(target) or (issubclass(target, tuple) and field_names(target))
        ):
            return self._construct(target, positional, named)
        target = entry or target
        if not isinstance(target, FunctionType) or (
            entry is None and (target.__module__ or "").partition(".")[0] == "numpy"
        ):
            self._refuse_unknown(target, label)
        code, defaults = self.prepare(target)
        return self.inline(code, self._bind(code, positional, named, defaults, label))

    def prepare(self, function: FunctionType) -> tuple[Code, dict[str, Value]]:
        """The function's code, and its defaults as they are now."""
        try:
            code = self.stager.code_for(definition_of(function, self.stager.source_text(function)), function)
        except CompileError as error:
            error.callers = (self.context.builder.span, *self.context.callers[::-1]) if self.context.frames else ()
            raise
        if code.is_library:
            return code, {name: lift(value) for name, value in _defaults(function).items()}
        watch = self.stager.boundary.watch
        watch((id(function), "code"), code.name, lambda: function.__code__)
        if not self.context.frames:
            return code, {}  # the dispatcher has applied them
        return code, {
            name: watch((id(function), "default", name), name, partial(_default, function, name))
            for name in _defaults(function)
        }

    def _refuse_unknown(self, target: Any, label: str) -> NoReturn:
        name, module = getattr(target, "__name__", label), getattr(target, "__module__", None) or ""
        fix = None
        if "random" in module or "random" in label:
            fix = "draw the numbers outside and pass them in"
        elif target in (print, open, input):
            fix = "do input and output outside the compiled function"
        elif near := difflib.get_close_matches(
            name, {getattr(known, "__name__", "") for known in registry.FUNCTIONS} - {name}, 1
        ):
            fix = f"the nearest function that is supported is `{near[0]}`"
        self.context.refuse(f"`{label or name}` is not supported in compiled code", fix)

    def _primitive(
        self, primitive: registry.Primitive, positional: Sequence[Value], named: Mapping[str, Value], label: str
    ) -> Value:
        context = self.context
        try:
            primitive.signature.bind(context, *positional, **named)
        except TypeError as error:
            context.refuse(f"this call of `{label}` is not supported: {error}")
        if not primitive.takes_lazy:
            positional, named = (
                [stored(context, v) for v in positional],
                {k: stored(context, v) for k, v in named.items()},
            )
        with context.holding(*positional, *named.values()):
            return primitive.emit(context, *positional, **named)

    def _construct(self, cls: type, positional: Sequence[Value], named: Mapping[str, Value]) -> Value:
        fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
        if hasattr(cls, "__post_init__") or any(
            not f.init or f.default_factory is not dataclasses.MISSING for f in fields
        ):
            self.context.refuse(f"`{cls.__name__}` runs code when it is made, so it can be passed in but not made here")
        try:
            bound = inspect.signature(cls).bind(*positional, **named)
        except TypeError as error:
            self.context.fail_like(error)
        bound.apply_defaults()
        items = (bound.arguments[name] for name in field_names(cls))
        return stored(
            self.context, Group(tuple(item if isinstance(item, Value) else lift(item) for item in items), cls)
        )

    def _bind(
        self,
        code: Code,
        positional: Sequence[Value],
        named: Mapping[str, Value],
        defaults: Mapping[str, Value],
        label: str = "",
    ) -> dict[str, Value]:
        arguments, kinds = code.definition.args, inspect.Parameter
        groups = [
            (arguments.posonlyargs, kinds.POSITIONAL_ONLY),
            (arguments.args, kinds.POSITIONAL_OR_KEYWORD),
            ([arguments.vararg] if arguments.vararg else [], kinds.VAR_POSITIONAL),
            (arguments.kwonlyargs, kinds.KEYWORD_ONLY),
        ]
        parameters = [
            kinds(a.arg, kind, default=defaults.get(a.arg, kinds.empty)) for names, kind in groups for a in names
        ]
        try:
            bound = inspect.Signature(parameters).bind(*positional, **named)
        except TypeError as error:
            if code.is_library or arguments.kwarg:
                self.context.refuse(f"this call of `{label or code.name}` is not supported: {error}")
            self.context.fail(TypeError, literal(f"{code.name}() {error}"))
        bound.apply_defaults()
        return {
            name: stored(self.context, Group(v) if isinstance(v, tuple) else v) for name, v in bound.arguments.items()
        }

    def inline(self, code: Code, arguments: dict[str, Value], parent: Frame | None = None) -> Value:
        context, stager = self.context, self.stager
        if sum(frame.code is code for frame in context.frames) > 2 or len(context.frames) > _MAX_DEPTH:
            context.refuse(
                f"`{code.name}` calls itself, and recursion is not supported",
                fix="use a loop, with an array as its stack",
            )
        name, path, callers = context.name, stager.call_path, context.callers
        if context.frames and not code.is_library and code.name != "<genexpr>":
            context.callers = [*callers, context.builder.span]
        stager.call_path = context.site
        context.frames.append(
            frame := Frame({**dict.fromkeys(code.live_at_entry & code.locals, UNBOUND), **arguments}, code, parent)
        )
        try:
            self._refuse_foreign_scopes(code)
            stager.statements.set_flags(FALSE, SKIP, BREAK, RETURN)
            stager.statements.block(code.body, ())
            return frame.locals.pop(RESULT)
        finally:
            context.frames.pop()
            context.name, stager.call_path, context.callers = name, path, callers

    def _refuse_foreign_scopes(self, code: Code) -> None:
        """These change what the whole function means, even where they never run."""
        for node in code.scope_changers:
            with self.expressions.at(node):
                refuse_statement(self.context, node) if isinstance(node, ast.stmt) else self.expressions.evaluate(node)

    def _reduce(
        self,
        node: ast.Call,
        builtin: Any,
        generator: ast.GeneratorExp | None,
        positional: Sequence[Value],
        named: Mapping[str, Value],
    ) -> Value:
        extras = [*positional[1:], *named.values()]
        if (
            len(extras) > (builtin not in (any, all))
            or {*named} - {"start" if builtin is sum else "default"}
            or not positional
        ):
            self.context.refuse(f"this call of `{builtin.__name__}` is not supported")
        definition = self.stager.synthesized(node, lambda: _reducer(node, builtin, generator, bool(extras)))
        arguments = {
            ".iterable": positional[0],
            ".extra": extras[0] if extras else integer(0),
            ".ValueError": Static(ValueError),
        }
        code = self.stager.code_for(definition, self.context.frame.code.function)
        return self.inline(
            code, {name: stored(self.context, value) for name, value in arguments.items()}, self.context.frame
        )


def _defaults(function: FunctionType) -> dict[str, Any]:
    code, values = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[: code.co_argcount]
    return {**dict(zip(names[len(names) - len(values) :], values, strict=True)), **(function.__kwdefaults__ or {})}


def _default(function: FunctionType, name: str) -> object:
    return _defaults(function).get(name)


def _reducer(call: ast.Call, builtin: Any, generator: ast.GeneratorExp | None, has_extra: bool) -> ast.FunctionDef:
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

    before, body, after = map(parsed, _REDUCERS[builtin])
    clauses = generator.generators if generator else [ast.comprehension(ast.Name(".each", ast.Store()), element, [], 0)]
    for clause in reversed(clauses):
        for test in reversed(clause.ifs):
            body = [ast.If(test, body, [])]
        body = [
            ast.For(clause.target, ast.Name(".iterable", ast.Load()) if clause is clauses[0] else clause.iter, body, [])
        ]
    arguments = ast.arguments(
        [], [ast.arg(name) for name in (".iterable", ".extra", ".ValueError")], None, [], [], None, []
    )
    definition = ast.FunctionDef("<genexpr>", arguments, [*before, *body, *after], [])  # type: ignore[call-overload,unused-ignore]
    fixed: ast.FunctionDef = ast.fix_missing_locations(ast.copy_location(definition, call))
    return fixed
