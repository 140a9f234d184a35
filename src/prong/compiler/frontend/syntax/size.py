"""Refuse a function whose syntax tree alone passes the limits."""

import ast
from collections.abc import Iterator

from prong.compiler.frontend.syntax.scopes import always_leaves
from prong.errors import CompileError, Span, limits

TOO_LARGE = f"more than {limits.MOST_OPERATIONS:,} expressions and statements"
SPLIT_IT = "write repeated code as a loop over a `range` or an array, or compile its parts as separate functions"
TOO_DEEP = f"expressions and branches are nested more than {limits.DEEPEST_SYNTAX:,} deep"
FLATTEN_IT = "split a long expression into statements, and replace a long chain of tests by a loop or a table"


def check_syntax(definition: ast.FunctionDef | ast.Lambda, file: str) -> None:
    """Before anything recurses over its tree."""
    name, count = getattr(definition, "name", "lambda"), 0
    stack: list[tuple[ast.AST, int]] = [(definition, 0)]
    while stack:
        node, depth = stack.pop()
        if isinstance(node, ast.expr | ast.stmt):
            count += 1
            if depth > limits.DEEPEST_SYNTAX:
                raise CompileError(TOO_DEEP, at=Span(file, node.lineno, name), fix=FLATTEN_IT, quotes_line=False)
        stack += [(child, depth + levels) for child, levels in _children(node)]
    if count > limits.MOST_OPERATIONS:
        raise CompileError(f"`{name}` has {TOO_LARGE}", at=Span(file, definition.lineno, name), fix=SPLIT_IT)


def _children(node: ast.AST) -> Iterator[tuple[ast.AST, int]]:
    """With how much deeper each is. What follows an `and`, or an `if` that leaves, is inside a branch."""
    levels = 1
    for child in ast.iter_child_nodes(node):
        yield child, levels
        leaves = isinstance(child, ast.If) and (always_leaves(child.body) or always_leaves(child.orelse))
        levels += leaves or (isinstance(node, ast.BoolOp | ast.Compare) and isinstance(child, ast.expr))
