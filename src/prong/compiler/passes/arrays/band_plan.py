"""Whether a sequence of loops, the *stages*, can run band by band, and how far each must reach past its band.

Every array that passes between stages must have an axis of *rows*: iteration `i` writes row `i` plus a constant, and
reads rows within a constant distance. Each stage is shifted so that iteration and row agree.

An array that the stages make and nothing else uses is *internal*: each band has its own few rows of it, and computes
again those that it shares with its neighbours. Any other array is *external*, and a band touches only its own rows of
it. The one exception is reading it as it was before the stages, as an update in place does: then a copy of those rows
becomes one more internal array.

Rows may also wrap round, as under `np.roll`. Then the first band's neighbour is the last, and every array that passes
between the stages must have the same number of rows.

A stage that writes an external array, or carries a scalar, runs each iteration exactly once. One that repeats
iterations reads, in those, the rows of other bands.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import product
from typing import NamedTuple

from prong.compiler.analysis.boxes import box_of
from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.dependence import Access, accesses_in, array_name, assume_guards
from prong.compiler.analysis.effects import ERRORS_IN_ORDER, Effects
from prong.compiler.analysis.periodic import unwrapped
from prong.compiler.analysis.ranges import Facts
from prong.compiler.analysis.reductions import Dependences
from prong.compiler.ir.loops import PARALLEL, Fork, Loop
from prong.compiler.ir.nodes import ArrayType, Node, is_collection, is_scalar, order, sizes_in, variables_in
from prong.compiler.ir.polynomial import Polynomial
from prong.compiler.ir.queries import defined_in, used_in, walk

FURTHEST = 16  # rows between an iteration and what it touches


class Rows(NamedTuple):
    """From a row, or from the ends of a band, to the first and last rows that something covers."""

    low: int
    high: int

    def hull(self, other: "Rows") -> "Rows":
        return Rows(min(self.low, other.low), max(self.high, other.high))

    def plus(self, other: "Rows") -> "Rows":
        return Rows(self.low + other.low, self.high + other.high)

    def moved(self, distance: int) -> "Rows":
        return self.plus(Rows(distance, distance))


OWN = Rows(0, 0)


class Stage:
    """What does not depend on which other stages there are."""

    def __init__(self, fork: Fork, dependences: Dependences, facts: Facts, buffers: Buffers) -> None:
        self.fork, self.dependences, self._facts, self._buffers = fork, dependences, facts, buffers
        self.effects, inside = Effects.of([fork], buffers), defined_in([fork])
        used = used_in([fork])
        sizes = [size for value in (*used, *inside) for size in sizes_in(value)]
        self.inputs = [value for value in variables_in(used + sorted(sizes, key=order)) if value not in inside]
        self.carries = {buffers.identity(c.init): c for c in fork.carries if is_collection(c.init)}
        self.accesses: dict[Node, list[Access]] = defaultdict(list)
        for access in accesses_in(fork.body):
            if (buffer := buffers.identity(access.array)) not in inside:
                self.accesses[buffer].append(access)
        self._rows: dict[object, tuple[Rows, Node | None] | None] = {}

    def rows(self, accesses: Sequence[Access], axis: int) -> Rows | None:
        """The rows that they touch, from the iteration's index."""
        found = [self._measured(access, axis) for access in accesses]
        return reduce(Rows.hull, (own[0] for own in found if own)) if all(found) else None

    def wraps(self, access: Access, axis: int) -> Node | None:
        """If it wraps round, the distance that it would have from the iteration's index if it did not."""
        return found[1] if (found := self._measured(access, axis)) else None

    def _measured(self, access: Access, axis: int) -> tuple[Rows, Node | None] | None:
        if access.index is None or access.index[axis].rank < self.fork.dim.index.rank:
            return None
        position, period = access.index[axis], access.array.array.shape[axis]
        if (key := (position, period, access.guards)) not in self._rows:
            facts, index = self._facts, Polynomial.atom(self.fork.dim.index)
            if self.fork.dim.index not in variables_in([position]):
                return self._rows.setdefault(key, None)
            with facts.scope():
                assume_guards(facts, (self.fork.dim, *access.guards))
                rows = _limits(facts.exact(position) - index, facts)
                self._rows[key] = rows and (rows, None)
                if rows is None and (rows := _limits(gap := unwrapped(position, period, facts) - index, facts)):
                    self._rows[key] = rows, gap.node()
        return self._rows[key]

    def arrays_by_rows(self) -> dict[Node, tuple[Node, int]]:
        """By buffer, the arrays that it goes through row by row, each with its axis of rows."""
        found: dict[Node, tuple[Node, int]] = {}
        for array in (value for value in self.inputs if isinstance(value.type, ArrayType)):
            own = self.accesses.get(self._buffers.identity(array), [])
            for axis in [axis for axis in range(len(array.array.shape)) if own and self.rows(own, axis)][:1]:
                found[self._buffers.identity(array)] = array, axis
        return found


