"""Fold what ranges and earlier statements decide, then remove what is dead.

    before                                   after
    fork i < n:                              fork i < n:
        check i < n                              x = read a[i]
        x = read a[min(i, n - 1)]                t = write t[i], x + x
        y = read a[i]
        t = write t[i], x + y

The builder does the work as the function is copied through it. A loop can fold only after its body has, so the copy
is repeated while it finds something, a few times at most.
"""

from prong.compiler.builder.builder import Builder
from prong.compiler.builder.outlining import facts_at_entry
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Loop
from prong.compiler.ir.queries import walk
from prong.compiler.passes.cleanup.dead_code import remove_dead_code

_MAX_ROUNDS = 4


def builder_for(function: Function) -> Builder:
    return Builder(facts_at_entry(function))


def simplify(function: Function, thorough: bool = True) -> None:
    """If not `thorough`, it only follows up what edits have changed."""
    function.rewrites["simplify"] += remove_dead_code(function) if thorough else 0  # it would be asked about too
    for attempt in range(_MAX_ROUNDS):
        builder = builder_for(function)
        Rewriter(builder, thorough and attempt == 0).function(function)
        function.rewrites["simplify"] += builder.folded + remove_dead_code(function)
        loops = (statement for statement in walk(function.body) if isinstance(statement, Loop))
        if not any(carry.next is carry.param or carry.next == carry.init for loop in loops for carry in loop.carries):
            return
