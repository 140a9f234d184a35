"""A model of a kernel's time, as a formula in its sizes, which the host evaluates at each launch.

A warp has a *chain*, the cycles that it would take alone, and *slots*, those in which it keeps its multiprocessor busy.
A kernel takes the longer of two times: the chain, for each wave of resident warps (occupancy), and all the slots,
shared among the multiprocessors. An access takes a slot for each line that the warp touches (coalescing).

The bytes that must come from memory are left out, since no grouping of the threads changes them.
"""

from typing import NamedTuple

from prong.compiler.analysis.cost import own_cost
from prong.compiler.analysis.gpu import WARP
from prong.compiler.builder.builder import depends_on
from prong.compiler.codegen.common import data_of
from prong.compiler.ir import fold, polynomial
from prong.compiler.ir.fold import ceil_div
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import Node, const, is_scalar
from prong.compiler.ir.placed import Load, Store
from prong.compiler.ir.queries import defined_in, walk
from prong.compiler.ir.statements import Block, Statement
from prong.compiler.ir.types import F64
from prong.target.gpu import Gpu

_UNKNOWN_TRIPS = 64
_IF_HALF_EMPTY = 1.5  # the time then rests on latencies, which are the least certain figures


class _Cost(NamedTuple):
    chain: Node
    slots: Node


def cycles_of(kernel: Fork, group: int, gpu: Gpu) -> Node:
    """A float, for a launch that gives each iteration this many threads."""
    chain, slots = _Model(kernel, group, gpu).iteration(kernel, kernel.dim.index if group == 1 else None)
    threads = kernel.dim.extent.cast(F64) * group
    waves = (threads / gpu.resident_threads).max(1)
    caution = fold.select(threads < gpu.resident_threads / 2, const(_IF_HALF_EMPTY, F64), const(1, F64))
    return (waves * chain * caution).max(threads * slots / (WARP * gpu.multiprocessors)) + gpu.launch_latency


class _Model:
    def __init__(self, kernel: Fork, group: int, gpu: Gpu) -> None:
        self._group, self._gpu, self._inside = group, gpu, defined_in([kernel])
        self._typical: dict[Node, Node] = {}  # values of the loops' variables
        self._seen: set[Node] = set()
        self._varying: set[Node] = set()  # what neighbouring threads have loaded from different places

    def iteration(self, loop: Loop, across: Node | None) -> _Cost:
        """`across` is the index in which neighbouring threads differ, if they do."""
        self._typical |= {carry.param: self._guess(carry.init) for carry in loop.carries if is_scalar(carry.param)}
        if isinstance(loop, Fork):
            self._typical[loop.dim.index] = self._guess(loop.dim.extent) // 2
        return self._block(loop.body, across)

    def _guess(self, number: Node) -> Node:
        guess = fold.substitute(number, self._typical)
        return const(_UNKNOWN_TRIPS, number.scalar) if depends_on(guess, self._inside) else guess

    def _block(self, block: Block, across: Node | None) -> _Cost:
        instructions = 2 + sum(own_cost(statement, self._seen) for statement in block)
        costs = [cost for statement in block for cost in self._beyond_arithmetic(statement, across)]
        chain = sum((cost.chain for cost in costs), const(instructions * self._gpu.instruction_latency, F64))
        return _Cost(chain, sum((cost.slots for cost in costs), const(instructions / self._gpu.issue_width, F64)))

    def _beyond_arithmetic(self, statement: Statement, across: Node | None) -> list[_Cost]:
        if isinstance(statement, Load | Store):
            lines, gpu = self._lines(statement, across), self._gpu
            if isinstance(statement, Load):
                return [_Cost(lines + gpu.load_latency / gpu.loads_in_flight, lines)]
            return [_Cost(lines, lines), *self._barriers(2 * (across is None))]
        if not isinstance(statement, Loop):
            return [self._block(block, across) for block in statement.blocks]
        trips = self._guess(statement.dim.extent) if isinstance(statement, Fork) else const(_UNKNOWN_TRIPS)
        joining = []
        if isinstance(statement, Fork) and statement.dim.lanes > 1 and self._group > 1:
            trips, across, joining = ceil_div(trips, self._group), statement.dim.index, self._joining(statement)
        return [_Cost(*(trips.max(0).cast(F64) * own for own in self.iteration(statement, across))), *joining]

    def _lines(self, access: Load | Store, across: Node | None) -> Node:
        if across is None or not depends_on(access.offset, {across, *self._varying}):
            return const(1, F64)
        self._varying.update(access.results)
        step = polynomial.of(access.offset).split(across)[0].node()
        if depends_on(access.offset, self._varying) or depends_on(step, self._inside):
            return const(WARP, F64)
        return (step.max(-step).cast(F64) * (WARP / self._gpu.line_bytes)).max(1).min(WARP)

    def _joining(self, fork: Fork) -> list[_Cost]:
        """The shuffles and barriers round a loop on lanes."""
        values, steps = len(data_of(fork)), self._group.bit_length()
        shuffles = _Cost(const(bool(values) * steps * self._gpu.shuffle_latency, F64), const(2 * values * steps, F64))
        return [shuffles, *self._barriers(2 * (values + any(isinstance(inner, Store) for inner in walk(fork.body))))]

    def _barriers(self, count: int) -> list[_Cost]:
        return [_Cost(const(count * self._gpu.barrier_latency, F64), const(count, F64))] * (self._group > WARP)
