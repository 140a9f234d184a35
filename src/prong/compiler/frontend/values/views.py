"""The values that stand for arrays: views of a root's memory, and expressions that have none yet."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from prong.compiler.frontend.values.kinds import DType
from prong.compiler.frontend.values.model import CELLS, Closure, Frame, Parts, Value
from prong.compiler.ir.function import unravel
from prong.compiler.ir.nodes import ONE, TRUE, ZERO, Node, Var
from prong.compiler.ir.types import part_type

Index = tuple[Node, ...]
Order = tuple[int, ...]  # an array's axes, from the outermost in memory to the innermost
Site = tuple[object, ...]  # where an array is made: stable from one attempt at a compilation to the next
_LEAF, _RAW = "leaf", "raw"


def leaf_site(number: int) -> Site:
    """The site of an argument or a global."""
    return (_LEAF, number)


def raw_site(site: Site) -> Site:
    """What a view that is made at `site` has besides its lender's sites, if its elements are not the lender's."""
    return (_RAW, site)


@dataclass(eq=False)
class Root:
    """The memory behind some arrays. Its current IR value is in the `Context`."""

    sites: frozenset[Site]
    is_region: bool = False
    is_managed: bool = False  # a region of the object heap
    is_ordered: bool = True  # a step along each axis of its IR value clears all of the later axes
    is_aligned: bool = True
    is_argument: bool = False
    is_column: bool = False  # of a new structured array: dense here, where NumPy's lies between the other fields
    unnamed: list[Var] = field(default_factory=list)  # its values so far, until the program gives it a name
    aliases: set[Root] = field(default_factory=set)  # roots that may be this same memory
    doubles: set[Root] = field(default_factory=set)  # of a column: copies that NumPy might have made views
    lender: Node | None = None  # while it borrows, the number of the lent root whose memory this is

    @property
    def may_be_from_outside(self) -> bool:
        return any(site[:1] == (_LEAF,) for site in self.sites)

    @property
    def is_raw(self) -> bool:
        """Whether it may be a view at a `raw_site`, which can be written only once it is in a region."""
        return not self.is_region and any(site[:1] == (_RAW,) for site in self.sites)

    def may_share_new_memory(self, other: Root) -> bool:
        """Whether both may be one array that the function made."""
        is_related = other is self or other in self.aliases
        return is_related and any(site[:1] != (_LEAF,) for site in self.sites & other.sites)


@dataclass(frozen=True)
class Array(Value):
    """A view: element `i` is at `origin + sum(i[k] * steps[k])`.

    That is an index of the root; or an address, in a region; or, after a reshape, a position in C order in `base`.
    A complex array's root has a last axis of two floats.
    """

    root: Root
    dtype: DType
    shape: Index
    origin: Index
    steps: tuple[Index, ...]
    base: Array | None = None
    writeable: Node = TRUE

    def position(self, index: Index) -> Index:
        position = self.origin
        for at, step in zip(index, self.steps, strict=True):
            position = tuple(start + at * stride for start, stride in zip(position, step, strict=True))
        return position

    def locate(self, index: Index) -> Index:
        """The index in the root."""
        position = self.position(index)
        return position if self.base is None else self.base.locate(unravel(position[0], self.base.shape))

    def with_axes(self, shape: Iterable[Node], steps: Iterable[Index]) -> Array:
        return replace(self, shape=tuple(shape), steps=tuple(steps))

    def row(self, at: Node) -> Array:
        origin = self.position((at, *(ZERO for _ in self.shape[1:])))
        return replace(self, origin=origin, shape=self.shape[1:], steps=self.steps[1:])

    def transposed(self, order: Iterable[int]) -> Array:
        order = list(order)
        return self.with_axes((self.shape[axis] for axis in order), (self.steps[axis] for axis in order))

    def untransposed(self, order: Order) -> Array:
        """The array that `transposed(order)` turns into this one."""
        return self.transposed(map(order.index, range(len(order))))

    @property
    def no_step(self) -> Index:
        return (ZERO,) * len(self.origin)

    def component(self, imaginary: bool) -> Array:
        """The real or imaginary parts of a complex array."""
        part = part_type(self.dtype)
        if self.base is not None:
            return replace(self, dtype=part.dtype, base=self.base.component(imaginary))
        shift = imaginary * (part.size if self.root.is_region else 1)
        return replace(self, dtype=part.dtype, origin=(*self.origin[:-1], self.origin[-1] + shift))

    @property
    def components(self) -> list[Array]:
        return [self.component(False), self.component(True)] if self.dtype.kind == "c" else [self]

    def describe(self) -> str:
        return f"{len(self.shape)}-D {self.dtype} array"


def whole(root: Root, dtype: DType, shape: Index, writeable: Node = TRUE) -> Array:
    rank = len(shape) + (dtype.kind == "c")
    steps = tuple(tuple(ONE if k == axis else ZERO for k in range(rank)) for axis in range(len(shape)))
    return Array(root, dtype, shape, (ZERO,) * rank, steps, writeable=writeable)


class Stride(NamedTuple):
    """As much of an axis's stride as decides the layout of a new array."""

    size: Node  # it compares with those of the other axes as the stride's magnitude does
    moves: Node = TRUE  # the stride is not zero


Layout = tuple[Stride, ...]


@dataclass(frozen=True)
class Elementwise(Value):
    """An elementwise expression that has not been stored. It reads its arrays as they were when it was made."""

    dtype: DType
    shape: Index
    element: Callable[[Index], Parts]
    sources: tuple[Array, ...] = ()
    layout: Layout = ()  # of the array that NumPy would have; C order unless it has a stride for each axis

    def children(self) -> Iterable[Value]:
        return self.sources

    def describe(self) -> str:
        return f"{len(self.shape)}-D {self.dtype} array"


@dataclass(frozen=True)
class Records(Value):
    """A structured array, or one record of it, which is a view too. It has an array for each of its dtype's columns."""

    dtype: DType
    rank: int
    columns: tuple[Array, ...]
    is_scalar: bool = False

    @property
    def shape(self) -> Index:
        return self.columns[0].shape[: self.rank]

    @property
    def names(self) -> tuple[str, ...]:
        return self.dtype.names or ()

    def children(self) -> Iterable[Value]:
        return self.columns

    def describe(self) -> str:
        return "record" if self.is_scalar else f"{self.rank}-D structured array"


def values_under(values: Iterable[Value]) -> Iterator[Value]:
    """These, and all that they keep alive."""
    stack = list(values)
    frames: set[Frame] = set()
    while stack:
        yield (value := stack.pop())
        frame = value.frame if isinstance(value, Closure) else None
        while frame is not None and frame not in frames:
            frames.add(frame)
            stack += [frame.locals[name] for name in (*frame.code.captured, CELLS) if name in frame.locals]
            frame = frame.parent
        stack += value.children()


def roots_under(values: Iterable[Value]) -> Iterator[Root]:
    return (value.root for value in values_under(values) if isinstance(value, Array))