def _limits(gap: Polynomial, facts: Facts) -> Rows | None:
    if gap.value is not None:
        return Rows(gap.value, gap.value) if abs(gap.value) <= FURTHEST else None
    if not all(facts.is_nonnegative(side + FURTHEST) for side in (gap, -gap)):
        return None
    low, high = (next(k for k in range(FURTHEST + 1) if facts.is_nonnegative(side + k)) for side in (gap, -gap))
    return Rows(-low, high)


@dataclass(eq=False)
class Flow:
    """An array that passes between stages."""

    first: Node  # its version before them
    axis: int
    is_internal: bool
    source: "Flow | None" = None  # for a copy of old rows, the array that they are from
    touches: dict["Part", Rows] = field(default_factory=dict)
    writers: dict["Part", int] = field(default_factory=dict)  # with the row that each writes


@dataclass(eq=False)
class Part:
    """A stage, or the copying of old rows, in one plan."""

    stage: Stage | None
    position: int = -1  # among the stages
    shift: int = 0  # from an iteration to its row
    reach: Rows = OWN  # beyond the band
    lead: int = 0  # when all go down the band together, how many rows it is ahead


@dataclass
class Plan:
    parts: list[Part]
    flows: dict[Node, Flow]  # by buffer
    copies: dict[Part, Flow]
    period: Node | None = None  # the number of rows, if they wrap round

    @property
    def stages(self) -> list[Stage]:
        return [part.stage for part in self.parts if part.stage]

    @property
    def internals(self) -> list[Flow]:
        return [*self.copies.values(), *(flow for flow in self.flows.values() if flow.is_internal)]

    @property
    def overlap(self) -> int:
        return max(part.reach.high - part.reach.low for part in self.parts)

    @property
    def slides(self) -> bool:
        """Whether the stages go down a band together, row by row, and not each over the whole band in turn."""
        have_loops = (any(isinstance(s, Loop) for s in walk(stage.fork.body)) for stage in self.stages)
        return self.period is not None or (self.overlap > 0 and all(have_loops))


class Unbandable(Exception):
    """The message says why."""


def plan_bands(stages: Sequence[Stage], is_private: Callable[[Node], bool], buffers: Buffers, facts: Facts) -> Plan:
    """`is_private` says whether a value is a new array that only these stages use, in any version."""
    effects = reduce(Effects.__or__, (stage.effects for stage in stages))
    if not effects.commutes_with(effects):
        raise Unbandable(ERRORS_IN_ORDER)
    firsts = _first_versions(stages, buffers)
    plan = Plan([Part(stage, position) for position, stage in enumerate(stages)], {}, {})
    measured = {}
    for buffer, first in firsts.items():
        users = [part for part in plan.parts if part.stage and buffer in part.stage.accesses]
        is_internal = is_private(first)
        if len(users) > 1 or (users and _reads_other_old_rows(users[0], buffer, first)):
            flow, measured[buffer] = _trace(buffer, first, users, is_internal)
            plan.flows[buffer] = flow
    for part in plan.parts:
        _choose_shift(part, plan)
    for flow in plan.flows.values():
        flow.touches = {part: rows.moved(-part.shift) for part, rows in flow.touches.items()}
        flow.writers = {part: row - part.shift for part, row in flow.writers.items()}
    _find_reaches(plan)
    for buffer, old_rows in measured.items():
        if not plan.flows[buffer].is_internal:
            _keep_to_own_rows(plan, plan.flows[buffer], old_rows, facts)
    _find_reaches(plan)  # now of the copies too
    _find_leads(plan)
    _find_period(plan, facts)
    return plan


