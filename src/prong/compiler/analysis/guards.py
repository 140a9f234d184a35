"""Which checks the code after them may have been simplified by, so that it cannot run before them."""

from prong.compiler.ir.nodes import Node
from prong.compiler.ir.queries import always_fails
from prong.compiler.ir.statements import Check, If, Statement


def bounds_an_integer(statement: Statement) -> bool:
    """Whether passing it tells the range analysis something. A test of floats or for overflow does not."""
    if isinstance(statement, If):
        return any(map(always_fails, statement.blocks)) and _compares_integers(statement.condition)
    return isinstance(statement, Check) and _compares_integers(statement.condition)


def _compares_integers(condition: Node) -> bool:
    if condition.op in ("and", "or", "not"):
        return any(map(_compares_integers, condition.args))
    return condition.op in ("lt", "le", "eq", "ne") and condition.args[0].scalar.is_integer
