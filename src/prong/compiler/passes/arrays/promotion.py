"""Carry an element that a loop updates again and again as a scalar, so that it can become a reduction.

    before                                   after
    fork k < n:                              if n > 0:
        x = read c[i, j]                         s = read c[i, j]
        c = write c[i, j], x + a[k]              s = fork k < n: s + a[k]
                                                 c = write c[i, j], s

Legal when the index is fixed while the loop runs, and every other access to the array has the same index or never meets
it. The index must be in range without the loop's own checks and branches, because the read now comes before them. If
the loop raises, the element keeps its old value, so then the array must not be one that the caller has.

A branch may be what keeps a write from another thread's element, or from a read-only argument. Where it may, an element
that is written under a condition is put back only if it was written.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import Access, DependenceTest, accesses_in, accesses_to
from prong.compiler.analysis.ranges import Facts
from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.editor import Editor
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.function import Function, is_within
from prong.compiler.ir.loops import Carry, Dim, Fork
from prong.compiler.ir.nodes import FALSE, TRUE, ArrayType, Node, sizes_in
from prong.compiler.ir.polynomial import differ_by_a_constant
from prong.compiler.ir.queries import defined_in, may_fail, runs_at_once, walk
from prong.compiler.ir.statements import Write
from prong.compiler.passes.arrays.scalarization import Elements, Scalarizer

_MOST_ELEMENTS = 16


@dataclass(frozen=True)
class Cell:
    carry: Carry
    index: Index
    is_written: bool
    is_harmless: bool  # to read and put back, even if the loop does not run
    flag: frozenset[object] | None  # names the flag that says whether it was written, if it needs one


def promote_elements(function: Function) -> bool:
    """Whether there were any."""
    editor, before = Editor(function), function.rewrites["promote"]
    for fork in list(walk(function.body))[::-1]:
        if isinstance(fork, Fork) and (cells := cells_of(fork, editor)):
            function.rewrites["promote"] += 1
            editor.replace(fork, partial(promote, fork=fork, cells=cells))
    return function.rewrites["promote"] > before


def cells_of(fork: Fork, editor: Editor, if_prechecked: bool = False) -> list[Cell]:
    """The elements that can be promoted."""
    carries = [carry for carry in fork.carries if isinstance(carry.param.type, ArrayType)]
    if fork.independent or len(fork.dims) > 1 or not carries:
        return []
    inside, accesses = defined_in([fork]), list(accesses_in(fork.body))
    fixed = [a for a in accesses if a.index is not None and not any(depends_on(at, inside) for at in a.index)]
    if not any(a.is_write for a in fixed) or any(depends_on(n, inside) for p in fork.params for n in sizes_in(p)):
        return []
    buffers, facts = Buffers([fork]), editor.facts_at(fork)
    has_checks = not if_prechecked and any(map(may_fail, walk(fork.body)))
    at_once = {dim for s in walk(fork.body) if isinstance(s, Fork) and runs_at_once(s) for dim in s.dims}
    cells = []
    for carry in carries:
        is_seen_midway = has_checks and editor.buffers.may_be_from_outside(carry.init)
        if is_seen_midway or (own := accesses_to(carry, accesses, buffers)) is None:
            continue
        indices = dict.fromkeys(a.index for a in own if a in fixed and a.index is not None)
        for index in indices if len(indices) <= _MOST_ELEMENTS else ():
            uses = [a for a in own if a.index == index]
            is_there = facts.proves(is_within(carry.init, index)) and not editor.buffers.may_be_absent(carry.init)
            is_reached = not has_checks and any(not a.guards for a in uses)
            guards = frozenset(a.guards for a in uses if a.is_write)
            is_shared_out = any(guard in at_once for path in guards for guard in path if isinstance(guard, Dim))
            if (is_there or is_reached) and not is_shared_out and _stands_apart(fork, uses[0], own, facts):
                is_own = editor.has_to_itself(fork, carry.init)
                flag = None if is_own or () in guards else guards
                cells.append(Cell(carry, index, bool(guards), is_own and is_there, flag))
    return [cell for cell in cells if any(other.is_written for other in cells if other.carry is cell.carry)]


def _stands_apart(fork: Fork, use: Access, accesses: Sequence[Access], facts: Facts) -> bool:
    assert use.index is not None
    unguarded, tester = Access(use.statement, use.array, use.index, True, ()), DependenceTest.of(facts, fork)
    return all(
        other.index is not None
        and (
            other.index == use.index
            or differ_by_a_constant(other.index, use.index)
            or not tester.may_meet(unguarded, other, [None])
        )
        for other in accesses
    )


class _Promoter(Scalarizer):
    def __init__(self, cells: Sequence[Cell]) -> None:
        super().__init__({}, keeps_arrays=True)
        self._cells = cells

    def written(self, write: Write) -> Elements:
        flags = (cell.flag for cell in self._cells if cell.index == write.index)
        return {**super().written(write), **{flag: TRUE for flag in flags if flag in self.elements[write.array]}}


def promote(rewriter: Rewriter, fork: Fork, cells: Sequence[Cell]) -> list[Node]:
    builder = rewriter.builder

    def promoted() -> list[Node]:
        promoter = _Promoter(cells)
        for cell in cells:
            held = promoter.elements.setdefault(cell.carry.init, {})
            held[cell.index] = builder.read(cell.carry.init, cell.index)
            held.update({cell.flag: FALSE} if cell.flag else {})
        with rewriter.scope():
            rewriter.block(promoter.block([fork]))
            arrays = dict(zip(fork.carries, rewriter.nodes(fork.results), strict=True))
            for cell in (cell for cell in cells if cell.is_written):
                finals = promoter.elements[cell.carry.result]
                was_written = rewriter.node(finals.get(cell.flag, TRUE))
                arrays[cell.carry] = builder.write_if(
                    was_written, arrays[cell.carry], cell.index, rewriter.node(finals[cell.index])
                )
        return list(arrays.values())

    if all(cell.is_harmless for cell in cells):
        return promoted()
    return builder.branch(fork.dim.extent > 0, promoted, lambda: [carry.init for carry in fork.carries])
