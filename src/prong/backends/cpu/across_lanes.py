"""Combine the partial reductions that a fork's lanes hold, by halving the vectors until one lane is left.

A search (`if x > best`) must end with the first of equal extremes, so each of its lanes also remembers when it last
improved, unless the search itself keeps the index.
"""

from collections.abc import Sequence

from prong.analysis.reductions import key_of
from prong.backends.cpu import arithmetic
from prong.backends.cpu.emitter import Emitter
from prong.backends.cpu.text import Value, constant, vector
from prong.backends.tokens import data_of
from prong.ir import monoids
from prong.ir.statements import OVERFLOW, Carry, Fork
from prong.ir.types import I32, I64


class Partials:
    """The state that goes round a fork on lanes: a vector for each carry, then the times of each search."""

    def __init__(self, emitter: Emitter, fork: Fork) -> None:
        self._emitter, self._code, self._fork = emitter, emitter.code, fork
        self.carries = data_of(fork)
        keys = [c for c in self.carries if c.reduction in (monoids.FIRST_MAX, monoids.FIRST_MIN)]
        kept = {key_of(fork, c): k for k, c in enumerate(self.carries) if _keeps_the_index(fork, c)}
        self._searches = [key for key in keys if key not in kept]
        own = {key: k for k, key in enumerate(self._searches, len(self.carries))}
        self._time_of = {key: kept[key] if key in kept else own[key] for key in keys}  # its place in the state
        is_short = fork.dim.index.bounds is not None and fork.dim.index.bounds[1] < 2**31 - fork.dim.lanes
        self._times = [I32 if is_short and key.param.scalar.size <= 4 else I64 for key in self._searches]

    def starts(self) -> list[Value]:
        lanes = self._fork.dim.lanes
        identities = [monoids.identity(carry.reduction, carry.param.scalar) for carry in self.carries]
        return [constant(i.value, i.scalar, lanes) for i in identities] + [constant(0, t, lanes) for t in self._times]

    def advanced(self, index: Value, before: Sequence[Value], nexts: list[Value]) -> list[Value]:
        """The state after the iterations from `index` on have given the carries these values."""
        code, lanes, state = self._code, self._fork.dim.lanes, list(nexts)
        for key, type_, time in zip(self._searches, self._times, before[len(nexts) :], strict=True):
            steps = vector([constant(lane, type_) for lane in range(lanes)])
            now = code.binary("add", code.splat(arithmetic.resize(code, index, type_), lanes), steps)
            position = self.carries.index(key)
            state.append(code.select(self._beats(key, nexts[position], before[position]), now, time))
        return state

    def totals(self, state: list[Value]) -> list[Value]:
        """For each carry, its initial value combined with every lane."""
        while state and state[0].lanes > 1:
            half = state[0].lanes // 2
            low, high = ([self._code.shuffle(v, range(start, start + half)) for v in state] for start in (0, half))
            state = self._combined(low, high)
        return self._combined([self._emitter.value(carry.init) for carry in self.carries], state, is_a_first=True)

    def _beats(self, key: Carry, later: Value, earlier: Value) -> Value:
        pair = [earlier, later] if key.reduction == monoids.FIRST_MAX else [later, earlier]
        return arithmetic.simple(self._code, "lt", key.param.scalar, pair)

    def _combined(self, a: list[Value], b: list[Value], is_a_first: bool = False) -> list[Value]:
        """If `a` came before all of `b`, it needs no times."""
        code, takes_b = self._code, {}
        for key, time in self._time_of.items():
            mine, theirs = a[self.carries.index(key)], b[self.carries.index(key)]
            takes_b[key] = self._beats(key, theirs, mine)
            if not is_a_first:
                is_tie = arithmetic.simple(code, "eq", key.param.scalar, [mine, theirs])
                is_earlier = code.binary("and", is_tie, code.binary("icmp slt", b[time], a[time]))
                takes_b[key] = code.binary("or", takes_b[key], is_earlier)
        result = []
        for carry, x, y in zip([*self.carries, *self._searches], a, b, strict=False):
            leader = key_of(self._fork, carry) if carry.reduction == monoids.PAYLOAD else carry
            result.append(code.select(takes_b[leader], y, x) if leader in takes_b else self._applied(carry, x, y))
        return result

    def _applied(self, carry: Carry, a: Value, b: Value) -> Value:
        code = self._code
        if carry.reduction == monoids.CHECKED_ADD:
            with code.leaving_if(code.any(arithmetic.simple(code, "add_overflows", I64, [a, b]))):
                self._emitter.report(OVERFLOW, self._fork.span, [])
        return arithmetic.simple(code, carry.reduction.removeprefix("checked_"), carry.param.scalar, [a, b])


def _keeps_the_index(fork: Fork, carry: Carry) -> bool:
    if carry.reduction != monoids.PAYLOAD or carry.next.op != "select" or carry.param.type not in (I32, I64):
        return False
    index = fork.dim.index
    fits = carry.param.type is I64 or (index.bounds is not None and index.bounds[1] < 2**31)
    return fits and carry.next.args[1] is index.cast(carry.param.scalar)
