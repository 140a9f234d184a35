"""Price a nest with its best marks: which loops go on threads, which on lanes and how many, and with what copies.

Each loop's best plans follow from those of the loops in it, so one walk finds them. Marks that it has already stay.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

from prong.compiler.analysis.cost import WORK_FOR_A_THREAD, flat_cost, is_surely_small
from prong.compiler.analysis.intervals import static_interval
from prong.compiler.analysis.lanes import SPOILS_RETRY, natural_lanes
from prong.compiler.analysis.reductions import has_a_fragile_sum
from prong.compiler.analysis.strides import size_of
from prong.compiler.analysis.uniformity import Uniformity
from prong.compiler.ir.kernels import is_driver
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.monoids import PAYLOAD, is_ordered
from prong.compiler.ir.nodes import Node, is_scalar, operands_first
from prong.compiler.ir.queries import holds_cooperation, is_marked, loops_in, used_in, walk
from prong.compiler.ir.statements import Alloc, Block, If, Write
from prong.compiler.ir.summation import BLOCK, PARTIALS, pairwise_sums
from prong.compiler.schedule.callees import takes_recursive_steps
from prong.compiler.schedule.model.copies import Copying, copies_for, spoilers
from prong.compiler.schedule.model.profile import Profile, Profiler, delay_of, registers
from prong.compiler.schedule.model.sizes import Sizes
from prong.compiler.schedule.model.traffic import Lanes, Traffic, Waits
from prong.compiler.schedule.state import State

_ENTRY, _VECTOR_ENTRY, _MISPREDICTED = 2.0, 4.0, 14.0  # cycles to start and leave a loop
_JOINING = 12.0  # the lanes of a reduction, or the partial sums of a block
_ADDITION = 4.0  # its latency
_HANDING_OVER = 4.0  # a term, from the thread that computes it to the one that adds it
_ASKING, _LAUNCH = 40.0, 3000.0  # whether a loop is worth threads, and to give it to them
_SHARING_MEMORY = 4  # threads that use up its bandwidth
_WINDOW = 100.0  # cycles of work that the processor looks ahead
_LONG_CHAIN, _LARGE_BODY = 70, 400  # in cycles, and in `flat_cost`
_COPYING = 2.0  # an element, to or from its lane
_MOST_LANE_ACCESSES = 512  # in one loop: more are slow to compile
_COSTLY_SHARE = 0.05
_MOST_PRIVATE = 2**22  # bytes of the arrays that the lanes of a vector make
_REGISTERS_TO_COOPERATE = 4
_CLEARLY = 0.1  # the share that a plan must save, over a simpler one


@dataclass(frozen=True)
class Mark:
    fork: Fork
    is_parallel: bool = False
    lanes: int = 1
    copies: tuple[Copying, ...] = ()


@dataclass(frozen=True)
class Plan:
    compute: float
    waits: Waits
    marks: tuple[Mark, ...] = ()

    @property
    def cycles(self) -> float:
        return self.compute + sum(self.waits)

    def beats(self, simpler: "Plan") -> bool:
        return self.cycles + _CLEARLY * min(self.compute, simpler.compute) < simpler.cycles


class _Plans(NamedTuple):
    alone: Plan  # on one thread
    shared: Plan


class Planner:
    def __init__(
        self, state: State, sizes: Sizes, size_budget: float, widths: Callable[[Fork, list[int]], list[int]]
    ) -> None:
        """`widths` may change the numbers of lanes that are tried for a fork."""
        self._state, self._sizes, self._target, self._widths = state, sizes, state.target, widths
        self.traffic = Traffic(sizes, state.editor, state.target)
        self._size_budget = size_budget
        self._profiles: dict[Loop, Profile] = {}  # of kernels
        self._plans: dict[Profile, _Plans] = {}
        self.may_copy = True

    def profile(self, loop: Loop) -> Profile:
        if loop in self._profiles:
            return self._profiles[loop]
        profiler = Profiler(self._sizes, self._target, self._is_free)
        if is_driver(loop):
            profiler.known = self.profile
            return profiler.loop(loop)
        return self._profiles.setdefault(loop, profiler.loop(loop))

    def plan(self, loop: Loop) -> Plan:
        return self._best(self.profile(loop)).shared

    def cycles(self, block: Block) -> float:
        """Of the loops in a function's body."""
        total = 0.0
        for statement in block:
            if isinstance(statement, If):
                odds = self._sizes.odds(statement)
                total += sum(
                    share * self.cycles(arm)
                    for arm, share in zip(statement.blocks, (odds, 1 - odds), strict=True)
                    if share
                )
            total += self.plan(statement).cycles if isinstance(statement, Loop) else 0
        return total

    def _is_free(self, loop: Loop) -> bool:
        """But for the order of its sums."""
        return isinstance(loop, Fork) and (
            not (own := self._state.dependences(loop)).blocker or own.in_order is not None
        )

    def _ordered_sums(self, fork: Fork) -> int:
        return sum(map(is_ordered, self._state.dependences(fork).in_order or ()))

    def _best(self, profile: Profile) -> _Plans:
        plans = self._plans.get(profile)
        if plans is None or (not self.may_copy and any(mark.copies for plan in plans for mark in plan.marks)):
            plans = self._plans[profile] = self._find_best(profile)
        return plans

    def _find_best(self, profile: Profile) -> _Plans:
        fork, inner = profile.loop, [*map(self._best, profile.inner)]
        alone, shared = (self._in_order(profile, [plans[k] for plans in inner]) for k in range(2))
        if not isinstance(fork, Fork) or fork.is_remainder or not (is_marked(fork) or self._is_free(fork)):
            return _Plans(alone, shared)
        options = [(1, alone)] * (fork.dim.lanes == 1)
        if fork.dim.lanes > 1 or self._suits_lanes(fork, alone):
            options += self._on_lanes(profile, alone)
        if holds_cooperation(fork) and len(options) > 1:  # the program has asked for lanes
            options, shared = options[1:], options[1][1]
        alone = _simplest_good([plan for _, plan in options])
        if fork.dim.lanes > 1 or alone.beats(shared):
            shared = alone
        if fork.dim.parallel or self._suits_threads(fork):
            threaded = _simplest_good([self._on_threads(profile, plan, lanes) for lanes, plan in options])
            is_inside = any(mark.is_parallel for mark in shared.marks)
            # At other sizes threads may pay, and a call that is too small for them only asks.
            if fork.dim.parallel or not (
                shared.beats(threaded) if is_inside else self._is_buried(fork, shared, threaded)
            ):
                shared = threaded
        return _Plans(alone, shared)

    def _is_buried(self, fork: Fork, serial: Plan, threaded: Plan) -> bool:
        depth = sum(isinstance(o, Loop) and self._sizes.trips(o) > 8 for o in self._state.editor.ancestors(fork))
        if self._sizes.are_given or self._ordered_sums(fork):
            return threaded.cycles > serial.cycles * (1 if depth > 1 or self._ordered_sums(fork) else 1.02)
        return depth > 1 and not fork.independent and not loops_in(fork.body)

    def _in_order(self, profile: Profile, inner: Sequence[Plan]) -> Plan:
        nested = sum(child.odds * plan.compute for child, plan in zip(profile.inner, inner, strict=True))
        compute = self._around(profile, profile.trips, 1) + profile.trips * nested
        marks = tuple(mark for plan in inner for mark in plan.marks)
        return Plan(compute, self.traffic.waits(profile, (plan.waits for plan in inner)), marks)

    def _around(self, profile: Profile, trips: float, lanes: int) -> float:
        """The cycles of a loop that takes one iteration at a time, less those of its inner loops."""
        own, loop = profile.throughput(lanes, self._target), profile.loop
        exposed = min(trips * own / _WINDOW + 0.15, 1)  # what follows a short loop starts before its chain has ended
        is_unforeseen = not isinstance(loop, Fork) or self._sizes.of(loop.dim.extent) is None
        joining = len(pairwise_sums(loop)) * _JOINING * math.ceil(trips / BLOCK) * registers(lanes, 8, self._target)
        return _ENTRY + _MISPREDICTED * is_unforeseen + joining + trips * max(own, profile.latency * exposed)

    def _suits_lanes(self, fork: Fork, serial: Plan) -> bool:
        if any(holds_cooperation(mark.fork) for mark in serial.marks):
            return False
        if any(loops_in(inner.body) for inner in loops_in(fork.body)) and not self._deserves_care(fork):
            return False
        dependences = self._state.dependences(fork)
        blocker = self._state.blocker_of_lanes(fork, dependences.in_order or dependences.reductions)
        return not blocker or (
            self.may_copy
            and self._deserves_care(fork)
            and blocker.endswith(SPOILS_RETRY)
            and bool(spoilers(fork, self._state))
        )

    def _deserves_care(self, fork: Fork) -> bool:
        """In a function of many loops, only the costly ones repay the time to compile a larger plan."""
        return self._size_budget == 1 or (self._sizes.are_given and self._sizes.share_of([fork]) >= _COSTLY_SHARE)

    def _on_lanes(self, scalar: Profile, serial: Plan) -> Iterator[tuple[int, Plan]]:
        fork, target = scalar.loop, self._target
        assert isinstance(fork, Fork)
        uniformity, natural = Uniformity(fork), natural_lanes(fork, target.vector_bytes)
        if holds_cooperation(fork):  # the more lanes there are, the more share what a group does once
            lanes = fork.dim.lanes if fork.dim.lanes > 1 else min(natural * _REGISTERS_TO_COOPERATE, 32)
            yield lanes, Plan(serial.compute / natural, serial.waits, (Mark(fork, False, lanes),))
            return
        may_copy = self.may_copy and fork.dim.lanes == 1 and self._deserves_care(fork)
        most_accesses = _MOST_LANE_ACCESSES * (
            max(self._size_budget**2, 1 / 16) if not self._deserves_care(fork) else 1 + 3 * self._sizes.are_given
        )
        copies = copies_for(scalar, uniformity, self._state, self._sizes, self.traffic) if may_copy else []
        profiler = Profiler(self._sizes, target, self._is_free, uniformity, {a for own in copies for a in own.accesses})
        profile, packed = profiler.loop(fork), {a for own in copies if own.elements for a in own.accesses}
        private = sum(self._sizes.bytes_of(s.result) for s in walk(fork.body) if isinstance(s, Alloc))
        private += sum(own.elements * own.array.array.element.size for own in copies)
        copying = _COPYING * sum(own.elements for own in copies) * profile.trips
        for lanes in [fork.dim.lanes] if fork.dim.lanes > 1 else self._widths(fork, self._usual_widths(profile)):
            is_modest = profiler.lane_accesses * lanes <= most_accesses and private * lanes <= _MOST_PRIVATE
            if is_modest or fork.dim.lanes > 1:
                vectors = Lanes(fork, lanes, lambda a: a in packed or uniformity.is_interleaved(a.array))
                waits = self.traffic.on_lanes(scalar, vectors)[0] if scalar.inner else serial.waits
                compute = copying + self._vector_cycles(profile, lanes, serial.compute / max(profile.trips, 1))
                yield lanes, Plan(compute, waits, (Mark(fork, False, lanes, (*copies,)),))

    def _usual_widths(self, profile: Profile) -> list[int]:
        """Several registers hide latency, and let narrow elements fill one."""
        fork, sizes = profile.loop, Counter[int]()
        assert isinstance(fork, Fork)
        for own in profile.all():
            sizes.update({size: cycles * (1 if own.inner else 8) for size, cycles in own.by_size.items()})
        natural = self._target.vector_bytes // max(sizes, key=lambda size: sizes[size] * size, default=8)
        widths = [natural, 2 * natural, 4 * natural]
        if not profile.inner and not any(map(is_scalar, fork.results)):
            narrowest = min((size_of(a) for a in profile.accesses if isinstance(a, Write)), default=8)
            waits = _longest_chain(fork) >= _LONG_CHAIN and flat_cost([fork]) < _LARGE_BODY
            widths = [max(natural * (1 + waits), min(16 // narrowest, 4 * natural))]
            widths[:0] = [natural] * (widths[0] > natural and profile.trips < 4 * widths[0])
        fitting = min(2 ** math.ceil(math.log2(max(profile.trips, 2))), max(32, natural))
        return sorted({max(min(width, fitting), PARTIALS if fork.pairwise else 2) for width in widths})

    def _vector_cycles(self, profile: Profile, lanes: int, of_one: float) -> float:
        fork = profile.loop
        assert isinstance(fork, Fork)
        own, latency = profile.throughput(lanes, self._target), profile.latency
        ends = _VECTOR_ENTRY + _JOINING * profile.live * registers(lanes, 16, self._target) / 2
        ends += _JOINING * lanes / 2 * (PAYLOAD in self._state.dependences(fork).reductions)
        if sums := self._ordered_sums(fork):  # each lane's term is added in turn
            own, latency = own + sums * lanes * 0.7, _ADDITION * lanes
        elif sums := len(pairwise_sums(fork)):
            own, latency = own + sums * _JOINING * lanes / BLOCK / 2, 2.0 * lanes / PARTIALS
        each = max(own, latency) + self._nested(profile, lanes)
        whole, rest = divmod(profile.trips, lanes) if self._sizes.is_exact(fork) else (profile.trips / lanes, lanes / 2)
        is_masked = profile.inner or fork.pairwise or not profile.each_lane
        return (
            ends
            + whole * each
            + (rest and (each if is_masked else rest * of_one))
            * (1 if self._sizes.is_exact(fork) or not is_masked else 0.5)
        )

    def _nested(self, profile: Profile, lanes: int) -> float:
        total = 0.0
        for inner in profile.inner:
            # A vector runs as long as its slowest lane.
            is_steady = isinstance(inner.loop, Fork) and self._sizes.of(inner.loop.dim.extent) is not None
            trips = inner.trips * (1 + (0.03 if is_steady else 0.2) * math.log2(lanes) * inner.is_divergent)
            total += inner.odds * (self._around(inner, trips, lanes) + trips * self._nested(inner, lanes))
        return total

    def _suits_threads(self, fork: Fork) -> bool:
        editor = self._state.editor
        facts = editor.facts_at(fork)
        if not loops_in(fork.body) and has_a_fragile_sum(fork, self._state.dependences(fork), facts):
            return False
        return not takes_recursive_steps(fork) and not (
            static_interval(fork.dim.extent)[1] < 2**16 and is_surely_small(fork, facts)
        )

    def _on_threads(self, profile: Profile, plan: Plan, lanes: int) -> Plan:
        fork = profile.loop
        assert isinstance(fork, Fork)
        pieces = max(math.ceil(profile.trips / lanes), 1)
        speed = pieces / math.ceil(pieces / max(self._target.cores, 2))
        others = tuple(mark for mark in plan.marks if mark.fork is not fork)
        own = replace(next((mark for mark in plan.marks if mark.fork is fork), Mark(fork)), is_parallel=True)
        if plan.cycles < WORK_FOR_A_THREAD:
            return Plan(plan.compute + _ASKING, plan.waits, (own, *others))
        in_order = (sums := self._ordered_sums(fork)) and profile.trips * (_ADDITION + sums * _HANDING_OVER)
        compute = _LAUNCH + plan.compute / speed + in_order * (1 if lanes == 1 else 1 - 0.6 / speed)
        return Plan(compute, (plan.waits[0] / speed, plan.waits[1] / min(speed, _SHARING_MEMORY)), (own, *others))


def _simplest_good(plans: Sequence[Plan]) -> Plan:
    """They are in order of the size of their code."""
    return reduce(lambda best, plan: plan if plan.beats(best) else best, plans)


def _longest_chain(fork: Fork) -> float:
    depth: dict[Node, float] = {}
    for node in operands_first(filter(is_scalar, used_in(fork.body))):
        is_computed = node.args and node.scalar.is_float and not node.is_known_at_entry
        depth[node] = max(depth[arg] for arg in node.args) + delay_of(node) if is_computed else 0
    return max(depth.values(), default=0)
