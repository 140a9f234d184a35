"""Cut statements or an expression out as a function of the names that they read, and write the code that calls it.

    x = a[i] * w                 def piece(a, i, w):             $out = site(a, i, w)
    if x > 1: break                  x = a[i] * w                if $out is Declined: <the statements>
                                     if x > 1: return 1, x       elif $out[0] == 1: _, x = $out; break
                                     return 0, x                 else: _, x = $out

A piece leaves by *exits*: its end, and each statement that it leaves to the residual.
"""

import ast
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from types import CodeType, FunctionType
from typing import NamedTuple

from prong.abi import set_constants
from prong.abi.artifact import Terms
from prong.compiler.frontend.syntax import scopes
from prong.compiler.frontend.syntax.source import GIVEN_DEFINITION, MaybeUnbound
from prong.compiler.splitting import syntax
from prong.compiler.splitting.liveness import Liveness, reads_in
from prong.compiler.splitting.prediction import Predictor
from prong.compiler.splitting.syntax import Block, statements

_CALL = """
try:
    own_out = ARGUMENTS
except own_NameError:
    own_out = ()
    ONE_BY_ONE
if own_out is not own_Declined:
    try:
        own_out = SITE(*own_out)
    except own_BaseException as own_error:
        own_merge_frame(own_error)
        raise
"""
_ONE = """
try:
    own_out += (NAME,)
except own_NameError:
    own_out += (own_UNBOUND,)
"""


@dataclass(frozen=True)
class Piece:
    site: str  # the name of the residual's cell that holds it
    function: FunctionType
    terms: Terms
    is_heavy: bool
    is_first: bool  # its arguments are the function's own
    has_side_exits: bool


class Exit(NamedTuple):
    names: list[str]  # that it hands back
    then: Block  # what the residual does next


@dataclass
class Cutter:
    predictor: Predictor
    liveness: Liveness
    pieces: list[Piece] = field(default_factory=list)

    def inputs_of(self, roots: Sequence[ast.AST], live: Collection[str]) -> list[str]:
        predictor = self.predictor
        mentioned = reads_in(roots).union(scopes.assigned_in(roots))
        outer = {*predictor.outer_names, *predictor.function.__code__.co_freevars}
        return sorted(name for name in mentioned if name in outer or (name in predictor.locals and name in live))

    def expression(self, node: ast.expr, fallback: ast.expr, live: Collection[str], terms: Terms) -> ast.expr:
        inputs, is_heavy = self.inputs_of([node], live), self.predictor.work_of([node]).is_heavy
        site = self._add([syntax.placed(ast.Return(node), node)], inputs, terms, is_heavy)
        call = ast.Call(ast.Name(site, ast.Load()), syntax.names(inputs, node).elts, [])
        template = "own_value if WANTED and (own_value := CALL) is not own_Declined else FALLBACK"
        return syntax.expression(
            template, node, WANTED=_wanted(inputs, is_heavy, node), CALL=syntax.placed(call, node), FALLBACK=fallback
        )

    def run(self, run: Block, fallback: Block, terms: Terms) -> Block:
        """Whole statements."""
        return self.call(run, run, [], {}, [], fallback, terms)

    def call(
        self,
        original: Block,
        body: Block,
        bounds: list[str],
        side_exits: Mapping[ast.stmt, Block],
        at_end: Block,
        fallback: Block,
        terms: Terms,
        counter: str = "",
    ) -> Block:
        """`body` does the work of `original`, and leaves each of `side_exits` to the block that goes with it.

        `bounds` are its further inputs, and `counter` is a further output.
        """
        at, liveness, kept = original[0], self.liveness, _up_to(side_exits, original)
        assigned, inputs = frozenset(scopes.assigned_in(kept)), [*self.inputs_of(kept, liveness.before[at]), *bounds]
        exits: list[Exit] = []

        def leave(node: ast.stmt, live: Collection[str], then: Block, value: ast.expr | None = None) -> Block:
            names = [*sorted(assigned.intersection(live)), *[counter] * bool(counter)]
            items = [
                ast.Constant(len(exits)),
                *syntax.names(names, node, cls=MaybeUnbound).elts,
                *filter(None, [value]),
            ]
            exits.append(Exit([*names, *["$value"] * bool(value)], then))
            return [syntax.placed(ast.Return(ast.Tuple(items, ast.Load())), node)]

        def rewritten(block: Block, in_loop: bool) -> Block:
            new: Block = []
            for statement in block:
                if statement in side_exits:
                    return new + leave(statement, liveness.before[statement], side_exits[statement])
                if isinstance(statement, ast.Return):
                    result = statement.value or ast.Constant(None)
                    return new + leave(
                        statement, liveness.on_error[statement], statements("return own_value", statement), result
                    )
                if isinstance(statement, ast.Break | ast.Continue) and not in_loop:
                    return new + leave(statement, liveness.before[statement], [statement])
                new.append(_with_blocks(statement, rewritten, in_loop))
            return new

        body = rewritten(body, False)
        if not scopes.always_leaves(body):
            body += leave(original[-1], liveness.after[original[-1]], at_end)
        terms = terms._replace(names_matter=terms.is_caught and bool(assigned & liveness.on_error[at]))
        is_heavy = self.predictor.work_of(original).is_heavy
        site = self._add(body, inputs, terms, is_heavy, at in self.predictor.body[:2] and not counter, bool(counter))
        call = statements(
            _CALL,
            at,
            ARGUMENTS=syntax.expression(
                "ALL if WANTED else own_Declined",
                at,
                ALL=syntax.names(inputs, at),
                WANTED=_wanted(inputs, is_heavy, at),
            ),
            ONE_BY_ONE=[line for name in inputs for line in statements(_ONE, at, NAME=name)],
            SITE=site,
        )
        return call + statements(
            "if own_out is own_Declined: FALLBACK\nelse: EXITS",
            at,
            FALLBACK=fallback,
            EXITS=_dispatch(exits, inputs, at),
        )

    def _add(
        self,
        body: Block,
        inputs: Sequence[str],
        terms: Terms,
        is_heavy: bool,
        is_first: bool = False,
        has_side_exits: bool = False,
    ) -> str:
        whole, (definition,) = self.predictor.function, statements("def piece(): BODY", body[0], BODY=body)
        assert isinstance(definition, ast.FunctionDef)
        definition.name, definition.args.args = (
            self.predictor.name,
            [syntax.placed(ast.arg(name), body[0]) for name in inputs],
        )
        definition.end_lineno, definition.end_col_offset = max((s.end_lineno or 0, s.end_col_offset or 0) for s in body)
        module = compile(ast.Module([definition], []), whole.__code__.co_filename, "exec", dont_inherit=True)
        code = next(part for part in module.co_consts if isinstance(part, CodeType))
        function = FunctionType(set_constants.with_those_of(whole.__code__, code), whole.__globals__)
        function.__qualname__, vars(function)[GIVEN_DEFINITION] = whole.__qualname__, definition
        self.pieces.append(
            Piece(
                f"$site{len(self.pieces)}", function, terms._replace(is_piece=True), is_heavy, is_first, has_side_exits
            )
        )
        return self.pieces[-1].site


