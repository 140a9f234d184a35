"""Rewrite in simpler syntax what needs no more: `match`, and `super()` with no arguments.

    match shape:                             .match3 = shape
        case (n,) if n > 1: ...              if (matches(.match3, "sequence", (1, False))
                                                     and always(n := .match3[0]) and n > 1): ...

A constant in the result may be any object. Nested functions are left as they are, each for its own turn.
"""

import ast
import copy
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from prong.compiler.frontend.values import intrinsics

N = TypeVar("N", bound=ast.AST)
_OWN_TURN = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


def located(node: N, origin: ast.AST) -> N:
    """What has no place yet gets the origin's."""
    for part in ast.walk(node):
        if not hasattr(part, "lineno"):
            ast.copy_location(part, origin)
    return node


def load(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def assignment(name: str, value: ast.expr) -> ast.Assign:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def constant(held: Any) -> ast.Constant:
    return ast.Constant(held)


def call(function: object, *arguments: ast.expr) -> ast.Call:
    return ast.Call(constant(function), list(arguments), [])


def desugared(body: list[ast.stmt], first_parameter: str | None) -> list[ast.stmt]:
    """The same list, if there is nothing to rewrite."""
    if not any(isinstance(node, ast.Match) or _is_bare_super(node) for top in body for node in ast.walk(top)):
        return body

    def rewritten(part: Any) -> Any:
        if isinstance(part, list):
            news = map(rewritten, part)
            return [item for new in news for item in (_as_branches(new) if isinstance(new, ast.Match) else [new])]
        if not isinstance(part, ast.AST) or isinstance(part, _OWN_TURN):
            return part
        own = copy.copy(part)
        vars(own).update({name: rewritten(child) for name, child in ast.iter_fields(part)})
        if _is_bare_super(own) and first_parameter:
            vars(own)["args"] = [located(load(name), own) for name in ("__class__", first_parameter)]
        return own

    return list(rewritten(body))


def _is_bare_super(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == "super" and not node.args


def _as_branches(statement: ast.Match) -> list[ast.stmt]:
    subject, rest = f".match{statement.lineno}", list[ast.stmt]()
    for case in reversed(statement.cases):
        test = _all([*_tests(case.pattern, subject), *filter(None, [case.guard])])
        rest = [located(ast.If(test, case.body, rest), case.pattern)]
    return [located(assignment(subject, statement.subject), statement), *rest]


def _all(tests: Sequence[ast.expr]) -> ast.expr:
    return ast.BoolOp(ast.And(), [constant(True), *tests, constant(True)])


def _bound(name: str | None, value: ast.expr) -> list[ast.expr]:
    return [call(intrinsics.always, ast.NamedExpr(ast.Name(name, ast.Store()), value))] if name else []


def _part(pattern: ast.pattern, value: ast.expr) -> list[ast.expr]:
    name = f".match{pattern.lineno}.{pattern.col_offset}.{pattern.end_col_offset}"
    return [*_bound(name, value), *_tests(pattern, name)]


def _tests(pattern: ast.pattern, subject: str) -> Iterator[ast.expr]:
    """They are true in turn if the variable `subject` matches."""

    def has(kind: str, detail: ast.expr) -> ast.expr:
        return call(intrinsics.matches, load(subject), constant(kind), detail)

    match pattern:
        case ast.MatchValue(value):
            yield ast.Compare(load(subject), [ast.Eq()], [value])
        case ast.MatchSingleton(held):
            yield ast.Compare(load(subject), [ast.Is()], [constant(held)])
        case ast.MatchAs(inner, name):
            yield from (*(_tests(inner, subject) if inner else ()), *_bound(name, load(subject)))
        case ast.MatchOr(patterns):
            yield ast.BoolOp(ast.Or(), [_all(list(_tests(inner, subject))) for inner in patterns])
        case ast.MatchSequence(patterns):
            star = next((k for k, inner in enumerate(patterns) if isinstance(inner, ast.MatchStar)), len(patterns))
            yield has("sequence", constant((len(patterns) - (star < len(patterns)), star < len(patterns))))
            for k, inner in enumerate(patterns):
                if isinstance(inner, ast.MatchStar):
                    rest = ast.Slice(constant(k), constant(k + 1 - len(patterns) or None))
                    yield from _bound(inner.name, call(list, ast.Subscript(load(subject), rest, ast.Load())))
                else:
                    position = constant(k if k < star else k - len(patterns))
                    yield from _part(inner, ast.Subscript(load(subject), position, ast.Load()))
        case ast.MatchMapping(keys, patterns, rest_name):
            yield has("mapping", constant(rest_name))
            yield from _bound(rest_name, load(subject))  # refused by now, but the name is a local all the same
            for key, inner in zip(keys, patterns, strict=True):
                yield ast.Compare(key, [ast.In()], [load(subject)])
                yield from _part(inner, ast.Subscript(load(subject), key, ast.Load()))
        case ast.MatchClass(cls, patterns, names, named_patterns):
            yield call(isinstance, load(subject), cls)
            for k, inner in enumerate(patterns):
                yield from _part(inner, call(intrinsics.captured, load(subject), cls, constant(k)))
            for attribute, inner in zip(names, named_patterns, strict=True):
                yield call(hasattr, load(subject), constant(attribute))
                yield from _part(inner, ast.Attribute(load(subject), attribute, ast.Load()))
