"""The IR's operations as CUDA C++. Integers are computed unsigned, where C++ lets them wrap."""

import math
import struct
from collections.abc import Sequence

from prong.compiler.analysis.intervals import static_interval
from prong.compiler.ir import elementary
from prong.compiler.ir.nodes import Const, Node, value_of
from prong.compiler.ir.types import BOOL, F32, F64, I64, U32, U64, Scalar

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "and": "&", "or": "|", "xor": "^"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<="}
_IN_THE_PRELUDE = {"min": "least", "max": "greatest"} | {
    name: name for name in ("floordiv", "mod", "shl", "shr", "add_overflows", "sub_overflows", "mul_overflows", "ratio")
}
_REINTERPRETED = {  # by the size, and whether the operand is the float
    (8, True): "__double_as_longlong",
    (4, True): "__float_as_int",
    (8, False): "__longlong_as_double",
    (4, False): "__int_as_float",
}


def type_name(node: Node) -> str:
    return node.type.name if isinstance(node.type, Scalar) else "char*"


def literal(constant: Const) -> str:
    type_, value = constant.scalar, constant.value
    if type_ is BOOL:
        return "true" if value else "false"
    if not type_.is_float:
        return f"{type_}({int(value) % 2**64}ull)" if abs(value) >= 2**31 else f"{type_}({value})"
    if math.isfinite(value):
        return f"{type_}({value!r})"
    return f"{type_}(__longlong_as_double({struct.unpack('q', struct.pack('d', value))[0]}ll))"


def operation(node: Node, args: Sequence[str]) -> str:
    op, type_ = node.op, node.args[-1].scalar
    if op == "floordiv" and type_ is I64 and value_of(node.args[1]) is None and _are_never_negative(node.args):
        return f"prong::quotient({', '.join(args)})"
    return simple(op, type_, node.scalar, args)


def simple(op: str, type_: Scalar, result: Scalar, args: Sequence[str]) -> str:
    """An operation that needs nothing but its operands, the last of which has `type_`."""
    listed = ", ".join(args)
    if op == "cast":
        return _cast(args[0], type_, result)
    if op == "select":
        return "{} ? {} : {}".format(*args)
    if op == "reinterpret":
        return f"{_REINTERPRETED[type_.size, type_.is_float]}({listed})"
    if op in _COMPARISONS:
        return f"{args[0]} {_COMPARISONS[op]} {args[1]}"
    if op in _IN_THE_PRELUDE:
        return f"prong::{_IN_THE_PRELUDE[op]}({listed})"
    return _on_floats(op, type_, args) if type_.is_float else _on_integers(op, type_, args)


def _are_never_negative(nodes: Sequence[Node]) -> bool:
    return all(static_interval(node)[0] >= 0 for node in nodes)


def _on_floats(op: str, type_: Scalar, args: Sequence[str]) -> str:
    if op in _OPERATORS:
        return f"{args[0]} {_OPERATORS[op]} {args[1]}"
    if op == "neg":
        return f"-{args[0]}"
    if op in elementary.FUNCTIONS:
        return f"elementary_{op}_{type_}({', '.join(args)})"  # `elementary.py` defines it
    return f"{'fabs' if op == 'abs' else op}{'f' * (type_ is F32)}({', '.join(args)})"


def _on_integers(op: str, type_: Scalar, args: Sequence[str]) -> str:
    wide = [f"{U64 if type_.size == 8 else U32}({arg})" for arg in args]
    match op:
        case "not":
            return f"!{args[0]}" if type_ is BOOL else f"{type_}(~{args[0]})"
        case "neg":
            return f"{type_}(0 - {wide[0]})"
        case "abs":
            return f"{args[0]} < 0 ? {type_}(0 - {wide[0]}) : {args[0]}"
        case "popcount":
            return f"{type_}(__popcll({args[0]}))"
    left, right = wide if op in ("add", "sub", "mul") else args
    return f"{type_}({left} {_OPERATORS[op]} {right})"


def _cast(value: str, source: Scalar, target: Scalar) -> str:
    if not source.is_float or target in (F32, F64, BOOL):
        return f"{target}({value})"
    through = target if target is U64 else I64 if target in (I64, U32) else "i32"
    return f"{target}(prong::to_{through}({value}))"