def _up_to(exits: Collection[ast.stmt], block: Block) -> Block:
    kept = takewhile(lambda statement: statement not in exits, block)
    return [_with_blocks(statement, lambda inner, _: _up_to(exits, inner), False) for statement in kept]


def _with_blocks(statement: ast.stmt, rewrite: Callable[[Block, bool], Block], in_loop: bool) -> ast.stmt:
    if not any(syntax.blocks_of(statement)):
        return statement
    is_loop = isinstance(statement, ast.For | ast.While)
    return syntax.with_parts(statement, lambda block, name: rewrite(block, in_loop or (is_loop and name == "body")))


def _wanted(inputs: Sequence[str], is_heavy: bool, at: ast.AST) -> ast.expr:
    """Light work is compiled only for arrays."""
    tests = [] if is_heavy else [syntax.expression("own_type(NAME) is own_ndarray", at, NAME=name) for name in inputs]
    return syntax.placed(
        ast.BoolOp(ast.Or(), tests) if tests[1:] else tests[0] if tests else ast.Constant(is_heavy), at
    )


def _dispatch(exits: Sequence[Exit], inputs: Collection[str], at: ast.AST) -> Block:
    """Only a name that went in can come out unbound."""
    chain: Block = []
    for tag, (names, then) in reversed([*enumerate(exits)]):
        taken = statements(
            "TARGETS = own_out; del own_out", at, TARGETS=syntax.names(["$tag", *names], at, ast.Store())
        )
        taken += [
            line
            for name in names
            if name in inputs
            for line in statements("if NAME is own_UNBOUND: del NAME", at, NAME=name)
        ]
        taken += then
        chain = (
            statements(f"if own_out[0] == {tag}: TAKEN\nelse: OTHERS", at, TAKEN=taken, OTHERS=chain)
            if chain
            else taken
        )
    return chain
