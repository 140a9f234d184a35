"""The operands of the `native` intrinsic, which calls a routine of `runtime/routines.py`.

    a1, p1, info = native(a, p, n, n, 0, n, 0, routine='dgetrf', updates=2, pointers=(0, 1))

First come its arrays or regions, each once, of which the first `updates` are updated. Then comes an i64 or f64 for each
parameter of the routine. For a pointer that is a byte offset, and `pointers` says in which array, so that two pointers
may go into one. The results are the successors of the updated arrays, then what the routine returns, as an i64.
"""

from typing import NamedTuple

from prong.abi.routines.table import ROUTINES, Parameter, Routine
from prong.compiler.ir.nodes import Node
from prong.compiler.ir.statements import Call


class Operand(NamedTuple):
    parameter: Parameter
    position: int  # of its number, among the call's arguments
    array: int | None  # for a pointer, the position of its array


def routine_of(call: Call) -> Routine:
    return ROUTINES[call.attributes["routine"]]


def operands_of(call: Call) -> list[Operand]:
    parameters, arrays = routine_of(call).operands, iter(call.attributes["pointers"])
    first = len(call.arguments) - len(parameters)
    return [Operand(p, at, next(arrays) if p.is_pointer else None) for at, p in enumerate(parameters, first)]


def work_factors(call: Call) -> list[Node]:
    by_name = {operand.parameter.name: call.arguments[operand.position] for operand in operands_of(call)}
    return [by_name[name] for name in routine_of(call).work.split()]


def fault_in_attributes(call: Call) -> str | None:
    updates, pointers = call.attributes.get("updates"), call.attributes.get("pointers")
    if call.attributes.get("routine") not in ROUTINES:
        return "`native` needs `routine=`, the name of a known routine"
    kinds = [parameter.kind for parameter in routine_of(call).operands if parameter.is_pointer]
    if not isinstance(pointers, tuple) or [type(array) for array in pointers] != [int] * len(kinds):
        return "`native` needs `pointers=`, the position of an array for each pointer"
    if set(pointers) != set(range(len(call.arguments) - len(routine_of(call).operands))):
        return "each pointer of `native` needs an array, and each array a pointer"
    written = {array for array, kind in zip(pointers, kinds, strict=True) if kind == "out"}
    if updates != len(written) or written != set(range(len(written))):
        return "`native` needs `updates=`, the number of leading arrays that the routine writes"
    return None


def signature_of(call: Call, is_placed: bool) -> str:
    """A pattern like those of `Effects`, in which f is an f64."""
    routine, array = routine_of(call), "p" if is_placed else "[ar]"
    numbers = "".join("f" if parameter.is_float else "i" for parameter in routine.operands)
    successors = "" if is_placed else array * call.effects.updates
    return f"{array * len(set(call.attributes['pointers']))}{numbers}->{successors}{'i' * bool(routine.returns)}"
