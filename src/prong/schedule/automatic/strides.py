"""How an access moves through memory as a loop runs."""

from prong.ir import polynomial
from prong.ir.function import byte_offset
from prong.ir.nodes import Node, variables_in
from prong.ir.statements import Read, Write

LINE = 64  # bytes


def size_of(access: Read | Write) -> int:
    return (access.result if isinstance(access, Read) else access.value).scalar.size


def stride_of(access: Read | Write, index: Node) -> int | None:
    """The bytes that the access moves when `index` gains one; None if that is not a constant."""
    factor, rest = polynomial.of(byte_offset(access.array, access.index)).split(index)
    return None if index in variables_in(rest.atoms()) else factor.value


def is_far(access: Read | Write, index: Node) -> bool:
    factor, _ = polynomial.of(byte_offset(access.array, access.index)).split(index)
    return factor.value is None or abs(factor.value) >= LINE


def axis_along(access: Read | Write, index: Node) -> int | None:
    """The axis on which the access takes single steps with `index`, if it stays put on the others."""
    moving = [axis for axis, at in enumerate(access.index) if index in variables_in([at])]
    if len(moving) != 1:
        return None
    factor, rest = polynomial.of(access.index[moving[0]]).split(index)
    return moving[0] if factor.value == 1 and index not in variables_in(rest.atoms()) else None
