"""Call a foreign ufunc's inner loop, on one element or on a vector of them, by way of the stack."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from prong.abi.routines.ufunc_loops import dtypes_of, symbol_for
from prong.compiler.codegen.cpu.emitter import Emitter
from prong.compiler.codegen.llvm.arithmetic import resize
from prong.compiler.codegen.llvm.text import Code, Value, constant, type_text
from prong.compiler.ir.statements import Call
from prong.compiler.ir.types import I32, I64, part_type


class _Buffer(NamedTuple):
    """An element for each lane."""

    code: Code
    start: Value
    dtype: np.dtype[Any]
    lanes: int

    @classmethod
    def new(cls, code: Code, dtype: np.dtype[Any], lanes: int) -> "_Buffer":
        part = part_type(dtype)
        start = code.at_entry(f"alloca {type_text(part, lanes)}, i32 {dtype.itemsize // part.size}", None)
        return cls(code, start, dtype, lanes)

    def _place(self, lane: int, part: int) -> Value:
        return self.code.offset(self.start, lane * self.dtype.itemsize + part * self.dtype.itemsize // 2)

    def store(self, parts: Sequence[Value]) -> None:
        if self.dtype.kind != "c":
            return self.code.do(f"store {parts[0]}, {self.start}")
        for lane, part in np.ndindex(self.lanes, 2):
            self.code.do(f"store {self.code.lane(parts[part], lane)}, {self._place(lane, part)}")
        return None

    def load(self) -> list[Value]:
        code, scalar = self.code, part_type(self.dtype)
        if self.dtype.kind != "c":
            return [code.load(self.start, scalar, self.lanes)]

        def of_lanes(part: int) -> Value:
            return code.from_lanes(self.lanes, lambda lane: code.load(self._place(lane, part), scalar))

        return [of_lanes(0), of_lanes(1)]


def emit_ufunc(emitter: Emitter, call: Call, *parts: Value, active: Value | None = None) -> None:
    """`active` has a bool for each lane, unless all are. The loop never sees the others."""
    code, lanes = emitter.code, parts[0].lanes
    record, (inputs, outputs) = _record(emitter, call), _buffers(code, call, parts)

    def run(first: Value, count: int) -> None:
        arguments = [*_arguments(code, inputs + outputs, first, count), code.word(record, 1, None)]
        code.do(f"call void {code.word(record, 0, None).text}({', '.join(map(str, arguments))}) nounwind")

    def one_lane(state: list[Value]) -> list[Value]:
        assert active is not None
        code.branch(code.lane(active, state[0]), lambda: run(state[0], 1))
        return [code.binary("add", state[0], 1)]

    if active is None:
        run(constant(0), lanes)
    else:
        for output in outputs:
            output.store([constant(0, part_type(output.dtype), lanes)] * 2)
        code.loop([constant(0)], lambda state: code.binary("icmp slt", state[0], lanes), one_lane)
    emitter.bind(call.outputs, [part for output in outputs for part in output.load()])


def emit_raises(emitter: Emitter, call: Call, *parts: Value) -> Value:
    code = emitter.code
    inputs, outputs = _buffers(code, call, parts)
    arguments = [_record(emitter, call), *_arguments(code, inputs + outputs, constant(0), 1)]
    return resize(code, code.call("prong_ufunc_raises", arguments, I32), I64)


def _record(emitter: Emitter, call: Call) -> Value:
    symbol = symbol_for(call.attributes["name"], call.attributes["types"])
    emitter.procedure.module.declarations[symbol] = f"@{symbol} = external constant [2 x ptr]"
    return Value(f"@{symbol}", None)


def _buffers(code: Code, call: Call, parts: Sequence[Value]) -> tuple[list[_Buffer], list[_Buffer]]:
    """Those of the inputs, filled, and those of the outputs."""
    lanes, supplied = parts[0].lanes, iter(parts)
    inputs, outputs = ([_Buffer.new(code, t, lanes) for t in side] for side in dtypes_of(call.attributes["types"]))
    for buffer in inputs:
        buffer.store([next(supplied) for _ in range(1 + (buffer.dtype.kind == "c"))])
    return inputs, outputs


def _arguments(code: Code, buffers: Sequence[_Buffer], first: Value, count: int) -> list[Value]:
    """The operands, dimensions and steps for `count` lanes. A loop may advance the pointers in place."""
    steps = [constant(buffer.dtype.itemsize) for buffer in buffers]
    pointers = [code.offset(buffer.start, code.binary("mul", first, buffer.dtype.itemsize)) for buffer in buffers]
    return [code.record(pointers), code.record([constant(count)]), code.record(steps)]
