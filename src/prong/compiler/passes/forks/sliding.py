"""Take the sums over a window that moves with a loop from running totals, so that a wide window costs no more.

    before                                   after
    fork x < n - w:                          columns = fork j < n: sum over dy < h: a[y + dy, j]
        sum over dy < h, dx < w:             totals = fork j < n: totals[j] + columns[j]
            a[y + dy, x + dx]                fork x < n - w:
                                                 totals[x + w] - totals[x]

Legal for sums of small whole numbers, which are exact in any order, where a term depends on `x` and `dx` only through
the position that it reads. The window may be clipped. A narrow one adds up its columns, with no totals.

The columns cover the whole axis, and the greatest extent of any loop between that the term depends on. Reads that are
out of range there give 0, in columns that no window takes in.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

from prong.compiler.analysis.effects import is_pythons_error, may_run_long
from prong.compiler.analysis.growth import growth_in_an_iteration
from prong.compiler.analysis.intervals import Interval, narrowest_holding, whole_interval
from prong.compiler.analysis.reductions import monoid_of
from prong.compiler.builder.builder import Builder, Index, depends_on
from prong.compiler.builder.editor import Editor
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.builder.scratch import with_scratch
from prong.compiler.ir import fold
from prong.compiler.ir.function import is_within
from prong.compiler.ir.loops import Carry, Dim, Fork
from prong.compiler.ir.monoids import CHECKED_ADD
from prong.compiler.ir.nodes import ZERO, ArrayType, Node, Var, const, is_scalar, value_of, variables_in
from prong.compiler.ir.queries import defined_in, holds_cooperation, is_marked, used_in, walk
from prong.compiler.ir.statements import OVERFLOW, If, Read, Statement
from prong.compiler.ir.types import F64, I64, U64

_NARROW, _TALLEST = 8, 2**16
_LARGEST_TERMS = {I64: 2**32, U64: 2**32, F64: 2**16}  # whose sums would take ages to overflow or to round


@dataclass(frozen=True)
class Window:
    outer: Fork
    nest: list[Fork]  # of the sum
    moving: Fork  # among those
    start: Node  # the position that its first iteration reads
    length: Node  # of that axis
    heights: list[Node]  # the extents of the other loops of the nest, as they are safe to use before `outer`
    between: list[Dim]  # each with its greatest extent
    terms: list[Interval]

    @property
    def shape(self) -> list[Node]:
        """Of the columns."""
        return [*(dim.extent for dim in self.between), self.length]

    @property
    def is_narrow(self) -> bool:
        return (value_of(self.moving.dim.extent) or _NARROW + 1) <= _NARROW


def window_of(outer: Fork, top: Fork, editor: Editor) -> Window | None:
    """`top` is the outermost loop of the sum."""
    nest = [top]
    while len(body := nest[-1].body) == 1 and isinstance(body[0], Fork):
        nest.append(body[0])
    if not all(_innermost(carry, nest) for carry in top.carries):
        return None
    terms = [term for carry in nest[-1].carries if (term := _terms_of(nest[-1], carry))]
    if not terms or len(terms) < len(nest[-1].carries) or any(map(is_marked, nest)) or holds_cooperation(outer):
        return None
    if any(carry.init.type is F64 and value_of(carry.init) != 0 for carry in top.carries):
        return None
    if any(map(is_pythons_error, walk([top]))) or any(depends_on(fork.dim.extent, defined_in([top])) for fork in nest):
        return None
    for read in (statement for statement in nest[-1].body if isinstance(statement, Read)):
        for axis, position in enumerate(read.index if isinstance(read.array.type, ArrayType) else ()):
            for moving in nest:
                start = position - moving.dim.index
                if depends_on(start, {outer.dim.index}) and not depends_on(start, defined_in([top])):
                    window = Window(outer, nest, moving, start, read.array.array.shape[axis], [], [], terms)
                    if completed := _completed(window, read, editor):
                        return completed
    return None


def _innermost(carry: Carry, nest: Sequence[Fork]) -> Carry | None:
    """Each inner loop goes on with the sum, or else makes one of its own, from nothing, that is added to it."""
    if len(nest) == 1:
        return carry
    for inner in nest[1].carries if is_scalar(carry.param) else ():
        goes_on = inner.init is carry.param and carry.next is inner.result
        is_alike = inner.param.type is carry.param.type and value_of(inner.init) == 0
        if goes_on or (is_alike and carry.next is carry.param + inner.result):
            return _innermost(inner, nest[1:])
    return None


def _terms_of(fork: Fork, carry: Carry) -> Interval | None:
    if carry.param.type not in _LARGEST_TERMS:
        return None
    assert is_scalar(carry.param)
    if monoid_of(replace(fork, reorders=True), carry)[0] not in ("add", CHECKED_ADD):
        return None
    if carry.param.type is I64:
        terms = growth_in_an_iteration(fork, carry).gain
    else:
        others = [arg for arg in carry.next.args if arg is not carry.param]
        terms = whole_interval(others[0]) if carry.next.op == "add" and len(others) == 1 else None
    return terms if terms and max(map(abs, terms)) <= _LARGEST_TERMS[carry.param.scalar] else None


def _completed(window: Window, anchor: Read, editor: Editor) -> Window | None:
    outer, top, buffers = window.outer, window.nest[0], editor.buffers
    varying, facts = defined_in([outer]), editor.facts_at(top)
    heights = []
    for fork in (fork for fork in window.nest if fork is not window.moving):
        limits = (n for n in (*anchor.array.array.shape, const(_TALLEST)) if facts.proves(fork.dim.extent <= n))
        if (limit := next(limits, None)) is None:
            return None
        heights.append(editor.facts_at(outer).refine(fork.dim.extent.min(limit)))
    position = Var(I64)
    trial = _GuardedReader(Builder())
    column = _column(trial, replace(window, heights=heights), position)
    if any(type(s) not in (Read, If, Fork) for s in walk(trial.builder.block)) or may_run_long(top):
        return None
    needs = varying.intersection(variables_in([*used_in(trial.builder.block), *column, window.length]))
    arrays = [statement.array for statement in walk([top]) if isinstance(statement, Read)]
    if any(not isinstance(a.type, ArrayType) or buffers.is_shared(a) or buffers.may_be_absent(a) for a in arrays):
        return None
    between, ancestors = [], editor.ancestors(top)
    for loop in ancestors[ancestors.index(outer) + 1 :]:
        if isinstance(loop, Fork) and loop.dim.index in needs:
            needs.remove(loop.dim.index)
            most = facts.bound(facts.exact(loop.dim.extent), True, lambda atom: not depends_on(atom, varying))
            if most is None or not facts.is_moderate(most) or not facts.proves(loop.dim.extent <= window.length):
                return None
            caps = [arg for arg in loop.dim.extent.args if loop.dim.extent.op == "min" and not depends_on(arg, varying)]
            between.append(replace(loop.dim, extent=reduce(Node.min, caps, most.node()).min(window.length).max(0)))
    return None if needs else replace(window, heights=heights, between=between)


class _GuardedReader(Rewriter):
    def read(self, read: Read) -> Node:
        array, index = self.node(read.array), tuple(self.nodes(read.index))
        nothing = const(0, read.result.scalar)
        return self.builder.branch(
            is_within(array, index), lambda: [self.builder.read(array, index)], lambda: [nothing]
        )[0]


def _column(rewriter: Rewriter, window: Window, position: Node) -> list[Node]:
    """The sums of the terms at one position, as int64s."""
    others, last = [fork for fork in window.nest if fork is not window.moving], window.nest[-1]

    def add_terms(at: Index, sums: list[Node]) -> list[Node]:
        with rewriter.scope():
            rewriter.bind([fork.dim.index for fork in others], at)
            rewriter.bind([window.moving.dim.index], [position - rewriter.node(window.start)])
            rewriter.bind([carry.param for carry in last.carries], [const(0, c.param.scalar) for c in last.carries])
            rewriter.block(last.body)
            terms = rewriter.nodes(carry.next for carry in last.carries)
        return [total + term.cast(I64) for total, term in zip(sums, terms, strict=True)]

    names = [f"{fork.dim.name}.column" for fork in others]
    zeros = [ZERO] * len(last.carries)
    moved: dict[Node, Node] = {window.moving.dim.index: position - window.start}
    # One test for the column spares one for each read.
    axes = (pair for r in last.body if isinstance(r, Read) for pair in zip(r.index, r.array.array.shape, strict=True))
    fixed = defined_in(window.nest[:1]) - {window.moving.dim.index}
    places = [(rewriter.node(fold.substitute(at, moved)), n) for at, n in axes if not depends_on(at, fixed)]
    is_inside = fold.all_of(rewriter.builder.facts.refine(test) for at, n in places for test in (at >= 0, at < n))
    return rewriter.builder.branch(
        is_inside, lambda: rewriter.builder.loop(window.heights, names, zeros, add_terms), lambda: zeros
    )


def slide(rewriter: Rewriter, window: Window) -> list[Node]:
    builder, outer = rewriter.builder, window.outer

    def in_memory() -> list[Node]:
        return with_scratch(builder, outer, [window.shape], lambda: _slid(builder, window))

    return builder.branch(outer.dim.extent > 0, in_memory, lambda: [carry.init for carry in outer.carries])


def _slid(builder: Builder, window: Window) -> list[Node]:
    name = window.moving.dim.name
    *planes, length = window.shape
    height = math.prod(max(builder.facts.interval(height)[1], 1) for height in window.heights)
    ranges = [(min(low, 0) * height, max(high, 0) * height) for low, high in window.terms]
    types = list(map(narrowest_holding, ranges))

    def fill(at: Index, arrays: list[Node]) -> list[Node]:
        reader = _GuardedReader(builder)
        reader.bind([dim.index for dim in window.between], at[:-1])
        sums = _column(reader, window, at[-1])
        return [builder.write(array, at, total.cast(t)) for array, total, t in zip(arrays, sums, types, strict=True)]

    names = [f"{name}.columns[{axis}]" for axis in range(len(planes) + 1)]
    empty = [builder.alloc(type_, (*planes, length), f"{name}.columns") for type_ in types]
    arrays = builder.loop([*planes, length], names, empty, fill, independent=True)
    if not window.is_narrow:
        arrays = [_running_totals(builder, columns, f"{name}.totals") for columns in arrays]
    slider = _Slider(builder, window, arrays, ranges)
    slider.block([window.outer])
    return slider.nodes(window.outer.results)


def _running_totals(builder: Builder, columns: Node, name: str) -> Node:
    """Before each position. They may wrap, and their differences are still right."""
    *planes, length = columns.array.shape

    def row(plane: Index, arrays: list[Node]) -> list[Node]:
        def step(at: Index, values: list[Node]) -> list[Node]:
            total = values[1] + builder.read(columns, (*plane, *at)).cast(I64)
            return [builder.write(values[0], (*plane, at[0] + 1), total), total]

        return builder.loop([length], [name], [builder.write(arrays[0], (*plane, ZERO), ZERO), ZERO], step)[:1]

    totals = builder.alloc(I64, (*planes, length + 1), name)
    return builder.loop(planes, [f"{name}[{axis}]" for axis in range(len(planes))], [totals], row, independent=True)[0]


class _Slider(Rewriter):
    def __init__(self, builder: Builder, window: Window, arrays: list[Node], ranges: list[Interval]) -> None:
        super().__init__(builder)
        self._window, self._arrays, self._ranges = window, arrays, ranges

    def statement(self, statement: Statement) -> None:
        window, builder = self._window, self.builder
        if statement is not window.nest[0]:
            return super().statement(statement)
        is_filled = fold.all_of(self.node(fork.dim.extent) > 0 for fork in window.nest)
        sums = builder.branch(is_filled, self._sums, lambda: [ZERO] * len(self._arrays))
        for outermost in window.nest[0].carries:
            innermost = _innermost(outermost, window.nest)
            assert innermost is not None
            init, total = self.node(outermost.init), sums[window.nest[-1].carries.index(innermost)]
            if monoid_of(window.nest[-1], innermost)[0] == CHECKED_ADD:
                builder.check(~fold.apply("add_overflows", init, total), OVERFLOW)
            self.bind([outermost.result], [fold.select(is_filled, init + total.cast(init.scalar), init)])
        return None

    def _sums(self) -> list[Node]:
        window, builder = self._window, self.builder
        plane = self.nodes(dim.index for dim in window.between)
        start, width = self.node(window.start), self.node(window.moving.dim.extent)
        if not window.is_narrow:
            return [builder.read(a, (*plane, start + width)) - builder.read(a, (*plane, start)) for a in self._arrays]
        sums: list[Node] = []
        for array, bounds in zip(self._arrays, self._ranges, strict=True):
            columns = [builder.read(array, (*plane, start + k)) for k in range(int(value_of(width) or 0))]
            for column in columns:
                column.bounds = bounds if narrowest_holding(bounds) is not I64 else None
            sums.append(sum((column.cast(I64) for column in columns), ZERO))
        return sums
