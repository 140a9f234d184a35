"""Route tokens through a function, for `add-mem` and `mem-sep`.

A statement takes the current token of each chain that it touches and gives the next. A branch or a loop merges or
carries only the chains that something inside it touches, so code that touches no memory keeps its signature.
"""

from collections.abc import Callable, Mapping, Sequence

from prong.compiler.ir.nodes import Var
from prong.compiler.ir.statements import PARALLEL, SEQUENTIAL, Block, Carry, If, Loop, Merge, Statement, is_marked
from prong.compiler.ir.types import MemType

Tokens = dict[MemType, Var]


class Threader:
    def __init__(
        self,
        touches: Callable[[Statement], Sequence[MemType]],
        exchanges: Callable[[Statement], Mapping[MemType, MemType]] = lambda _: {},
    ) -> None:
        """`exchanges` tells, for a loop's end or a branch's second side, whose token each chain continues from."""
        self._touches, self._exchanges = touches, exchanges
        self._inside: dict[Statement, list[MemType]] = {}
        self.count = 0

    def _chains_of(self, statement: Statement) -> list[MemType]:
        if statement not in self._inside:
            nested = (chain for block in statement.blocks for inner in block for chain in self._chains_of(inner))
            chains = {*self._touches(statement), *self._exchanges(statement), *nested}
            self._inside[statement] = sorted(chains, key=lambda chain: (chain.space, chain.chain or 0))
        return self._inside[statement]

    def thread(self, block: Block, tokens: Tokens) -> Tokens:
        """Advance `tokens` past the block."""
        for statement in block:
            chains = self._chains_of(statement)
            if not chains:
                continue
            self.count += 1
            before, after = {chain: tokens[chain] for chain in chains}, {chain: Var(chain) for chain in chains}
            source = {**{chain: chain for chain in chains}, **self._exchanges(statement)}
            if isinstance(statement, If):
                then, otherwise = (self.thread(arm, dict(before)) for arm in statement.blocks)
                statement.merges += [Merge(after[chain], then[chain], otherwise[source[chain]]) for chain in chains]
            elif isinstance(statement, Loop):
                params = {chain: Var(chain) for chain in chains}
                ends = self.thread(statement.body, dict(params))
                kind = PARALLEL if is_marked(statement) else SEQUENTIAL
                statement.carries += [Carry(before[c], params[c], ends[source[c]], after[c], kind) for c in chains]
            else:
                statement.mem_in, statement.mem_out = tuple(before.values()), tuple(after.values())
            tokens.update(after)
        return tokens
