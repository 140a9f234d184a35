"""Decide where each new array lives.

    before                                   after
    t1 = alloc n; t2 = alloc n               t1, t3 at 0 and t2 at 8 * n, in an arena of 16 * n bytes
    t3 = alloc n, when t1 is dead            r is a NumPy array
    r = alloc n; return r

An array that may be returned is a NumPy array of its own. One whose size is bounded by the parameters gets a slot in
the arena, shared with others that are never live with it, and repeated for each thread inside a parallel fork. The rest
(sizes from data, and arrays that outlive the iteration that made them) go on a heap that loops release as they go.

A callee has no part in the entry's arena. Each activation takes a region at the top of its thread's heap, and releases
all of it on exit but the arrays that it returns.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from prong.analysis.buffers import Buffers
from prong.analysis.ranges import Facts, never_wraps
from prong.ir import callees, fold
from prong.ir.evaluator import can_evaluate
from prong.ir.function import Function
from prong.ir.nodes import TRUE, ZERO, Node, Var, const
from prong.ir.statements import Alloc, Block, Call, Check, Fork, If, Loop, is_collection
from prong.ir.types import I64, ArrayType
from prong.legalize.zero_pages import needless_fills

ALIGNMENT = 64


@dataclass(eq=False)
class Slot:
    size: Node
    is_per_thread: bool
    busy_until: int = 0
    offset: Node = ZERO

    @property
    def stride(self) -> Node:
        return _aligned(self.size) if self.is_per_thread else ZERO


@dataclass
class Allocation:
    results: set[Alloc] = field(default_factory=set)
    zeroed: dict[Alloc, Fork] = field(default_factory=dict)  # results made as zeros, and the fills that this saves
    slots: dict[Alloc, Slot] = field(default_factory=dict)
    releasing: set[Loop] = field(default_factory=set)  # the loops with a heap allocation inside
    uses_heap: bool = False


@dataclass(frozen=True)
class _Object:
    alloc: Alloc
    position: int
    loops: tuple[Loop, ...]
    size: Node | None  # a bound that the parameters give


def plan_allocation(function: Function, uses_arena: bool) -> Allocation:
    survey = _Survey(function)
    buffers, plan = survey.buffers, Allocation()
    for loops in survey.round_calls_that_allocate:
        plan.releasing.update(loops)
        plan.uses_heap = True
    returned = {buffers.family(value) for value in function.returns if is_collection(value)}
    slots: list[Slot] = []
    for item in survey.objects:
        family = buffers.family(item.alloc.result)
        outlives = any((loop, family) in survey.exchanged for loop in item.loops)
        if family in returned and not item.loops and not function.is_callee:
            plan.results.add(item.alloc)
        elif family in returned or outlives or item.size is None or not uses_arena or function.is_callee:
            plan.releasing.update(item.loops)
            plan.uses_heap = True
        else:
            is_per_thread = any(isinstance(loop, Fork) and loop.dim.parallel for loop in item.loops)
            free = [slot for slot in slots if slot.busy_until < item.position and slot.is_per_thread == is_per_thread]
            slot = min(
                free,
                key=lambda slot: (slot.size != item.size, slot.size.is_known_at_entry and not slot.size.args),
                default=None,
            )
            if slot is None:
                slots.append(slot := Slot(item.size, is_per_thread))
            slot.size, slot.busy_until = slot.size.max(item.size), survey.last_use(item)
            plan.slots[item.alloc] = slot
    plan.zeroed = needless_fills(function, plan.results)
    function.threads = Var(I64, "threads", (1, 2**16), entry=True)
    end: Node = ZERO
    for slot in slots:
        slot.offset = _aligned(end)
        end = slot.offset + (slot.stride * function.threads if slot.is_per_thread else slot.size)
    function.arena_bytes = end
    return plan


def _aligned(size: Node) -> Node:
    return (size + (ALIGNMENT - 1)) // ALIGNMENT * ALIGNMENT


class _Survey:
    def __init__(self, function: Function) -> None:
        self.buffers = Buffers(function.body)
        self.objects: list[_Object] = []
        self.exchanged: set[tuple[Loop, Node]] = set()  # the families whose buffers a loop passes between iterations
        self.round_calls_that_allocate: list[tuple[Loop, ...]] = []
        self._uses: dict[Node, list[tuple[int, tuple[Loop, ...]]]] = {}
        self._ends: dict[Loop, int] = {}
        self._clock = 0
        self._facts = Facts(function.assumptions)
        self._block(function.body, (), TRUE)

    def last_use(self, item: _Object) -> int:
        """A use in a loop that the array was made outside of lasts until that loop ends."""
        uses = self._uses.get(self.buffers.family(item.alloc.result), [])
        ends = (
            next((self._ends[loop] for loop in loops if loop not in item.loops), position) for position, loops in uses
        )
        return max(ends, default=item.position)

    def _block(self, block: Block, loops: tuple[Loop, ...], runs: Node) -> None:
        """`runs` is what the parameters tell about whether the block is reached."""
        for statement in block:
            self._clock += 1
            self._note(statement.operands, loops)
            if isinstance(statement, Alloc) and isinstance(statement.result.type, ArrayType):
                self.objects.append(_Object(statement, self._clock, loops, self._size(statement.result.type, runs)))
            elif isinstance(statement, Check):
                self._facts.assume(statement.condition)
            elif isinstance(statement, Call) and statement.effects.takes_all:
                self.exchanged.update((loop, self.buffers.family(statement.outputs[0])) for loop in loops)
            elif callees.is_call(statement) and callees.leaves_memory(statement):
                self.round_calls_that_allocate.append(loops)
            elif isinstance(statement, If):
                for condition, arm, _ in statement.arms:
                    with self._facts.scope():
                        self._facts.assume(condition)
                        self._block(arm, loops, runs & condition if _is_computable(condition) else runs)
            elif isinstance(statement, Loop):
                self._loop(statement, loops, runs)
            self._note(statement.yields, loops)

    def _loop(self, loop: Loop, outer: tuple[Loop, ...], runs: Node) -> None:
        with self._facts.scope():
            self._facts.enter(loop)
            self._block(loop.body, (*outer, loop), runs)
        self._ends[loop] = self._clock
        for carry in loop.carries:
            if is_collection(carry.param) and self.buffers.identity(carry.next) is not self.buffers.identity(
                carry.param
            ):
                self.exchanged.add((loop, self.buffers.family(carry.param)))

    def _note(self, values: Sequence[Node], loops: tuple[Loop, ...]) -> None:
        for array in filter(is_collection, values):
            self._uses.setdefault(self.buffers.family(array), []).append((self._clock, loops))

    def _size(self, type_: ArrayType, runs: Node) -> Node | None:
        factors: list[Node] = [const(type_.element.size)]
        for extent in type_.shape:
            most = self._facts.bound(self._facts.exact(extent), True, _is_computable)
            if most is None or not never_wraps(most.node()):
                return None
            factors.append(most.node() if Facts().proves(most.node() >= 0) else most.node().max(0))
        return fold.select(runs, fold.product(factors), ZERO)


def _is_computable(node: Node) -> bool:
    return can_evaluate(node) and never_wraps(node)
