"""Bring text IR of format version 1 up to date. It had `gemv` and `claim`, and took `element=` on any operation."""

from dataclasses import replace

from prong.compiler.ir.function import Function
from prong.compiler.ir.nodes import ArrayType, const
from prong.compiler.ir.operations import OPERATIONS, Operation
from prong.compiler.ir.placed import Let
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Block, Call
from prong.compiler.ir.types import F64, I64
from prong.compiler.ir.verifier import InvalidIRError

_AS_IS = 111  # in CBLAS; transposed is one more


def operations_of_version_1() -> dict[str, Operation]:
    table = {**OPERATIONS, "gemv": Operation("", ""), "claim": replace(OPERATIONS["atomic"], attributes={})}
    return {name: replace(own, attributes={"element": str, **own.attributes}) for name, own in table.items()}


def migrate(function: Function) -> None:
    for call in (statement for statement in walk(function.body) if isinstance(statement, Call)):
        if call.callee == "claim":
            call.callee, call.attributes = "atomic", {**call.attributes, "monoid": "max"}
        if call.callee != "gemv" and "element" not in OPERATIONS[call.callee].attributes:
            call.attributes.pop("element", None)
    for block in [function.body, *(inner for statement in walk(function.body) for inner in statement.blocks)]:
        block[:] = [
            new
            for old in block
            for new in (_as_native(old, function) if isinstance(old, Call) and old.callee == "gemv" else [old])
        ]


def _as_native(gemv: Call, function: Function) -> Block:
    """`y += a @ x` is a product with a matrix of one row, in the column-major order of the routines."""
    first = gemv.arguments[0].type if gemv.arguments else None
    element = first.element.name if isinstance(first, ArrayType) else gemv.attributes.get("element")
    if [number.type for number in gemv.arguments[3:]] != [I64] * 8 or element not in ("f32", "f64"):
        raise InvalidIRError("these are not the types of `gemv`", gemv)
    y, a, x, y_at, a_at, x_at, m, n, a_step, x_step, is_transposed = gemv.arguments
    arrays, one, form = list(dict.fromkeys([y, a, x])), const(1.0, F64), is_transposed + _AS_IS
    numbers = const(_AS_IS), form, const(1), m, n, one, x_at, x_step, a_at, a_step, one, y_at, const(1)
    routine, pointers = "sgemm" if element == "f32" else "dgemm", tuple(map(arrays.index, (x, a, y)))
    attributes = {"routine": routine, "updates": 1, "pointers": pointers}
    call = replace(gemv, callee="native", arguments=(*arrays, *numbers), attributes=attributes)
    return [Let(form), call] if form.args and function.stage != "values" else [call]
