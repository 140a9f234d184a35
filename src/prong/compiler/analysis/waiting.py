"""The reads by which a loop may be waiting for another thread, and which must therefore be made in each iteration."""

from prong.compiler.analysis.effects import may_not_end
from prong.compiler.ir.loops import Loop, While
from prong.compiler.ir.nodes import Node, is_scalar, variables_in
from prong.compiler.ir.placed import Load
from prong.compiler.ir.queries import defined_in, walk
from prong.compiler.ir.statements import If, Read, Statement
from prong.compiler.ir.types import BOOL, OBJECTS


def awaited_reads(loop: Loop) -> set[Statement]:
    """Those at a fixed place that decide when a loop ends.

    If a counter is sure to end it, only those in a test that nothing but another thread can change.
    """
    if not isinstance(loop, While):
        return set()
    varying = defined_in([loop])
    fixed = {
        read.result: read
        for read in walk(loop.body)
        if isinstance(read, Read | Load)
        and read.operands[0].type != OBJECTS
        and varying.isdisjoint(variables_in(read.operands[1:]))
    }
    if not fixed:
        return set()
    needs = {value: needs for statement in walk([loop]) for value, needs in _needs(statement)}
    steering, pending = set[Node](), [loop.condition]
    while pending:
        pending += (need for variable in variables_in([pending.pop()], steering) for need in needs.get(variable, ()))
    if not may_not_end(loop):
        tests = ({*variables_in([node])} for node in steering if node.type is BOOL)
        steering = {variable for test in tests if test & varying <= fixed.keys() for variable in test}
    return {read for value, read in fixed.items() if value in steering}


def _needs(statement: Statement) -> list[tuple[Node, list[Node]]]:
    """For each value that it defines, the scalars that this follows from."""
    if isinstance(statement, If):
        return [(merge.result, [statement.condition, merge.if_true, merge.if_false]) for merge in statement.merges]
    if isinstance(statement, Loop):
        ends = [statement.condition] if isinstance(statement, While) else []
        return [(value, [c.init, c.next, *ends]) for c in statement.carries for value in (c.param, c.result)]
    return [(result, [*filter(is_scalar, statement.operands)]) for result in statement.results]
