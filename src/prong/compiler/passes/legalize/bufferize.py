"""Replace array values by pointers, once no value is needed after it is overwritten.

    before                                   after
    b = fork i < n, from a:                  fork i < n:
        write b[i], 0.0                          store a + 8 * i, 0.0

All the values of one identity become one pointer for each device that has a twin of it. A loop or branch keeps a
pointer among its results only where it really chooses between buffers, as when two are swapped.
"""

from collections.abc import Sequence
from dataclasses import replace

from prong.compiler.ir import fold
from prong.compiler.ir.function import Function, byte_offset
from prong.compiler.ir.loops import Loop
from prong.compiler.ir.nodes import ZERO, ArrayType, Node, Var, const, is_collection, is_region
from prong.compiler.ir.placed import Load, Store
from prong.compiler.ir.queries import is_on_gpu, walk
from prong.compiler.ir.statements import (
    OUT_OF_MEMORY,
    Alloc,
    Bind,
    Block,
    Call,
    Check,
    If,
    Merge,
    Read,
    Statement,
    Write,
)
from prong.compiler.ir.types import CUDA, F64, HOST, I64, POINTER, REGION, PointerType
from prong.compiler.passes.legalize.allocation import Allocation
from prong.compiler.passes.legalize.colouring import Colours, home_of
from prong.compiler.passes.legalize.transfers import Transfers, extent_of


def bufferize(function: Function, allocation: Allocation, colours: Colours) -> None:
    lowering = _Lowering(function, allocation, colours)
    regions = [lowering.pointer(param) for param in function.params if function.is_callee and is_region(param)]
    has_region = any(param.type == REGION for param in function.params)
    twins = [lowering.twin_of_argument(*key) for key in allocation.slots if key[0] in function.params]
    function.params = [lowering.variable(p, home_of(p, function)) for p in function.params]
    function.body = [*twins, *lowering.block(function.body)]
    function.returns = [lowering.value(value, colours.destination(value)) for value in function.returns]
    function.stage, function.gpu_arguments, function.read_only = "buffers", [], []
    if function.is_callee:
        _frame_activation(function, regions, has_region, allocation.uses_heap)


def _frame_activation(callee: Function, regions: list[Var], has_region: bool, uses_heap: bool) -> None:
    """A region that is passed in only orders the call: its offsets are addresses in every function."""
    callee.params = [param.fresh() if param in regions else param for param in callee.params]
    callee.body[:0] = [Call((region,), "absolute", ()) for region in regions]
    if uses_heap:
        survivors = [node for node in callee.returns if node.type == POINTER or (has_region and node.type is I64)]
        mark = Call((Var(I64, "mark"),), "mark", ())
        callee.body = [mark, *callee.body, Call((), "release", (*mark.outputs, *survivors))]


def _size_check(type_: ArrayType) -> Check:
    """The front end checks the arrays that the program makes, but a transform's buffer could be of any size."""
    size = fold.product([extent.cast(F64) for extent in (const(type_.element.size), *type_.shape)], F64)
    return Check(size < 2.0**62, OUT_OF_MEMORY, (size,))


