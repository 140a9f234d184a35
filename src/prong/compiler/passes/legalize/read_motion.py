"""Lift a read out of the loops that do not change its array or its index.

    before                                   after
    fork j < m:                              x = read a[i]
        x = read a[i]                        fork j < m:
        ...                                      ...

A read leaves a loop, and with it the branches and checks above it in that loop, only if its index is proved to be in
range outside. So it is never lifted above a guard that it needs. In a loop that may be waiting for another thread, the
reads of arguments stay.
"""

from dataclasses import dataclass

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.ranges import Facts
from prong.compiler.analysis.waiting import awaited_reads
from prong.compiler.ir.function import Function, is_within
from prong.compiler.ir.loops import Loop
from prong.compiler.ir.nodes import ArrayType, Node, is_scalar, variables_in
from prong.compiler.ir.queries import is_on_gpu, used_in, walk
from prong.compiler.ir.statements import Block, Check, Cooperate, If, Read, Statement


def is_in_range(read: Read, facts: Facts, buffers: Buffers) -> bool:
    if not isinstance(read.array.type, ArrayType) or buffers.may_be_absent(read.array):
        return False
    return facts.proves(is_within(read.array, read.index))


def lift_reads(function: Function) -> int:
    buffers, loops = Buffers(function.body), (loop for loop in walk(function.body) if isinstance(loop, Loop))

    def is_shared(read: Statement) -> bool:
        return isinstance(read, Read) and buffers.may_be_from_outside(read.array)

    waiting = [loop for loop in loops if any(map(is_shared, awaited_reads(loop)))]
    awaited = set(filter(is_shared, walk(waiting)))
    mover = _Mover(Facts(function.assumptions), buffers, awaited)
    mover.block(function.body)
    return mover.count


@dataclass
class _Mover:
    facts: Facts
    buffers: Buffers
    awaited: set[Statement]
    count: int = 0

    def block(self, block: Block, in_kernel: bool = False) -> None:
        """Inner loops first, so that a read rises one loop at a time."""
        rebuilt: Block = []
        for statement in block:
            for inner in statement.blocks:
                with self.facts.inside(statement, inner):
                    self.block(inner, in_kernel or is_on_gpu(statement))
            # Outside a kernel, the host would have to wait for the element.
            if isinstance(statement, Loop) and (in_kernel or not is_on_gpu(statement)):
                rebuilt += self._take(statement.body, {*statement.params})
            elif isinstance(statement, Check):
                self.facts.assume(statement.condition)
            rebuilt.append(statement)
        block[:] = rebuilt

    def _only_reads(self, statement: Statement) -> bool:
        """Whether it is a read that is in range, or a branch that chooses among such reads."""
        if statement in self.awaited:
            return False
        if not isinstance(statement, If) or isinstance(statement, Cooperate):
            return isinstance(statement, Read) and is_in_range(statement, self.facts, self.buffers)
        for _, arm, yields in statement.arms:
            with self.facts.inside(statement, arm):
                if not all(isinstance(s, Read) and self._only_reads(s) for s in arm) or not all(map(is_scalar, yields)):
                    return False
        return True

    def _take(self, block: Block, varying: set[Node]) -> Block:
        """Remove the reads that can stand before the loop, and add what stays to `varying`."""
        lifted: Block = []
        kept: Block = []
        for statement in block:
            is_invariant = isinstance(statement, Read | If) and varying.isdisjoint(variables_in(used_in([statement])))
            if is_invariant and self._only_reads(statement):
                lifted.append(statement)
                self.count += 1
                continue
            varying.update(statement.params)
            for arm in statement.blocks if isinstance(statement, If) else ():
                lifted += self._take(arm, varying)
            varying.update(statement.results)
            kept.append(statement)
        block[:] = kept
        return lifted
