"""Count what one iteration of each loop in a nest does: as a scalar, or with the nest's top on lanes.

An iteration costs its operations, or the latency of what goes round the loop if that is more. The figures are cycles of
a recent x86 core, and `python -m benchmarks.model` compares what they add up to with measured times.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field

from prong.compiler.analysis.intervals import narrowest_type
from prong.compiler.analysis.strides import offset_of, size_of, stride_of
from prong.compiler.analysis.uniformity import Uniformity
from prong.compiler.builder.builder import depends_on
from prong.compiler.ir import polynomial
from prong.compiler.ir.elementary.power import is_simple_exponent
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import ZERO, Node, is_scalar, operands_first, value_of
from prong.compiler.ir.ops import OPS
from prong.compiler.ir.queries import defined_in, loops_in
from prong.compiler.ir.statements import Alloc, Block, Call, Check, If, Read, Statement, Write
from prong.compiler.ir.summation import pairwise_sums
from prong.compiler.ir.types import I64
from prong.compiler.schedule.model.sizes import SHORT, Sizes
from prong.target.description import Target

_SIMPLE, _ADDRESS, _ACCESS = 0.33, 0.1, 0.5  # a plain operation, one that mostly folds into an address, a load
_ON_A_REGISTER = 0.5  # a plain operation
_DIVIDER = {"div": 1.6, "sqrt": 2.4}  # for each float64 of a vector: the unit is narrower than a register
_BY_RECIPROCAL = 5.0  # a register of quotients, where the lanes share their divisor
_STRIDED, _GATHER = 1.3, 1.9  # for each lane, of an access by a fixed step and by the data
_MISS = 1.0  # on average, where the data choose an element of a large array: most choose near the last
_BRANCH, _MISPREDICTED = 0.5, 4.0  # the second on average, for a test of the data
_ALLOCATION = 15.0
_THROUGH_MEMORY = 5.0  # the latency from a store to a load
_TERM_ON_THE_STACK = 1.0  # of a pairwise sum that takes one term at a time


@dataclass(eq=False)
class Profile:
    loop: Loop
    trips: float
    odds: float = 1.0  # that an iteration of the loop round it gets here
    scalar: float = _SIMPLE  # cycles, whatever the lanes
    by_size: Counter[int] = field(default_factory=Counter)  # hundredths of a cycle for each register of such elements
    each_lane: float = 0.0
    latency: float = 0.0
    live: int = 0  # vectors that go round
    is_divergent: bool = False
    inner: list["Profile"] = field(default_factory=list)
    accesses: list[Read | Write] = field(default_factory=list)

    def throughput(self, lanes: int, target: Target) -> float:
        """Of an iteration, without its inner loops."""
        on_registers = sum(cycles * registers(lanes, size, target) for size, cycles in self.by_size.items()) / 100
        spilled = self.live * registers(lanes, max(self.by_size, default=8), target) - (target.vector_registers - 6)
        return self.scalar + on_registers + self.each_lane * lanes + max(spilled, 0) * 2 * _ACCESS

    def all(self) -> Iterator["Profile"]:
        yield self
        for inner in self.inner:
            yield from inner.all()


def registers(lanes: int, size: int, target: Target) -> float:
    return max(lanes * size / target.vector_bytes, 1)


class Profiler:
    def __init__(
        self,
        sizes: Sizes,
        target: Target,
        is_free: Callable[[Loop], bool],
        uniformity: Uniformity | None = None,
        copied: Collection[Statement] = (),
    ) -> None:
        """`copied` are the accesses that will go to a copy in which they are contiguous."""
        self._sizes, self._target, self._is_free, self._uniformity, self._copied = (
            sizes,
            target,
            is_free,
            uniformity,
            copied,
        )
        self._seen: set[Node] = set()
        self._open: list[tuple[int, Profile]] = []  # each with the rank from which a value is its own
        self._has_own_data = False  # until the lanes read some, neighbours mostly take the same branches
        self.known: Callable[[Loop], Profile | None] = lambda _: None
        self.lane_accesses = 0  # in the code, of those that go lane by lane

    def loop(self, loop: Loop) -> Profile:
        profile, uniformity = Profile(loop, self._sizes.trips(loop)), self._uniformity
        self._open.append((min((param.rank for param in loop.params), default=0), profile))
        self._block(loop.body, 1.0)
        self._nodes(loop.yields, 1.0)
        self._open.pop()
        sums = len(pairwise_sums(loop))
        profile.latency = 0.0 if sums else _latency(loop, self._is_free)
        if uniformity is None:
            profile.scalar += sums * _TERM_ON_THE_STACK
        else:
            profile.by_size[8] += int(100 * sums * _TERM_ON_THE_STACK * bool(self._open))
            profile.is_divergent = bool(self._open) and uniformity.is_divergent(loop)
            profile.live = sum(is_scalar(c.param) and uniformity.is_varying(c.param) for c in loop.carries)
            profile.live += profile.is_divergent * (1 + profile.live // 2)
            profile.by_size[8] += 100 * profile.is_divergent * (1 + profile.live // 2)
        return profile

    def _home(self, rank: int) -> Profile | None:
        """The innermost loop that changes a value: `gcm` lifts it out of the others."""
        return next((profile for first, profile in reversed(self._open) if first <= rank), None)

    def _is_varying(self, node: Node) -> bool:
        return self._uniformity is not None and self._uniformity.is_varying(node)

    def _block(self, block: Block, odds: float) -> None:
        profile = self._open[-1][1]
        for statement in block:
            if isinstance(statement, Read | Write):
                self._access(statement, odds)
                continue
            self._nodes(statement.operands, odds)
            if isinstance(statement, Loop):
                profile.inner.append(inner := self.known(statement) or self.loop(statement))
                inner.odds = odds
            elif isinstance(statement, If):
                self._branch(statement, odds)
            elif isinstance(statement, Call):
                extents = (self._sizes.of(size) or SHORT for size in statement.named(statement.operation.work))
                profile.scalar += odds * (_ALLOCATION + statement.operation.cycles * math.prod(extents))
            elif isinstance(statement, Alloc | Check):
                profile.scalar += odds * _BRANCH

    def _branch(self, branch: If, odds: float) -> None:
        profile, first = self._open[-1][1], self._sizes.odds(branch)
        diverges = self._uniformity is not None and self._uniformity.is_divergent(branch)
        profile.scalar += odds * (
            _MISPREDICTED
            if first == 0.5 and not diverges and self._home(branch.condition.rank) is profile
            else 2 * _BRANCH
        )
        for (_, block, values), share in zip(branch.arms, (first, 1 - first), strict=True):
            share = min(share * (1.8 if self._has_own_data else 1.1), 1) if diverges else share  # if any lane takes it
            self._block(block, odds * share)
            self._nodes(values, odds * share)
        profile.by_size[8] += int(100 * _ON_A_REGISTER * odds * diverges * (1 + len(branch.merges)))

    def _nodes(self, roots: Iterable[Node], odds: float) -> None:
        uniformity = self._uniformity
        for node in operands_first(filter(is_scalar, roots), self._seen):
            if not node.args or (home := self._home(node.rank)) is None:
                continue
            share, cost = odds if home is self._open[-1][1] else 1.0, cost_of(node)
            is_address = node.type is I64 and node.op in ("add", "sub", "mul")
            if (
                uniformity is None
                or not uniformity.is_varying(node)
                or (is_address and uniformity.step(node) is not None)
            ):
                home.scalar += share * (_ADDRESS if is_address else _SIMPLE if cost == 1 else 0.7 * cost)
            elif node.op in ("ratio", "mul_overflows"):
                home.each_lane += share * cost
            else:
                size = max(lane_size(value) for value in (node, *node.args))
                by_divider = _DIVIDER.get(node.op, 0) * self._target.vector_bytes / 8 * (0.7 if size == 4 else 1)
                if node.op == "div" and size == 8 and not uniformity.is_varying(node.args[1]):
                    by_divider = min(by_divider, _BY_RECIPROCAL)
                cycles = by_divider or (
                    5.0
                    if node.op in ("floordiv", "mod") and cost > 1
                    else _ON_A_REGISTER * (1.2 * cost if cost > 1 else 1)
                )
                home.by_size[size] += int(100 * share * cycles)

    def _access(self, access: Read | Write, odds: float) -> None:
        offset, size, uniformity = offset_of(access), size_of(access), self._uniformity
        # The divisions in a reshaped array's index cancel in its address.
        self._nodes([*polynomial.of(offset).atoms(), *access.operands[1 + len(access.index) :]], odds)
        own = self._open[-1][1]
        own.accesses.append(access)
        self._has_own_data |= isinstance(access, Read) and self._is_varying(access.result)
        home = self._home(max(access.array.rank, offset.rank)) if isinstance(access, Read) else own
        if home is None:
            return
        cycles = (odds if home is own else 1.0) * (1 + isinstance(access, Write))
        if self._sizes.of(offset) is None and self._sizes.bytes_of(access.array) > self._target.cache_bytes:
            home.each_lane += cycles * _MISS
        step = ZERO if uniformity is None else None if uniformity.is_varying(access.array) else uniformity.step(offset)
        if uniformity is not None and uniformity.is_interleaved(access.array):  # whatever sizes the lanes ask for
            step = None if any(map(uniformity.is_varying, access.index)) else ZERO
        stride = None if step is None else value_of(step)
        is_own = uniformity is not None and (access in self._copied or uniformity.is_interleaved(access.array))
        if stride == 0 and not is_own:
            home.scalar += cycles * _ACCESS
        elif (is_own and step is not None) or (stride and abs(stride) == size):
            home.by_size[size] += int(100 * cycles * _ACCESS * (1 if is_own else 1.4))  # others straddle cache lines
        elif (
            step is None
            and uniformity is not None
            and isinstance(access, Read)
            and uniformity.usual_step(offset) == size
        ):
            home.by_size[8] += int(100 * cycles * 4 * _ACCESS)
            self.lane_accesses += 1
        elif stride and 0 < stride <= 4 * size and odds == 1:
            home.by_size[size] += int(100 * cycles * stride / size * (1 if isinstance(access, Read) else 0.5))
        else:
            self.lane_accesses += 1
            home.each_lane += (odds if home is own else 1.0) * (_GATHER if step is None else _STRIDED)


def cost_of(node: Node) -> int:
    if node.op in ("floordiv", "mod") and int(value_of(node.args[1]) or 0).bit_count() == 1:
        return 1
    return 12 if node.op == "pow" and is_simple_exponent(value_of(node.args[1])) else OPS[node.op].cost


def lane_size(node: Node) -> int:
    """The bytes of a lane, as the vectorizer will compute it."""
    return narrowest_type(node).size if node.type is I64 else node.scalar.size


def delay_of(node: Node) -> float:
    """From its operands to its result."""
    is_plain = node.op in ("and", "or", "not", "neg", "abs") or not node.args[-1].scalar.is_float
    return cost_of(node) * (1 if is_plain else 2 if node.op == "select" else 4 if cost_of(node) == 1 else 3)


def _latency(loop: Loop, is_free: Callable[[Loop], bool]) -> float:
    """Of the longest chain from one iteration to the next."""
    depth: dict[Node, float] = {carry.param: 0 for carry in loop.carries if is_scalar(carry.param)}
    ends = [carry.next for carry in loop.carries if is_scalar(carry.next)]
    if len(ends) < len(loop.carries) and not loops_in(loop.body) and not is_free(loop):
        params = {*loop.params}
        depth.update(
            (s.result, _THROUGH_MEMORY)
            for s in loop.body
            if isinstance(s, Read) and s.array in params and _is_regular(s, loop)
        )
        ends += [statement.value for statement in loop.body if isinstance(statement, Write)]
    merges = [
        merge for branch in loop.body if isinstance(branch, If) for merge in branch.merges if is_scalar(merge.result)
    ]
    seen: set[Node] = set()
    for result, roots in (
        [*((merge.result, [merge.if_true, merge.if_false]) for merge in merges), (None, ends)] if depth else ()
    ):
        for node in operands_first(roots, seen):
            if delays := [depth[arg] for arg in node.args if arg in depth]:
                depth[node] = max(delays) + delay_of(node)
        if result is not None and not depth.keys().isdisjoint(roots):
            depth[result] = max(depth.get(root, 0) for root in roots)
    return max((depth.get(end, 0) for end in ends), default=0)


def _is_regular(read: Read, loop: Loop) -> bool:
    """The updates of a scatter seldom wait for one another."""
    return (
        isinstance(loop, Fork)
        and stride_of(read, loop.dim.index) is not None
        and not depends_on(offset_of(read), defined_in(loop.body))
    )
