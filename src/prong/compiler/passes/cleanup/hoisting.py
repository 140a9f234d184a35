"""Lift out of a loop the short loops in it that only compute, from values that it does not change.

    before                                   after
    fork i < n:                              p = fork k < bits(e): p * 4 ...
        if a[i] > 0:                         fork i < n:
            p = fork k < bits(e): p * 4 ...      if a[i] > 0: a[i] & (p - 1)
            a[i] & (p - 1)

`gcm` does this for single operations. Such a loop, as for an integer power, cannot fail and soon ends, so it may run
where its result is not needed.
"""

from prong.compiler.analysis.intervals import static_interval
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import is_scalar, variables_in
from prong.compiler.ir.queries import defined_in, used_in
from prong.compiler.ir.statements import Block, Cooperate, Statement
from prong.compiler.passes.cleanup.simplify import simplify

_MOST_TRIPS = 2048


def hoist(function: Function) -> None:
    if count := _hoist_in(function.body, []):
        function.rewrites["hoist"] += count
        simplify(function, thorough=False)


def _hoist_in(block: Block, around: list[tuple[Loop, Block]]) -> int:
    """`around` has the loops round the block, outermost first, each with the block that it is in."""
    count = 0
    for statement in list(block):
        if around and _only_computes(statement):
            needs = {*variables_in(used_in([statement]))} - defined_in([statement])
            for loop, home in (place for place in around if needs.isdisjoint(defined_in([place[0]]))):
                block.remove(statement)
                home.insert(home.index(loop), statement)
                count += 1
                break
        for inner in statement.blocks if not isinstance(statement, Cooperate) else ():
            count += _hoist_in(inner, [*around, (statement, block)] if isinstance(statement, Loop) else around)
    return count


def _only_computes(statement: Statement) -> bool:
    if not isinstance(statement, Fork) or statement.body or len(statement.dims) > 1:
        return False
    return all(map(is_scalar, statement.results)) and static_interval(statement.dim.extent)[1] <= _MOST_TRIPS
