"""Make a function of some adjacent statements, so that any pass can run on them alone, and put its outcome back.

    before                                   outlined
    fork t < steps:                          def kernel(a, n), where 0 <= t < steps:
        b = fork i < n: ... a[i] ...             b = fork i < n: ... a[i] ...
        c = fork j < n: ... b[j] ...             return [b]

It shares its variables with the function round it, and the outcome takes the old names. So nothing else changes.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from prong.compiler.analysis.ranges import Facts
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Carry, Loop
from prong.compiler.ir.nodes import Node, Var, is_collection, sizes_in, variables_in
from prong.compiler.ir.queries import used_in, walk
from prong.compiler.ir.statements import Bind, Block, Definition, If, Merge, Statement


@dataclass(eq=False)
class Outlined(Function):
    facts: Facts = field(default_factory=Facts)  # all that holds where it stands


def facts_at_entry(function: Function) -> Facts:
    return function.facts.copy() if isinstance(function, Outlined) else Facts(function.assumptions)


def variables_used_by(statement: Statement) -> set[Var]:
    """With those that only types mention."""
    used = variables_in(used_in([statement]))
    typed = (*used, *(result for inner in walk([statement]) for result in inner.results))
    return {*used, *variables_in(size for variable in typed for size in sizes_in(variable))}


def renamed(block: Block, olds: Sequence[Var], news: Sequence[Node]) -> Block:
    """The block, made to give `news` under the names `olds`: itself where nothing in it uses one, or else by `Bind`."""
    definers: dict[Node, Carry | Merge | Definition] = {}
    for statement in block:
        own = (
            statement.carries if isinstance(statement, Loop) else statement.merges if isinstance(statement, If) else ()
        )
        definers.update((each.result, each) for each in ([statement] if isinstance(statement, Definition) else own))
    uses = Counter([*variables_in(n for n in news if n.args), *news, *(v for s in block for v in variables_used_by(s))])
    binds: Block = []
    for old, new in sorted(zip(olds, news, strict=True), key=lambda pair: is_collection(pair[0])):
        if new in definers and uses[new] == 1 and new.type == old.type:
            definers[new].result = old
        elif new is not old:
            binds.append(Bind(old, new))
    return block + binds
