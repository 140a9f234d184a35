"""Decide where each new array lives.

    before                                   after
    t1 = alloc n; t2 = alloc n               t1, t3 at 0 and t2 at 8 * n, in an arena of 16 * n bytes
    t3 = alloc n, when t1 is dead            r is a NumPy array
    r = alloc n; return r

An array that may be returned is a NumPy array of its own. One whose size is bounded by the parameters gets a slot in
the arena, shared with others that are never live with it, and repeated for each thread inside a parallel fork. The rest
(sizes from data, and arrays that outlive the iteration that made them) go on a heap that loops release as they go.

Each device has its own arena and heap, and each twin of an array is placed by itself. An argument's twin has a slot for
the whole call. A kernel has no heap: its scratch arrays are repeated for each group of threads that can run at once,
and those that a loop in it hands on to later iterations take turns in a few places. Where a group is a
block, those of a small fixed size lie in its shared memory.

A callee has no part in the entry's arena. Each activation takes a region at the top of its thread's heap, and releases
all of it on exit but the arrays that it returns.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.gpu import BLOCK, group_size, most_groups
from prong.compiler.analysis.intervals import never_wraps, static_interval
from prong.compiler.analysis.ranges import Facts
from prong.compiler.analysis.rotation import assume_no_growth, generations
from prong.compiler.ir import callees, fold
from prong.compiler.ir.evaluator import can_evaluate
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import TRUE, ZERO, ArrayType, Node, Var, const, is_collection
from prong.compiler.ir.queries import is_on_gpu
from prong.compiler.ir.statements import Alloc, Block, Call, Check, If
from prong.compiler.ir.types import CUDA, HOST, I64
from prong.compiler.passes.legalize.colouring import Colours, home_of
from prong.compiler.passes.legalize.transfers import extent_of, other
from prong.compiler.passes.legalize.zero_pages import needless_fills
from prong.target.description import CACHE_LINE
from prong.target.gpu import Gpu

ALIGNMENTS = {HOST: CACHE_LINE, CUDA: 256}
_LARGEST_FIXED_SIZE = 2**34


@dataclass(eq=False)
class Slot:
    device: str
    size: Node
    is_per_thread: bool
    busy_until: float = 0
    offset: Node = ZERO
    most_users: Node | None = ZERO  # in a kernel, the most iterations that it can have, if that is known

    @property
    def stride(self) -> Node:
        return _aligned(self.size, ALIGNMENTS[HOST]) if self.is_per_thread else ZERO


Object = tuple[Node, str]  # an array as it is first defined, and a device


@dataclass
class Allocation:
    results: set[Object] = field(default_factory=set)
    zeroed: dict[Alloc, Fork] = field(default_factory=dict)  # results made as zeros, and the fills that this saves
    slots: dict[Object, Slot] = field(default_factory=dict)
    shared: dict[Object, int] = field(default_factory=dict)  # the bytes of those in shared memory
    turns: dict[Object, Node] = field(default_factory=dict)  # where in its slot it lies, if that varies
    releasing: dict[Loop, set[str]] = field(default_factory=dict)  # the loops with a heap allocation inside, and where
    uses_heap: bool = False

    def put_on_heap(self, device: str, loops: Sequence[Loop]) -> None:
        self.uses_heap = True
        for loop in loops:
            self.releasing.setdefault(loop, set()).add(device)


@dataclass(frozen=True)
class _Object:
    alloc: Alloc
    position: int
    loops: tuple[Loop, ...]
    size: Node | None  # a bound that the parameters give
    iterations: Node | None  # likewise, of the kernel that it is in
    fixed_size: float  # a bound whatever the parameters, where the kernel's groups are blocks


def plan_allocation(function: Function, uses_arena: bool, colours: Colours, gpu: Gpu) -> Allocation:
    survey = _Survey(function, uses_arena)
    plan, slots = Allocation(shared=_in_shared_memory(survey, gpu)), list[Slot]()
    for call, loops in survey.calls_that_allocate:
        for device in {HOST, *(device for result in call.results for device in colours.of(result))}:
            plan.put_on_heap(device, loops)
    for param in (param for param in function.params if len(colours.of(param)) > 1):
        device = other(home_of(param, function))
        slots.append(slot := Slot(device, extent_of(param.array).size, False, math.inf))
        plan.slots[param, device] = slot
    for item, device in [(own, device) for own in survey.objects for device in sorted(colours.of(own.alloc.result))]:
        array = item.alloc.result
        is_returned = survey.is_returned(item) and colours.destination(array) == device
        if is_returned and not item.loops and not function.is_callee:
            plan.results.add((array, device))
        elif is_returned or item.size is None or survey.needs_heap(item):
            plan.put_on_heap(device, item.loops)
        elif (array, device) not in plan.shared:
            size, (first, last) = item.size, survey.lifetime(item)
            if rotation := survey.rotation(item):
                loop, count = rotation
                size = _aligned(size, CACHE_LINE)
                plan.turns[array, device], size = loop.dim.index % count * size, size * count
            slot = plan.slots[array, device] = _free_slot(slots, replace(item, position=first), size, device)
            slot.size, slot.busy_until = slot.size.max(size), last
            is_bounded = slot.most_users is not None and item.iterations is not None
            slot.most_users = slot.most_users.max(item.iterations) if is_bounded else None  # type: ignore[union-attr, arg-type]
    on_host = (item.alloc for item in survey.objects if colours.of(item.alloc.result) == {HOST})
    plan.zeroed = needless_fills(function, [alloc for alloc in on_host if (alloc.result, HOST) in plan.results])
    function.threads = Var(I64, "threads", (1, 2**16), entry=True)
    function.arena_bytes, function.gpu_arena_bytes = (
        _lay_out(slots, device, function.threads) for device in ALIGNMENTS
    )
    return plan


def _in_shared_memory(survey: "_Survey", gpu: Gpu) -> dict[Object, int]:
    """In each kernel, the first that fit."""
    sizes, used = dict[Object, int](), defaultdict[Loop, int](int)
    for item in (own for own in survey.objects if own.fixed_size <= gpu.shared_bytes):
        kernel, size = next(filter(is_on_gpu, item.loops)), max(int(item.fixed_size), 1)
        if used[kernel] + size <= gpu.shared_bytes and not survey.needs_heap(item) and not survey.rotation(item):
            sizes[item.alloc.result, CUDA] = size
            used[kernel] += size
    return sizes


def kernels_that_allocate(function: Function) -> list[Fork]:
    """Those that make an array for which no room can be kept in the arena."""
    survey = _Survey(function, uses_arena=True)
    homeless = (item for item in survey.objects if survey.needs_heap(item))
    kernels = (next(filter(is_on_gpu, item.loops), None) for item in homeless)
    return [kernel for kernel in dict.fromkeys(kernels) if kernel]


def _free_slot(slots: list[Slot], item: _Object, size: Node, device: str) -> Slot:
    is_per_thread = any(isinstance(loop, Fork) and loop.dim.parallel for loop in item.loops)
    alike = (slot for slot in slots if slot.device == device and slot.is_per_thread == is_per_thread)
    free = [slot for slot in alike if slot.busy_until < item.position]
    if not free:
        slots.append(Slot(device, size, is_per_thread))
        return slots[-1]
    return min(free, key=lambda slot: (slot.size != size, slot.size.is_known_at_entry and not slot.size.args))


def _lay_out(slots: Sequence[Slot], device: str, threads: Node) -> Node:
    end: Node = ZERO
    for slot in (slot for slot in slots if slot.device == device):
        users = threads if device == HOST else most_groups(slot.stride)
        users = users if device == HOST or slot.most_users is None else users.min(slot.most_users)
        slot.offset = _aligned(end, ALIGNMENTS[device])
        end = slot.offset + (slot.stride * users if slot.is_per_thread else slot.size)
    return end


def _aligned(size: Node, alignment: int) -> Node:
    return (size + (alignment - 1)) // alignment * alignment


class _Survey:
    def __init__(self, function: Function, uses_arena: bool) -> None:
        self.buffers = Buffers(function.body)
        self._has_arena = uses_arena and not function.is_callee
        self._returned = {self.buffers.family(value) for value in function.returns if is_collection(value)}
        self._iterations: Node | None = None
        self.objects: list[_Object] = []
        self.exchanged: set[tuple[Loop, Node]] = set()  # the families whose buffers a loop passes between iterations
        self.calls_that_allocate: list[tuple[Call, tuple[Loop, ...]]] = []
        self._uses: dict[Node, list[tuple[int, tuple[Loop, ...]]]] = {}
        self._spans: dict[Loop, tuple[int, int]] = {}
        self._clock = 0
        self._facts = Facts(function.assumptions)
        self._block(function.body, (), TRUE)

    def is_returned(self, item: _Object) -> bool:
        return self.buffers.family(item.alloc.result) in self._returned

    def needs_heap(self, item: _Object) -> bool:
        outlives = bool(self._handing_on(item)) and not self.rotation(item)
        return outlives or item.size is None or not (self._has_arena or any(map(is_on_gpu, item.loops)))

    def _handing_on(self, item: _Object) -> list[Loop]:
        return [loop for loop in item.loops if (loop, self.buffers.family(item.alloc.result)) in self.exchanged]

    def rotation(self, item: _Object) -> tuple[Fork, int] | None:
        """In a kernel, the one loop that hands it on, and how many of its kind are alive at once."""
        match self._handing_on(item):
            case [Fork() as loop] if any(map(is_on_gpu, item.loops[: item.loops.index(loop)])):
                count = generations(loop, self.buffers.family(item.alloc.result), self.buffers)
                return (loop, count) if count else None
        return None

    def lifetime(self, item: _Object) -> tuple[int, int]:
        """A use in a loop that the array was made outside of lasts until that loop ends."""
        uses = self._uses.get(self.buffers.family(item.alloc.result), [])
        ends = [
            next((self._spans[loop][1] for loop in loops if loop not in item.loops), position)
            for position, loops in uses
        ]
        first, last = self._spans[rotation[0]] if (rotation := self.rotation(item)) else (item.position,) * 2
        return first, max([last, *ends])

    def _block(self, block: Block, loops: tuple[Loop, ...], runs: Node) -> None:
        """`runs` is what the parameters tell about whether the block is reached."""
        for statement in block:
            self._clock += 1
            self._note(statement.operands, loops)
            if isinstance(statement, Alloc) and isinstance(statement.result.type, ArrayType):
                size = self._product(statement.result.type.element.size, statement.result.type.shape, runs)
                fixed_size = self._fixed_size(statement.result.type, loops)
                self.objects.append(_Object(statement, self._clock, loops, size, self._iterations, fixed_size))
            elif isinstance(statement, Check):
                self._facts.assume(statement.condition)
            elif isinstance(statement, Call) and statement.operation.takes_all:
                self.exchanged.update((loop, self.buffers.family(statement.outputs[0])) for loop in loops)
            elif callees.is_call(statement) and callees.leaves_memory(statement):
                self.calls_that_allocate.append((statement, loops))
            elif isinstance(statement, If):
                for condition, arm, _ in statement.arms:
                    with self._facts.inside(statement, arm):
                        self._block(arm, loops, runs & condition if _is_computable(condition) else runs)
            elif isinstance(statement, Loop):
                self._loop(statement, loops, runs)
            self._note(statement.yields, loops)

    def _loop(self, loop: Loop, outer: tuple[Loop, ...], runs: Node) -> None:
        if is_on_gpu(loop) and not any(map(is_on_gpu, outer)):
            self._iterations = self._product(1, [loop.dim.extent], TRUE)
        start = self._clock
        with self._facts.inside(loop):
            if is_on_gpu(loop):
                assume_no_growth(self._facts, loop)
            self._block(loop.body, (*outer, loop), runs)
        self._spans[loop] = start, self._clock
        for carry in loop.carries:
            if is_collection(carry.param) and not self.buffers.keeps_its_buffer(carry):
                self.exchanged.add((loop, self.buffers.family(carry.param)))

    def _note(self, values: Sequence[Node], loops: tuple[Loop, ...]) -> None:
        for array in filter(is_collection, values):
            self._uses.setdefault(self.buffers.family(array), []).append((self._clock, loops))

    def _fixed_size(self, array: ArrayType, loops: tuple[Loop, ...]) -> float:
        kernel = next(filter(is_on_gpu, loops), None)
        if kernel is None or group_size(kernel) != BLOCK:
            return math.inf
        return math.prod(max(self._facts.constant_bound(extent), 1) for extent in array.shape) * array.element.size

    def _product(self, unit: int, extents: Sequence[Node], runs: Node) -> Node | None:
        """A bound on it that follows from the parameters."""
        factors: list[Node] = [const(unit)]
        for extent in extents:
            most = self._facts.bound(self._facts.exact(extent), True, _is_computable)
            if most is None or not never_wraps(most.node()):
                return None
            factors.append(most.node() if Facts().proves(most.node() >= 0) else most.node().max(0))
        # A bound that is huge in every call is a limit of some type. It would also wrap as its constants fold.
        least = math.prod(max(static_interval(factor)[0], 1) for factor in factors)
        return fold.select(runs, fold.product(factors), ZERO) if least <= _LARGEST_FIXED_SIZE else None


def _is_computable(node: Node) -> bool:
    return can_evaluate(node) and never_wraps(node)