def _first_versions(stages: Sequence[Stage], buffers: Buffers) -> dict[Node, Node]:
    """Of the arrays that the stages write. Each stage must use the first version or the latest."""
    written = {buffer for stage in stages for buffer in stage.carries}
    firsts: dict[Node, Node] = {}
    latest: dict[Node, Node] = {}
    scalars: set[Node] = set()
    for stage in stages:
        if not scalars.isdisjoint(stage.inputs):
            raise Unbandable("a loop needs the final value of a reduction of an earlier one")
        for buffer, carry in stage.carries.items():
            is_plain = buffers.identity(carry.result) is buffer and sizes_in(carry.param) == sizes_in(carry.init)
            if not is_plain or buffers.is_shared(buffer) or buffers.may_be_absent(buffer):
                raise Unbandable(f"`{array_name(carry.param)}` may become, or share memory with, another array")
        for array in (value for value in stage.inputs if is_collection(value) and buffers.identity(value) in written):
            buffer = buffers.identity(array)
            first, current = firsts.setdefault(buffer, array), latest.setdefault(buffer, array)
            if array is not current and (array is not first or array in stage.fork.consumes):
                raise Unbandable(f"`{array_name(array)}` is needed as it was earlier")
        latest.update((buffer, carry.result) for buffer, carry in stage.carries.items())
        scalars.update(filter(is_scalar, stage.fork.results))
    return firsts


def _reads_other_old_rows(part: Part, buffer: Node, first: Node) -> bool:
    """Whether one stage alone, in place, may read a row that another of its iterations overwrites."""
    stage = part.stage
    assert stage is not None
    own = stage.accesses[buffer]
    spans = (stage.rows(own, axis) for axis in range(len(first.array.shape)))
    is_exact = any(
        rows and rows.low == rows.high and all(stage.wraps(access, axis) is None for access in own)
        for axis, rows in enumerate(spans)
    )
    return any(access.array is first for access in own) and not is_exact


def _trace(buffer: Node, first: Node, users: Sequence[Part], is_internal: bool) -> tuple[Flow, dict[Part, Rows]]:
    """The flow with its rows counted from each stage's own index, and apart from it the reads of the first version."""
    assert isinstance(first.type, ArrayType)
    for axis in range(len(first.type.shape)):
        flow, old_rows = Flow(first, axis, is_internal), {}
        for part in users:
            stage = part.stage
            assert stage is not None
            own, carry = stage.accesses[buffer], stage.carries.get(buffer)
            if stage.rows(own, axis) is None:
                break
            old = [access for access in own if access.array is first and not is_internal]
            new = [access for access in own if access not in old]
            old_rows.update({part: rows} if old and (rows := stage.rows(old, axis)) else {})
            flow.touches.update({part: rows} if new and (rows := stage.rows(new, axis)) else {})
            if carry is not None:
                kind = stage.dependences.reductions[stage.fork.carries.index(carry)]
                if any(stage.wraps(access, axis) is not None for access in new):
                    break
                if kind != PARALLEL or part not in flow.touches or flow.touches[part].low != flow.touches[part].high:
                    break
                flow.writers[part] = flow.touches[part].low
            elif is_internal and any(access.array is first for access in own):
                break
        else:
            return flow, old_rows
    raise Unbandable(f"the loops do not go through `{array_name(first)}` row by row")


