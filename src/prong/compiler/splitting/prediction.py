"""Guess, from syntax and from what the globals now hold, what needs the interpreter and what is worth compiling."""

import ast
import collections
import functools
import inspect
import io
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, redirect_stdout, suppress
from functools import cached_property
from types import CellType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from prong.abi import references
from prong.abi.signature.groups import is_record_class
from prong.abi.streams import kind_of as kind_of_stream
from prong.compiler.frontend import errstate, reporters
from prong.compiler.frontend.calls import is_prange
from prong.compiler.frontend.library.common import registry
from prong.compiler.frontend.library.python.classes import why_not_made
from prong.compiler.frontend.library.random import streams
from prong.compiler.frontend.syntax import scopes
from prong.compiler.frontend.syntax.source import definition_of
from prong.compiler.frontend.unsupported import is_foreign_code, refusal_of
from prong.compiler.splitting.liveness import assigned_in_comprehensions
from prong.compiler.splitting.syntax import head_of, statements_in
from prong.errors import CompileError, Obstacle, Span

Known = dict[tuple[int, int], "Predictor | None"]  # by the identities of the code and the globals
UNKNOWN = object()
IN_A_HELPER = "part of"  # starts the reason for a line that only calls what has an obstacle
_CONSUMERS = (sum, min, max, any, all, tuple, list)  # which the front end deals with as syntax
FREE = (len, isinstance, range, enumerate, zip, reversed)  # and most give what cannot be returned
_LET_ERRORS_PASS = (open, np.errstate, np.printoptions, warnings.catch_warnings, nullcontext, redirect_stdout)
_DEEPEST = 6  # helpers of helpers that are looked into


@functools.cache
def _methods_never_compiled() -> frozenset[str]:
    classes = (list, dict, set, collections.deque, str, np.ndarray, io.TextIOWrapper)
    compiled = {name for cls in classes for name in dir(cls) if registry.lookup(getattr(cls, name))}
    compiled |= {name for _, name in streams.METHODS} | {"write", "flush", "close", "conjugate"}
    return frozenset({name for cls in classes for name in dir(cls)} - compiled)


class Work(NamedTuple):
    has_loop: bool = False
    calls: int = 0  # of NumPy, with slices and products: signs of arrays
    operators: int = 0

    def plus(self, other: "Work") -> "Work":
        return Work(self.has_loop or other.has_loop, self.calls + other.calls, self.operators + other.operators)

    @property
    def is_heavy(self) -> bool:
        """Whether it repays a crossing, whatever its operands are."""
        return self.has_loop or (self.calls > 0 and self.calls + self.operators > 2) or self.operators > 15

    @property
    def is_worth_a_piece(self) -> bool:
        """If it is not heavy, only for arrays."""
        return self.has_loop or self.calls + self.operators > 1


