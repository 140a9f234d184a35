"""Thread a memory token through everything that touches memory, after MimIR.

    before                                   after
    x = load a                               x, m1 = load a, m0
    if c: store b, x                         m3 = if c: (m2 = store b, x, m1; m2) else: m1

There is one token for each address space, in order of name. Index maps and the combiners of reductions are pure nodes,
and a branch or loop that neither accesses memory nor chooses a pointer gets no token, so their signatures stay.
"""

from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import PARALLEL, SEQUENTIAL, Carry, Loop
from prong.compiler.ir.nodes import Var
from prong.compiler.ir.placed import Load, Store
from prong.compiler.ir.queries import is_marked, walk
from prong.compiler.ir.statements import Block, Call, If, Merge, Statement
from prong.compiler.ir.types import HOST, MemType, PointerType


def spaces_touched(statement: Statement) -> list[str]:
    if not (
        isinstance(statement, Load | Store) or (isinstance(statement, Call) and statement.operation.accesses_memory)
    ):
        return []
    types = (value.type for value in (*statement.operands, *statement.results))
    spaces = {type_.space for type_ in types if isinstance(type_, PointerType)}
    return sorted(spaces or {statement.device if isinstance(statement, Call) else HOST})


def add_mem(function: Function) -> None:
    spaces = sorted({HOST, *(space for statement in walk(function.body) for space in spaces_touched(statement))})
    function.mem_in = tuple(Var(MemType(space)) for space in spaces)
    function.mem_out = tuple(_thread(function.body, dict(zip(spaces, function.mem_in, strict=True))).values())
    function.stage = "threaded"
    function.rewrites["add-mem"] += sum(bool(statement.mem_in) for statement in walk(function.body))


def _thread(block: Block, tokens: dict[str, Var]) -> dict[str, Var]:
    """The tokens at the end of the block, from those at its start."""
    for statement in block:
        chosen = {result.type.space for result in statement.results if isinstance(result.type, PointerType)}
        if isinstance(statement, If):
            then, otherwise = (_thread(arm, tokens) for arm in statement.blocks)
            after = {s: token.fresh() for s, token in tokens.items() if then[s] is not otherwise[s] or s in chosen}
            statement.merges += [Merge(result, then[space], otherwise[space]) for space, result in after.items()]
        elif isinstance(statement, Loop):
            params = {space: token.fresh() for space, token in tokens.items()}
            ends, kind = _thread(statement.body, params), PARALLEL if is_marked(statement) else SEQUENTIAL
            after = {s: param.fresh() for s, param in params.items() if ends[s] is not param or s in chosen}
            statement.carries += [Carry(tokens[s], params[s], ends[s], result, kind) for s, result in after.items()]
        else:
            after = {space: tokens[space].fresh() for space in spaces_touched(statement)}
            statement.mem_in, statement.mem_out = tuple(tokens[space] for space in after), tuple(after.values())
        tokens = tokens | after
    return tokens
