"""The operands of the `native` operation, which calls a routine of `abi/routines`.

    a1, p1, info = native(a, p, n, n, 0, n, 0, routine='dgetrf', updates=2, pointers=(0, 1))

First come its arrays or regions, each once, of which the first `updates` are updated. Then comes an i64 or f64 for each
parameter of the routine. For a pointer that is a byte offset, and `pointers` says in which array, so that two pointers
may go into one. The results are the successors of the updated arrays, then what the routine returns, as an i64.
"""

from prong.abi.routines.table import ROUTINES, Routine
from prong.compiler.ir.statements import Call, Statement


def routine_of(call: Call) -> Routine:
    return ROUTINES[call.attributes["routine"]]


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


def is_draw(statement: Statement) -> bool:
    """Whether it takes numbers from one of NumPy's generators."""
    return isinstance(statement, Call) and statement.attributes.get("routine", "").startswith("random_")
