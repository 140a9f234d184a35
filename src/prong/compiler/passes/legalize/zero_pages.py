"""Ask the system for a result's zeros, where the program leaves nearly all of them as they are.

    before                                   after
    r = alloc n                              r = allocate_zeros n
    fork i < n: write r[i], 0.0              store r, 1.0
    write r[0], 1.0

`calloc` hands out pages that cost nothing until they are touched. A touched one costs more than filling a recycled
block does, so the fill stays if any later write is nested in as many loops as the array has axes.
"""

import math
from collections.abc import Collection, Iterator

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import Node, value_of
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Alloc, Block, Statement, Write


def needless_fills(function: Function, results: Collection[Alloc]) -> dict[Alloc, Fork]:
    """Those of `results` that are best made as zeros, each with the loop that then has nothing to do."""
    made: dict[Node, Alloc] = {alloc.result: alloc for alloc in results}
    nested = list(_with_depths(function.body, 0))
    fills = {
        made[fork.carries[0].init]: fork
        for fork, depth in nested
        if isinstance(fork, Fork) and not depth and _only_writes_zeros(fork) and fork.carries[0].init in made
    }
    if not fills:
        return {}
    buffers = Buffers(function.body)

    def stays_sparse(alloc: Alloc) -> bool:
        family, fill = buffers.family(alloc.result), set(walk([fills[alloc]]))
        is_first_writer = sum(alloc.result in statement.consumes for statement, _ in nested) == 1
        return is_first_writer and all(
            isinstance(statement, Write) and depth < len(alloc.result.array.shape)
            for statement, depth in nested
            if statement not in fill and not statement.blocks and family in map(buffers.family, statement.consumes)
        )

    return {alloc: fork for alloc, fork in fills.items() if stays_sparse(alloc)}


def _with_depths(block: Block, depth: int) -> Iterator[tuple[Statement, int]]:
    for statement in block:
        yield statement, depth
        for inner in statement.blocks:
            yield from _with_depths(inner, depth + isinstance(statement, Loop))


def _only_writes_zeros(statement: Statement) -> bool:
    """Whether all that it does is to clear elements of the one array that it is given."""
    if isinstance(statement, Write):
        value = value_of(statement.value)
        return value is not None and value == 0 and math.copysign(1, value) > 0
    if not isinstance(statement, Fork) or len(statement.carries) != 1:
        return False
    latest: Node = statement.carries[0].param
    for inner in statement.body:
        if not _only_writes_zeros(inner) or list(inner.consumes) != [latest]:
            return False
        (latest,) = inner.results
    return latest is statement.carries[0].next
