"""Calls of the native routines in `runtime/routines.py`, from primitives and from composites."""

from collections.abc import Sequence
from typing import Any

from prong.ir.nodes import Node, Var
from prong.ir.statements import Call
from prong.ir.types import F64, I64
from prong.library.registry import primitive
from prong.runtime.routines import ROUTINES
from prong.staging.context import Context
from prong.staging.values import NONE, Array, Number, Root, Static, Value, integer


def call_native(context: Context, name: str, arguments: Sequence[Array | Node]) -> Node | None:
    """An array stands for the address of its first element. Nothing checks that it is laid out as the routine needs."""
    routine = ROUTINES[name]
    pairs = list(zip(routine.operands, arguments, strict=True))
    pointed = [(parameter, argument) for parameter, argument in pairs if isinstance(argument, Array)]
    values: dict[Root, Node] = {a.root: context.value_to_update(a) for p, a in pointed if p.kind == "out"}
    written = list(values)
    values |= {array.root: context.scope.get(array.root) for _, array in pointed}
    numbers = [
        context.layout(argument, values[argument.root])[0]
        if isinstance(argument, Array)
        else argument.cast(F64 if parameter.is_float else I64)
        for parameter, argument in pairs
    ]
    successors = [Var(values[root].type, getattr(values[root], "name", "")) for root in written]
    returned = [Var(I64, name)] if routine.returns else []
    pointers = tuple(list(values).index(array.root) for _, array in pointed)
    attributes = {"routine": name, "updates": len(written), "pointers": pointers}
    context.builder.emit(Call((*successors, *returned), "native", (*values.values(), *numbers), attributes))
    for root, successor in zip(written, successors, strict=True):
        context.update(root, successor)
    return returned[0] if returned else None


def native(routine: str, /, *arguments: Any) -> Any:
    """`call_native` for a composite. A string of one letter stands for its code."""
    operands = (getattr(getattr(argument, "ctypes", None), "data", argument) for argument in arguments)
    return ROUTINES[routine].run([ord(operand) if isinstance(operand, str) else operand for operand in operands])


@primitive(native)
def _native(context: Context, routine: Value, /, *arguments: Value) -> Value:
    def operand(value: Value) -> Array | Node:
        if isinstance(value, Static):
            return integer(ord(value.held)).node
        assert isinstance(value, Array | Number)
        return value if isinstance(value, Array) else value.node

    assert isinstance(routine, Static)
    result = call_native(context, routine.held, [operand(argument) for argument in arguments])
    return NONE if result is None else integer(result)
