"""The names by which a schedule refers to loops and statements."""

import ast
import re
from collections.abc import Iterable

from prong.compiler.ir.loops import Fork
from prong.errors import sources

SourceRange = tuple[str, str, range]  # a function's name, its file and its lines


def _statements_in(file: str, lines: range) -> list[ast.stmt]:
    try:
        tree = ast.parse(sources.text_of(file, lines.start) or "")
    except SyntaxError:
        return []
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt) and node.lineno in lines]


def _assigns(statement: ast.stmt) -> set[str]:
    targets = [*getattr(statement, "targets", ()), *filter(None, [getattr(statement, "target", None)])]
    names = set()
    while targets:
        target = targets.pop()
        if isinstance(target, ast.Name):
            names.add(target.id)
        targets += getattr(target, "elts", [target.value] if isinstance(target, ast.Subscript | ast.Attribute) else [])
    return names


def is_in_source(name: str, functions: Iterable[SourceRange]) -> bool:
    """Whether the source has a loop or an array statement that could go by this name, had it not been folded away."""
    parts = re.fullmatch(r"(?:(\w+)\.)?(\w+)(\[\d+\])?(?:#(\d+))?", name)
    if parts is None:
        return False
    helper, variable, axis, ordinal = parts.groups()
    own = [source for number, source in enumerate(functions) if (source[0] == helper if helper else number == 0)]
    statements = (statement for _, file, lines in own for statement in _statements_in(file, lines))
    return sum(isinstance(s, ast.For) != bool(axis) and variable in _assigns(s) for s in statements) > int(ordinal or 0)


def cut_position(fork: Fork, variable: str) -> int | None:
    """Where, in the body, the source statement that assigns `variable` starts. None if there is no such statement."""
    span = fork.span
    loops = [
        s for s in _statements_in(span.file, range(span.line, span.line + 1)) if isinstance(s, ast.For | ast.While)
    ]
    body = loops[0].body if loops else []

    def assigns(statement: ast.stmt) -> bool:
        return any(isinstance(inner, ast.stmt) and variable in _assigns(inner) for inner in ast.walk(statement))

    first = next((k for k, statement in enumerate(body) if assigns(statement)), None)
    if first is None:
        return None
    lines = range(body[first].lineno, (body[-1].end_lineno or 0) + 1)
    # What was inlined has the lines of its helper, so it goes with the part that calls that helper.
    earlier, later = (
        {getattr(n, "id", None) or getattr(n, "attr", None) for s in part for n in ast.walk(s)}
        for part in (body[:first], body[first:])
    )
    for position, statement in enumerate(fork.body):
        is_late = statement.span.file == span.file and statement.span.line in lines
        if is_late or statement.span.function in later - earlier:
            return position
    return len(fork.body)
