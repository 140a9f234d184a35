"""Compute an array's elements where they are read, instead of storing them.

    before                                   after
    t = fork i < n: a[i] * b[i]              s = fork j < n: s + a[j] * b[j]
    s = fork j < n: s + t[j]

Legal when the producer fills a new array element by element, cannot raise, and the array is only read. Arrays are
values, so the producer's inputs cannot change in between; but reading one after it has been overwritten would force a
clone, so that is declined, unless each iteration of the reader overwrites only the element that it has read. So is
repeating work: under a broadcast, in a deeper loop, or at the several offsets of a stencil.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from prong.compiler.analysis.buffers import Buffers
from prong.compiler.analysis.cost import flat_cost
from prong.compiler.builder.builder import Builder
from prong.compiler.builder.rewriter import Rewriter
from prong.compiler.ir import fold
from prong.compiler.ir.function import Function
from prong.compiler.ir.loops import Fork, Loop
from prong.compiler.ir.nodes import ZERO, Node, is_collection, is_scalar, operands_first, value_of, variables_in
from prong.compiler.ir.queries import defined_in, may_fail, used_in, walk
from prong.compiler.ir.statements import Alloc, Block, Read, Statement, Write
from prong.compiler.passes.cleanup.simplify import builder_for

_REPEATED_WORK = 8  # cycles for each element: about what storing it and loading it again costs
_MOST_PLACES = 8
_LARGEST_BODY = 400  # beyond this, a chain of producers is cut, to keep compilation linear


@dataclass(frozen=True)
class Producer:
    fork: Fork
    write: Write

    @staticmethod
    def of(fork: Statement, fresh: set[Node]) -> "Producer | None":
        """`fresh` are the arrays that nothing has written yet."""
        if not (isinstance(fork, Fork) and len(fork.carries) == 1 and fork.carries[0].init in fresh and fork.body):
            return None
        carry, write = fork.carries[0], fork.body[-1]
        if not (isinstance(write, Write) and write.array is carry.param and write.result is carry.next):
            return None
        axes = [
            (at, extent)
            for at, extent in zip(write.index, carry.init.array.shape, strict=True)
            if (at, value_of(extent)) != (ZERO, 1)
        ]
        others = list(walk(fork.body[:-1]))
        is_pure = not any(
            may_fail(s) or isinstance(s, Alloc) or s.consumes or carry.param in s.operands for s in others
        )
        return Producer(fork, write) if is_pure and axes == [(dim.index, dim.extent) for dim in fork.dims] else None

    @property
    def array(self) -> Node:
        return self.fork.carries[0].result

    @property
    def cost(self) -> int:
        """Of an element, without what is the same for all of them: `gcm` lifts that out of any loop."""
        body, varying = self.fork.body[:-1], set[Node](self.fork.params)
        for statement in body:
            if not (isinstance(statement, Read) and varying.isdisjoint(variables_in(statement.operands))):
                varying |= defined_in([statement])
        fixed: set[Node] = set()
        for node in operands_first(filter(is_scalar, used_in(self.fork.body))):
            if node not in varying and fixed.issuperset(node.args):
                fixed.add(node)
        return flat_cost([s for s in body if not fixed.issuperset(s.results) or s.blocks], [self.write.value], fixed)

    @property
    def inputs(self) -> set[Node]:
        return {operand for inner in walk(self.fork.body[:-1]) for operand in inner.operands if is_collection(operand)}


class Inliner(Rewriter):
    def __init__(self, builder: Builder, producers: list[Producer]) -> None:
        super().__init__(builder)
        self._producers = {producer.array: producer for producer in producers}

    def function(self, function: Function) -> None:
        function.notes += [(p.fork.span, "fused: computed where it is read") for p in self._producers.values()]
        super().function(function)

    def statement(self, statement: Statement) -> None:
        if not (isinstance(statement, Fork) and statement.carries and statement.carries[0].result in self._producers):
            super().statement(statement)

    def read(self, read: Read) -> Node:
        producer = self._producers.get(read.array)
        if producer is None:
            return super().read(read)
        index = self.nodes(read.index)
        return self.builder.once(read.array, tuple(index), lambda: self.element_of(producer, index))

    def element_of(self, producer: Producer, index: list[Node]) -> Node:
        with self.scope():
            pairs = [(old, new) for old, new in zip(producer.write.index, index, strict=True) if old != ZERO]
            self.bind((old for old, _ in pairs), (new for _, new in pairs))
            self.block(producer.fork.body[:-1])
            return self.node(producer.write.value)


def inline_producers(function: Function, may_change: Callable[[Fork], bool]) -> int:
    planner = Planner(function)
    chosen = [producer for block in planner.blocks for producer in planner.worthwhile_in(block, may_change)]
    if chosen:
        Inliner(builder_for(function), chosen).function(function)
    return len(chosen)


@dataclass(frozen=True)
class _Use:
    read: Read
    position: int  # of the statement that holds it, in the producer's block
    loops: tuple[Loop, ...]


class Planner:
    def __init__(self, function: Function) -> None:
        statements = list(walk(function.body))
        self.blocks = [function.body, *(block for statement in statements for block in statement.blocks)]
        self.fresh: set[Node] = {statement.result for statement in statements if isinstance(statement, Alloc)}
        self._buffers = Buffers(function.body)
        others = (node for s in statements if not isinstance(s, Read) for node in (*s.operands, *s.yields))
        self.escaping = {node for node in (*others, *function.returns) if is_collection(node)}

    def worthwhile_in(self, block: Block, may_change: Callable[[Fork], bool]) -> list[Producer]:
        producers = {
            k: p
            for k, s in enumerate(block)
            if (p := Producer.of(s, self.fresh)) and p.array not in self.escaping and may_change(p.fork)
        }
        if not producers:
            return []
        uses, overwritten = self._survey(block)
        # Where each array must have been computed by, if it is to be computed from its inputs' inputs.
        deadlines: dict[Node, float] = {}
        for position, producer in producers.items():
            own = (at for array in producer.inputs for at in overwritten[self._storage(array)] if at > position)
            deadlines[producer.array] = min([*own, *(deadlines.get(a, math.inf) for a in producer.inputs), math.inf])
        # Last first, so that it is known where each reader itself ends up, and how often it is repeated there.
        destination: dict[int, int] = {}
        repeats: dict[int, float] = {}
        sizes: dict[int, int] = defaultdict(int)
        places: dict[int, list[dict[Node, Node]]] = {}  # its indices, in terms of those of the loops where it ends up
        for position, producer in reversed(producers.items()):
            readers = uses[producer.array]
            last = max((destination.get(use.position, use.position) for use in readers), default=position)
            # Reads of one element that end up side by side become one.
            distinct: dict[object, _Use] = {}
            mapped: list[dict[Node, Node]] = []
            for use in readers:
                ends = [_indices_for(producer, use.read, further) for further in places.get(use.position, [{}])]
                is_plain = len(ends) == 1 and _visits(use) * repeats.get(use.position, 1) == 1
                distinct.setdefault(
                    (destination.get(use.position, use.position), *ends[0].values()) if is_plain else use.read, use
                )
                mapped = [*mapped, *(end for end in ends if end not in mapped)][: _MOST_PLACES + 1]
            times, cost = _evaluations([*distinct.values()], repeats), producer.cost
            is_overwritten = any(
                position < at < last or (at == last and not self._stays_in_step(producer, array, mapped, block[last]))
                for array in producer.inputs
                for at in overwritten[self._storage(array)]
            )
            # Storing this one array is better than storing several of its inputs.
            stranded = [array for array in producer.inputs if position < deadlines.get(array, math.inf) <= last]
            if (
                not is_overwritten
                and len(stranded) < 2
                and _is_worthwhile(producer, cost, times)
                and sizes[last] < _LARGEST_BODY
            ):
                destination[position], repeats[position], places[position] = last, times, mapped
                sizes[last] += cost * len(readers)
        return [producers[position] for position in destination]

    def _stays_in_step(
        self, producer: Producer, array: Node, places: list[dict[Node, Node]], reader: Statement
    ) -> bool:
        """Whether the reader overwrites, last of all, just the element of the array that the producer gives it."""
        if not isinstance(reader, Fork) or self._buffers.is_shared(array) or len(places) > _MOST_PLACES:
            return False
        own, identity = tuple(dim.index for dim in reader.dims), self._buffers.identity
        writers = [s for s in walk(reader.body) if any(identity(a) is identity(array) for a in s.consumes)]
        if (
            len(writers) != 1
            or not isinstance(write := writers[0], Write)
            or write.index != own
            or write not in reader.body
        ):
            return False
        after = walk(reader.body[reader.body.index(write) :])
        reads = [s for s in walk(producer.fork.body) if isinstance(s, Read) and s.array is array]
        indices = {tuple(fold.substitute(at, place) for at in read.index) for read in reads for place in places}
        return indices == {own} and not any(isinstance(s, Read) and self._buffers.is_made_here(s.array) for s in after)

    def _survey(self, block: Block) -> tuple[dict[Node, list[_Use]], dict[Node, list[int]]]:
        """The reads of each array, and the positions at which each storage may be overwritten."""
        uses: dict[Node, list[_Use]] = defaultdict(list)
        overwritten: dict[Node, list[int]] = defaultdict(list)
        for position, top in enumerate(block):
            for statement, loops in _with_loops([top], ()):
                if isinstance(statement, Read):
                    uses[statement.array].append(_Use(statement, position, loops))
                for array in (*statement.consumes, *filter(is_collection, statement.yields)):
                    overwritten[self._storage(array)].append(position)
        return uses, overwritten

    def _storage(self, array: Node) -> Node:
        return self._buffers.family(array) if self._buffers.is_shared(array) else array


def _indices_for(producer: Producer, read: Read, further: dict[Node, Node]) -> dict[Node, Node]:
    pairs = zip(producer.write.index, read.index, strict=True)
    return {old: fold.substitute(new, further) for old, new in pairs if old != ZERO}


def _with_loops(block: Block, loops: tuple[Loop, ...]) -> Iterator[tuple[Statement, tuple[Loop, ...]]]:
    for statement in block:
        yield statement, loops
        for inner in statement.blocks:
            yield from _with_loops(inner, (*loops, statement) if isinstance(statement, Loop) else loops)


def _evaluations(uses: list[_Use], repeats: dict[int, float]) -> float:
    """How often the busiest element would be computed. Reads at different constant positions are different elements."""
    constant = [
        all(value_of(at) is not None for at in axis) for axis in zip(*(use.read.index for use in uses), strict=True)
    ]
    counts: dict[tuple[Node, ...], float] = defaultdict(float)
    for use in uses:
        plane = tuple(at for at, is_constant in zip(use.read.index, constant, strict=True) if is_constant)
        counts[plane] += _visits(use) * repeats.get(use.position, 1)
    return max(counts.values(), default=0)


def _visits(use: _Use) -> float:
    if not all(isinstance(loop, Fork) for loop in use.loops):
        return math.inf
    dims = {dim.index: dim for loop in use.loops if isinstance(loop, Fork) for dim in loop.dims}
    # An axis tells apart the iterations of one loop at most: the innermost that it mentions.
    told_apart = {
        max(found, key=list(dims).index)
        for at in use.read.index
        if (found := [v for v in variables_in([at]) if v in dims])
    }
    return math.prod(value_of(dim.extent) or math.inf for index, dim in dims.items() if index not in told_apart)


def _is_worthwhile(producer: Producer, cost: int, times: float) -> bool:
    if times <= 1 or (cost <= 3 and not producer.inputs):
        return True
    return not any(isinstance(s, Loop) for s in walk(producer.fork.body)) and (times - 1) * cost <= _REPEATED_WORK
