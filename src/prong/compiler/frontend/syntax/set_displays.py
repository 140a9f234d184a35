"""What Python's compiler looks at when it makes a constant of a set display."""

import ast
from enum import Enum, auto

_USE = "$use"
_FOLDED = (ast.Constant, ast.Tuple, ast.UnaryOp, ast.BinOp, ast.unaryop, ast.operator, ast.Load)


class Use(Enum):
    SEARCHED = auto()  # `x in {...}`
    ITERATED = auto()  # `for x in {...}`


def mark_uses(tree: ast.AST) -> None:
    for node in ast.walk(tree):
        match node:
            case ast.For(iter=ast.Set() as display) | ast.comprehension(iter=ast.Set() as display):
                vars(display)[_USE] = Use.ITERATED
            case ast.Compare(ops=[*_, ast.In() | ast.NotIn()], comparators=[*_, ast.Set() as display]):
                vars(display)[_USE] = Use.SEARCHED


def use_of(display: ast.Set) -> Use | None:
    return vars(display).get(_USE)


def constant_members(display: ast.Set) -> dict[object, ast.expr]:
    """With the first expression for each. It is empty unless Python folds them all."""
    members: dict[object, ast.expr] = {}
    for item in display.elts:
        if not all(isinstance(part, _FOLDED) for part in ast.walk(item)):
            return {}
        try:
            members.setdefault(eval(compile(ast.Expression(item), "<constant>", "eval")), item)
        except (ArithmeticError, TypeError, ValueError):
            return {}
    return members
