"""Stage one function for one set of example arguments, starting again whenever arrays turn out to need a region."""

import ast
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prong.abi import references, results
from prong.abi.signature.guards import Guard
from prong.abi.signature.overlap import overlaps
from prong.compiler.frontend import interfaces
from prong.compiler.frontend.boundary import Boundary
from prong.compiler.frontend.calls import Calls
from prong.compiler.frontend.comprehensions import Comprehensions
from prong.compiler.frontend.expressions import Expressions
from prong.compiler.frontend.library.python.big_integers.narrowing import for_merge
from prong.compiler.frontend.recursion import Recursion, Recursive, Restart
from prong.compiler.frontend.request import GENERAL, Request
from prong.compiler.frontend.statements import Statements
from prong.compiler.frontend.syntax.scopes import COMPREHENSION, Code
from prong.compiler.frontend.values.constants import NONE, lift
from prong.compiler.frontend.values.context import Context, Overlap, PathEnds, joined_regions
from prong.compiler.frontend.values.model import Value
from prong.compiler.frontend.values.views import Site, leaf_site
from prong.compiler.ir.function import Function
from prong.compiler.ir.nodes import Node
from prong.errors import Span


class Attempt(NamedTuple):
    """All that one attempt learned of the example's numbers and addresses. The same answers give the same code."""

    params: list[Node]
    slots: list[int]
    answers: dict[Node, bool]
    leaf_count: int
    written: list[int]
    overlaps: list[tuple[int, int]]


@dataclass(frozen=True)
class Staged:
    function: Function
    recipe: results.Recipe
    slots: list[int]  # for each parameter, its place among the raw values of the leaves
    guards: list[Guard]  # their leaves follow the arguments'
    written: list[int]  # leaves
    regions: dict[int, int]  # for each leaf that is in one, a number for it
    has_overlap: bool  # whether the example's arrays overlapped
    sources: list[tuple[str, str, range]]  # the user's functions: name, file and lines
    is_aligned: bool  # whether every element of the example's arrays is
    tables: dict[int, NDArray[Any]]  # by leaf, the contents that the code is compiled for
    constant_extents: dict[str, int]  # by name
    numbers: dict[Node, float]  # the example's, by parameter, if the code may make assumptions
    attempts: list[Attempt]
    unguarded: list[references.Attribute]  # such as `np.sin`, which is taken not to change while the process lives


@dataclass
class _Syntax:
    """Shared by the attempts, because sites are told apart by their syntax nodes."""

    codes: dict[tuple[ast.AST, FunctionType], Code] = field(default_factory=dict)
    synthesized: dict[ast.AST, ast.FunctionDef] = field(default_factory=dict)
    recursive: Recursive = field(default_factory=dict)
    unguarded: dict[tuple[int, str], references.Attribute] = field(default_factory=dict)


class Stager:
    """One attempt. It ties together the parts of the front end, which call each other through it."""

    def __init__(self, request: Request, regions: Sequence[frozenset[Site]], syntax: _Syntax) -> None:
        self.request, self._syntax = request, syntax
        self.context = Context(request, regions)
        self.boundary = Boundary(self.context, request)
        self.call_path: Site = ()
        self.expressions = Expressions(self)
        self.statements: interfaces.Statements = Statements(self, self.expressions)
        self._calls = Calls(self, self.expressions)
        self.comprehensions: interfaces.Comprehensions = Comprehensions(self, self.expressions)
        self._recursion = Recursion(self, syntax.recursive)
        self.calls: interfaces.Calls = self._calls
        self.recursion: interfaces.Recursion = self._recursion
        self.context.call, self.context.for_merge = self._calls.call, partial(for_merge, self.context)
        self.context.guard = lambda *place: self.boundary.guard(*place)  # a callee gets another boundary

    def read_unguarded(self, owner: object, name: str) -> Value:
        if not self.context.frame.code.is_library:
            self._syntax.unguarded[id(owner), name] = references.Attribute(owner, name)
        return lift(getattr(owner, name))

    def for_callee(self, regions: Sequence[frozenset[Site]]) -> "Stager":
        """Nobody tests a callee's assumptions, so it makes none."""
        stager = Stager(replace(self.request, specialization=GENERAL), regions, self._syntax)
        stager.recursion = self.recursion
        return stager

    def code_for(self, definition: ast.FunctionDef | ast.Lambda, function: FunctionType) -> Code:
        if (definition, function) not in self._syntax.codes:
            self._syntax.codes[definition, function] = Code(definition, function, getattr(definition, "name", "lambda"))
        return self._syntax.codes[definition, function]

    def synthesized(self, origin: ast.AST, make: Callable[[], ast.FunctionDef]) -> ast.FunctionDef:
        if origin not in self._syntax.synthesized:
            self._syntax.synthesized[origin] = make()
        return self._syntax.synthesized[origin]

    def run(self, known: Mapping[Hashable, Guard]) -> results.Recipe:
        """Globals that an earlier attempt found are declared first, since one in a region must join it at entry."""
        function = self.request.function
        self.context.builder.span = Span(
            function.__code__.co_filename, function.__code__.co_firstlineno, function.__name__
        )
        arguments = {name: self.boundary.argument(name, value) for name, value in self.request.arguments.items()}
        for identity, guard in known.items():
            self.boundary.guard(identity, guard.name, guard.read)
        result: Value = NONE
        with suppress(PathEnds):
            result = self.recursion.call(self, self._calls.prepare(function)[0], arguments)
        self.context.function.callees = self._recursion.functions_called_by(self.context.function)
        return self.boundary.returned(result)


def stage(request: Request) -> Staged:
    regions: list[frozenset[Site]] = []
    known: dict[Hashable, Guard] = {}
    syntax, attempts = _Syntax(), []
    is_final = False
    while not is_final:
        stager, is_final = Stager(request, regions, syntax), True
        context, leaves, written, pairs = stager.context, stager.boundary.leaves, [], []
        try:
            recipe = stager.run(known)
            written = [k for k in range(len(leaves)) if leaf_site(k) in context.written_sites]
            pairs = overlaps(leaves, written)
            for sites in (frozenset(map(leaf_site, pair)) for pair in pairs):
                if not any(sites <= region for region in regions):
                    regions, is_final = joined_regions(regions, sites), False
        except Overlap as overlap:
            regions, is_final = joined_regions(regions, overlap.sites), False
        except Restart:
            is_final = False
        known = {identity: guard for identity, (guard, _) in stager.boundary.guards.items()}
        params = list(context.hints or ())
        slots = stager.boundary.slots
        attempts.append(Attempt(params, slots[: len(params)], dict(context.answers), len(leaves), written, pairs))
    numbers = {k: number for number, region in enumerate(regions) for k in range(len(leaves)) if leaf_site(k) in region}
    sources = [
        (code.name, code.function.__code__.co_filename, code.lines)
        for code in syntax.codes.values()
        if not code.is_library and code.name != COMPREHENSION
    ]
    is_aligned = all(leaf.flags.aligned and not leaf.dtype.names for leaf in leaves if isinstance(leaf, np.ndarray))
    tables = stager.boundary.fix_tables({*written, *numbers}) if request.specialization.fixes_tables else {}
    return Staged(
        context.function,
        recipe,
        slots,
        list(known.values()),
        written,
        numbers,
        bool(pairs),
        sources,
        is_aligned,
        tables,
        stager.boundary.constant_extents,
        dict(context.hints or {}),
        attempts,
        list(syntax.unguarded.values()),
    )
