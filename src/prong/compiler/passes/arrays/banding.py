"""Run a sequence of loops band by band, so that the arrays between them shrink to a few rows and stay in the cache.

    before                                   after
    t = fork i < n: f(a[i, :])               fork band:
    b = fork i < n - 2:                          t = alloc 3 rows
        t[i, :] + t[i + 2, :]                    fork y in the band, from 2 rows early:
                                                     t[(y + 2) % 3, :] = f(a[y + 2, :])
                                                     if y is in the band: b[y, :] = t[y % 3, :] + t[(y + 2) % 3, :]

`band_plan` says when this is legal. Stencils over rows *slide*, as above, through line buffers. Otherwise each loop
runs over the whole band in turn, which leaves it a loop that lanes can take.

For an update in place, the rows that a band reads of its neighbours' are saved before any band starts.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import array_name
from prong.compiler.builder.builder import Builder, Index
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.loops import Dim
from prong.compiler.ir.nodes import TRUE, ZERO, ArrayType, Node, Var, const, value_of
from prong.compiler.ir.statements import Read, Statement, Write
from prong.compiler.ir.types import I64
from prong.compiler.passes.arrays.band_height import usual_height
from prong.compiler.passes.arrays.band_plan import Flow, Part, Plan, Rows, Stage
from prong.compiler.passes.arrays.relocation import IndexMap, Relocator, with_axis
from prong.compiler.passes.forks.fork_chunk import emit_range
from prong.target.description import CACHE_LINE, Target

_State = dict[Hashable, Node]  # arrays by their buffer or their flow, and scalars by their carry
# Where rows wrap round, a line buffer counts them as if they did not. For each access to one: its axis of rows, the
# iteration's row, and the distance from that in the stage's own terms.
_Unwrapped = dict[Statement, tuple[int, Node, Node]]


def _is_still_there(copy: Flow) -> bool:
    """Whether, as the stages slide, all that read the copy do so before the band has overwritten those rows."""
    assert copy.source is not None
    writers = copy.source.writers
    readers = {part: rows for part, rows in copy.touches.items() if part.stage}
    return all(
        part not in writers and part.lead + rows.low >= writer.lead + (part.position > writer.position)
        for part, rows in readers.items()
        for writer in writers
    )


def _padded(type_: ArrayType) -> Index:
    """Rows of an odd number of cache lines start aligned, and do not all fall in the same sets of the cache."""
    *outer, last = type_.shape
    per_line = CACHE_LINE // type_.element.size
    return type_.shape if value_of(last) is not None else (*outer, (last // (2 * per_line) * 2 + 3) * per_line)


class _Band(NamedTuple):
    number: Node
    low: Node
    high: Node
    places: dict[Flow, IndexMap]


class _Relocator(Relocator):
    """Also sends the reads of an array's first version to the copy of its rows."""

    def __init__(self, builder: Builder, buffers: Buffers, places: dict[Node, IndexMap]) -> None:
        super().__init__(builder, buffers, places)
        self.copies: dict[Node, tuple[Node, IndexMap]] = {}
        self.unwrapped: _Unwrapped = {}

    def old_index(self, access: Read | Write) -> Index:
        index = super().old_index(access)
        if access not in self.unwrapped:
            return index
        axis, row, distance = self.unwrapped[access]
        return with_axis(index, axis, row + self.node(distance))

    def read(self, read: Read) -> Node:
        if read.array not in self.copies:
            return super().read(read)
        copy, place = self.copies[read.array]
        return self.builder.read(copy, place(self.old_index(read)))


