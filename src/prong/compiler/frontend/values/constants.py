"""Values from Python's constants, and Python's numbers from nodes."""

from types import FunctionType
from typing import Any, cast

from prong.abi.signature.groups import is_enum, members_of
from prong.compiler.frontend.values.kinds import PY_BOOL, PY_FLOAT, PY_INT, kind_of
from prong.compiler.frontend.values.model import Number, Static, StaticTuple, Value
from prong.compiler.ir.nodes import Node, const
from prong.compiler.ir.types import BOOL, F64, I64, part_type

NONE = Static(None)
EVERYTHING = StaticTuple((NONE, NONE, NONE), slice)  # the key `:`
UNBOUND = Static(UnboundLocalError)


def integer(node: Node | int) -> Number:
    return Number(PY_INT, (const(node) if isinstance(node, int) else node,))


def boolean(node: Node | bool) -> Number:
    return Number(PY_BOOL, (const(node, BOOL) if isinstance(node, bool) else node,))


def real(node: Node | float) -> Number:
    return Number(PY_FLOAT, (node if isinstance(node, Node) else const(node, F64),))


def lift(held: Any) -> Value:
    """The value for a Python constant."""
    if type(held) is FunctionType:
        return Static(held)
    if type(held) in (tuple, list):
        return StaticTuple(tuple(map(lift, held)), type(held))
    if is_enum(type(held)):
        return StaticTuple((integer(members_of(cast(Any, held).__class__).index(held)),), type(held), frozenset())
    kind = kind_of(held)
    if kind is None or (kind == PY_INT and I64.wrap(held) != held):
        return Static(held)
    parts = (held.real, held.imag) if kind.letter == "c" else (held,)
    return Number(kind, tuple(const(part, part_type(kind.dtype)) for part in parts))


def is_none(value: Value) -> bool:
    return isinstance(value, Static) and value.held is None


def is_ellipsis(value: Value) -> bool:
    return isinstance(value, Static) and value.held is Ellipsis