class Predictor:
    """For one function. `known` has those for the others of the same program."""

    def __init__(self, function: FunctionType, text: str | None, known: Known, depth: int = 0) -> None:
        self.definition = definition_of(function, text)
        cells = tuple(CellType() for _ in function.__code__.co_freevars)  # so that no data is kept alive
        self.function = FunctionType(function.__code__, function.__globals__, closure=cells)
        self._known, self._depth = known, depth
        self.name = getattr(self.definition, "name", "lambda")
        body = self.definition.body
        self.body: list[ast.stmt] = body if isinstance(body, list) else [ast.copy_location(ast.Return(body), body)]
        own = list(statements_in(self.body))
        self.outer_names = {name for s in own if isinstance(s, ast.Global | ast.Nonlocal) for name in s.names}
        self.locals = {
            *scopes.parameters_of(self.definition.args),
            *scopes.assigned_in(self.body),
            *assigned_in_comprehensions(self.body),
        } - self.outer_names
        self._imported = dict(pair for statement in own for pair in _imported_by(statement))
        self._nested = {statement.name: statement for statement in own if isinstance(statement, ast.FunctionDef)}
        self._reasons: dict[ast.AST, str | None] = {}
        self.has_heavy_pieces: bool | None = None  # once the splitter has found out

    @property
    def lines(self) -> range:
        return range(self.definition.lineno, (self.definition.end_lineno or 0) + 1)

    def span_of(self, node: ast.stmt | ast.expr) -> Span:
        return Span(self.function.__code__.co_filename, node.lineno, self.name)

    # Names

    def resolve(self, node: ast.expr) -> Any:
        """What a dotted name stands for, if it starts outside the function. No code of the program's is run."""
        match node:
            case ast.Name(name) if name in self._imported:
                return self._imported[name]
            case ast.Name(name) if name not in self.locals and name not in self.function.__code__.co_freevars:
                return references.Global(self.function.__globals__, name)()
            case ast.Attribute(owner, name) if isinstance(held := self.resolve(owner), ModuleType):
                is_lazy = name not in vars(held) and held.__name__.partition(".")[0] in ("numpy", "scipy")
                return getattr(held, name, UNKNOWN) if is_lazy else vars(held).get(name, UNKNOWN)
        return UNKNOWN

    def is_users(self, target: object) -> bool:
        """Whether it is a function that may be split in turn."""
        is_plain = type(target) is FunctionType and registry.lookup(target) is None
        return is_plain and isinstance(target, FunctionType) and not is_foreign_code(target, self.function)

    def helpers_called_by(self, call: ast.Call) -> list["Predictor"]:
        """For a method, each of that name among the classes of the module."""
        if (target := self.resolve(call.func)) is not UNKNOWN or not isinstance(call.func, ast.Attribute):
            targets = [target]
        else:
            targets = [vars(cls).get(call.func.attr) for cls in self._classes]
        found = (self._for_helper(own) for own in map(references.uncompiled, targets) if self.is_users(own))
        return [helper for helper in found if helper is not None]

    @cached_property
    def _classes(self) -> list[type]:
        classes = (held for held in list(self.function.__globals__.values()) if issubclass(type(held), type))
        return [cls for cls in classes if vars(cls).get("__module__") == self.function.__module__]

    def _for_helper(self, helper: FunctionType) -> "Predictor | None":
        if (key := _key_of(helper)) not in self._known and self._depth < _DEEPEST:
            self._known[key] = None
            with suppress(CompileError):
                self._known[key] = Predictor(helper, None, self._known, self._depth + 1)
        return self._known.get(key)

    # What needs the interpreter

    def is_report(self, statement: ast.stmt) -> bool:
        if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)):
            return False
        callee = statement.value.func
        if isinstance(callee, ast.Attribute) and reporters.is_reporting_method(
            type(self.resolve(callee.value)), callee.attr
        ):
            return True
        return reporters.is_reporting_function(self.resolve(callee))

    def may_swallow_errors(self, statement: ast.stmt) -> bool:
        managers = (
            self.resolve(getattr(item.context_expr, "func", item.context_expr))
            for item in getattr(statement, "items", ())
        )
        return not all(
            any(own is known for known in _LET_ERRORS_PASS)
            or (isinstance(own, type) and reporters.is_reporter_class(own))
            for own in managers
        )

    def why(self, statement: ast.stmt) -> str | None:
        """Why it cannot be compiled, whatever its blocks hold."""
        if statement not in self._reasons:
            self._reasons[statement] = None  # for a recursive function
            self._reasons[statement] = self._why(statement)
        return self._reasons[statement]

    def _why(self, statement: ast.stmt) -> str | None:
        if isinstance(statement, ast.Global | ast.Nonlocal | ast.Assert) or self.is_report(statement):
            return None
        if isinstance(statement, ast.Raise):
            return None
        if refusal := refusal_of(statement):
            return refusal[0]
        if names := self.outer_names.intersection(scopes.assigned_in(head_of(statement))):
            return f"`{min(names)}` belongs to another scope, and cannot be assigned"
        for item in getattr(statement, "items", ()):
            if not (isinstance(item.context_expr, ast.Call) and self.resolve(item.context_expr.func) is np.errstate):
                return "`with` is supported only for `np.errstate`"
        return next(filter(None, map(self.why_of_expression, head_of(statement))), None)

    def why_of_expression(self, root: ast.expr) -> str | None:
        if root not in self._reasons:
            self._reasons[root] = None
            self._reasons[root] = self._why_of_expression(root)
        return self._reasons[root]

    def _why_of_expression(self, root: ast.expr) -> str | None:
        calls_first = sorted(ast.walk(root), key=lambda node: not isinstance(node, ast.Call))
        for node in calls_first:
            if isinstance(node, ast.Call) and (why := self._why_of_call(node)):
                return why
            if isinstance(node, ast.Yield | ast.YieldFrom) and not self._depth:
                return "a generator cannot leave compiled code"
        return None

    def _why_of_call(self, call: ast.Call) -> str | None:
        label, target = ast.unparse(call.func), references.uncompiled(self.resolve(call.func))
        if inner := self._nested.get(label):
            return (
                f"{IN_A_HELPER} `{label}` needs the interpreter"
                if any(map(self.why, statements_in(inner.body)))
                else None
            )
        if helpers := self.helpers_called_by(call):
            return (
                f"{IN_A_HELPER} `{label}` needs the interpreter"
                if all(helper.needs_the_interpreter for helper in helpers)
                else None
            )
        if target is UNKNOWN:
            is_compiled = not isinstance(call.func, ast.Attribute) or call.func.attr not in _methods_never_compiled()
        else:
            is_compiled = self.is_users(target) or _is_in_the_library(target)
        return None if is_compiled else f"`{label}` is not supported in compiled code"

    @property
    def needs_the_interpreter(self) -> bool:
        return any(map(self.why, statements_in(self.body)))

    def obstacles(self, in_loop: bool = False, seen: set["Predictor"] | None = None) -> Iterator[Obstacle]:
        """With those of its helpers."""
        seen = set() if seen is None else seen
        seen.add(self)
        loops = (s for s in statements_in(self.body) if isinstance(s, ast.For | ast.While))
        repeated = {inner for loop in loops for inner in statements_in(loop.body)}
        for statement in statements_in(self.body):
            is_repeated = in_loop or statement in repeated or isinstance(statement, ast.While)
            if self.is_report(statement):
                yield Obstacle(
                    self.span_of(statement),
                    f"`{ast.unparse(vars(statement)['value'].func)}` needs the interpreter",
                    is_repeated,
                )
            elif why := self.why(statement):
                yield Obstacle(self.span_of(statement), why, is_repeated)
            calls = (node for part in head_of(statement) for node in ast.walk(part) if isinstance(node, ast.Call))
            for helper in (helper for call in calls for helper in self.helpers_called_by(call)):
                yield from helper.obstacles(is_repeated, seen) if helper not in seen else ()

    def with_helpers(self) -> list["Predictor"]:
        found = [self]
        for own in found:
            calls = (node for statement in own.body for node in ast.walk(statement) if isinstance(node, ast.Call))
            found += dict.fromkeys(h for call in calls for h in own.helpers_called_by(call) if h not in found)
        return found

    # What is worth compiling

    def work_of(self, roots: Iterable[ast.AST]) -> Work:
        nodes = (node for root in roots if not isinstance(root, ast.Raise) for node in ast.walk(root))
        return functools.reduce(Work.plus, map(self._work_of, nodes), Work())

    def _work_of(self, node: ast.AST) -> Work:
        match node:
            case ast.For() | ast.While() | ast.comprehension():
                return Work(has_loop=True)
            case ast.Slice() | ast.MatMult():
                return Work(calls=1)
            case ast.BinOp() | ast.AugAssign() | ast.Compare():
                return Work(operators=1)
            case ast.Call(function):
                if helpers := self.helpers_called_by(node):
                    return max(helper.work for helper in helpers)
                if (target := self.resolve(function)) is UNKNOWN:
                    return Work(calls=hasattr(np.ndarray, function.attr) if isinstance(function, ast.Attribute) else 2)
                if any(target is own for own in FREE):
                    return Work()
                is_numpys = isinstance(target, np.ufunc) or str(getattr(target, "__module__", "")).startswith("numpy")
                return Work(calls=1) if is_numpys else Work(operators=1)
        return Work()

    @property
    def work(self) -> Work:
        if "_work" not in vars(self):
            self._work = Work()  # for a recursive function
            self._work = self.work_of(self.body)
        return self._work


