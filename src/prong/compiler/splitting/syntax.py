"""Build and copy syntax trees. The names that a residual adds start with `$`, so none can be the program's."""

import ast
import copy
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

Block = list[ast.stmt]
N = TypeVar("N", bound=ast.AST)
_OWN = "own_"  # in a template, for `$`


def statements(template: str, at: ast.AST, **holes: Any) -> Block:
    """A name in `holes` stands for an expression; or, if it is a statement by itself, for a block."""

    class Filler(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> Any:
            hole = holes.get(node.id, node.id.replace(_OWN, "$", node.id.startswith(_OWN)))
            return ast.copy_location(ast.Name(hole, node.ctx), at) if isinstance(hole, str) else hole

        def visit_Expr(self, node: ast.Expr) -> Any:
            hole = holes.get(getattr(node.value, "id", ""))
            return (hole or [placed(ast.Pass(), at)]) if isinstance(hole, list) else self.generic_visit(node)

        def visit_ExceptHandler(self, node: ast.ExceptHandler) -> Any:
            node.name = node.name and node.name.replace(_OWN, "$")
            return self.generic_visit(node)

    tree = ast.parse(textwrap.dedent(template))
    for node in ast.walk(tree):
        ast.copy_location(node, at)
    body: Block = Filler().visit(tree).body
    return body


def expression(template: str, at: ast.AST, **holes: Any) -> ast.expr:
    (statement,) = statements(f"({template},)", at, **holes)
    assert isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Tuple)
    return statement.value.elts[0]


def placed(node: N, at: ast.AST) -> N:
    return ast.fix_missing_locations(ast.copy_location(node, at))


def names(
    ids: Iterable[str], at: ast.AST, context: ast.expr_context | None = None, cls: type[ast.Name] = ast.Name
) -> ast.Tuple:
    return placed(ast.Tuple([cls(name, context or ast.Load()) for name in ids], context or ast.Load()), at)


def blocks_of(node: ast.AST) -> Iterator[Block]:
    """Those of this scope."""
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        yield from (block for name in ("body", "orelse", "finalbody") if (block := getattr(node, name, None)))
        yield from (part.body for part in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())))


def statements_in(block: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in block:
        yield statement
        for inner in blocks_of(statement):
            yield from statements_in(inner)


def head_of(statement: ast.stmt) -> list[ast.expr]:
    """The expressions that it evaluates outside its blocks."""
    parts = (*ast.iter_child_nodes(statement), *(item.context_expr for item in getattr(statement, "items", ())))
    return [part for part in parts if isinstance(part, ast.expr)]


def with_parts(
    node: N, block: Callable[[Block, str], Block], part: Callable[[ast.expr], ast.expr] = lambda same: same
) -> N:
    """A copy with each block and each expression replaced. `block` is told the field's name."""
    own = copy.copy(node)
    for name, value in ast.iter_fields(node):
        if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
            setattr(own, name, block(value, name))
        elif name not in ("annotation", "pattern"):
            items = [_replaced(item, block, part) for item in (value if isinstance(value, list) else [value])]
            setattr(own, name, items if isinstance(value, list) else items[0])
    return own


def _replaced(item: Any, block: Callable[[Block, str], Block], part: Callable[[ast.expr], ast.expr]) -> Any:
    if isinstance(item, ast.expr):
        return part(item)
    return with_parts(item, block, part) if isinstance(item, ast.AST) and item._fields else item
