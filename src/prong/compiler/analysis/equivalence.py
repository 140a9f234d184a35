"""Recognize a branch or a loop that an earlier one has computed, whatever their own variables are called."""

from collections.abc import Hashable, Sequence

from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import Node, is_scalar, operands_first
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Check, If, Read, Statement


class Computed:
    """The statements of one block so far."""

    def __init__(self) -> None:
        self._operations: dict[Hashable, int] = {}
        self._earlier: dict[Hashable, tuple[Statement, set[Hashable]]] = {}

    def twin_of(self, statement: Statement) -> Statement | None:
        """One with the same results that has made all its checks. If there is none, this one is remembered."""
        parts = list(walk([statement]))
        if not all(isinstance(part, Read | Check | If | Loop) and all(map(is_scalar, part.results)) for part in parts):
            return None
        outline, checks = self._describe([part for part in parts if not isinstance(part, Check)])
        twin, its_checks = self._earlier.setdefault(outline, (statement, checks))
        return twin if twin is not statement and checks <= its_checks else None

    def _describe(self, parts: Sequence[Statement]) -> tuple[Hashable, set[Hashable]]:
        own = [variable for part in parts for variable in (*part.params, *part.results)]
        numbers: dict[Node, Hashable] = {variable: (k, variable.type) for k, variable in enumerate(own)}
        seen = set(numbers)

        def listed(nodes: Sequence[Node]) -> tuple[Hashable, ...]:
            for node in operands_first(nodes, seen):
                form = (node.op, node.type, *(numbers[arg] for arg in node.args)) if node.args else node
                numbers[node] = self._operations.setdefault(form, len(self._operations))
            return tuple(numbers[node] for node in nodes)

        def shape(part: Statement) -> Hashable:
            lengths = (sum(not isinstance(inner, Check) for inner in block) for block in part.blocks)
            rounding = isinstance(part, Loop) and (part.reorders, isinstance(part, Fork) and part.pairwise)
            return type(part).__name__, rounding, tuple(lengths)

        outline = tuple((shape(part), listed(part.operands), listed(part.yields)) for part in parts)
        blocks = enumerate(block for part in parts for block in part.blocks)
        return outline, {(k, listed([s.condition])) for k, block in blocks for s in block if isinstance(s, Check)}
