"""The cycles that a nest waits for its data, from the bytes that each of its loops touches.

If what one iteration touches fits a cache, the loop loads each line into that cache once. If not, each iteration loads
all its own again. Where the data choose an element, no order of loops helps, and `profile` prices the access.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from prong.compiler.analysis.strides import offset_of, size_of
from prong.compiler.builder.editor import Editor
from prong.compiler.ir import polynomial
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import ArrayType, Node
from prong.compiler.ir.statements import Read, Statement, Write
from prong.compiler.schedule.model.profile import Profile
from prong.compiler.schedule.model.sizes import LONG, Sizes
from prong.target.description import CACHE_LINE, Target

_CYCLES_FOR_A_BYTE = 1 / 48, 1 / 8  # into the first-level cache, and into the second
_FIRST_LEVEL = 2**15
_SHORTEST_STREAM = 256  # bytes: the processor does not prefetch shorter runs, and they cost this many times as much
_UNFORESEEN = 2.5
_PAGE, _MOST_STREAMS = 4096, 256
_FROM_MEMORY = 10  # times as much for a line that is waited for alone

Waits = tuple[float, float]


class _Span(NamedTuple):
    """What one access touches: some runs of adjacent bytes, `gap` apart at the least, in each of `places`."""

    access: Read | Write
    run: float
    runs: float = 1
    gap: float = 0
    places: float = 1
    streams: float = 1  # runs, in different pages, that all grow at once

    def swept(self, stride: float, trips: float) -> "_Span":
        if stride <= max(self.run, CACHE_LINE):
            streams = self.runs if self.run <= CACHE_LINE and self.gap >= _PAGE else self.streams
            return self._replace(run=self.run + stride * (trips - 1), streams=streams)
        if self.gap <= stride <= self.gap * self.runs:  # as the rows of a window are, by the loop over the image
            return self._replace(runs=self.runs + stride / self.gap * (trips - 1))
        return self._replace(runs=self.runs * trips, gap=min(self.gap or stride, stride))


class Footprint(NamedTuple):
    spans: list[_Span]
    of_an_iteration: float  # bytes
    cold: Waits  # to load all of it once
    own: Waits  # to load what an iteration touches outside its inner loops


class Lanes(NamedTuple):
    fork: Fork
    width: int
    is_interleaved: Callable[[Read | Write], bool]


class Traffic:
    def __init__(self, sizes: Sizes, editor: Editor, target: Target) -> None:
        self._sizes, self._editor, self._capacities = sizes, editor, (_FIRST_LEVEL, 0.75 * target.cache_bytes)
        self._moves: dict[tuple[Statement, Loop], tuple[float, float]] = {}
        self._footprints: dict[Profile, Footprint] = {}

    def waits(
        self, profile: Profile, inner: Iterable[Waits], lanes: Lanes | None = None, own: Footprint | None = None
    ) -> Waits:
        """Of the loop, given those of the loops in it."""
        own = own or self.footprint(profile)
        trips = profile.trips / lanes.width if lanes and lanes.fork is profile.loop else profile.trips
        weighted = [
            (child.odds * first, child.odds * second)
            for child, (first, second) in zip(profile.inner, inner, strict=True)
        ]
        again = (max(trips, 1) * sum(level) for level in zip(own.own, *weighted, strict=True))
        levels = zip(again, own.cold, self._capacities, strict=True)
        first, second = (
            min(each, once) if own.of_an_iteration <= capacity else max(each, once) for each, once, capacity in levels
        )
        return first, second

    def on_lanes(self, profile: Profile, lanes: Lanes) -> tuple[Waits, Footprint]:
        inner = [self.on_lanes(child, lanes) for child in profile.inner]
        own = self._measured(profile, [footprint for _, footprint in inner], lanes)
        return self.waits(profile, (waits for waits, _ in inner), lanes, own), own

    def footprint(self, profile: Profile) -> Footprint:
        if profile not in self._footprints:
            self._footprints[profile] = self._measured(profile, [*map(self.footprint, profile.inner)], None)
        return self._footprints[profile]

    def elements(self, profile: Profile, accesses: Collection[Statement]) -> float:
        """About how many of one array these touch, in an iteration."""
        spans = [span for child in profile.inner for span in self.footprint(child).spans if span.access in accesses]
        inside = max((span.run * span.runs * span.places / size_of(span.access) for span in spans), default=0)
        share = min((self._sizes.bytes_of(span.access.array) / size_of(span.access) for span in spans), default=0)
        return max(
            min(inside, share / max(profile.trips, 1)), len({getattr(access, "index", ()) for access in accesses})
        )

    def comes_by_the_line(self, size: float, streams: float) -> bool:
        """Whether an array of so many bytes, gone through in so many places at once, defeats the prefetcher."""
        return size > 8 * self._capacities[1] and streams > _MOST_STREAMS

    def _measured(self, profile: Profile, inner: Sequence[Footprint], lanes: Lanes | None) -> Footprint:
        distinct = {
            (
                self._editor.buffers.family(a.array),
                *(at - _constant_in(at) * (k == len(a.index) - 1) for k, at in enumerate(a.index)),
            ): a
            for a in sorted(profile.accesses, key=lambda a: isinstance(a, Write))
        }
        own = [self._of_a_vector(access, lanes) for access in distinct.values()]
        spans = [
            *own,
            *(
                span
                for child, footprint in zip(profile.inner, inner, strict=True)
                if child.odds > 0.05
                for span in footprint.spans
            ),
        ]
        width = lanes.width if lanes and lanes.fork is profile.loop else 1
        swept = [self._swept(span, profile.loop, max(profile.trips / width, 1), width) for span in spans]
        scale = lambda span: lanes.width if lanes and lanes.is_interleaved(span.access) else 1  # noqa: E731
        return Footprint(
            swept,
            self._bytes(spans, scale)[0],
            _as_waits(self._bytes(swept, scale)[1]),
            _as_waits(self._bytes(own, scale)[1]),
        )

    def _of_a_vector(self, access: Read | Write, lanes: Lanes | None) -> _Span:
        span = _Span(access, size_of(access))
        return span if lanes is None or lanes.is_interleaved(access) else self._swept(span, lanes.fork, lanes.width)

    def _swept(self, span: _Span, loop: Loop, trips: float, step: int = 1) -> _Span:
        if (span.access, loop) not in self._moves:
            self._moves[span.access, loop] = self._move(span.access, loop)
        stride, places = self._moves[span.access, loop]
        span = span.swept(stride * step, trips) if stride else span
        return span._replace(places=min(span.places * trips, places)) if places > span.places else span

    def _move(self, access: Read | Write, loop: Loop) -> tuple[float, float]:
        """The bytes from one iteration to the next, and among how many places the data choose besides."""
        first, type_ = min((param.rank for param in loop.params), default=0), access.array.type
        if not isinstance(type_, ArrayType):
            return 0, math.inf
        stride, places = 0.0, 1.0
        for at, extent, step in zip(access.index, type_.shape, type_.strides, strict=True):
            if at.rank >= first:
                slope, distance = self._slope(at, loop, first), abs(self._sizes.of(step) or LONG)
                stride += (slope or 0) * distance
                places *= 1 if slope is not None else (self._sizes.of(extent) or LONG) * min(distance / CACHE_LINE, 1)
        return abs(stride), places

    def _slope(self, node: Node, loop: Loop, first: int) -> float | None:
        """What an index gains in an iteration; None if the data decide."""
        if node.rank < first:
            return 0
        if not node.args:
            is_index = isinstance(loop, Fork) and node is loop.dim.index
            return 1 if is_index else 0 if self._sizes.of(node) is not None else None
        if node.height > 12 or node.op not in ("add", "sub", "mul", "floordiv", "mod", "min", "max", "select"):
            return None
        (x, a), (y, b) = ((self._sizes.of(arg) or 1, self._slope(arg, loop, first)) for arg in node.args[-2:])
        if a is None or b is None:
            return None
        return {"add": a + b, "sub": a - b, "mul": a * y + b * x, "floordiv": a / y}.get(node.op, max(a, b, key=abs))

    def _bytes(self, spans: Iterable[_Span], scale: Callable[[_Span], int]) -> tuple[float, float]:
        """That they touch together, and the same with those counted more that are written or not prefetched."""
        groups: dict[Node, list[_Span]] = defaultdict(list)
        for span in spans:
            groups[self._editor.buffers.family(span.access.array)].append(span)
        total = weighted = 0.0
        for group in groups.values():
            access, factor = group[0].access, scale(group[0])
            own = sorted(
                (self._sizes.of(offset_of(s.access)) or 0, max(s.run * factor, CACHE_LINE) * s.runs) for s in group
            )
            beside = sum(
                min((start - before) * factor, size, other) for (before, other), (start, size) in pairwise(own)
            )
            size = max(size for _, size in own) + beside
            if isinstance(type_ := access.array.type, ArrayType):  # an array that is rebuilt is two
                copies = len({self._editor.buffers.identity(span.access.array) for span in group})
                size = copies * min(
                    size, math.prod(self._sizes.of(n) or LONG for n in type_.shape) * type_.element.size * factor
                )
            is_scattered = all(span.run * factor < _SHORTEST_STREAM and span.runs > 32 for span in group)
            is_far = self.comes_by_the_line(size, min(span.streams for span in group))
            total += size
            weighted += (
                size
                * (_FROM_MEMORY if is_far else _UNFORESEEN if is_scattered else 1)
                * (1.6 if any(isinstance(s.access, Write) for s in group) else 1)
            )
        return total, weighted


def _constant_in(index: Node) -> int:
    return polynomial.of(index).terms.get((), 0)


def _as_waits(weighted_bytes: float) -> Waits:
    return weighted_bytes * _CYCLES_FOR_A_BYTE[0], weighted_bytes * _CYCLES_FOR_A_BYTE[1]
