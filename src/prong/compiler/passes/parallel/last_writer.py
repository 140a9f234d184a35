"""Free a loop whose data decide where it writes, by first finding the last iteration to write each element.

    before                                   after
    fork i < n:                              last[:] = -1
        a[to[i]] = a[i] + 1                  fork i < n: claim last[to[i]], i
                                             clash = fork i < n: any(last[i] is another iteration)
                                             if clash: the loop as it was
                                             else: fork i < n: if last[to[i]] == i: a[to[i]] = a[i] + 1

A claim keeps the greater number, so the claims may come in any order. The last writer's value is the one that the
serial loop leaves. It is computed from the right data unless an iteration reads an element that another writes, which
is a *clash*; a loop that does not read the array needs no test for one.

Legal for the loops that `analysis.scatters` accepts. A table has an integer for each element that may be touched.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from prong.compiler.analysis.boxes import box_of
from prong.compiler.analysis.dependence import Access, array_name
from prong.compiler.analysis.scatters import Dependents, Scatter, steering_of
from prong.compiler.builder.builder import Builder, Index
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir.function import byte_offset
from prong.compiler.ir.loops import Carry, Fork, Loop
from prong.compiler.ir.nodes import FALSE, ZERO, Node, Var, const
from prong.compiler.ir.queries import defined_in
from prong.compiler.ir.statements import Alloc, Block, Call, If, Merge, Read, Statement, Write
from prong.compiler.ir.types import I32, I64
from prong.compiler.passes.forks.fork_chunk import emit_range, emit_remainder

_NOBODY = -1

Visit = Callable[[Builder, Read | Write, list[Node]], list[Node]]  # gives what is held after the access


@dataclass(eq=False)
class _Table:
    """The last writer of each element, in a box of one array."""

    array: Node
    corner: Index
    is_read: bool

    def place(self, index: Sequence[Node]) -> Index:
        return tuple(at - low for at, low in zip(index, self.corner, strict=True))

    def writer(self, builder: Builder, index: Sequence[Node]) -> Node:
        return builder.read(self.array, self.place(index)).cast(I64)


Tables = dict[Statement, _Table]  # by access


def arbitrate(rewriter: Rewriter, fork: Fork, scatter: Scatter) -> list[Node]:
    """The free loop keeps the name, and those before it are `.claims` and `.clashes`."""
    builder, tables = rewriter.builder, Tables()
    for carry, accesses in scatter.contested.items():
        tables |= dict.fromkeys((access.statement for access in accesses), _new_table(builder, fork, carry, accesses))
    _claim(rewriter, fork, scatter.unforeseen, tables)
    inits = [carry.init for carry in fork.carries]

    def in_order() -> list[Node]:
        return emit_remainder(rewriter, fork, "~ordered", ZERO, fork.dim.extent, inits)

    def at_once() -> list[Node]:
        return emit_range(_Arbiter(builder, fork, tables), replace(fork, independent=True), fork.dim, ZERO, inits)

    # The usual side comes last, since a loop keeps its arrays on the device of their last writer.
    clash = _find_clash(rewriter, fork, scatter.unforeseen, tables) if scatter.is_read else FALSE
    return builder.branch(clash, in_order, at_once)


def _new_table(builder: Builder, fork: Fork, carry: Carry, accesses: Sequence[Access]) -> _Table:
    box = box_of(accesses, carry.init.array.shape, builder.facts, defined_in([fork]))
    corner, shape = tuple(low for low, _ in box), tuple(length for _, length in box)
    element, name = I32 if builder.facts.proves(fork.dim.extent < 2**31) else I64, f"{array_name(carry.param)}.claims"
    array = builder.fill(builder.alloc(element, shape, name), shape, name, lambda at: (at, const(_NOBODY, element)))
    return _Table(array, corner, not all(access.is_write for access in accesses))


def _claim(rewriter: Rewriter, fork: Fork, unforeseen: Dependents, tables: Tables) -> None:
    distinct = list(dict.fromkeys(tables.values()))

    def visit(builder: Builder, access: Read | Write, held: list[Node]) -> list[Node]:
        table, after = tables[access], list(held)
        if isinstance(access, Write):
            old = held[slot := distinct.index(table)]
            arguments = old, byte_offset(old, table.place(access.index)), fork.dim.index.cast(old.array.element)
            after[slot] = claimed = Var(old.type, array_name(old))
            builder.emit(Call((claimed,), "atomic", arguments, {"monoid": "max"}))
        return after

    claimed = _Rehearsal(unforeseen, tables, visit).emit(rewriter, fork, ".claims", [t.array for t in distinct])
    for table, array in zip(distinct, claimed, strict=True):
        table.array = array


def _find_clash(rewriter: Rewriter, fork: Fork, unforeseen: Dependents, tables: Tables) -> Node:
    """An iteration may read what it writes itself only if no element has a second writer."""

    def visit(builder: Builder, access: Read | Write, held: list[Node]) -> list[Node]:
        reads_others, reads_own, has_rivals = held
        if not tables[access].is_read:
            return held
        writer = tables[access].writer(builder, access.index)
        is_own = writer.eq(fork.dim.index)
        if isinstance(access, Write):
            return [reads_others, reads_own, has_rivals | ~is_own]
        return [reads_others | (writer.ne(_NOBODY) & ~is_own), reads_own | is_own, has_rivals]

    rehearsal = _Rehearsal(unforeseen, tables, visit)
    reads_others, reads_own, has_rivals = rehearsal.emit(rewriter, fork, ".clashes", [FALSE] * 3)
    return reads_others | (reads_own & has_rivals)


class _Rehearsal:
    """What can be foreseen of a fork, with some values *held* from each contested access to the next."""

    def __init__(self, unforeseen: Dependents, tables: Tables, visit: Visit) -> None:
        self._is_unforeseen, self._tables, self._visit = unforeseen.reach, tables, visit

    def emit(self, rewriter: Rewriter, fork: Fork, suffix: str, held: list[Node]) -> list[Node]:
        copy = self._loop(replace(fork, carries=[]), held)
        with rewriter.scope(), rewriter.renaming(suffix):
            rewriter.bind([carry.param for carry in fork.carries], [carry.init for carry in fork.carries])
            rewriter.block([copy])
            return rewriter.nodes(copy.results)

    def _block(self, block: Block, held: list[Node]) -> tuple[Block, list[Node]]:
        """The new statements share their variables with the old."""
        builder = Builder()
        for statement in block:
            builder.span = statement.span
            if isinstance(statement, Read | Write) and statement in self._tables:
                held = self._visit(builder, statement, held)
            elif isinstance(statement, Write | Alloc) or self._is_unforeseen(steering_of(statement)):
                continue
            elif isinstance(statement, If | Loop):
                copy = self._branch(statement, held) if isinstance(statement, If) else self._loop(statement, held)
                builder.emit(copy)
                held = [*copy.results[-len(held) :]]
            else:
                builder.emit(statement)
        return builder.block, held

    def _branch(self, branch: If, held: list[Node]) -> If:
        (then, firsts), (otherwise, seconds) = (self._block(block, held) for block in branch.blocks)
        kept = [merge for merge in branch.merges if not self._is_unforeseen([merge.result])]
        merges = [*kept, *map(Merge, _variables_like(held), firsts, seconds)]
        return replace(branch, then=then, otherwise=otherwise, merges=merges)

    def _loop(self, loop: Loop, held: list[Node]) -> Loop:
        params = _variables_like(held)
        body, nexts = self._block(loop.body, [*params])
        kept = [carry for carry in loop.carries if not self._is_unforeseen([carry.param])]
        copy = replace(loop, body=body, carries=[*kept, *map(Carry, held, params, nexts, _variables_like(held))])
        if not isinstance(copy, Fork):
            return copy
        # It carries other things now, so any threads and lanes must be asked for afresh.
        return replace(copy, independent=True, dims=tuple(replace(dim, parallel=False, lanes=1) for dim in copy.dims))


def _variables_like(values: Sequence[Node]) -> list[Var]:
    return [Var(value.type, getattr(value, "name", "")) for value in values]


class _Arbiter(Rewriter):
    """Lets only the last writer of an element write it."""

    def __init__(self, builder: Builder, fork: Fork, tables: Tables) -> None:
        super().__init__(builder)
        self._index, self._tables = fork.dim.index, tables

    def statement(self, statement: Statement) -> None:
        if not isinstance(statement, Write) or statement not in self._tables:
            return super().statement(statement)
        index = tuple(self.nodes(statement.index))
        is_last = self._tables[statement].writer(self.builder, index).eq(self.node(self._index))
        written = self.builder.write_if(is_last, self.node(statement.array), index, self.node(statement.value))
        return self.bind([statement.result], [written])
