"""Give a kernel of a few long iterations the whole GPU: its inner loops are cut into pieces, which join the grid.

    before                                   after
    kernel j < m:                            if m is small and n is large:
        x = b[j]                                 kernel (q, j) < (parts, m):
        s = fork i < n: s + x * a[i, j]              x = b[j]; p[j, q] = fork i in piece q: s + x * a[i, j]
        out[j] = s                               kernel j < m: out[j] = fork q < parts: s + p[j, q]
                                             else: the kernel as it was

Each free loop in the kernel's body becomes a kernel, up to the first statement that cannot be repeated. What comes
before a loop is repeated in each of its pieces, so it must only read, and not what the loop writes. The pieces depend
on the sizes alone. The devices must have been assigned.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.cost import work_per_iteration
from prong.compiler.analysis.gpu import WARP, group_size, kernels_in
from prong.compiler.analysis.ranges import Facts
from prong.compiler.analysis.reductions import classify, has_a_fragile_sum
from prong.compiler.analysis.strides import far_accesses
from prong.compiler.builder.builder import Index, depends_on
from prong.compiler.builder.editor import Editor
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import PARALLEL, Carry, Fork, Role
from prong.compiler.ir.monoids import COMMUTATIVE
from prong.compiler.ir.nodes import Node, const, variables_in
from prong.compiler.ir.queries import defined_in, holds_cooperation, loops_in, used_in, walk
from prong.compiler.ir.statements import Bind, Check, If, Read, Statement
from prong.compiler.ir.types import F64, I64
from prong.compiler.passes.cleanup.simplify import builder_for
from prong.compiler.passes.forks.clean_monoid_reduces import combined, identities, is_monoid
from prong.compiler.passes.forks.fork_chunk import emit_tile
from prong.target.gpu import Gpu

_WORK_OF_A_PIECE = 24  # in cycles, for each of its threads
_FEWEST_PARTS = 4  # that pay for another launch

Stage = Callable[[Node, list[Node]], list[Node]]  # (the iteration, the arrays) -> the arrays
Totals = Callable[[Node], dict[Node, Node]]  # emits what gives a loop's scalar results, for an iteration of the kernel


@dataclass(frozen=True)
class _Cut:
    loop: Fork
    piece: Fork  # the same, with its reductions named, and on a warp only if it runs along memory
    parts: Node
    room: int  # for the partial results of all the iterations

    @property
    def monoids(self) -> list[Carry]:
        return [carry for carry in self.piece.carries if is_monoid(carry)]


def widen_kernels(function: Function, gpu: Gpu) -> None:
    kernels = [kernel for kernel in kernels_in(function.body) if _only_writes_arrays(kernel) and loops_in(kernel.body)]
    if not kernels:
        return
    editor = Editor(function)
    cuts = {kernel: own for kernel in kernels if (own := list(_cuts(kernel, editor, gpu)))}
    if cuts:
        function.rewrites["widen"] += len(cuts)
        _Widener(function, cuts).function(function)


def _only_writes_arrays(kernel: Fork) -> bool:
    is_free = kernel.dim.parallel and all(carry.reduction == PARALLEL for carry in kernel.carries)
    return is_free and not holds_cooperation(kernel)


def _cuts(kernel: Fork, editor: Editor, gpu: Gpu) -> Iterator[_Cut]:
    identity, inside, repeated = editor.buffers.identity, defined_in([kernel]), set[Node]()
    latest = set[Node](kernel.params)  # the versions of its arrays that a loop may go on from
    for position, statement in enumerate(kernel.body):
        own = defined_in([statement])
        repeated |= {identity(r.array) for r in walk([statement]) if isinstance(r, Read) and r.array not in own}
        if all(isinstance(inner, Read | Check | Bind | If) for inner in walk([statement])):
            continue
        if not isinstance(statement, Fork) or any(identity(array) in repeated for array in statement.consumes):
            return
        used_later = set[Node](variables_in([*used_in(kernel.body[position + 1 :]), *kernel.yields]))
        if not latest.issuperset(statement.consumes) or not used_later.isdisjoint(statement.consumes):
            return
        latest.update(statement.results)
        cut = _cut(kernel, statement, editor.facts_at(statement), gpu.resident_threads)
        if cut is None or any(depends_on(size, inside) for size in (cut.parts, statement.dim.extent)):
            return
        yield cut


def _cut(kernel: Fork, loop: Fork, facts: Facts, room: int) -> _Cut | None:
    dependences = classify(loop, facts)
    if dependences.blocker or has_a_fragile_sum(loop, dependences, facts):
        return None
    carries = [replace(carry, reduction=kind) for carry, kind in zip(loop.carries, dependences.reductions, strict=True)]
    serial = replace(loop, carries=carries, dims=(replace(loop.dim, lanes=1),))
    is_along_memory = loop.dim.lanes > 1 and far_accesses(loop.body, loop) <= far_accesses(loop.body, kernel)
    piece = replace(serial, dims=(replace(loop.dim, lanes=WARP),)) if is_along_memory else serial
    threads = max(piece.dim.lanes, group_size(piece))
    work = loop.dim.extent.cast(F64) * work_per_iteration(serial, facts)
    parts = (work / (_WORK_OF_A_PIECE * threads)).min(room).cast(I64).min(loop.dim.extent)
    return _Cut(loop, piece, parts.min(const(room // threads) // kernel.dim.extent.max(1)).max(1), room)


class _Widener(Rewriter):
    def __init__(self, function: Function, cuts: Mapping[Fork, list[_Cut]]) -> None:
        super().__init__(builder_for(function))
        self._cuts = cuts

    def statement(self, statement: Statement) -> None:
        if not isinstance(statement, Fork) or statement not in self._cuts:
            return super().statement(statement)
        cuts, as_it_was = self._cuts[statement], super().statement

        def narrow() -> list[Node]:
            with self.scope():
                as_it_was(statement)
                return self.nodes(statement.results)

        def wide() -> list[Node]:
            with self.scope(), self.renaming("~wide", Role.COPY):
                return _Stages(self, statement).emit(cuts)

        is_worth_it = fold.any_of(self.node(cut.parts) >= _FEWEST_PARTS for cut in cuts)
        return self.bind(statement.results, self.builder.branch(is_worth_it, wide, narrow))


class _Stages:
    """The kernels that stand for one. Each repeats its body up to some point, with the earlier loops looked up."""

    def __init__(self, rewriter: Rewriter, kernel: Fork) -> None:
        self._rewriter, self._builder, self._kernel = rewriter, rewriter.builder, kernel
        self._rows = rewriter.node(kernel.dim.extent)
        self._arrays = rewriter.nodes(carry.init for carry in kernel.carries)
        self._totals: dict[Statement, Totals] = {}  # of the loops that have run

    def emit(self, cuts: Sequence[_Cut]) -> list[Node]:
        for cut in cuts:
            joined = self._pieces(cut)
            self._totals[cut.loop] = joined if cut is cuts[-1] or not cut.monoids else self._kept(cut, joined)

        def rest(row: Node, arrays: list[Node]) -> list[Node]:
            self._repeat(row, arrays, until=None)
            return self._rewriter.nodes(carry.next for carry in self._kernel.carries)

        return self._launch("rest", self._rows, self._arrays, rest)

    def _launch(self, name: str, extent: Node, arrays: list[Node], body: Stage) -> list[Node]:
        def iteration(at: Index, values: list[Node]) -> list[Node]:
            with self._rewriter.scope(), self._rewriter.renaming(f"~{name}"):
                return body(at[0], values)

        old = self._kernel.dim
        dim = replace(old, index=old.index.fresh(), extent=extent, name=f"{old.name}~{name}", role=Role.COPY)
        self._builder.span = self._kernel.span
        return self._builder.fork([dim], arrays, iteration, [PARALLEL] * len(arrays), independent=True)

    def _repeat(self, row: Node, arrays: Sequence[Node], until: Statement | None) -> None:
        rewriter = self._rewriter
        rewriter.bind(self._kernel.params, [row, *arrays])
        for statement in takewhile(lambda statement: statement is not until, self._kernel.body):
            if isinstance(statement, Fork) and statement in self._totals:
                rewriter.bind(statement.results, rewriter.nodes(carry.init for carry in statement.carries))
                totals = self._totals[statement](row)
                rewriter.bind(totals, totals.values())
            else:
                rewriter.block([statement])

    def _tables(self, cut: _Cut) -> list[Node]:
        """Of a fixed size, so that they lie in the arena."""
        return [self._builder.alloc(c.param.scalar, (const(cut.room),), "partial results") for c in cut.monoids]

    def _pieces(self, cut: _Cut) -> Totals:
        rewriter, builder, piece, count = self._rewriter, self._builder, cut.piece, len(self._arrays)
        parts, identity = rewriter.node(cut.parts), Buffers([self._kernel]).identity

        def one(number: Node, values: list[Node]) -> list[Node]:
            part, row = number // self._rows, number % self._rows
            self._repeat(row, values[:count], until=cut.loop)
            starts = identities(piece, rewriter.nodes(carry.init for carry in piece.carries))
            results = dict(zip(piece.carries, self._piece(piece, part, parts, starts), strict=True))
            written = {identity(carry.init): results[carry] for carry in piece.carries if not is_monoid(carry)}
            arrays = [written.get(identity(c.param), v) for c, v in zip(self._kernel.carries, values, strict=False)]
            tables = zip(values[count:], cut.monoids, strict=True)
            return [*arrays, *(builder.write(table, (row * parts + part,), results[c]) for table, c in tables)]

        name = f"pieces{len(self._totals)}"
        results = self._launch(name, parts * self._rows, [*self._arrays, *self._tables(cut)], one)
        self._arrays = results[:count]
        return partial(self._join, cut, parts, results[count:])

    def _piece(self, piece: Fork, part: Node, parts: Node, starts: list[Node]) -> list[Node]:
        rewriter, extent, lanes = self._rewriter, self._rewriter.node(piece.dim.extent), piece.dim.lanes
        if lanes > 1 or any(carry.reduction not in (PARALLEL, *COMMUTATIVE) for carry in piece.carries):
            return emit_tile(rewriter, piece, piece.dim, part, ceil_div(extent, parts * lanes) * lanes, starts)
        # Every `parts`th iteration, so that neighbouring threads touch neighbouring rows.
        dim = replace(piece.dim, extent=ceil_div(extent - part, parts))
        return self._builder.fork_like(
            piece, dim, starts, lambda at, values: rewriter.iteration(piece, [part + at[0] * parts], values)
        )

    def _join(self, cut: _Cut, parts: Node, tables: Sequence[Node], row: Node) -> dict[Node, Node]:
        builder, summary, old = self._builder, replace(cut.piece, carries=cut.monoids), cut.piece.dim

        def add(at: Index, totals: list[Node]) -> list[Node]:
            later = (builder.read(table, (row * parts + at[0],)) for table in tables)
            return combined(builder, summary, *(dict(zip(cut.monoids, own, strict=True)) for own in (totals, later)))

        dim = replace(old, extent=parts, name=f"{old.name}~join", lanes=WARP, role=Role.REMAINDER)
        totals = builder.fork_like(summary, dim, self._rewriter.nodes(carry.init for carry in cut.monoids), add)
        return dict(zip(summary.results, totals, strict=True))

    def _kept(self, cut: _Cut, joined: Totals) -> Totals:
        """Join once, in a kernel of its own, what many pieces of the next loop will need."""
        builder = self._builder

        def keep(row: Node, tables: list[Node]) -> list[Node]:
            self._repeat(row, self._arrays, until=cut.loop)
            return [builder.write(t, (row,), total) for t, total in zip(tables, joined(row).values(), strict=True)]

        tables = self._launch(f"join{len(self._totals)}", self._rows, self._tables(cut), keep)
        return lambda row: {c.result: builder.read(t, (row,)) for c, t in zip(cut.monoids, tables, strict=True)}
