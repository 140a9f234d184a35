"""Give each group of independent reductions a fork of its own.

    before                                   after
    s, b = fork i < n:                       s = fork i < n: if c(i): s + a[i]
        if c(i): s + a[i], write b[i]        b = fork i < n: if c(i): write b[i]

Two carried values are in one group if either needs the other. Each new fork is a copy of the whole body with all that
its group does not need removed, so branches and inner loops are sliced too. Every copy keeps the checks, which its
reads rely on.
"""

from prong.compiler.analysis.buffers import UnionFind
from prong.compiler.builder.builder import Builder
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Carry, Fork
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.statements import Block
from prong.compiler.passes.cleanup.dead_code import remove_dead_code


def _slice(rewriter: Rewriter, fork: Fork, wanted: list[Carry]) -> tuple[Block, list[Node]]:
    """A copy of the fork that computes only the wanted results, and the results of every carry in it."""
    with rewriter.scope(), rewriter.builder.nested() as block:
        Rewriter.statement(rewriter, fork)
        results = rewriter.nodes(fork.results)
    needed = [result for carry, result in zip(fork.carries, results, strict=True) if carry in wanted]
    remove_dead_code(Function("slice", [], block, needed))
    return block, results


def independent_groups(fork: Fork) -> list[list[Carry]]:
    sets: UnionFind[Carry] = UnionFind()
    for carry in fork.carries:
        block, results = _slice(Rewriter(Builder()), fork, [carry])
        kept = {result for copy in block for result in copy.results}
        sets.union(carry, *(other for other, result in zip(fork.carries, results, strict=True) if result in kept))
    groups: dict[Carry, list[Carry]] = {}
    for carry in fork.carries:
        groups.setdefault(sets.find(carry), []).append(carry)
    return list(groups.values())


def fission(rewriter: Rewriter, fork: Fork, groups: list[list[Carry]]) -> list[Node]:
    """The forks are named after the old one, with `.1`, `.2` and so on."""
    found: dict[Carry, Node] = {}
    for number, group in enumerate(groups, 1):
        with rewriter.renaming(f".{number}"):
            block, results = _slice(rewriter, fork, group)
        rewriter.builder.block += block
        found.update((carry, result) for carry, result in zip(fork.carries, results, strict=True) if carry in group)
    return [found[carry] for carry in fork.carries]
