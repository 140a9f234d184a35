"""Replace array values by pointers, once no value is needed after it is overwritten.

    before                                   after
    b = fork i < n, from a:                  fork i < n:
        write b[i], 0.0                          store a + 8 * i, 0.0

All the values of one identity become one pointer. A loop or branch keeps a pointer among its results only where it
really chooses between buffers, as when two are swapped.
"""

from collections.abc import Sequence
from dataclasses import replace

from prong.analysis.buffers import Buffers
from prong.ir import fold
from prong.ir.function import Function, byte_offset
from prong.ir.nodes import Node, Var, const
from prong.ir.statements import (
    OUT_OF_MEMORY,
    Alloc,
    Block,
    Call,
    Check,
    If,
    Load,
    Loop,
    Read,
    Statement,
    Store,
    Write,
    is_collection,
)
from prong.ir.types import F64, I64, POINTER, REGION, ArrayType
from prong.legalize.allocation import Allocation


def bufferize(function: Function, allocation: Allocation) -> None:
    lowering = _Lowering(function, allocation)
    regions = [lowering.variable(param) for param in function.params if function.is_callee and param.type == REGION]
    function.params = [lowering.variable(param) for param in function.params]
    function.body = lowering.block(function.body)
    function.returns = lowering.values(function.returns)
    function.stage = "buffers"
    if function.is_callee:
        _frame_activation(function, regions, allocation.uses_heap)


def _frame_activation(callee: Function, regions: list[Var], uses_heap: bool) -> None:
    """A region that is passed in only orders the call: its offsets are addresses in every function."""
    callee.params = [param.fresh() if param in regions else param for param in callee.params]
    callee.body[:0] = [Call((region,), "absolute", ()) for region in regions]
    if uses_heap:
        survivors = [node for node in callee.returns if node.type == POINTER or (regions and node.type is I64)]
        mark = Call((Var(I64, "mark"),), "mark", ())
        callee.body = [mark, *callee.body, Call((), "release", (*mark.outputs, *survivors))]


def _size_check(type_: ArrayType) -> Check:
    """The front end checks the arrays that the program makes, but a transform's buffer could be of any size."""
    size = fold.product([extent.cast(F64) for extent in (const(type_.element.size), *type_.shape)], F64)
    return Check(size < 2.0**62, OUT_OF_MEMORY, (size,))


class _Lowering:
    def __init__(self, function: Function, allocation: Allocation) -> None:
        self._buffers, self._allocation = Buffers(function.body), allocation
        self._pointers: dict[Node, Var] = {}

    def variable(self, value: Var) -> Var:
        if not is_collection(value):
            return value
        identity = self._buffers.identity(value)
        if identity not in self._pointers:
            self._pointers[identity] = Var(POINTER, value.name)
        return self._pointers[identity]

    def values(self, values: Sequence[Node]) -> list[Node]:
        return [self.variable(value) if isinstance(value, Var) else value for value in values]

    def _is_new(self, value: Node) -> bool:
        return not is_collection(value) or self._buffers.identity(value) is value

    def block(self, block: Block) -> Block:
        lowered: Block = []
        for statement in block:
            for new in self._statement(statement):
                new.span = statement.span
                lowered.append(new)
        return lowered

    def _statement(self, statement: Statement) -> Block:
        match statement:
            case Read(result, array, index):
                return [Load(result, self.values([array])[0], byte_offset(array, index))]
            case Write(_, array, index, value):
                return [Store(self.values([array])[0], byte_offset(array, index), value)]
            case Alloc():
                call = self._allocate(statement)
                return [_size_check(statement.result.array), call] if call.callee == "allocate" else [call]
            case Call(outputs, callee, arguments, attributes):
                if callee in ("gemm", "gemv"):
                    attributes = {"element": outputs[0].array.element.name}
                kept = tuple(self.variable(output) for output in outputs if self._is_new(output))
                return [
                    Call(kept, "address" if callee == "adopt" else callee, tuple(self.values(arguments)), attributes)
                ]
            case If():
                statement.then, statement.otherwise = self.block(statement.then), self.block(statement.otherwise)
                statement.merges = [merge for merge in statement.merges if self._is_new(merge.result)]
                for merge in statement.merges:
                    merge.if_true, merge.if_false = self.values([merge.if_true, merge.if_false])
                    merge.result = self.variable(merge.result)
            case Loop():
                return [] if statement in self._allocation.zeroed.values() else self._loop(statement)
        return [statement]

    def _allocate(self, alloc: Alloc) -> Call:
        pointer = (self.variable(alloc.result),)
        if alloc.result.type == REGION:
            return Call(pointer, "absolute", ())
        type_ = alloc.result.array
        if alloc in self._allocation.results:
            callee = "allocate_zeros" if alloc in self._allocation.zeroed else "allocate_result"
            return Call(pointer, callee, type_.shape, {"element": type_.element.name})
        if slot := self._allocation.slots.get(alloc):
            return Call(pointer, "reserve", (slot.offset, slot.stride))
        return Call(pointer, "allocate", (fold.product([const(type_.element.size), *type_.shape]),))

    def _loop(self, loop: Loop) -> Block:
        has_region = any(carry.param.type == REGION for carry in loop.carries)
        kept = [carry for carry in loop.carries if self._is_new(carry.param)]
        # In a region, an array is known by its address, which any carried integer may be.
        survivors = self.values([c.next for c in kept if is_collection(c.next) or (has_region and c.next.type is I64)])
        loop.body = self.block(loop.body)
        loop.carries = [
            replace(
                c,
                init=self.values([c.init])[0],
                param=self.variable(c.param),
                next=self.values([c.next])[0],
                result=self.variable(c.result),
            )
            for c in kept
        ]
        if loop not in self._allocation.releasing:
            return [loop]
        mark = Call((Var(I64, "mark"),), "mark", (), span=loop.span)
        loop.body.append(Call((), "release", (*mark.outputs, *survivors), span=loop.span))
        if survivors:
            return [mark, loop]
        loop.body.insert(0, mark)  # each thread has a heap of its own
        return [loop]
