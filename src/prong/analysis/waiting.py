"""The reads by which a loop may be waiting for another thread, and which must therefore be made in each iteration."""

from prong.analysis.effects import may_not_end
from prong.ir.nodes import Node, variables_in
from prong.ir.statements import If, Load, Loop, Read, Statement, While, defined_in, is_scalar, walk


def awaited_reads(loop: Loop) -> set[Statement]:
    """Those at a fixed place that decide when a loop ends, if nothing else is sure to end it."""
    if not (isinstance(loop, While) and may_not_end(loop)):
        return set()
    sources = {value: (statement, needs) for statement in walk([loop]) for value, needs in _needs(statement)}
    varying, found, seen = defined_in([loop]), set[Statement](), set[Node]()
    pending = [loop.condition]
    while pending:
        for variable in variables_in([pending.pop()], seen):
            statement, needs = sources.get(variable, (None, []))
            pending += needs
            if isinstance(statement, Read | Load) and varying.isdisjoint(variables_in(statement.operands[1:])):
                found.add(statement)
    return found


def _needs(statement: Statement) -> list[tuple[Node, list[Node]]]:
    """For each value that it defines, the scalars that this follows from."""
    if isinstance(statement, If):
        return [(merge.result, [statement.condition, merge.if_true, merge.if_false]) for merge in statement.merges]
    if isinstance(statement, Loop):
        ends = [statement.condition] if isinstance(statement, While) else []
        return [(value, [c.init, c.next, *ends]) for c in statement.carries for value in (c.param, c.result)]
    return [(result, [*filter(is_scalar, statement.operands)]) for result in statement.results]
