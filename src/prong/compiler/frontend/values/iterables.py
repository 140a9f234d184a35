"""What a loop can go over, if it is neither a tuple nor an array."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeGuard, cast

from prong.compiler.frontend.values.kinds import PY_INT
from prong.compiler.frontend.values.model import Number, Value
from prong.compiler.frontend.values.views import Root
from prong.compiler.ir.nodes import ONE, ZERO, Node


@dataclass(frozen=True, eq=False)
class SizedIterable(Value):
    """Something to iterate over whose length is known before the loop starts."""

    length: Node
    item: Callable[[Node], Value]
    sources: tuple[Value, ...] = ()
    is_iterator: bool = False  # Python would use it up
    must_unroll: bool = False  # its items may differ in type
    independent: bool = False  # the library promises that no iteration writes an element that another uses
    is_range: bool = False  # as `range_of` makes it
    has_len: bool = False  # though it is treated as an iterator
    excess: Node = ZERO  # the items of a range beyond the 2**63 - 1 that a length can count, modulo 2**64
    is_present: Callable[[Node], Node] | None = None  # for a table with holes, whose places it counts
    watched: tuple[tuple[Root, Node], ...] = ()  # it is right only while the headers of its containers are these
    cursor: Callable[[], Value] | None = None  # makes an iterator for it that is plain data, and follows any change

    def children(self) -> Iterable[Value]:
        return self.sources

    def describe(self) -> str:
        return "iterator" if self.is_iterator else "range"


def range_of(start: Node, step: Node, length: Node, excess: Node = ZERO) -> SizedIterable:
    return SizedIterable(length, lambda k: Number(PY_INT, (start + k * step,)), excess=excess, is_range=True)


def is_range(value: object) -> TypeGuard[SizedIterable]:
    return isinstance(value, SizedIterable) and value.is_range


def parts_of_range(value: SizedIterable) -> tuple[Node, Node, Node, Node]:
    """The arguments of `range_of`."""
    start, second = (cast(Number, value.item(k)).node for k in (ZERO, ONE))
    return start, second - start, value.length, value.excess


class Generator:
    """The base of the class that each generator function gets."""


class ViewList(SizedIterable):
    """A list of views whose number is not a constant. Unlike an iterator, it can be kept and indexed."""

    def describe(self) -> str:
        return "list of run-time length"


def holds_iterator(value: Value) -> bool:
    """Compiled code does not record how far an iterator has got, so it must not be reachable twice."""
    if isinstance(value, SizedIterable):
        return value.is_iterator and not isinstance(value, ViewList)
    return any(map(holds_iterator, value.children()))
