"""Combine what the threads of a group have reduced, always by the same tree: within each warp, then across warps.

A search (`if x > best`) must end with the first of equal extremes, so each thread also keeps when it last improved.
"""

from collections.abc import Callable, Mapping

from prong.compiler.analysis.gpu import WARP
from prong.compiler.analysis.reductions import key_of
from prong.compiler.codegen.common import data_of
from prong.compiler.codegen.cuda.source import CppWriter
from prong.compiler.ir import fold, monoids
from prong.compiler.ir.loops import Carry, Fork
from prong.compiler.ir.nodes import Node, Var
from prong.compiler.ir.types import I64


class Partials:
    """Each thread's share is in the fork's own carried variables."""

    def __init__(self, source: CppWriter, fork: Fork, group: int, require_fit: Callable[[Node], None]) -> None:
        """`require_fit` emits a check that an addition did not overflow, which leaves no barrier short of a thread."""
        self._source, self._fork, self._group, self._require_fit = source, fork, group, require_fit
        self._carries = data_of(fork)
        searches = (c for c in self._carries if c.reduction in (monoids.FIRST_MAX, monoids.FIRST_MIN))
        self._times = {key: Var(I64) for key in searches}
        self._state = [*(carry.param for carry in self._carries), *self._times.values()]
        for carry in self._carries:
            source.define(carry.param, source.value(monoids.identity(carry.reduction, carry.param.scalar)))
        for time in self._times.values():
            source.define(time, "0")

    def advance(self) -> None:
        """At the end of an iteration."""
        index = self._fork.dim.index
        times = [
            fold.select(monoids.beats(key.reduction, key.next, key.param), index, time)
            for key, time in self._times.items()
        ]
        self._source.assign(self._state, [*(carry.next for carry in self._carries), *times])

    def finish(self) -> None:
        """Give every thread the results."""
        source = self._source
        if not self._carries:
            return
        self._halve(WARP)
        if self._group > WARP:
            self._replace(lambda name: f"prong::of_each_warp<{self._group}>({name})")
            self._halve(self._group // WARP)
        self._replace(lambda name: f"prong::of_lane({name}, 0)")
        totals = self._combined({carry.param: carry.init for carry in self._carries}, {v: v for v in self._state})
        for carry, total in zip(self._carries, totals, strict=True):
            source.bind(carry.result, source.value(total))

    def _replace(self, new: Callable[[str], str]) -> None:
        for name in self._source.values(self._state):
            self._source.line(f"{name} = {new(name)};")

    def _halve(self, lanes: int) -> None:
        source = self._source
        with source.braces(f"for (int half = {lanes // 2}; half; half /= 2)"):
            theirs: dict[Node, Node] = {variable: variable.fresh() for variable in self._state}
            for mine, other in theirs.items():
                source.define(other, f"prong::of_lane_above({source.value(mine)}, half)")
            with source.braces(f"if (threadIdx.x % {WARP} < half)"):
                source.assign(self._state, self._combined({variable: variable for variable in self._state}, theirs))

    def _combined(self, a: Mapping[Node, Node], b: Mapping[Node, Node]) -> list[Node]:
        """If `a` has no times, it came before all of `b`."""
        takes_b: dict[Carry | None, Node] = {}
        for key, time in self._times.items():
            takes_b[key] = monoids.beats(key.reduction, b[key.param], a[key.param])
            if time in a:
                takes_b[key] |= a[key.param].eq(b[key.param]) & (b[time] < a[time])
        results = []
        for carry in self._carries:
            x, y = a[carry.param], b[carry.param]
            leader = key_of(self._fork, carry) if carry.reduction == monoids.PAYLOAD else carry
            if carry.reduction == monoids.CHECKED_ADD:
                self._require_fit(~fold.apply("add_overflows", x, y))
            is_chosen = leader in takes_b
            results.append(fold.select(takes_b[leader], y, x) if is_chosen else monoids.combine(carry.reduction, x, y))
        return results + [fold.select(takes_b[key], b[time], a[time]) for key, time in self._times.items() if time in a]
