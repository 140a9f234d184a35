"""When a call is sure to be over so soon that freeing the GIL, and taking it back, would be much of its cost."""

from prong.compiler.analysis.intervals import never_wraps
from prong.compiler.analysis.ranges import Facts
from prong.compiler.ir import fold
from prong.compiler.ir.evaluator import can_evaluate
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Fork, While
from prong.compiler.ir.nodes import FALSE, Node, const
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Block, Call
from prong.compiler.ir.types import F64

_MOST_STEPS = 20_000  # statements run: some microseconds
_MOST_STATEMENTS = 400  # a longer function is not worth the analysis


class _Unbounded(Exception):
    pass


def is_brief(function: Function) -> Node:
    """A condition on the parameters."""
    if sum(1 for _ in walk(function.body)) > _MOST_STATEMENTS:
        return FALSE
    try:
        return _most_steps(function.body, Facts(function.assumptions)) <= _MOST_STEPS
    except _Unbounded:
        return FALSE


def _most_steps(block: Block, facts: Facts) -> Node:
    """A float, which cannot wrap."""
    total: Node = const(len(block) + 1, F64)
    for statement in block:
        if isinstance(statement, While) or (isinstance(statement, Call) and not statement.operation.is_quick):
            raise _Unbounded
        if isinstance(statement, Fork):
            trips = fold.product([_most(dim.extent, facts) for dim in statement.dims], F64)
            with facts.inside(statement):
                total += trips * _most_steps(statement.body, facts)
        else:
            total = sum((_most_steps(inner, facts) for inner in statement.blocks), total)
    return total


def _most(extent: Node, facts: Facts) -> Node:
    if not extent.is_known_at_entry or not _is_computable(extent):
        bound = facts.bound(facts.exact(extent), True, _is_computable)
        if bound is None:
            raise _Unbounded
        extent = bound.node()
    return extent.max(0).cast(F64)


def _is_computable(node: Node) -> bool:
    return can_evaluate(node) and never_wraps(node)
