"""A member of an enum is a group with one item: its position among the members."""

import enum
from collections.abc import Callable
from typing import Any, TypeGuard

from prong.abi.signature.groups import is_enum, members_of
from prong.compiler.frontend.values.constants import integer, lift
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.control import choose
from prong.compiler.frontend.values.model import Number, StaticTuple, Value
from prong.compiler.ir.nodes import Node, value_of


def is_member(value: Value) -> TypeGuard[StaticTuple]:
    return isinstance(value, StaticTuple) and is_enum(value.cls)


def position_of(member: StaticTuple) -> Node:
    (position,) = member.items
    assert isinstance(position, Number)
    return position.node


def table(context: Context, member: StaticTuple, entry: Callable[[enum.Enum], Any]) -> Value:
    """`entry` of whichever member it is. That is a constant or a value."""
    entries, position = [entry(own) for own in members_of(member.cls)], position_of(member)
    if all(type(own) is int and own - k == entries[0] and abs(own) < 2**62 for k, own in enumerate(entries)):
        return integer(position + entries[0])

    def among(low: int, high: int) -> Value:
        if high - low == 1:
            return entries[low] if isinstance(entries[low], Value) else lift(entries[low])
        middle = (low + high) // 2
        return choose(context, position < middle, lambda: among(low, middle), lambda: among(middle, high))

    known = value_of(position)
    return among(0, len(entries)) if known is None else among(int(known), int(known) + 1)


def underlying(context: Context, value: Value) -> Value:
    """The number or the string that a member of an `IntEnum` or the like also is. Any other value stays as it is."""
    if is_member(value) and issubclass(value.cls, int | float | str):
        return table(context, value, lambda member: member.value)
    return value
