"""Rewrite a function to try a piece for each run of statements, then for each statement, then each expression."""

import __future__

import ast
import copy
from collections.abc import Iterator
from itertools import groupby
from types import CodeType
from typing import NamedTuple

import numpy as np

from prong.abi import references, set_constants
from prong.abi.artifact import Terms
from prong.abi.results import Declined
from prong.compiler.frontend.syntax import scopes
from prong.compiler.pipeline import deep_stack
from prong.compiler.splitting import side_exits, syntax
from prong.compiler.splitting.liveness import Liveness, kept_in_python, open_to_libraries, reads_in
from prong.compiler.splitting.pieces import Cutter, Piece
from prong.compiler.splitting.prediction import FREE, UNKNOWN, Predictor, Work
from prong.compiler.splitting.syntax import Block
from prong.errors import frames

ROUTE, ROUTE_CAUGHT = "$route", "$route_caught"  # the residual's cells that give a helper's own residual
CONSTANTS = {
    **{f"${held.__name__}": held for held in (type, range, min, NameError, BaseException, np.ndarray, Declined)},
    "$UNBOUND": references.UNBOUND,
    "$merge_frame": frames.merge_piece_frame,
}
_SEE_THE_FRAME = {
    "locals",
    "vars",
    "dir",
    "eval",
    "exec",
    "breakpoint",
    "set_trace",
    "currentframe",
    "_getframe",
    "f_locals",
}
_CONDITIONAL = (ast.BoolOp, ast.IfExp, ast.NamedExpr, ast.Lambda, ast.Await)


class Residual(NamedTuple):
    code: CodeType  # its free variables are the function's, the `CONSTANTS`, the routes and the pieces' sites
    pieces: list[Piece]


@deep_stack()
def split(predictor: Predictor, terms: Terms, was_tried_whole: bool) -> Residual | None:
    """None if the function had better run as it is."""
    code = predictor.function.__code__
    if not _SEE_THE_FRAME.isdisjoint(_names_in(code)):
        return None
    splitter = _Splitter(predictor, was_tried_whole)
    body = splitter.block(predictor.body, terms)
    if not splitter.cutter.pieces and not splitter.routes:
        return None
    sites = [piece.site for piece in splitter.cutter.pieces]
    return Residual(_compiled(predictor, body, [*CONSTANTS, ROUTE, ROUTE_CAUGHT, *sites]), splitter.cutter.pieces)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    yield from (name for inner in code.co_consts if isinstance(inner, CodeType) for name in _names_in(inner))


def _compiled(predictor: Predictor, body: Block, cells: list[str]) -> CodeType:
    original, at = predictor.function.__code__, predictor.definition
    outer, inner = syntax.statements("def outer(): BODY\ndef residual(): BODY", at, BODY=body)
    assert isinstance(outer, ast.FunctionDef) and isinstance(inner, ast.FunctionDef)
    inner.name, inner.args = "$residual", copy.copy(at.args)
    inner.args.defaults, inner.args.kw_defaults = [], [None] * len(at.args.kwonlyargs)
    # A name stays a local though the statement that made it one can never run, and has been left out.
    inner.body = [
        *body,
        *(line for name in sorted(predictor.locals) for line in syntax.statements("if False: del NAME", at, NAME=name)),
    ]
    outer.args.args, outer.body = (
        [syntax.placed(ast.arg(name), at) for name in (*original.co_freevars, *cells)],
        [inner],
    )
    flags = original.co_flags & __future__.annotations.compiler_flag
    code = compile(ast.Module([outer], []), original.co_filename, "exec", flags, dont_inherit=True)
    for name in ("outer", "$residual"):
        code = next(part for part in code.co_consts if isinstance(part, CodeType) and part.co_name == name)
    code = _renamed(code, code.co_qualname, original.co_qualname).replace(co_name=original.co_name)
    return set_constants.with_those_of(original, code)


def _renamed(code: CodeType, old: str, new: str) -> CodeType:
    """Nested functions and classes keep their qualified names."""

    def constant(held: object) -> object:
        if isinstance(held, CodeType):
            return _renamed(held, old, new)
        return held.replace(old, new, 1) if isinstance(held, str) and held.startswith(old) else held

    return code.replace(
        co_qualname=code.co_qualname.replace(old, new, 1), co_consts=tuple(map(constant, code.co_consts))
    )


