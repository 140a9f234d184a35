"""Conversions between number types that cannot fail."""

from prong.compiler.frontend.values.kinds import DType
from prong.compiler.frontend.values.model import Parts
from prong.compiler.ir.nodes import Node, const
from prong.compiler.ir.types import BOOL, F64, part_type


def cast_parts(parts: Parts, dtype: DType) -> Parts:
    """What `astype` does to one element."""
    part = part_type(dtype)
    if dtype.kind == "b":
        return (is_nonzero(parts),)
    if dtype.kind == "c":
        return parts[0].cast(part), parts[1].cast(part) if len(parts) > 1 else const(0, part)
    return (parts[0].cast(part),)


def cast_weak(parts: Parts, dtype: DType) -> Parts:
    """A Python int reaches float32 by way of a Python float, so it may be rounded twice."""
    return cast_parts((parts[0].cast(F64), *parts[1:]) if dtype.kind in "fc" else parts, dtype)


def is_nonzero(parts: Parts) -> Node:
    nonzero = parts[0].cast(BOOL)
    return nonzero | parts[1].ne(0) if len(parts) > 1 else nonzero
