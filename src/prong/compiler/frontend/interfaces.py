"""What the parts of the front end need of each other. They call one another through the stager, as syntax nests."""

import ast
from collections.abc import Callable, Collection, Hashable, Sequence
from contextlib import AbstractContextManager
from types import FunctionType
from typing import Protocol

from prong.compiler.frontend.boundary import Boundary
from prong.compiler.frontend.request import Request
from prong.compiler.frontend.sizes import Budget
from prong.compiler.frontend.syntax.scopes import Code
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Frame, Value
from prong.compiler.frontend.values.views import Site
from prong.compiler.ir.nodes import Node
from prong.errors import CompileError


class Calls(Protocol):
    def evaluate(self, node: ast.Call, is_statement: bool = False) -> Value: ...
    def keywords(self, node: ast.Call, values: Sequence[Value]) -> dict[str, Value]: ...
    def inline(self, code: Code, arguments: dict[str, Value], parent: Frame | None = None) -> Value: ...


class Statements(Protocol):
    def block(self, block: Sequence[ast.stmt], live_after: Collection[str]) -> None: ...
    def resume(self, block: Sequence[ast.stmt], live_after: Collection[str]) -> None: ...
    def assign(self, target: ast.expr, value: Value) -> None: ...
    def flag(self, name: str) -> Node: ...
    def set_flags(self, value: Node, *names: str) -> None: ...
    def keep_only(self, live: Collection[str]) -> None: ...
    def qualified(self, name: str) -> str: ...


class Comprehensions(Protocol):
    def call(self, builtin: object, node: ast.Call) -> Value | None: ...
    def leading_arguments(self, function: Value, call: ast.Call) -> list[Value]: ...
    def evaluate(
        self, node: ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp, as_list: bool = False
    ) -> Value: ...


class Recursion(Protocol):
    budget: Budget

    @property
    def is_in_callee(self) -> bool: ...
    def call(self, stager: "Stager", code: Code, arguments: dict[str, Value], parent: Frame | None = None) -> Value: ...


class Stager(Protocol):
    request: Request
    context: Context
    boundary: Boundary
    call_path: Site
    calls: Calls
    statements: Statements
    comprehensions: Comprehensions
    recursion: Recursion
    second_tries: set[ast.AST]  # statements that an earlier attempt found should be compiled in their other way
    refusals: list[CompileError]  # that a survey has gone past

    def code_for(self, definition: ast.FunctionDef | ast.Lambda, function: FunctionType) -> Code: ...
    def unrolled(self, path: Site, position: int) -> AbstractContextManager[None]: ...

    def synthesized(self, origin: Hashable, make: Callable[[], ast.FunctionDef]) -> ast.FunctionDef: ...
    def read_unguarded(self, owner: object, name: str) -> Value: ...
    def for_callee(self, regions: Sequence[frozenset[Site]]) -> "Stager": ...