def _key_of(function: FunctionType) -> tuple[int, int]:
    return id(function.__code__), id(function.__globals__)


def predictor_for(function: FunctionType, entry: FunctionType, text: str, known: Known) -> Predictor | None:
    """None if it has no source, or belongs to another package than `entry`, whose file has this `text`."""
    inner = inspect.unwrap(function)
    is_foreign = all(not isinstance(own, FunctionType) or is_foreign_code(own, entry) for own in (function, inner))
    if function is not entry and (is_foreign or registry.lookup(function) is not None):
        return None
    if not known.get(key := _key_of(function)):
        with suppress(CompileError):
            is_beside = function.__code__.co_filename == entry.__code__.co_filename
            known[key] = Predictor(function, text if is_beside else None, known)
    return known.get(key)


def _is_in_the_library(target: Any) -> bool:
    is_wrapper = type(target) in (functools.partial, np.vectorize) or references.is_under_errstate(target)
    is_listed = registry.lookup(target) is not None or errstate.is_handled(target) or target is np.errstate
    is_ufunc_method = isinstance(getattr(target, "__self__", None), np.ufunc)
    return (
        is_wrapper
        or is_listed
        or is_ufunc_method
        or is_prange(target)
        or is_record_class(target)
        or (isinstance(target, type) and not why_not_made(target))
        or bool(kind_of_stream(type(getattr(target, "__self__", None))))
        or any(target is own for own in _CONSUMERS)
    )


def _imported_by(statement: ast.stmt) -> Iterator[tuple[str, Any]]:
    """What is not loaded yet is nothing that can be compiled."""
    for alias in statement.names if isinstance(statement, ast.Import | ast.ImportFrom) else ():
        if isinstance(statement, ast.ImportFrom):
            module = sys.modules.get(statement.module or "") if not statement.level else None
            yield alias.asname or alias.name, vars(module).get(alias.name, UNKNOWN) if module else UNKNOWN
        else:
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            yield alias.asname or name, sys.modules.get(name, UNKNOWN)
