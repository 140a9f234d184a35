"""Free a scatter-add, and keep its order: the terms are logged, sorted by their place, and then added place by place.

    before                                   after
    fork i < n:                              fork i < n: places[i], terms[i] = key(i), w(i)
        h[key(i)] += w(i)                    order = the entries, sorted by `places`
                                             fork k < n: if order[k] is the first with its place:
                                                 add its run of terms to h[places[order[k]]]

The sort is stable, so each total has the bits that the loop would give it. Every update needs an entry of its own in
the log, so the loops round it must have extents that are known beforehand. Where each is of a whole row, as in
`h[key(i)] += a[i]`, a row of terms is one entry, and each column of a run has its own iteration at the end.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

from prong.compiler.analysis.accumulators import single_terms
from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import array_name
from prong.compiler.analysis.reductions import Dependences
from prong.compiler.builder.builder import Builder, Index, depends_on
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.builder.scratch import with_scratch
from prong.compiler.builder.sorting import count_before, merge_sort
from prong.compiler.ir import fold
from prong.compiler.ir.function import unravel
from prong.compiler.ir.loops import SEQUENTIAL, Carry, Fork, Loop
from prong.compiler.ir.nodes import ONE, ZERO, ArrayType, Node, const
from prong.compiler.ir.queries import defined_in, holds_cooperation, walk
from prong.compiler.ir.statements import Block, If, Read, Statement, Write
from prong.compiler.ir.types import F64, I64
from prong.compiler.passes.arrays.relocation import Relocator
from prong.compiler.passes.forks.fork_chunk import emit_range

_NOWHERE = const(-1)  # the place of an update that a branch has skipped
_WIDE_ROW = 2**15  # its columns alone have threads enough, with no log


@dataclass(frozen=True)
class Log:
    carry: Carry
    terms: Mapping[Write, Node]
    entries: Mapping[Write, Node]  # in terms of the indices of the loops round each
    length: Node
    rows: Mapping[Write, Fork]  # if every update is of a row, the loop along each

    @property
    def width(self) -> Node:
        return next((row.dim.extent.max(0) for row in self.rows.values()), ONE)


def logs_for(fork: Fork, dependences: Dependences, buffers: Buffers) -> list[Log] | str:
    """One for each array that ties the iterations together, or why that would not free them."""
    logs = []
    for carry in (c for c, kind in zip(fork.carries, dependences.reductions, strict=True) if kind == SEQUENTIAL):
        is_plain = isinstance(carry.param.type, ArrayType) and not buffers.is_shared(carry.init)
        terms = single_terms(fork, carry, buffers) if is_plain and not buffers.may_be_absent(carry.init) else None
        if terms is None:
            return f"the loop does more with `{array_name(carry.param)}` than add single terms to its elements"
        holders = [
            loop for loop in walk(fork.body) if isinstance(loop, Loop) and not terms.keys().isdisjoint(walk([loop]))
        ]
        inside = defined_in([fork])
        if not all(isinstance(loop, Fork) and not depends_on(loop.dim.extent, inside) for loop in holders):
            return f"the number of updates of `{array_name(carry.param)}` is not known before the loop starts"
        rows = _rows(fork, terms)
        logs.append(Log(carry, terms, *_entries([fork], terms, {*rows.values()}), rows))
    return "it holds a cooperation" if holds_cooperation(fork) else logs or "its iterations are free already"


def _rows(fork: Fork, updates: Mapping[Write, Node]) -> dict[Write, Fork]:
    """The loops in which the updates go along the last axis, if all do so over the same columns."""
    inner = (row for row in walk(fork.body) if isinstance(row, Fork))
    rows = {write: row for row in inner for write in updates if write in row.body}
    spans = {(write.index[-1] - row.dim.index, row.dim.extent) for write, row in rows.items() if write.index}
    if len(rows) < len(updates) or len(spans) != 1 or depends_on(spans.pop()[0], defined_in([fork])):
        return {}
    is_straight = not any(depends_on(at, defined_in([row])) for write, row in rows.items() for at in write.index[:-1])
    return rows if is_straight else {}


def _entries(block: Block, updates: Mapping[Write, Node], rows: set[Fork]) -> tuple[dict[Write, Node], Node]:
    """Number the updates in the order in which they run. Gives their count too."""
    entries: dict[Write, Node] = {}
    count: Node = ZERO
    for statement in block:
        if isinstance(statement, Write) and statement in updates:
            entries[statement], count = count, count + 1
        for own, size in (_entries(inner, updates, rows) for inner in statement.blocks):
            index: Node = ZERO
            trips: Node = ONE
            if isinstance(statement, Fork) and statement not in rows:
                index, trips = statement.dim.index, statement.dim.extent
            entries |= {write: count + index * size + entry for write, entry in own.items()}
            count += trips.max(0) * size
    return entries, count


def sort_updates(rewriter: Rewriter, fork: Fork, logs: Sequence[Log]) -> list[Node]:
    builder = rewriter.builder

    def through_logs() -> list[Node]:
        starts = {carry: carry.init for carry in fork.carries} | {log.carry: _blank(builder, fork, log) for log in logs}
        logger, free = _Logger(builder, fork, logs), replace(fork, independent=True)
        results = dict(zip(fork.carries, emit_range(logger, free, fork.dim, ZERO, [*starts.values()]), strict=True))
        return [*(results | {log.carry: _replayed(builder, log, results[log.carry]) for log in logs}).values()]

    holders = (loop for loop in walk([fork]) if isinstance(loop, Fork))
    shape = [loop.dim.extent for loop in holders if _updates(loop, logs)]
    return with_scratch(builder, fork, [shape], through_logs, fold.all_of(log.width < _WIDE_ROW for log in logs))


def _updates(loop: Fork, logs: Sequence[Log]) -> bool:
    return any(statement in log.terms for log in logs for statement in walk(loop.body))


def _blank(builder: Builder, fork: Fork, log: Log) -> Node:
    """For each entry its place, and then the bits of its terms."""
    name = f"{array_name(log.carry.param)}.log"
    table = builder.alloc(I64, (log.length, log.width + 1), name)
    if not log.rows and not any(isinstance(statement, If) for statement in walk(fork.body)):
        return table
    return builder.fill(table, (log.length,), name, lambda at: ((*at, ZERO), _NOWHERE))


class _Logger(Relocator):
    def __init__(self, builder: Builder, fork: Fork, logs: Sequence[Log]) -> None:
        super().__init__(builder, Buffers([fork]), {log.carry.param: lambda index: index for log in logs})
        self._logs = {write: log for log in logs for write in log.terms}

    def statement(self, statement: Statement) -> None:
        if isinstance(statement, Read) and self._buffers.identity(statement.array) in self._places:
            return None  # only the updates used it
        if not isinstance(statement, Write) or statement not in self._logs:
            return super().statement(statement)
        log = self._logs[statement]
        entry, term = self.node(log.entries[statement]), self.node(log.terms[statement])
        axes = zip(self.old_index(statement), log.carry.init.array.shape, strict=True)
        place = reduce(lambda flat, axis: flat * axis[1] + axis[0], axes, ZERO + 0)
        bits = fold.apply("reinterpret", term.cast(F64)) if term.scalar.is_float else term.cast(I64)
        column = self.node(log.rows[statement].dim.index) if log.rows else ZERO
        table = self.builder.write_if(column.eq(0), self.node(statement.array), (entry, ZERO), place)
        return self.bind([statement.result], [self.builder.write(table, (entry, column + 1), bits)])


def _replayed(builder: Builder, log: Log, table: Node) -> Node:
    name, type_ = array_name(log.carry.param), log.carry.init.array

    def listed(what: str, item: Callable[[Node], Node]) -> Node:
        array = builder.alloc(I64, (log.length,), f"{name}.{what}")
        return builder.fill(array, (log.length,), array.name, lambda at: (at, item(at[0])))

    unsorted = listed("places", lambda k: builder.read(table, (k, ZERO))), listed("order", lambda k: k)
    places, order = merge_sort(builder, unsorted, f"{name}.sort")

    def add_run(first: Node, place: Node, column: Node, array: Node) -> list[Node]:
        def add(at: Index, totals: list[Node]) -> list[Node]:
            bits = builder.read(table, (builder.read(order, (first + at[0],)), column + 1))
            # A sum of two float32 rounds the same by way of a float64.
            term = fold.apply("reinterpret", bits) if type_.element.is_float else bits
            return [(totals[0].cast(term.scalar) + term).cast(type_.element)]

        count = count_before(builder, log.length - first, lambda k: builder.read(places, (first + k,)).eq(place), name)
        index = unravel(place + column, type_.shape)
        (total,) = builder.loop([count], [f"{name}.run"], [builder.read(array, index)], add)
        return [builder.write(array, index, total)]

    def element(at: Index, arrays: list[Node]) -> list[Node]:
        k, column = unravel(at[0], (log.length, log.width))
        place, previous = builder.read(places, (k,)), builder.read(places, ((k - 1).max(0),))
        is_first = (k.eq(0) | previous.ne(place)) & place.ne(_NOWHERE)
        return builder.branch(is_first, lambda: add_run(k, place, column, arrays[0]), lambda: arrays)

    return builder.loop([log.length * log.width], [f"{name}.runs"], [log.carry.init], element, independent=True)[0]
