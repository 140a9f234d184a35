"""Thread a memory token through everything that touches memory, after MimIR.

    before                                   after
    x = load a                               x, m1 = load a, m0
    if c: store b, x                         m3 = if c: (m2 = store b, x, m1; m2) else: m1

There is one token for each address space, in order of name. Index maps and the combiners of reductions are pure nodes,
and a branch or loop with no access inside gets no token, so their signatures stay as they are.
"""

from prong.compiler.ir.function import Function
from prong.compiler.ir.nodes import Var
from prong.compiler.ir.statements import Call, Load, Statement, Store, walk
from prong.compiler.ir.types import HOST, MemType, PointerType
from prong.compiler.passes.memory.threading import Threader


def spaces_touched(statement: Statement) -> list[str]:
    if not (isinstance(statement, Load | Store) or (isinstance(statement, Call) and statement.effects.accesses_memory)):
        return []
    types = (value.type for value in (*statement.operands, *statement.results))
    spaces = {type_.space for type_ in types if isinstance(type_, PointerType)}
    return sorted(spaces or {statement.device if isinstance(statement, Call) else HOST})


def add_mem(function: Function) -> None:
    spaces = sorted({HOST, *(space for statement in walk(function.body) for space in spaces_touched(statement))})
    tokens = {MemType(space): Var(MemType(space)) for space in spaces}
    function.mem_in = tuple(tokens.values())
    threader = Threader(lambda statement: [MemType(space) for space in spaces_touched(statement)])
    function.mem_out = tuple(threader.thread(function.body, tokens).values())
    function.stage = "threaded"
    function.rewrites["add-mem"] += threader.count
