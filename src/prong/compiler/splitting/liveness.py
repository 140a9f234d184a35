"""Which locals may be read later, in a function that may use all of Python."""

import ast
from collections.abc import Iterable, Iterator, Sequence

from prong.compiler.frontend.syntax.scopes import COMPREHENSIONS, Names, assigned_in, own_nodes

_AT_ONCE = ("sum", "min", "max", "any", "all", "list", "tuple", "set", "dict", "sorted")  # use up a generator


def reads_in(roots: Iterable[ast.AST | None]) -> Names:
    nodes = [node for root in roots if root is not None for node in ast.walk(root)]
    names = [node.target if isinstance(node, ast.AugAssign) else node for node in nodes if _may_read(node)]
    return frozenset(node.id for node in names if isinstance(node, ast.Name))


def _may_read(node: ast.AST) -> bool:
    return not isinstance(getattr(node, "ctx", None), ast.Store)


def assigned_in_comprehensions(roots: Iterable[ast.AST]) -> Names:
    """By `:=`, which binds in the function round them."""
    inner = (part for node in own_nodes(roots) if isinstance(node, COMPREHENSIONS) for part in _outside_lambdas(node))
    return frozenset(node.target.id for node in inner if isinstance(node, ast.NamedExpr))


def _outside_lambdas(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in () if isinstance(node, ast.Lambda) else ast.iter_child_nodes(node):
        yield from _outside_lambdas(child)


def kept_in_python(body: Sequence[ast.stmt]) -> Names:
    """The names that no piece may assign: a nested scope may use them at any time, or their very object is altered."""
    nodes = [node for statement in body for node in ast.walk(statement)]
    used_up, altered = set(), set()
    for node in nodes:
        match node:
            case ast.Call(ast.Name(name), [first, *_]) if name in _AT_ONCE:
                used_up.add(first)
            case ast.Call(ast.Attribute(ast.Constant(str()), "join"), [first]):
                used_up.add(first)
            case ast.Attribute(ast.Name(name), "setflags" | "flags" | "resize") | ast.Attribute(
                ast.Name(name), "shape" | "dtype", ast.Store()
            ):
                altered.add(name)  # a piece may give one object for an array and a view of all of it
    scopes = (node for node in nodes if not (node in used_up and isinstance(node, ast.GeneratorExp)))
    return assigned_in_comprehensions(body).union(altered, *map(_captured_by, scopes))


def _captured_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Nonlocal):
        yield from node.names
    elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        body = node.body if isinstance(node.body, list) else [node.body]
        own = {*(part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)), *assigned_in(body)}
        yield from reads_in(body) - own
    elif isinstance(node, ast.GeneratorExp):
        yield from reads_in([node]).difference(assigned_in(clause.target for clause in node.generators))
    elif isinstance(node, ast.ClassDef):
        yield from reads_in([node])


def open_to_libraries(body: Sequence[ast.stmt]) -> Names:
    """`numexpr.evaluate("a * b")` and `frame.query("x > @limit")` look into their caller's frame."""
    calls = (node for statement in body for node in ast.walk(statement) if isinstance(node, ast.Call))
    is_peeking = any(
        getattr(call.func, "attr", getattr(call.func, "id", "")) in ("evaluate", "query", "eval", "bmat")
        for call in calls
    )
    return frozenset(
        node.id for statement in body for node in ast.walk(statement) if is_peeking and isinstance(node, ast.Name)
    )


class Liveness:
    def __init__(self, body: Sequence[ast.stmt], always: Names) -> None:
        self.before: dict[ast.stmt, Names] = {}
        self.after: dict[ast.stmt, Names] = {}
        self.on_error: dict[ast.stmt, Names] = {}  # where a `try` or a `with` of this function would go on
        self._always = always
        self._block(body, always, (always, always), frozenset())

    def _block(self, block: Sequence[ast.stmt], live: Names, exits: tuple[Names, Names], on_error: Names) -> Names:
        """`exits` are the names that are live where a `break` and a `continue` go."""
        for statement in reversed(block):
            self.after[statement], self.on_error[statement] = live, on_error
            live = self.before[statement] = self._statement(statement, live, exits, on_error) | on_error | self._always
        return live

    def _statement(self, statement: ast.stmt, live: Names, exits: tuple[Names, Names], on_error: Names) -> Names:
        def block(statements: Sequence[ast.stmt], after: Names = live, also: Names = frozenset()) -> Names:
            return self._block(statements, after, exits, on_error | also)

        match statement:
            case ast.If(test, body, orelse):
                return reads_in([test]) | block(body) | block(orelse)
            case ast.For() | ast.While():
                target = statement.target if isinstance(statement, ast.For) else None
                head = block(statement.orelse) | reads_in([target or getattr(statement, "test", None)])
                head |= self.before.get(statement.body[0], frozenset()).difference(_bound_by(target))
                while not head >= (
                    inside := self._block(statement.body, head, (live, head), on_error).difference(_bound_by(target))
                ):
                    head |= inside
                return head | reads_in([getattr(statement, "iter", None)])
            case ast.Try() | ast.TryStar():
                last = block(statement.finalbody)
                cleanup = reads_in(statement.finalbody)
                handlers = (reads_in([own.type]) | block(own.body, last, cleanup) for own in statement.handlers)
                return block(statement.body, block(statement.orelse, last, cleanup), cleanup.union(*handlers))
            case ast.With(items, body):
                return reads_in(items) | block(body, also=live)
            case ast.Match(subject, cases):
                return live.union(
                    reads_in([subject]), *(reads_in([case.pattern, case.guard]) | block(case.body) for case in cases)
                )
            case ast.Break() | ast.Continue():
                return exits[isinstance(statement, ast.Continue)]
            case ast.Return() | ast.Raise():
                return reads_in([statement])
            case ast.Assign(targets):
                return live.difference(*map(_bound_by, targets)) | reads_in([statement])
            case ast.AnnAssign(target, _, ast.expr()):
                return live.difference(_bound_by(target)) | reads_in([statement])
        return live | reads_in([statement])


def _bound_by(target: ast.expr | None) -> list[str]:
    """Surely, unlike a `:=` in an index."""
    if isinstance(target, ast.Tuple | ast.List):
        return [name for part in target.elts for name in _bound_by(part)]
    if isinstance(target, ast.Starred):
        return _bound_by(target.value)
    return [target.id] if isinstance(target, ast.Name) else []
