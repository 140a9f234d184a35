"""Turn a generator's body into a function that runs to the next `yield`, and keeps its place in a variable.

    while i < n:                             at, AT = AT, -1
        yield i                              if at >= 0:
        i += 1                                   while at == 1 or i < n:
                                                     if at == 0: AT = 1; return i
                                                     if at == 1: at = 0
                                                     if at == 0: i += 1
                                             return DONE

`at` is the number of the `yield` that it is on its way back to, and 0 once it runs. So control stays structured.
"""

import ast
import copy
import itertools
from collections.abc import Iterator, Sequence

from prong.compiler.frontend.syntax.desugaring import assignment, call, constant, load, located
from prong.compiler.frontend.values import intrinsics

PLACE = ".place"  # the variable that is kept: 0 before the start, and -1 while it runs and after its end
_AT = ".at"
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)


class Unsupported(Exception):
    def __init__(self, node: ast.stmt) -> None:
        self.node = node


def yields_in(*roots: ast.AST) -> list[ast.AST]:
    found, stack = [], list(roots)
    while stack:
        node = stack.pop()
        found += [node] * isinstance(node, ast.Yield | ast.YieldFrom)
        stack += () if isinstance(node, _SCOPES) else ast.iter_child_nodes(node)
    return found


def with_plain_yields(block: Sequence[ast.stmt]) -> list[ast.stmt]:
    """Each `yield` becomes a statement of its own, with nothing round it but `if` and `while`."""
    return [located(new, old) for old in block for new in (_plain(old) if yields_in(old) else [old])]


def _plain(statement: ast.stmt) -> Iterator[ast.stmt]:
    place = f"{statement.lineno}.{statement.col_offset}"
    match statement:
        case ast.Expr(ast.Yield(value)) if not (value and yields_in(value)):
            yield statement
        case ast.Expr(ast.YieldFrom(source)):
            item = f".yielded{place}"
            loop = ast.For(ast.Name(item, ast.Store()), source, [ast.Expr(ast.Yield(load(item)))], [])
            yield from _plain(located(loop, statement))
        case ast.For(target, source, body, orelse) if not yields_in(source):
            iterator, item = f".iterator{place}", f".item{place}"
            taken = ast.NamedExpr(ast.Name(item, ast.Store()), call(intrinsics.advance, load(iterator)))
            test = ast.Compare(taken, [ast.IsNot()], [constant(intrinsics.DONE)])
            first = located(ast.Assign([target], call(intrinsics.not_done, load(item))), statement)
            yield assignment(iterator, call(iter, source))
            yield ast.While(test, [first, *with_plain_yields(body)], with_plain_yields(orelse))
        case ast.While(test, body, orelse) | ast.If(test, body, orelse) if not yields_in(test):
            own = copy.copy(statement)
            own.body, own.orelse = with_plain_yields(body), with_plain_yields(orelse)
            yield own
        case _:
            raise Unsupported(statement)


def resuming(block: Sequence[ast.stmt], origin: ast.AST) -> list[ast.stmt]:
    """The body of that function, for a block that `with_plain_yields` has given."""
    body = _Machine().block(block)
    start = [assignment(_AT, load(PLACE)), assignment(PLACE, constant(-1))]
    whole = [*start, ast.If(_at(ast.GtE(), 0), body, []), ast.Return(constant(intrinsics.DONE))]
    return [located(statement, origin) for statement in whole]


def _at(op: ast.cmpop, number: int) -> ast.expr:
    return ast.Compare(load(_AT), [op], [constant(number)])


def _within(numbers: range) -> ast.expr:
    return ast.BoolOp(ast.And(), [_at(ast.GtE(), numbers.start), _at(ast.Lt(), numbers.stop)])


def _or_running(numbers: range, test: ast.expr) -> ast.expr:
    return ast.BoolOp(ast.Or(), [_within(numbers), ast.BoolOp(ast.And(), [_at(ast.Eq(), 0), test])])


class _Machine:
    def __init__(self) -> None:
        self._next = 1

    def block(self, block: Sequence[ast.stmt]) -> list[ast.stmt]:
        result: list[ast.stmt] = []
        for suspends, run in itertools.groupby(block, lambda statement: bool(yields_in(statement))):
            statements = list(run)
            if suspends:
                result += [located(new, old) for old in statements for new in self._statement(old)]
            else:
                result.append(located(ast.If(_at(ast.Eq(), 0), list(map(_ending, statements)), []), statements[0]))
        return result

    def _numbered(self, block: Sequence[ast.stmt]) -> tuple[list[ast.stmt], range]:
        first = self._next
        return self.block(block), range(first, self._next)

    def _statement(self, statement: ast.stmt) -> list[ast.stmt]:
        if isinstance(statement, ast.Expr):
            number, self._next = self._next, self._next + 1
            value = getattr(statement.value, "value", None) or constant(None)
            leave = [assignment(".yielded", value), assignment(PLACE, constant(number)), ast.Return(load(".yielded"))]
            return [
                ast.If(_at(ast.Eq(), 0), leave, []),
                ast.If(_at(ast.Eq(), number), [assignment(_AT, constant(0))], []),
            ]
        assert isinstance(statement, ast.If | ast.While)
        (body, inside), (orelse, _) = self._numbered(statement.body), self._numbered(statement.orelse)
        return [type(statement)(_or_running(inside, statement.test), body, orelse)]


def _ending(statement: ast.stmt) -> ast.stmt:
    """With DONE for what any `return` in it gives."""
    if isinstance(statement, ast.Return):
        done = ast.Tuple([statement.value or constant(None), constant(intrinsics.DONE)], ast.Load())
        return located(ast.Return(ast.Subscript(done, constant(1), ast.Load())), statement)
    if isinstance(statement, _SCOPES):
        return statement
    own = copy.copy(statement)
    for name in ("body", "orelse", "finalbody", "handlers"):
        if hasattr(own, name):
            setattr(own, name, list(map(_ending, getattr(own, name))))
    return own