class _Splitter:
    def __init__(self, predictor: Predictor, was_tried_whole: bool = False) -> None:
        self._predictor, self._was_tried_whole = predictor, was_tried_whole
        self._kept = kept_in_python(predictor.body) & predictor.locals
        self._liveness = Liveness(predictor.body, self._kept | open_to_libraries(predictor.body))
        self.cutter, self.routes = Cutter(predictor, self._liveness), 0
        self._runs: dict[tuple[ast.stmt, ...], Block] = {}
        self._statements: dict[ast.stmt, Block] = {}

    def _stays_itself(self, statement: ast.stmt) -> bool:
        binds = isinstance(
            statement, ast.FunctionDef | ast.Import | ast.ImportFrom | ast.Delete | ast.Global | ast.Nonlocal
        )
        return binds or bool(
            self._predictor.why(statement) or self._kept.intersection(scopes.assigned_in(syntax.head_of(statement)))
        )

    def _stays(self, statement: ast.stmt) -> bool:
        return any(map(self._stays_itself, syntax.statements_in([statement])))

    def _is_an_exit(self, statement: ast.stmt) -> bool:
        """Call-outs too, since they may be why the loop is not compiled whole."""
        inside = syntax.statements_in([statement])
        return self._stays(statement) or isinstance(statement, ast.Raise) or any(map(self._predictor.is_report, inside))

    def block(self, block: Block, terms: Terms) -> Block:
        new: Block = []
        for stays, group in groupby(block, lambda own: self._stays(own) or self._predictor.is_report(own)):
            run = list(group)
            new += [line for own in run for line in self._statement(own, terms)] if stays else self._run(run, terms)
        return new

    def _run(self, run: Block, terms: Terms) -> Block:
        if (*run,) not in self._runs:
            is_worthwhile = self._predictor.work_of(run).is_worth_a_piece and not isinstance(run[0], ast.Raise)
            if run[1:]:
                fallback = [line for statement in run for line in self._run([statement], terms)]
            else:
                fallback = self._statement(run[0], terms, was_tried=is_worthwhile)
            is_known = self._was_tried_whole and run == self._predictor.body
            is_the_same = sum(self._predictor.work_of([own]) != Work() for own in run) == 1 and run[1:]
            self._runs[(*run,)] = (
                self.cutter.run(run, fallback, terms)
                if is_worthwhile and not is_known and not is_the_same
                else fallback
            )
        return self._runs[(*run,)]

    def _statement(self, statement: ast.stmt, terms: Terms, was_tried: bool = False) -> Block:
        """Python runs it, and tries pieces for its parts."""
        if statement in self._statements:
            return self._statements[statement]
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Raise | ast.Assert):
            return [statement]
        is_loop = isinstance(statement, ast.For | ast.While)
        catches = isinstance(statement, ast.Try | ast.TryStar) or self._predictor.may_swallow_errors(statement)
        inside = terms._replace(in_loop=terms.in_loop or is_loop, is_caught=terms.is_caught or catches)
        live = self._liveness.before[statement] | reads_in(syntax.head_of(statement))
        is_simple = was_tried and isinstance(statement, ast.Assign | ast.Return | ast.Expr)
        own = inside if isinstance(statement, ast.While) else terms
        new = syntax.with_parts(
            statement,
            lambda block, _: self.block(block, inside),
            lambda part: self._expression(part, live, own, may_be_piece=not is_simple),
        )
        self._statements[statement] = [new]
        exits = side_exits.exits_of(statement, self._is_an_exit, self._stays_itself)
        if exits and isinstance(statement, ast.For | ast.While) and self._predictor.resolve(ast.Name("range")) is range:
            rests = {at: [line for own in blocks for line in self.block(own, inside)] for at, blocks in exits.items()}
            self._statements[statement] = side_exits.with_side_exits(self.cutter, statement, rests, new, terms)
        return self._statements[statement]

    def _expression(
        self, node: ast.expr, live: frozenset[str] | None, terms: Terms, may_be_piece: bool = True
    ) -> ast.expr:
        """`live` is None inside a comprehension, where nothing can be assigned."""
        if isinstance(node, ast.Lambda):
            return node
        is_piece = live is not None and may_be_piece and self._is_worth_a_piece(node)
        inner = None if isinstance(node, scopes.COMPREHENSIONS) or is_piece else live
        new = syntax.with_parts(node, lambda block, _: block, lambda part: self._expression(part, inner, terms))
        if isinstance(node, ast.Call) and isinstance(new, ast.Call) and self._is_worth_routing(node):
            new.func = syntax.expression(
                "ROUTE(FUNCTION)", node.func, ROUTE=ROUTE_CAUGHT if terms.is_caught else ROUTE, FUNCTION=new.func
            )
            self.routes += 1
        return self.cutter.expression(node, new, live, terms) if is_piece and live is not None else new

    def _is_worth_a_piece(self, node: ast.expr) -> bool:
        """All its names are read before it starts, so it must be sure to read them."""
        if not isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare | ast.Call):
            return False
        if isinstance(node, ast.Call) and any(self._predictor.resolve(node.func) is own for own in FREE):
            return False
        is_conditional = any(
            isinstance(part, _CONDITIONAL) or len(getattr(part, "ops", ())) > 1 for part in ast.walk(node)
        )
        return (
            not is_conditional
            and not self._predictor.why_of_expression(node)
            and self._predictor.work_of([node]).is_worth_a_piece
        )

    def _is_worth_routing(self, call: ast.Call) -> bool:
        predictor = self._predictor
        target = predictor.resolve(call.func)
        if isinstance(call.func, ast.Name) and target is UNKNOWN:
            return True  # a function that was passed in, or made here
        original = references.uncompiled(target)
        if original is not target:  # through its decorator, it would fill the C stack
            return getattr(original, "__code__", None) is predictor.function.__code__
        return any(map(_has_heavy_pieces, predictor.helpers_called_by(call)))


def _has_heavy_pieces(helper: Predictor) -> bool:
    if helper.has_heavy_pieces is None:
        helper.has_heavy_pieces = False  # for a recursive function
        splitter = _Splitter(helper)
        splitter.block(helper.body, Terms())
        helper.has_heavy_pieces = splitter.routes > 0 or any(piece.is_heavy for piece in splitter.cutter.pieces)
    return helper.has_heavy_pieces
