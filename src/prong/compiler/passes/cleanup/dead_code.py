"""Remove what nothing needs.

    before                                   after
    t = fork i < n: write t[i], a[i] * 2     check k < n
    check k < n                              return k
    return k

Optimistic: a value is dead until something live needs it, so a value that only feeds itself round a loop goes too. What
is live from the start is the results, the checks, the writes that the caller may see, and the loops that may not end.
"""

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.effects import may_not_end
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.nodes import Node, sizes_in, variables_in
from prong.compiler.ir.queries import may_fail
from prong.compiler.ir.statements import Block, Call, If, Statement, Write


def remove_dead_code(function: Function) -> int:
    marker = _Marker(function)
    return _sweep(function.body, marker.statements, marker.nodes)


class _Marker:
    def __init__(self, function: Function) -> None:
        self.statements: set[Statement] = set()
        self.nodes: set[Node] = set()
        self._needs: dict[Node, tuple[Statement, list[Node]]] = {}
        self._owners: dict[Statement, Statement | None] = {}
        self._pending = list(function.returns)
        self._buffers = Buffers(function.body)
        self._visible = self._buffers.families_of_arguments(function)
        self._scan(function.body, None)
        while self._pending:
            roots, self._pending = self._pending, []
            for variable in variables_in(roots, self.nodes):
                statement, needs = self._needs.get(variable, (None, []))
                self._pending += (*needs, *sizes_in(variable))
                self._keep(statement)

    def _scan(self, block: Block, owner: Statement | None) -> None:
        for statement in block:
            self._owners[statement] = owner
            self._needs.update((result, (statement, [])) for result in statement.results)
            if isinstance(statement, If):
                self._needs.update(
                    (merge.result, (statement, [merge.if_true, merge.if_false])) for merge in statement.merges
                )
            elif isinstance(statement, Loop):
                for carry in statement.carries:
                    self._needs[carry.param] = statement, [carry.init, carry.next, carry.result]
                    self._needs[carry.result] = statement, [carry.param]
                if isinstance(statement, While) and may_not_end(statement):
                    self._keep(statement)
            elif may_fail(statement) or (isinstance(statement, Write | Call) and self._is_seen(statement)):
                self._keep(statement)
            for inner in statement.blocks:
                self._scan(inner, statement)

    def _is_seen(self, statement: Statement) -> bool:
        return any(self._buffers.family(array) in self._visible for array in statement.consumes)

    def _keep(self, statement: Statement | None) -> None:
        while statement is not None and statement not in self.statements:
            self.statements.add(statement)
            if isinstance(statement, Fork):
                self._pending += statement.operands[: len(statement.operands) - len(statement.carries)]
            else:
                self._pending += [statement.condition] if isinstance(statement, While) else statement.operands
            statement = self._owners[statement]


def _sweep(block: Block, statements: set[Statement], nodes: set[Node]) -> int:
    removed = len(block)
    block[:] = [statement for statement in block if statement in statements]
    removed -= len(block)
    for statement in block:
        if isinstance(statement, If):
            statement.merges = [merge for merge in statement.merges if merge.result in nodes]
        elif isinstance(statement, Loop):
            statement.carries = [carry for carry in statement.carries if carry.param in nodes]
        removed += sum(_sweep(inner, statements, nodes) for inner in statement.blocks)
    return removed