def _choose_shift(part: Part, plan: Plan) -> None:
    flows = plan.flows.values()
    external = (flow.touches[part].low for flow in flows if part in flow.touches and not flow.is_internal)
    part.shift = next(external, next((flow.writers[part] for flow in flows if part in flow.writers), 0))
    if part.shift < 0:
        raise Unbandable("a loop starts before the first row")


def _keep_to_own_rows(plan: Plan, flow: Flow, old_rows: dict[Part, Rows], facts: Facts) -> None:
    """For an external array. The reads of its first version get a copy if they need one."""
    old_rows = {part: rows.moved(-part.shift) for part, rows in old_rows.items()}
    if any(rows.plus(part.reach) != OWN for part, rows in flow.touches.items()):
        raise Unbandable(f"`{array_name(flow.first)}` is used afterwards, and one band would need another's rows of it")
    first_write = min(map(plan.parts.index, flow.writers))
    if all(rows.plus(part.reach) == OWN and plan.parts.index(part) <= first_write for part, rows in old_rows.items()):
        return flow.touches.update(old_rows)
    stages = [part.stage for part in old_rows if part.stage]
    forks = [stage.fork for stage in stages]
    reads = [access for access in accesses_in(forks) if access.array is flow.first]
    shape = flow.first.array.shape
    box = box_of(reads, shape, facts, defined_in(forks))
    if not all(facts.proves(n - length <= 2 * FURTHEST) for n, (_, length) in zip(shape, box, strict=True)):
        raise Unbandable(f"`{array_name(flow.first)}` is updated in place, and only a part of it is read")
    plan.parts.insert(0, copier := Part(None))
    plan.copies[copier] = Flow(flow.first, flow.axis, True, flow, {copier: OWN, **old_rows}, {copier: 0})
    return flow.touches.update({copier: OWN})


def _find_reaches(plan: Plan) -> None:
    needed: dict[Flow, Rows] = {}
    internals = plan.internals
    for part in reversed(plan.parts):
        written = [flow for flow in internals if part in flow.writers]
        for flow in (flow for flow in written if flow in needed):
            part.reach = part.reach.hull(needed[flow].moved(-flow.writers[part]))
        if part.stage and part.reach != OWN and len(written) < len(part.stage.fork.carries):
            raise Unbandable(f"the loop `{part.stage.fork.dim.name}` would have to repeat what must be done once")
        for flow in (flow for flow in internals if part in flow.touches):
            rows = part.reach.plus(flow.touches[part])
            needed[flow] = needed.get(flow, rows).hull(rows)


def _find_leads(plan: Plan) -> None:
    flows = [*plan.flows.values(), *plan.copies.values()]
    for position, part in reversed(list(enumerate(plan.parts))):
        for flow in (flow for flow in flows if part in flow.touches):
            for later in plan.parts[position + 1 :]:
                if later in flow.touches and (part in flow.writers or later in flow.writers):
                    part.lead = max(part.lead, later.lead + flow.touches[later].high - flow.touches[part].low)


def _find_period(plan: Plan, facts: Facts) -> None:
    pairs = product(plan.stages, plan.flows.items())
    accesses = ((stage, access, flow) for stage, (buffer, flow) in pairs for access in stage.accesses.get(buffer, ()))
    if all(stage.wraps(access, flow.axis) is None for stage, access, flow in accesses):
        return
    period, *others = (flow.first.array.shape[flow.axis] for flow in plan.flows.values())
    ends = (part.stage.fork.dim.extent + part.shift for part in plan.parts if part.stage)
    if not all(facts.equal(period, other) for other in others) or not all(facts.proves(end <= period) for end in ends):
        raise Unbandable("rows wrap round, and the arrays may not all have as many")
    plan.period = period