class Bander:
    def __init__(self, outer: Rewriter, plan: Plan, buffers: Buffers, name: str, height: int | Target) -> None:
        """`outer` has copied whatever stood between the stages. A height is chosen for a target."""
        self._outer, self._builder, self._plan, self._buffers, self._name = outer, outer.builder, plan, buffers, name
        self._slides = plan.slides
        self._period = None if plan.period is None else outer.node(plan.period)
        forks = [stage.fork for stage in plan.stages]
        # A free stage has no sum whose order matters, and must not cost another's sum its accuracy.
        ordered = [stage.fork for stage in plan.stages if stage.dependences.blocker]
        self._flags: dict[str, Any] = {
            "reorders": any(f.reorders for f in forks) and all(f.reorders for f in ordered),
            "pairwise": any(f.pairwise for f in forks),
        }
        self._total = reduce(lambda a, b: self._refined(a.max(b)), [ZERO, *(self._ends(p)[1] for p in plan.parts)])
        self._height = const(height) if isinstance(height, int) else usual_height(plan, outer, self._total, height)
        self._saved: dict[Part, Node] = {}

    def _refined(self, node: Node) -> Node:
        return self._builder.facts.refine(node)

    def _ends(self, part: Part) -> tuple[Node, Node]:
        """The first of all its rows, and the one after the last."""
        if part.stage is None:
            flow = self._plan.copies[part]
            return ZERO, self._outer.node(flow.first).array.shape[flow.axis]
        return const(part.shift), self._outer.node(part.stage.fork.dim.extent) + part.shift

    def emit(self) -> None:
        """Binds the stages' results in the outer rewriter."""
        plan, builder = self._plan, self._builder
        carries = [carry for stage in plan.stages for carry in stage.fork.carries]
        starts: _State = {}
        for carry in carries:
            starts.setdefault(self._buffers.holder(carry), self._outer.node(carry.init))
        internal = [buffer for buffer, flow in plan.flows.items() if flow.is_internal]
        shared = {key: value for key, value in starts.items() if key not in internal}
        count = ceil_div(self._total, self._height)
        builder.span = plan.stages[-1].fork.span
        self._saved = {part: self._save_edges(part, flow, count) for part, flow in plan.copies.items()}
        is_independent = all(stage.dependences.is_independent for stage in plan.stages)
        finals = {**starts, **self._loop(count, f"{self._name}.bands", shared, self._band, is_independent)}
        self._outer.bind(
            (carry.result for carry in carries), (finals[self._buffers.holder(carry)] for carry in carries)
        )

    def _loop(
        self, extent: Node, name: str, state: _State, body: Callable[[Node, _State], _State], independent: bool = False
    ) -> _State:
        def iteration(at: Index, values: list[Node]) -> list[Node]:
            nexts = body(at[0], dict(zip(state, values, strict=True)))
            return [nexts[key] for key in state]

        last, inits = self._plan.stages[-1].fork, list(state.values())
        dim, self._builder.span = Dim(Var(I64, "band"), extent, name, role=last.dim.role), last.span
        finals = self._builder.fork([dim], inits, iteration, independent=independent, **self._flags)
        return dict(zip(state, finals, strict=True))

    def _band(self, band: Node, state: _State) -> _State:
        plan, builder = self._plan, self._builder
        low = band * self._height
        high = low + self._height.min(self._total - low)
        places: dict[Flow, IndexMap] = {}
        for flow in plan.internals:
            rows, places[flow] = self._line_buffer(flow) if self._slides else self._tile_buffer(flow, low)
            type_ = self._outer.node(flow.first).array
            key = flow if flow.source else self._buffers.identity(flow.first)
            name = array_name(flow.first) + ".old" * bool(flow.source)
            state[key] = builder.alloc(type_.element, with_axis(_padded(type_), flow.axis, rows), name)
        own = _Band(band, low, high, places)
        if not self._slides:
            for part in plan.parts:
                state = self._run(part, state, own, None)
            return state
        early = max(part.lead - part.reach.low for part in plan.parts)
        late = max(part.reach.high - part.lead for part in plan.parts)

        def step(at: Node, state: _State) -> _State:
            for part in plan.parts:
                state = self._run(part, state, own, low - early + at + part.lead)
            return state

        return self._loop(high - low + early + late, f"{self._name}.rows", state, step)

    def _line_buffer(self, flow: Flow) -> tuple[Node, IndexMap]:
        window = reduce(Rows.hull, (rows.moved(part.lead) for part, rows in flow.touches.items()))
        count = const(window.high - window.low + 1)
        return count, lambda index: with_axis(index, flow.axis, index[flow.axis] % count)

    def _tile_buffer(self, flow: Flow, low: Node) -> tuple[Node, IndexMap]:
        box = reduce(Rows.hull, (rows.plus(part.reach) for part, rows in flow.touches.items()))
        rows = self._height + (box.high - box.low)
        return rows, lambda index: with_axis(index, flow.axis, index[flow.axis] - low - box.low)

    def _run(self, part: Part, state: _State, band: _Band, row: Node | None) -> _State:
        """The part's share of the band, or only one row if that is in its share."""
        start, end = self._ends(part)
        first, stop = band.low + part.reach.low, band.high + part.reach.high
        if self._period is None:
            first = self._refined(first.max(start))
            stop = stop if part.reach.high == 0 and end == self._total else self._refined(stop.min(end))
        if part.stage is None:
            return self._run_copier(part, state, band, row, first, stop)
        if row is None:
            return self._run_stage(part, state, band.places, (first, stop))
        is_due = (first <= row) & (row < stop)
        if self._period is not None:
            is_due = is_due & (start <= self._real(row)) & (self._real(row) < end)
        return self._choose(is_due, lambda: self._run_row(part, state, band, row), lambda: state)

    def _run_copier(self, part: Part, state: _State, band: _Band, row: Node | None, first: Node, stop: Node) -> _State:
        flow, saved, (number, low, high, places) = self._plan.copies[part], self._saved[part], band
        copy, current = state[flow], state[self._buffers.identity(flow.first)]
        edges = number * self._edge_rows(part) - part.reach.low
        margin = max(span.high - span.low for span in map(self._old_rows, flow.touches))
        is_needed = TRUE if row is None or not _is_still_there(flow) else (row < low + margin) | (high <= row + margin)
        for source, start, end, offset in (
            (saved, first, low.min(stop), edges - low),
            (current, low, fold.select(is_needed, high.min(stop), low), ZERO),
            (saved, high, stop, edges - high),
        ):
            copy = self._copy_rows(flow, copy, places[flow], source, offset, start, end, row)
        return {**state, flow: copy}

    def _run_stage(
        self, part: Part, state: _State, places: dict[Flow, IndexMap], rows: Node | tuple[Node, Node]
    ) -> _State:
        """`rows` is one row, or the first and the one after the last."""
        stage, identity = part.stage, self._buffers.identity
        assert stage is not None
        own_places = {flow.first: place for flow, place in places.items() if not flow.source}
        rewriter = _Relocator(self._builder, self._buffers, own_places)
        rewriter.copies = {flow.first: (state[flow], place) for flow, place in places.items() if flow.source}
        rewriter.bind(stage.inputs, [state.get(identity(value), self._outer.node(value)) for value in stage.inputs])
        fork, keys = stage.fork, [self._buffers.holder(carry) for carry in stage.fork.carries]
        inits = [state[key] for key in keys]
        if isinstance(rows, tuple):
            dim = replace(fork.dim, extent=rows[1] - rows[0])
            finals = emit_range(rewriter, fork, dim, rows[0] - part.shift, inits)
        else:
            if self._period is not None:
                rewriter.unwrapped = self._unwrapped_rows(stage, rows - part.shift, places)
            finals = rewriter.iteration(fork, [self._real(rows) - part.shift], inits)
        return {**state, **dict(zip(keys, finals, strict=True))}

    def _run_row(self, part: Part, state: _State, band: _Band, row: Node) -> _State:
        """Away from the edges of the band, it may be able to read an array's old rows where they are."""
        copies = [flow for flow in self._plan.copies.values() if part in flow.touches and _is_still_there(flow)]
        if not copies:
            return self._run_stage(part, state, band.places, row)
        span = self._old_rows(part)
        direct = {flow: place for flow, place in band.places.items() if flow not in copies}
        return self._choose(
            (band.low <= row + span.low) & (row + span.high < band.high),
            lambda: self._run_stage(part, state, direct, row),
            lambda: self._run_stage(part, state, band.places, row),
        )

    def _old_rows(self, part: Part) -> Rows:
        """What it touches of all the copies: near an edge by this measure, it reads every one of them."""
        return reduce(Rows.hull, (flow.touches[part] for flow in self._plan.copies.values() if part in flow.touches))

    def _choose(self, condition: Node, then: Callable[[], _State], otherwise: Callable[[], _State]) -> _State:
        keys: list[Hashable] = []

        def values(arm: Callable[[], _State]) -> list[Node]:
            state = arm()
            keys[:] = keys or state
            return [state[key] for key in keys]

        merged = self._builder.branch(condition, partial(values, then), partial(values, otherwise))
        return dict(zip(keys, merged, strict=True))

    def _real(self, row: Node) -> Node:
        return row if self._period is None else row % self._period

    def _unwrapped_rows(self, stage: Stage, row: Node, flows: Iterable[Flow]) -> _Unwrapped:
        found = {}
        for flow in flows:
            for access in stage.accesses.get(self._buffers.identity(flow.first), ()):
                if access.index and (flow.source is None or access.array is flow.first):
                    distance = stage.wraps(access, flow.axis)
                    plain = access.index[flow.axis] - stage.fork.dim.index
                    found[access.statement] = flow.axis, row, plain if distance is None else distance
        return found

    @staticmethod
    def _edge_rows(part: Part) -> int:
        return part.reach.high - part.reach.low

    def _save_edges(self, part: Part, flow: Flow, count: Node) -> Node:
        """For each band, the rows that it needs from above itself, then those from below."""
        array, rows = self._outer.node(flow.first), self._edge_rows(part)
        shape, name = array.array.shape, f"{array_name(array)}.edges"
        if not rows:
            return array

        def element(at: Index) -> tuple[Index, Node]:
            band, k = at[:2]
            low = band * self._height
            high = low + self._height.min(self._total - low)
            row = fold.select(k + part.reach.low < 0, low, high) + k + part.reach.low
            index = (*at[2 : 2 + flow.axis], self._real(row).min(shape[flow.axis] - 1).max(0), *at[2 + flow.axis :])
            return with_axis(index, flow.axis, band * rows + k), self._builder.read(array, index)

        edges = self._builder.alloc(array.array.element, with_axis(shape, flow.axis, count.max(0) * rows), name)
        extents = (
            fold.select(shape[flow.axis] > 0, count, ZERO),
            const(rows),
            *shape[: flow.axis],
            *shape[flow.axis + 1 :],
        )
        return self._builder.fill(edges, extents, name, element)

    def _copy_rows(
        self,
        flow: Flow,
        copy: Node,
        place: IndexMap,
        source: Node,
        offset: Node,
        start: Node,
        end: Node,
        row: Node | None,
    ) -> Node:
        builder, axis = self._builder, flow.axis

        def copied(first: Node, count: Node) -> Node:
            def element(at: Index) -> tuple[Index, Node]:
                value = builder.read(source, with_axis(at, axis, first + at[axis] + offset))
                return place(with_axis(at, axis, first + at[axis])), value

            return builder.fill(
                copy, with_axis(self._outer.node(flow.first).array.shape, axis, count), array_name(copy), element
            )

        if row is None:
            return copied(start, end - start)
        return builder.branch((start <= row) & (row < end), lambda: [copied(row, const(1))], lambda: [copy])[0]
