"""Liveness of array values: find each use of a value after the statement that consumed it.

One walk in program order finds them all. Control is structured, so the only way back is round a loop, and a value that
is defined outside a loop and consumed inside it is stale from the second iteration on. Nothing runs after a block
that always fails, so what it consumes is stale only inside it.
"""

from dataclasses import dataclass, field

from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Loop
from prong.compiler.ir.nodes import Node, is_collection
from prong.compiler.ir.queries import always_fails
from prong.compiler.ir.statements import Block, If, Statement

Position = tuple[Block, Statement | None]  # a statement in its block; None is the block's end


@dataclass(eq=False)
class Use:
    """`path` leads from the function's body to the user. At the end of a block, `owner` is what yields the value."""

    array: Node
    path: tuple[Position, ...]
    consumes: bool

    @property
    def statement(self) -> Statement | None:
        return self.path[-1][1]


@dataclass(eq=False)
class Kill:
    by: Use
    stale: list[Use] = field(default_factory=list)
    repeats: bool = False  # it is in a loop that the value's definition is not in


def find_kills(function: Function) -> list[Kill]:
    """The consumptions after which the value is still needed."""
    finder = _Finder()
    finder.block(function.body, (), function.returns, 0)
    return [kill for kill in finder.every if kill.stale or kill.repeats]


class _Finder:
    def __init__(self) -> None:
        self.every: list[Kill] = []
        self._dead: dict[Node, list[Kill]] = {}
        self._depths: dict[Node, int] = {}
        self._floor = 0  # the loops down to this depth have no next iteration

    def block(self, block: Block, path: tuple[Position, ...], yields: list[Node], depth: int) -> None:
        if not always_fails(block):
            return self._statements(block, path, yields, depth)
        known, floor, self._floor = len(self._dead), self._floor, depth
        self._statements(block, path, yields, depth)
        self._floor = floor
        while len(self._dead) > known:
            self._dead.popitem()
        return None

    def _statements(self, block: Block, path: tuple[Position, ...], yields: list[Node], depth: int) -> None:
        for statement in block:
            if always_fails([statement]):
                return
            here = (*path, (block, statement))
            consumed = list(statement.consumes)
            borrowed = [operand for operand in statement.operands if is_collection(operand)]
            for array in consumed:
                borrowed.remove(array)
                self._use(Use(array, here, True), depth)
            for array in borrowed:
                self._use(Use(array, here, False), depth)
            if isinstance(statement, If):
                self._branch(statement, here, depth)
            elif isinstance(statement, Loop):
                self._depths.update(dict.fromkeys(statement.params, depth + 1))
                self.block(statement.body, here, [carry.next for carry in statement.carries], depth + 1)
            self._depths.update(dict.fromkeys(statement.results, depth))
        for array in filter(is_collection, yields):
            # The function's results only look at their arrays, so several may be views of one.
            self._use(Use(array, (*path, (block, None)), bool(path)), depth)

    def _branch(self, branch: If, path: tuple[Position, ...], depth: int) -> None:
        killed: list[tuple[Node, list[Kill]]] = []
        for _, block, yields in branch.arms:
            known = len(self._dead)
            self.block(block, path, yields, depth)
            while len(self._dead) > known:
                killed.append(self._dead.popitem())
        for array, kills in killed:
            self._dead.setdefault(array, []).extend(kills)

    def _use(self, use: Use, depth: int) -> None:
        if use.array in self._dead:
            self._dead[use.array][0].stale.append(use)
        elif use.consumes:
            self.every.append(kill := Kill(use, repeats=max(self._depths.get(use.array, 0), self._floor) < depth))
            if not kill.repeats:  # it will be given a copy
                self._dead[use.array] = [kill]
