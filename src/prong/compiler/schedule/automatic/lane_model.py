"""Choose which loops of a nest go on SIMD lanes, and how many, by estimating the cycles with each choice and with none.

An iteration costs its operations, or the latency of what goes round the loop if that is more. Lanes that are several
registers wide hide the latency, until the registers run out.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial

from prong.compiler.analysis.cost import costly_nodes, flat_cost
from prong.compiler.analysis.dependence import accesses_in
from prong.compiler.analysis.lanes import natural_lanes
from prong.compiler.analysis.uniformity import Uniformity
from prong.compiler.builder.builder import depends_on
from prong.compiler.ir import polynomial
from prong.compiler.ir.kernels import is_driver
from prong.compiler.ir.loops import Fork, Loop, While
from prong.compiler.ir.nodes import ArrayType, Node, is_scalar, operands_first, value_of, variables_in
from prong.compiler.ir.ops import OPS
from prong.compiler.ir.queries import defined_in, holds_cooperation, used_in, walk
from prong.compiler.ir.statements import Block, Read, Statement, Write
from prong.compiler.ir.summation import PARTIALS, pairwise_sums
from prong.compiler.ir.types import I64
from prong.compiler.schedule.automatic.scheduler import Scheduler
from prong.compiler.schedule.automatic.strides import axis_along, is_far, offset_of, size_of, stride_of
from prong.target.description import CACHE_LINE

# The trips assumed of a loop whose extent follows from sizes; of a reduction, such as over features, inside a free
# loop; and of a loop whose extent comes from the data.
_LONG, _MIDDLING, _SHORT = 256, 40, 6
_LARGE_BODY = 400  # in `flat_cost`
_MOST_LANE_ACCESSES = 512  # in one loop: more are slow to compile
_REUSE = 3  # reads of each element that repay a transposed copy
# In cycles:
_SIMPLE, _ACCESS = 0.4, 0.5  # an operation that several units can do, and a load or store
_MISS = 4.0  # an access that moves to another cache line every time
_GATHER, _SCATTER, _SHUFFLE, _MASKING = 1.0, 1.5, 0.3, 0.5  # for each lane
_BRANCH = 2.0  # on a value that differs between iterations, which is sometimes mispredicted
_ENTRY = 15.0  # to start and finish a vector loop
_LONG_CHAIN = 70  # more than the processor hides by starting on the next iterations
_OVERLAP = 1.5  # costs are summed, though loads and arithmetic overlap; latencies are scaled to match
_TERM_ON_THE_STACK, _BLOCK_ON_THE_STACK = 1.0, 12.0  # of a pairwise sum that takes one term at a time
_BLOCKS_OVERLAPPED = 2.0  # the latency of an addition to its partial sums, when the next block can start meanwhile
_THROUGH_MEMORY = 5.0  # the latency from a store to a load
_REGISTERS_TO_COOPERATE = 4


@dataclass(frozen=True)
class Transposition:
    """A read that would be contiguous on the lanes of a loop, in a copy with this axis last."""

    array: Node
    axis: int
    before: Fork | None  # the outer loop that reuses it; None if a loop inside does, so that a tile's copy serves


@dataclass(frozen=True)
class Plan:
    cycles: float
    lanes: dict[Fork, int]
    transpositions: dict[Fork, list[Transposition]] = field(default_factory=dict)


def _sums_in(loop: Loop) -> int:
    """How many pairwise ones."""
    return len(pairwise_sums(loop))


def _cycles(node: Node) -> float:
    return _SIMPLE if OPS[node.op].cost == 1 else 0.8 * OPS[node.op].cost


def _delay(node: Node) -> float:
    """From its operands to its result."""
    is_plain = node.op in ("and", "or", "not", "neg", "abs") or not node.args[-1].scalar.is_float
    return OPS[node.op].cost * (1 if is_plain else 2 if node.op == "select" else 4 if node.op in ("min", "max") else 3)


def _longest_chain(fork: Fork) -> float:
    depth: dict[Node, float] = {}
    for node in operands_first(filter(is_scalar, used_in(fork.body))):
        is_computed = node.args and node.scalar.is_float and not node.is_known_at_entry
        depth[node] = max(depth[arg] for arg in node.args) + _delay(node) if is_computed else 0
    return max(depth.values(), default=0)


class LaneModel:
    def __init__(self, s: Scheduler, may_transpose: bool = False, plans: dict[Statement, Plan] | None = None) -> None:
        """`plans` are those of kernels that need no transposition. An edited kernel is a new loop, and has none."""
        self._vector_bytes, self.is_free = s.state.target.vector_bytes, s.is_free
        self.has_ordered_sums, self._may_vectorize = s.has_ordered_sums, partial(s.may_vectorize, in_order=True)
        self.may_transpose, self.registers = may_transpose, 32 if self._vector_bytes == 64 else 16
        self.transpositions: dict[tuple[Fork, Node, Loop], Transposition | None] = {}
        self._most_lane_accesses = max(_MOST_LANE_ACCESSES * s.size_budget**2, _MOST_LANE_ACCESSES / 16)
        self._latencies: dict[Loop, float] = {}
        self._plans = {} if plans is None else plans

    def plan(self, loop: Loop, outer: tuple[Loop, ...] = ()) -> Plan:
        plan = self._plans.get(loop) or self._cheapest(loop, outer)
        if not (is_driver(loop) or any(plan.transpositions.values())):
            self._plans[loop] = plan
        return plan

    def _cheapest(self, loop: Loop, outer: tuple[Loop, ...]) -> Plan:
        trips, seen = self.trips(loop, outer), set[Node]()
        own, inner, lanes, transpositions = _SIMPLE, 0.0, {}, {}
        for statement in _outside_loops(loop.body):
            own += _scalar_arithmetic(_computed_by(statement), seen)
            if isinstance(statement, Loop):
                nested = self.plan(statement, (*outer, loop))
                inner += nested.cycles
                lanes.update(nested.lanes)
                transpositions.update(nested.transpositions)
            elif isinstance(statement, Read | Write):
                own += _ACCESS + _MISS * (isinstance(loop, Fork) and is_far(statement, loop.dim.index))
            else:
                own += _BRANCH if statement.blocks else _SIMPLE
        own += _scalar_arithmetic(loop.yields, seen)
        own, ends = own + _sums_in(loop) * _TERM_ON_THE_STACK, _sums_in(loop) * _BLOCK_ON_THE_STACK
        best = Plan(ends + trips * (max(own, self.latency(loop, trips)) + inner), lanes, transpositions)
        if not (isinstance(loop, Fork) and self._may_vectorize(loop)):
            return best
        natural, uniformity = natural_lanes(loop, self._vector_bytes), Uniformity(loop)
        if _is_nearest_to_cooperation(loop, lanes):
            # The program has asked for lanes. The more there are, the more share what a group does once.
            return Plan(best.cycles / natural, {loop: min(natural * _REGISTERS_TO_COOPERATE, 32)})
        if any(map(holds_cooperation, lanes)):
            return best
        for width in self._widths(loop, natural, trips):
            cost = _VectorCost(self, loop, outer, uniformity, width, max(width / natural, 1))
            rounds = math.ceil(trips / width) if value_of(loop.dim.extent) is not None else trips / width + 0.5
            cycles = _ENTRY + rounds * cost.of_body(loop, outer, rounds)
            is_compact = cost.lane_accesses <= self._most_lane_accesses
            if is_compact and cycles < 0.9 * best.cycles:  # a close call goes to the smaller code
                best = Plan(cycles, {loop: width}, {loop: list(cost.transpositions.values())})
        return best

    @staticmethod
    def _widths(fork: Fork, natural: int, trips: float) -> list[int]:
        loops = [statement for statement in walk([fork]) if isinstance(statement, Loop)]
        widths = [natural * registers for registers in (1, 2, 4) if natural * registers <= 32]
        if len(loops) == 1 and not any(map(is_scalar, fork.results)):
            # With nothing going round, only a long chain of operations or a narrow store needs more than a register.
            narrowest = min((size_of(s) for s in walk(fork.body) if isinstance(s, Write)), default=8)
            waits = _longest_chain(fork) >= _LONG_CHAIN and flat_cost([fork]) < _LARGE_BODY
            widths = [min(max(natural * (1 + waits), min(16 // narrowest, 4 * natural)), 32)]
        fitting = max(2 ** math.ceil(math.log2(max(trips, 1))), 2)
        return sorted({max(min(width, fitting), PARTIALS if fork.pairwise else 2) for width in widths or [32]})

    def trips(self, loop: Loop, outer: tuple[Loop, ...]) -> float:
        if not isinstance(loop, Fork):
            return 4 * _SHORT
        extent = loop.dim.extent
        if loop.is_remainder:
            return 2
        if (known := value_of(extent)) is not None:
            return max(known, 0)
        if extent.op == "min" and (limit := value_of(extent.args[1])) is not None:
            return min(limit, _LONG)
        indices = {param for around in outer for param in around.params}
        from_data = [v for v in variables_in([extent]) if v not in indices]
        is_part_of_a_size = any(v.is_known_at_entry for v in from_data)
        if indices and not is_part_of_a_size and any(v.id > min(index.id for index in indices) for v in from_data):
            return _SHORT
        is_inner_reduction = all(map(is_scalar, loop.results)) and any(map(self.is_free, outer))
        return _MIDDLING if is_inner_reduction else _LONG

    def latency(self, loop: Loop, trips: float) -> float:
        """Of the longest chain from one iteration to the next. The processor overlaps the chains of short loops."""
        if trips <= _SHORT or _sums_in(loop):
            return 0
        if loop not in self._latencies:
            depth: dict[Node, float] = {carry.param: 0 for carry in loop.carries if is_scalar(carry.param)}
            ends = [carry.next for carry in loop.carries if is_scalar(carry.next)]
            if not (self.is_free(loop) or self.has_ordered_sums(loop)):
                params = {*loop.params}
                depth.update(
                    (s.result, _THROUGH_MEMORY) for s in loop.body if isinstance(s, Read) and s.array in params
                )
                ends += [statement.value for statement in loop.body if isinstance(statement, Write)]
            for node in operands_first(ends):
                if delays := [depth[arg] for arg in node.args if arg in depth]:
                    depth[node] = max(delays) + _delay(node)
            carries_floats = any(is_scalar(result) and result.scalar.is_float for result in loop.results)
            self._latencies[loop] = max([4.0 * carries_floats, *(depth.get(end, 0) for end in ends)])
        return _OVERLAP * self._latencies[loop]


class _VectorCost:
    def __init__(
        self,
        model: LaneModel,
        fork: Fork,
        outer: tuple[Loop, ...],
        uniformity: Uniformity,
        width: int,
        registers: float,
    ) -> None:
        self._model, self._fork, self._outer, self._uniformity = model, fork, outer, uniformity
        self._width, self._registers = width, registers
        self._seen: set[Node] = set()
        self.lane_accesses = 0  # how many times the code has an access for one lane alone
        self.transpositions: dict[Node, Transposition] = {}

    def of_body(self, loop: Loop, outer: tuple[Loop, ...], trips: float) -> float:
        own, inner, around = _SIMPLE, 0.0, (*outer, loop)
        for statement in _outside_loops(loop.body):
            own += self._arithmetic(_computed_by(statement))
            if isinstance(statement, Loop):
                count = self._model.trips(statement, around)
                inner += self._waste(statement) * count * self.of_body(statement, around, count)
                inner += _sums_in(statement) * self._registers * (_BLOCK_ON_THE_STACK + count * _TERM_ON_THE_STACK)
            elif isinstance(statement, Read | Write):
                own += self._access(statement, around)
            elif self._uniformity.is_divergent(statement):
                own += _BRANCH + 3 * _SIMPLE * self._registers
        own += self._arithmetic(loop.yields) + self._spills(loop)
        latency = self._model.latency(loop, max(trips, _SHORT + (loop is self._fork)))
        if loop is self._fork and self._model.has_ordered_sums(loop):  # each lane's term is added in turn
            own, latency = own + 2 * _SIMPLE * self._width * sum(map(is_scalar, loop.results)), latency * self._width
        elif loop is self._fork and _sums_in(loop):
            latency = _BLOCKS_OVERLAPPED * self._width / PARTIALS
        return max(own, latency) + inner

    def _waste(self, loop: Loop) -> float:
        """For lanes that have left the loop. In a fork, the accesses of those that remain are masked gathers too."""
        if not self._uniformity.is_divergent(loop):
            return 1
        return 1 + 0.15 * math.log2(self._width) if isinstance(loop, While) else 3

    def _spills(self, loop: Loop) -> float:
        if any(isinstance(statement, Loop) for statement in walk(loop.body)):
            return 0
        inside = defined_in([loop]) - {*loop.params}
        held = [v for v in variables_in([*loop.yields]) if v not in inside and is_scalar(v) and v.type is not I64]
        count = sum(map(self._uniformity.is_varying, held)) + 2 * self._uniformity.is_divergent(loop)
        return max(count * self._registers - (self._model.registers - 4), 0) * 2 * _ACCESS

    def _arithmetic(self, roots: Iterable[Node]) -> float:
        total, uniformity = 0.0, self._uniformity
        for node in operands_first(filter(is_scalar, roots), self._seen):
            if node.args and not node.is_known_at_entry and (node.type is not I64 or uniformity.step(node) is None):
                is_division = node.op in ("floordiv", "mod", "ratio", "fmod", "mul_overflows")
                is_shift = node.op in ("floordiv", "mod") and int(value_of(node.args[1]) or 0).bit_count() == 1
                one_by_one = is_division and not is_shift
                scale = 1 if not uniformity.is_varying(node) else self._width if one_by_one else self._registers
                total += (_SIMPLE if is_shift else _cycles(node)) * scale
        return total

    def _access(self, access: Read | Write, around: tuple[Loop, ...]) -> float:
        size, loop = size_of(access), around[-1]
        step = self._uniformity.step(offset_of(access))
        stride = None if step is None or self._uniformity.is_varying(access.array) else value_of(step)
        # What an iteration of a free loop makes for itself, such as a tile's copy, stays in the cache.
        is_local = any(self._model.is_free(o) and access.array.rank > o.params[0].rank for o in self._outer)
        is_cached = is_local and isinstance(access, Read)
        miss = _MISS * (isinstance(loop, Fork) and is_far(access, loop.dim.index) and not is_cached)
        if stride == 0:
            return _ACCESS + miss
        if loop is not self._fork and isinstance(access, Read) and self._is_invariant(access, loop):
            return _ACCESS  # it will be lifted out of this loop
        if stride is not None and abs(stride) == size:
            return _ACCESS * self._registers + miss * max(1, self._width * size / CACHE_LINE)
        if step is not None and isinstance(access, Read) and (copy := self._transposition(access, around)):
            self.transpositions[access.array] = copy
            return _ACCESS * self._registers
        self.lane_accesses += self._width
        if isinstance(access, Read) and stride is not None and 0 < stride <= 4 * size:
            return self._width * (_SHUFFLE + miss * stride / CACHE_LINE)
        each = _GATHER if isinstance(access, Read) else _SCATTER
        is_masked = access not in loop.body or self._uniformity.is_divergent(loop)
        # Lanes that each work in their own part of memory need as many parts in the cache.
        each += _MASKING * is_masked + _MISS * (step is None and isinstance(access, Write) and loop is not self._fork)
        return self._width * (each + miss * self._is_new_line(access))

    def _is_invariant(self, read: Read, loop: Loop) -> bool:
        """Whatever a loop defines is newer than its parameters."""
        return max(read.array.rank, offset_of(read).rank) < min(param.rank for param in loop.params)

    def _is_new_line(self, access: Read | Write) -> bool:
        """Neighbouring fields share their cache lines, however far the next record is."""
        return value_of(access.index[-1]) in (None, 0) if access.index else True

    def _transposition(self, read: Read, around: tuple[Loop, ...]) -> Transposition | None:
        known, key = self._model.transpositions, (self._fork, read.array, around[-1])
        if key not in known:
            known[key] = self._find_transposition(read, around)
        return known[key]

    def _find_transposition(self, read: Read, around: tuple[Loop, ...]) -> Transposition | None:
        fork, model = self._fork, self._model
        axis = axis_along(read, fork.dim.index) if model.may_transpose else None
        if axis is None or not isinstance(read.array.type, ArrayType) or read.array in defined_in([fork]):
            return None
        indices = {dim.index for loop in around if isinstance(loop, Fork) for dim in loop.dims}
        if not all(v in indices or v.is_known_at_entry for v in variables_in(read.index)):
            return None
        readers = [a.statement for a in accesses_in(fork.body) if a.array is read.array]
        index = fork.dim.index
        if not all(isinstance(r, Read) and (axis_along(r, index) == axis or stride_of(r, index) == 0) for r in readers):
            return None
        for level, loop in enumerate(around):
            is_outer = level < len(self._outer)
            # A time loop reads again too, but what it reads is too large to be worth holding twice.
            is_near = not is_outer or model.is_free(loop) or (loop is self._outer[-1] and _is_triangle(loop, fork))
            is_long = isinstance(loop, Fork) and loop is not fork and model.trips(loop, around[:level]) >= _REUSE
            if isinstance(loop, Fork) and is_near and is_long and _reads_again(loop, fork, read, axis):
                return Transposition(read.array, axis, loop if is_outer else None)
        return None


def _is_nearest_to_cooperation(fork: Fork, inner_choices: Iterable[Fork]) -> bool:
    return holds_cooperation(fork) and not any(map(holds_cooperation, inner_choices))


def _is_triangle(loop: Loop, fork: Fork) -> bool:
    return isinstance(loop, Fork) and polynomial.of(fork.dim.extent).split(loop.dim.index)[0].value in (1, -1)


def _reads_again(loop: Fork, fork: Fork, read: Read, axis: int) -> bool:
    """Whether each iteration of `loop` reads the same elements, or under a triangular bound most of them."""
    index = loop.dim.index
    if read.array in defined_in([loop]):
        return False
    stays_put = not any(depends_on(at, {index}) for own, at in enumerate(read.index) if own != axis)
    return stride_of(read, index) == 0 or (_is_triangle(loop, fork) and stays_put)


def _computed_by(statement: Statement) -> list[Node]:
    if isinstance(statement, Read | Write):  # the divisions in a reshaped array's index cancel in its address
        return [offset_of(statement), *statement.operands[1 + len(statement.index) :]]
    return [*statement.operands, *(() if isinstance(statement, Loop) else statement.yields)]


def _scalar_arithmetic(roots: Iterable[Node], seen: set[Node]) -> float:
    return sum(map(_cycles, costly_nodes(roots, seen)))


def _outside_loops(block: Block) -> list[Statement]:
    """The statements of a block and of its branches."""
    found = []
    for statement in block:
        found.append(statement)
        for inner in () if isinstance(statement, Loop) else statement.blocks:
            found += _outside_loops(inner)
    return found
