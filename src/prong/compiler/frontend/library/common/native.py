"""Calls of the native routines in `abi/routines`, from primitives and from composites."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from prong.abi.routines.table import ROUTINES
from prong.compiler.frontend.library.common.registry import primitive
from prong.compiler.frontend.values.constants import NONE, integer, real
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.model import Number, Static, Value
from prong.compiler.frontend.values.views import Array, Root
from prong.compiler.ir.nodes import Node, Var
from prong.compiler.ir.statements import Call
from prong.compiler.ir.types import F64, I64


class Pointer(NamedTuple):
    root: Root
    value: Node  # the root's
    offset: Node  # in bytes


def emit_native(context: Context, name: str, arguments: Sequence[Pointer | Node]) -> tuple[Var, ...]:
    """Gives the successor of each root that the routine writes, in the order of its parameters, then its result."""
    routine = ROUTINES[name]
    pairs = list(zip(routine.operands, arguments, strict=True))
    pointers = [(parameter, argument) for parameter, argument in pairs if isinstance(argument, Pointer)]
    written = {pointer.root: pointer.value for parameter, pointer in pointers if parameter.kind == "out"}
    values = written | {pointer.root: pointer.value for _, pointer in pointers}
    numbers = [x.offset if isinstance(x, Pointer) else x.cast(F64 if p.is_float else I64) for p, x in pairs]
    outputs = [Var(value.type, getattr(value, "name", "")) for value in written.values()]
    outputs += [Var(F64 if routine.returns == "f64" else I64, name)] if routine.returns else []
    positions = tuple(list(values).index(pointer.root) for _, pointer in pointers)
    attributes = {"routine": name, "updates": len(written), "pointers": positions}
    context.builder.emit(Call(tuple(outputs), "native", (*values.values(), *numbers), attributes))
    return tuple(outputs)


def call_native(context: Context, name: str, arguments: Sequence[Array | Node]) -> Node | None:
    """An array stands for the address of its first element. Nothing checks that it is laid out as the routine needs."""
    pairs = zip(ROUTINES[name].operands, arguments, strict=True)
    written = [array for parameter, array in pairs if parameter.kind == "out" and isinstance(array, Array)]
    values = {array.root: context.value_to_update(array) for array in written}

    def pointer(array: Array) -> Pointer:
        value = context.scope.get(array.root)
        return Pointer(array.root, value, context.layout(array, value)[0])

    outputs = emit_native(context, name, [pointer(x) if isinstance(x, Array) else x for x in arguments])
    for root, successor in zip(values, outputs, strict=False):
        context.update(root, successor)
    return outputs[-1] if ROUTINES[name].returns else None


def native(routine: str, /, *arguments: Any) -> Any:
    """`call_native` for a composite. A string of one letter stands for its code."""
    raise NotImplementedError("only compiled code can call a routine")


@primitive(native)
def _native(context: Context, routine: Value, /, *arguments: Value) -> Value:
    def operand(value: Value) -> Array | Node:
        if isinstance(value, Static):
            return integer(ord(value.held)).node
        assert isinstance(value, Array | Number)
        return value if isinstance(value, Array) else value.node

    assert isinstance(routine, Static)
    result = call_native(context, routine.held, [operand(argument) for argument in arguments])
    return NONE if result is None else (real if result.scalar.is_float else integer)(result)
