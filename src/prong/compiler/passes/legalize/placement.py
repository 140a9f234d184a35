"""Give every floating node a place (Click's global code motion, on a tree of blocks).

    before                                   after
    fork i < n:                              s = x * y
        if c: store p, x * y + f(i)          fork i < n:
                                                 if c: t = s + f(i); store p, t

A node can go no earlier than the deepest block that defines one of its variables, and no later than the block that
holds all its users. Between the two it takes the latest block in the shallowest loop. A division or a library call is
never lifted out of a branch. Each node is visited twice, and each visit climbs the nest once.

The nodes of a `while` condition that depend on the loop are computed at its head, and have no `Let`.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Loop, While
from prong.compiler.ir.nodes import Node, operands_first
from prong.compiler.ir.ops import OPS
from prong.compiler.ir.placed import Let
from prong.compiler.ir.statements import Block, Statement

_TOO_COSTLY_TO_SPECULATE = 5


@dataclass(eq=False)
class _Scope:
    block: Block
    parent: "_Scope | None" = None
    position: int = 0  # of its owner, in the parent
    owner: Statement | None = None
    depth: int = 0
    placed: dict[int, list[Node]] = field(default_factory=lambda: defaultdict(list))


_Point = tuple[_Scope, int]  # just before the statement at this position


def place_nodes(function: Function) -> int:
    """Returns how many nodes left a loop."""
    placer = _Placer()
    top = placer.survey(_Scope(function.body), function.returns)
    nodes = [node for node in operands_first(list(placer.latest)) if node.args]
    for node in nodes:
        placer.earliest[node] = max((placer.earliest.get(arg, top) for arg in node.args), key=lambda scope: scope.depth)
    for scope in placer.scopes:
        if isinstance(scope.owner, While):
            placer.at_head.update(
                node for node in operands_first([scope.owner.condition]) if placer.earliest.get(node) is scope
            )
    lifted = sum(placer.place(node) for node in reversed(nodes))
    for scope in placer.scopes:
        statements, scope.block[:] = list(scope.block), []
        for position, statement in enumerate([*statements, None]):
            scope.block += [Let(node) for node in reversed(scope.placed[position])] + ([statement] if statement else [])
    return lifted


class _Placer:
    def __init__(self) -> None:
        self.scopes: list[_Scope] = []
        self.earliest: dict[Node, _Scope] = {}
        self.latest: dict[Node, _Point] = {}
        self.at_head: set[Node] = set()

    def survey(self, scope: _Scope, yields: Iterable[Node]) -> _Scope:
        self.scopes.append(scope)
        for position, statement in enumerate(scope.block):
            self._use(statement.operands, (scope, position))
            self.earliest.update(dict.fromkeys(statement.results, scope))
            for number, block in enumerate(statement.blocks):
                inner = _Scope(block, scope, position, statement, scope.depth + 1)
                self.earliest.update(dict.fromkeys(statement.params, inner) if number == 0 else {})
                if isinstance(statement, Loop):
                    self._use([statement.condition] if isinstance(statement, While) else [], (inner, -1))
                    self.survey(inner, [carry.next for carry in statement.carries])
                else:
                    self.survey(inner, statement.yields[number::2])
        self._use(yields, (scope, len(scope.block)))
        return scope

    def _use(self, nodes: Iterable[Node], point: _Point) -> None:
        for node in nodes:
            if node.args:
                self.latest[node] = _before_both(self.latest.get(node, point), point)

    def place(self, node: Node) -> bool:
        best = late = scope, position = self.latest[node]
        while node not in self.at_head and scope is not self.earliest[node] and scope.parent is not None:
            leaves_loop = isinstance(scope.owner, Loop)
            if not leaves_loop and OPS[node.op].cost >= _TOO_COSTLY_TO_SPECULATE:
                break
            scope, position = scope.parent, scope.position
            best = (scope, position) if leaves_loop else best
        if node not in self.at_head:
            best[0].placed[best[1]].append(node)
        self._use(node.args, best)
        return best is not late


def _before_both(a: _Point, b: _Point) -> _Point:
    while a[0] is not b[0]:
        deeper, other = (a, b) if a[0].depth >= b[0].depth else (b, a)
        assert deeper[0].parent is not None
        a, b = (deeper[0].parent, deeper[0].position), other
    return a if a[1] <= b[1] else b
