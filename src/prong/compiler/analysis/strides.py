"""How an access moves through memory as a loop runs."""

from weakref import WeakKeyDictionary

from prong.compiler.ir import polynomial
from prong.compiler.ir.function import byte_offset
from prong.compiler.ir.loops import Fork
from prong.compiler.ir.nodes import Node, variables_in
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import Block, Read, Write
from prong.target.description import CACHE_LINE

# Only a memo: the lane model asks again for each loop and width, and an entry goes with its statement.
_offsets: WeakKeyDictionary[Read | Write, Node] = WeakKeyDictionary()


def offset_of(access: Read | Write) -> Node:
    if access not in _offsets:
        _offsets[access] = byte_offset(access.array, access.index)
    return _offsets[access]


def size_of(access: Read | Write) -> int:
    return (access.result if isinstance(access, Read) else access.value).scalar.size


def stride_of(access: Read | Write, index: Node) -> int | None:
    """The bytes that the access moves when `index` gains one; None if that is not a constant."""
    factor, rest = polynomial.of(offset_of(access)).split(index)
    return None if index in variables_in(rest.atoms()) else factor.value


def is_far(access: Read | Write, index: Node) -> bool:
    factor, _ = polynomial.of(offset_of(access)).split(index)
    return factor.value is None or abs(factor.value) >= CACHE_LINE


def far_accesses(body: Block, fork: Fork) -> int:
    accesses = [statement for statement in walk(body) if isinstance(statement, Read | Write)]
    return sum(is_far(access, fork.dim.index) * (1 + isinstance(access, Write)) for access in accesses)


def axis_along(access: Read | Write, index: Node) -> int | None:
    """The axis on which the access takes single steps with `index`, if it stays put on the others."""
    moving = [axis for axis, at in enumerate(access.index) if index in variables_in([at])]
    if len(moving) != 1:
        return None
    factor, rest = polynomial.of(access.index[moving[0]]).split(index)
    return moving[0] if factor.value == 1 and index not in variables_in(rest.atoms()) else None
