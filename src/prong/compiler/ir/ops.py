"""The pure scalar operations and their meaning.

Each means what the NumPy function beside it means, and each is total: integers wrap, `x // 0` and `x % 0` are 0, and a
shift by too many bits shifts them all out. Python's errors are separate `Check` statements. `exp` and its kin mean what
`elementary` computes.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from prong.compiler.ir import elementary
from prong.compiler.ir.elementary import evaluation
from prong.compiler.ir.types import BOOL, F16, F32, F64, I16, I32, I64, SCALAR_OF_DTYPE, Scalar

Constant = bool | int | float


@dataclass(frozen=True)
class Op:
    arity: int
    accepts: str  # the dtype kinds of its operands
    meaning: Callable[..., Any]
    cost: int = 1  # roughly, cycles of throughput
    is_predicate: bool = False
    commutes: bool = False


def _overflows(exact: Callable[[int, int], int]) -> Callable[[Any, Any], bool]:
    return lambda a, b: not I64.limits[0] <= exact(int(a), int(b)) <= I64.limits[1]


_SAME_WIDTH = {F64: I64, I64: F64, F32: I32, I32: F32, F16: I16, I16: F16}


def _reinterpret(x: Any) -> Any:
    return x.view(_SAME_WIDTH[SCALAR_OF_DTYPE[x.dtype]].dtype)


_QUICK = {"cube": 4, "fourth_power": 4}  # the costs of the elementary functions that are a few products
LIBRARY_MATHS = frozenset(elementary.FUNCTIONS.keys() - _QUICK.keys())

OPS: dict[str, Op] = {
    "add": Op(2, "iuf", np.add, commutes=True),
    "sub": Op(2, "iuf", np.subtract),
    "mul": Op(2, "iuf", np.multiply, commutes=True),
    "div": Op(2, "f", np.divide, cost=5),
    "floordiv": Op(2, "iu", np.floor_divide, cost=12),
    "mod": Op(2, "iu", np.remainder, cost=12),
    "neg": Op(1, "iuf", np.negative),
    "abs": Op(1, "if", np.abs),
    "min": Op(2, "iuf", lambda a, b: a if a < b or a != a else b),
    "max": Op(2, "iuf", lambda a, b: a if a > b or a != a else b),
    "and": Op(2, "biu", np.bitwise_and, commutes=True),
    "or": Op(2, "biu", np.bitwise_or, commutes=True),
    "xor": Op(2, "biu", np.bitwise_xor, commutes=True),
    "not": Op(1, "biu", np.invert),
    "popcount": Op(1, "u", lambda x: int(x).bit_count()),
    "shl": Op(2, "iu", np.left_shift),
    "shr": Op(2, "iu", np.right_shift),
    "eq": Op(2, "biuf", np.equal, is_predicate=True, commutes=True),
    "ne": Op(2, "biuf", np.not_equal, is_predicate=True, commutes=True),
    "lt": Op(2, "biuf", np.less, is_predicate=True),
    "le": Op(2, "biuf", np.less_equal, is_predicate=True),
    "add_overflows": Op(2, "i", _overflows(lambda a, b: a + b), is_predicate=True, commutes=True),
    "sub_overflows": Op(2, "i", _overflows(lambda a, b: a - b), is_predicate=True),
    "mul_overflows": Op(2, "i", _overflows(lambda a, b: a * b), cost=3, is_predicate=True, commutes=True),
    "ratio": Op(2, "i", lambda a, b: int(a) / int(b) if b else 0.0, cost=40),  # Python's int / int: one rounding
    "select": Op(3, "biuf", lambda condition, a, b: a if condition else b),
    "fma": Op(3, "f", evaluation.fused_multiply_add),
    "cast": Op(1, "biuf", lambda x: x),
    "reinterpret": Op(1, "if", _reinterpret),  # a float's bits as a signed integer, or the reverse
    "sqrt": Op(1, "f", np.sqrt, cost=6),
    "floor": Op(1, "f", np.floor),
    "ceil": Op(1, "f", np.ceil),
    "trunc": Op(1, "f", np.trunc),
    "rint": Op(1, "f", np.rint),
    "copysign": Op(2, "f", np.copysign),
    **{op: Op(1, "f", functools.partial(evaluation.evaluate, op), _QUICK.get(op, 24)) for op in elementary.UNARY},
    **{op: Op(2, "f", functools.partial(evaluation.evaluate, op), cost=40) for op in elementary.BINARY},
}
ON_F16 = ("select", "cast", "reinterpret")  # all that take an F16


def result_type(op: str, operand_types: Sequence[Scalar]) -> Scalar:
    """The type of any operation but `cast`, which names its own."""
    if op == "reinterpret":
        return _SAME_WIDTH[operand_types[0]]
    return BOOL if OPS[op].is_predicate else F64 if op == "ratio" else operand_types[-1]


def evaluate(op: str, result: Scalar, types: Sequence[Scalar], values: Sequence[Constant]) -> Constant:
    with np.errstate(all="ignore"):
        exact = OPS[op].meaning(*(type_.dtype.type(value) for type_, value in zip(types, values, strict=True)))
        if op == "cast" and types[0].is_float and result.dtype.kind == "u" and result.size < 4:
            exact = exact.astype(np.int32)  # as in a long array; on ARM, NumPy converts a short one otherwise
        value: Constant = np.asarray(exact).astype(result.dtype).item()
    return value
