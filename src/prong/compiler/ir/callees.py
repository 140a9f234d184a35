"""The operands of the `call` operation, which runs one of the entry function's `callees`.

    a1, count = call(a, b, 8, 0, n - 1, m, function='sort_1', updates=1)

First comes an array or a region for each of the callee's, of which the first `updates` may be written. Then comes the
byte offset at which each of the callee's arrays starts, and then its scalars, sizes included. The results are the
successors of the updated arrays, then what the callee returns. An updated array overlaps no other operand.

The arrays that the callee returns are new and distinct, unless there is `borrows=`. Then they may point into each
other, and into the operands at those positions. `frames=` is how many of Python's calls it stands for, if helpers were
inlined round it, and `recurs=True` marks a step of a recursion, as against its start. `cold=True` marks one that is
seldom made.
"""

from collections.abc import Iterable, Sequence
from typing import TypeGuard, TypeVar

from prong.compiler.ir.function import Function
from prong.compiler.ir.nodes import ArrayType, Node, is_collection, is_scalar
from prong.compiler.ir.statements import Call, Statement
from prong.compiler.ir.types import I64, REGION

T = TypeVar("T")


def is_call(statement: Statement) -> TypeGuard[Call]:
    return isinstance(statement, Call) and statement.callee == "call"


def split_operands(call: Call, values: Sequence[T]) -> tuple[Sequence[T], Sequence[T], Sequence[T]]:
    """`values`, one for each operand, as arrays, offsets and scalars."""
    count = sum(not is_scalar(argument) for argument in call.arguments)
    return values[:count], values[count : 2 * count], values[2 * count :]


def in_parameter_order(callee: Function, arrays: Iterable[T], scalars: Iterable[T]) -> list[T]:
    sources = iter(arrays), iter(scalars)
    return [next(sources[is_scalar(param)]) for param in callee.params]


def returned_arrays(call: Call) -> list[Node]:
    """Or, after `gcm`, pointers."""
    return [output for output in call.outputs[len(call.consumes) :] if not is_scalar(output)]


def borrowed_operands(call: Call) -> list[Node] | None:
    positions = call.attributes.get("borrows")
    return None if positions is None else [call.arguments[position] for position in positions]


def leaves_memory(call: Call) -> bool:
    """Whether arrays that the callee makes may outlive it. They are then on the caller's heap."""
    return bool(returned_arrays(call)) or any(argument.type == REGION for argument in call.arguments)


def fault_in(call: Call, callee: Function | None) -> str | None:
    if callee is None:
        return "`call` needs `function=`, the name of one of the functions after the first"
    arrays, offsets, scalars = split_operands(call, call.arguments)
    wanted = sorted(callee.params, key=is_scalar)
    has_offsets = [offset.type for offset in offsets] == [I64] * len(arrays)
    if not has_offsets or _forms([*arrays, *scalars]) != _forms(wanted):
        return f"`{callee.name}` takes its arrays, then an i64 offset for each, then its scalars"
    updates = call.attributes.get("updates", 0)
    if not 0 <= updates <= len(arrays) or len({*arrays[:updates]} - {*arrays[updates:]}) < updates:
        return "`updates=` counts leading arrays, which are passed only once"
    if not all(type(at) is int and 0 <= at < len(arrays) for at in call.attributes.get("borrows", ())):
        return "`borrows=` gives positions of arrays"
    if not 0 <= call.attributes.get("frames", 1) < 2**16:
        return "`frames=` is a small number"
    if _forms(call.outputs) != _forms([*filter(is_collection, arrays[:updates]), *callee.returns]):
        return f"this gives the successors of what it updates, then the results of `{callee.name}`"
    return None


def _forms(values: Iterable[Node]) -> list[object]:
    """An array may be seen as one of any shape."""
    return [ArrayType if isinstance(value.type, ArrayType) else value.type for value in values]
