"""Run an elementary function on NumPy scalars, with the bits that compiled code gives."""

import ctypes
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from prong.compiler.ir import elementary
from prong.compiler.ir.elementary.operands import Operand, Table
from prong.compiler.ir.types import SCALAR_OF_DTYPE, Scalar
from prong.target.systems import SYSTEM


@functools.cache
def _libm(name: str, arity: int, number: Any = ctypes.c_double) -> Any:
    """The very function that compiled code links to."""
    return ctypes.PYFUNCTYPE(number, *[number] * arity)(SYSTEM.c_function(name) or 0)


def fused_multiply_add(a: Any, b: Any, c: Any) -> Any:
    fma = _libm("fmaf", 3, ctypes.c_float) if isinstance(a, np.float32) else _libm("fma", 3)
    return type(a)(fma(a, b, c))


_MEANINGS: dict[str, Callable[..., Any]] = {
    "add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv, "fma": fused_multiply_add,
    "neg": operator.neg, "abs": abs, "sqrt": np.sqrt, "trunc": np.trunc, "copysign": np.copysign,
    "and": operator.and_, "or": operator.or_, "xor": operator.xor, "not": operator.invert,
    "shl": operator.lshift, "shr": operator.rshift, "lt": operator.lt, "eq": operator.eq,
    "select": lambda condition, a, b: a if condition else b,
}  # fmt: skip


class _Scalars:
    def constant(self, value: float, type_: Scalar) -> Any:
        return type_.dtype.type(value)

    def apply(self, op: str, result: Scalar, operands: Sequence[Operand]) -> Any:
        values = [operand.held for operand in operands]
        if op == "reinterpret":
            return values[0].view(result.dtype)
        if op == "cast":
            return result.dtype.type(values[0])
        return _MEANINGS[op](*values) if op in _MEANINGS else evaluate(op, *values)

    def call_libm(self, name: str, operands: Sequence[Operand]) -> Any:
        return np.float64(_libm(name, len(operands))(*(operand.held for operand in operands)))

    def look_up(self, table: Table, row: Operand) -> list[Any]:
        return list(table.rows[row.held])

    def rarely(self, condition: Operand, rare: Callable[[], Sequence[Operand]], usual: Sequence[Operand]) -> list[Any]:
        return [operand.held for operand in (rare() if condition.held else usual)]


def evaluate(op: str, *values: Any) -> Any:
    """The steps overflow and underflow freely, so the caller silences NumPy's warnings."""
    return _remembered(op, values[0].dtype, b"".join(value.tobytes() for value in values))


@functools.lru_cache(maxsize=2**14)
def _remembered(op: str, dtype: np.dtype[Any], arguments: bytes) -> Any:
    return elementary.expand(op, _Scalars(), SCALAR_OF_DTYPE[dtype], list(np.frombuffer(arguments, dtype)))