class _Lowering:
    def __init__(self, function: Function, allocation: Allocation, colours: Colours) -> None:
        self._buffers, self._allocation, self._colours = colours.buffers, allocation, colours
        self._pointers: dict[tuple[Node, str], Var] = {}
        self._transfers = Transfers(function, colours, self.pointer)
        self._device = HOST  # that runs the statement at hand

    def pointer(self, array: Node, device: str = HOST) -> Var:
        key = self._buffers.identity(array), device
        if key not in self._pointers:
            self._pointers[key] = Var(PointerType(device), getattr(array, "name", ""))
        return self._pointers[key]

    def variable(self, value: Var, device: str) -> Var:
        return self.pointer(value, device) if is_collection(value) else value

    def value(self, value: Node, device: str) -> Node:
        return self.pointer(value, device) if is_collection(value) else value

    def twin_of_argument(self, array: Node, device: str) -> Call:
        start = self._allocation.slots[array, device].offset - extent_of(array.array).start
        return Call((self.pointer(array, device),), "reserve", (start, ZERO))

    def _copies(self, value: Node) -> list[str]:
        """The devices for which this statement defines a result: none if it is a buffer that has a name already."""
        if is_collection(value) and self._buffers.identity(value) is not value:
            return []
        return [CUDA] if self._device == CUDA else sorted(self._colours.of(value))

    def block(self, block: Block) -> Block:
        lowered: Block = []
        for statement in block:
            new = self._statement(statement)
            for part in walk(new) if isinstance(statement, Call) else new:
                part.span = statement.span
            lowered += new
        return lowered

    def _statement(self, statement: Statement) -> Block:
        match statement:
            case Read(result, array, index):
                device = CUDA if statement in self._colours.far_reads else self._device
                return [Load(result, self.pointer(array, device), byte_offset(array, index))]
            case Write(_, array, index, value):
                return [Store(self.pointer(array, self._device), byte_offset(array, index), value)]
            case Bind():
                return []
            case Alloc(result):
                calls = [self._allocate(statement, device) for device in self._copies(result)]
                if (turn := self._allocation.turns.get((result, CUDA))) is not None:
                    slot = replace(calls[0], outputs=(Var(PointerType(CUDA)),))
                    return [slot, Call(calls[0].outputs, "view", (*slot.outputs, turn))]
                return [_size_check(result.array), *calls] if any(c.callee == "allocate" for c in calls) else [*calls]
            case Call():
                return self._call(statement)
            case If():
                statement.then, statement.otherwise = self.block(statement.then), self.block(statement.otherwise)
                statement.merges = [
                    Merge(
                        self.variable(m.result, device), self.value(m.if_true, device), self.value(m.if_false, device)
                    )
                    for m in statement.merges
                    for device in self._copies(m.result)
                ]
            case Loop():
                return [] if statement in self._allocation.zeroed.values() else self._loop(statement)
        return [statement]

    def _call(self, call: Call) -> Block:
        def on(device: str, outputs: Sequence[Var]) -> Call:
            arguments = tuple(self.value(argument, device) for argument in call.arguments)
            has_element = "element" in call.operation.attributes
            attributes = {"element": call.arguments[0].array.element.name} if has_element else call.attributes
            return Call(tuple(self.variable(output, device) for output in outputs), callee, arguments, attributes)

        callee = "address" if call.callee == "adopt" else call.callee
        if callee == "fetch":
            return self._transfers.lower(call.arguments[0], **call.attributes)
        if callee == "is_present":
            pointer = self.pointer(array := call.arguments[0], min(self._colours.of(array), key=self._device.__ne__))
            return [Call((null := Var(pointer.type),), "nothing", ()), Call(call.outputs, "distance", (pointer, null))]
        if call.operation.only_names:
            return [on(device, call.outputs) for device in self._copies(call.outputs[0])]
        kept = [output for output in call.outputs if self._copies(output)]
        lowered: Block = [on(self._device, kept)]
        for array in (output for output in kept if CUDA in self._colours.of(output)):  # from a callee
            start, size = extent_of(array.array)
            block = Var(PointerType(CUDA), array.name)
            lowered += [
                Call((block,), "allocate", (size,)),
                Call((self.pointer(array, CUDA),), "view", (block, -start)),
            ]
        return lowered

    def _allocate(self, alloc: Alloc, device: str) -> Call:
        pointer, key = (self.pointer(alloc.result, device),), (alloc.result, device)
        if is_region(alloc.result):
            return Call(pointer, "absolute", ())
        type_ = alloc.result.array
        if key in self._allocation.results:
            callee = "allocate_zeros" if alloc in self._allocation.zeroed else "allocate_result"
            return Call(pointer, callee, type_.shape, {"element": type_.element.name})
        if size := self._allocation.shared.get(key):
            return Call(pointer, "share", (const(size),))
        if slot := self._allocation.slots.get(key):
            return Call(pointer, "reserve", (slot.offset, slot.stride))
        return Call(pointer, "allocate", (extent_of(type_).size,))

    def _loop(self, loop: Loop) -> Block:
        has_region = any(carry.param.type == REGION for carry in loop.carries)
        outer, self._device = self._device, CUDA if is_on_gpu(loop) else self._device
        loop.body = self.block(loop.body)
        loop.carries = [
            replace(
                c,
                init=self.value(c.init, device),
                param=self.variable(c.param, device),
                next=self.value(c.next, device),
                result=self.variable(c.result, device),
            )
            for c in loop.carries
            for device in self._copies(c.param)
        ]
        self._device = outer
        marks: Block = []
        for device in sorted(self._allocation.releasing.get(loop, ())):
            # In a region, an array is known by its address, which any carried integer may be.
            kinds = (PointerType(device), *([I64] if has_region and device == HOST else []))
            survivors = [carry.next for carry in loop.carries if carry.next.type in kinds]
            attributes = {} if device == HOST else {"device": device}
            mark = Call((Var(I64, "mark"),), "mark", (), attributes, span=loop.span)
            loop.body.append(Call((), "release", (*mark.outputs, *survivors), attributes, span=loop.span))
            (marks if survivors else loop.body).insert(0, mark)  # in the loop, since each thread has a heap of its own
        return [*marks, loop]
