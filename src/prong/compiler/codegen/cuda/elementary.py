"""The functions of `ir/elementary` in CUDA C++: one device function for each operation and type."""

import re
from collections.abc import Callable, Sequence

from prong.compiler.codegen.cuda import expressions
from prong.compiler.codegen.cuda.source import CppWriter
from prong.compiler.ir import elementary
from prong.compiler.ir.elementary.operands import Operand, Table
from prong.compiler.ir.nodes import const
from prong.compiler.ir.types import F64, SCALAR_OF_DTYPE, SCALARS, Scalar

_CALL = re.compile(r"\belementary_(\w+)_(f32|f64)\(")


def definitions(callers: str) -> list[str]:
    """Of those that the text calls, each after those that it calls itself."""
    texts: dict[str, None] = {}
    for op, type_name in dict.fromkeys(_CALL.findall(callers)):
        source, params = CppWriter(lambda _: None), ["x", "y"][: 1 + (op in elementary.BINARY)]
        source.line(f"return {elementary.expand(op, _Statements(source), SCALARS[type_name], params)};")
        body, listed = "\n".join(source.lines), ", ".join(f"{type_name} {param}" for param in params)
        own = f"static __device__ inline {type_name} elementary_{op}_{type_name}({listed}) {{\n{body}\n}}"
        texts |= dict.fromkeys([*definitions(body), own])
    return list(texts)


class _Statements:
    def __init__(self, source: CppWriter) -> None:
        self._source = source

    def constant(self, value: float, type_: Scalar) -> str:
        return expressions.literal(const(value, type_))

    def apply(self, op: str, result: Scalar, operands: Sequence[Operand]) -> str:
        text = expressions.simple(op, operands[-1].type, result, [operand.held for operand in operands])
        return self._source.variable(result.name, text)

    def call_libm(self, name: str, operands: Sequence[Operand]) -> str:
        return self._source.variable(F64.name, f"{name}({', '.join(operand.held for operand in operands)})")

    def look_up(self, table: Table, row: Operand) -> list[str]:
        type_name = SCALAR_OF_DTYPE[table.rows.dtype].name
        self._source.line(f"static const {type_name} {table.name}[] = {{{str(table.rows.ravel().tolist())[1:-1]}}};")
        return [self._source.variable(type_name, f"{table.name}[2 * {row.held} + {column}]") for column in (0, 1)]

    def rarely(self, condition: Operand, rare: Callable[[], Sequence[Operand]], usual: Sequence[Operand]) -> list[str]:
        names = [self._source.variable(operand.type.name, operand.held) for operand in usual]
        with self._source.braces(f"if ({condition.held})"):
            for name, operand in zip(names, rare(), strict=True):
                self._source.line(f"{name} = {operand.held};")
        return names
