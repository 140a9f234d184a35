"""How the machine values that compiled code returns become Python objects again."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from prong.abi.heap import Heap
from prong.abi.signature.groups import maker_of
from prong.abi.structures import columns_of


class Declined:
    """This class is the result of code that has left a call to the interpreter, and has changed nothing."""


@dataclass
class Outcome:
    """One finished call."""

    values: Sequence[Any]
    owners: list[NDArray[Any]]  # the arrays that results may point into
    block_at: Callable[[int], tuple[int, int] | None]  # the scratch block that holds an address
    elsewhere: Callable[["ArrayLayout", np.dtype[Any], bool], Any] = lambda *_: None  # an array on another device
    built: dict[object, Any] = field(default_factory=dict)
    blocks: Sequence[bytearray] = ()  # that a call-out was passed
    objects: Heap | None = None
    arrays: dict[object, Any] = field(default_factory=dict)  # that objects may hold, by `identity`


class Recipe(Protocol):
    def build(self, outcome: Outcome) -> Any: ...


@dataclass(frozen=True)
class Fixed:
    held: Any

    def build(self, outcome: Outcome) -> Any:
        return self.held


@dataclass(frozen=True)
class Scalar:
    cls: type
    slots: tuple[int, ...]
    is_unsigned: bool = False  # a Python int of 64 bits with no sign

    def build(self, outcome: Outcome) -> Any:
        parts = [outcome.values[slot] for slot in self.slots]
        return self.cls(parts[0] if len(parts) == 1 else complex(*parts))


@dataclass(frozen=True)
class Object:
    """One that was passed in, by its address."""

    slot: int

    def build(self, outcome: Outcome) -> Any:
        return ctypes.cast(outcome.values[self.slot], ctypes.py_object).value


@dataclass(frozen=True)
class Copied:
    """An array whose elements a call-out was passed."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]  # slots
    block: int

    def build(self, outcome: Outcome) -> Any:
        return np.ndarray([outcome.values[slot] for slot in self.shape], self.dtype, outcome.blocks[self.block])


@dataclass(frozen=True)
class InPython:
    """The same, for a call that Python must finish, whatever it returns."""

    recipe: Recipe

    def build(self, outcome: Outcome) -> Any:
        return self.recipe.build(outcome)


@dataclass(frozen=True)
class OneOf:
    """The first case whose flag is set."""

    cases: tuple[tuple[int, Recipe], ...]

    def build(self, outcome: Outcome) -> Any:
        return next(recipe for flag, recipe in self.cases if outcome.values[flag]).build(outcome)


@dataclass(frozen=True)
class Collection:
    cls: type
    items: tuple[Recipe, ...]

    def build(self, outcome: Outcome) -> Any:
        return maker_of(self.cls)([item.build(outcome) for item in self.items])


@dataclass(frozen=True)
class View:
    """From `first` on: the buffer's address, a byte offset, whether it is writeable, the shape and the strides."""

    dtype: np.dtype[Any]
    rank: int
    first: int
    may_be_owner: bool  # False where the program surely made a new view object

    def build(self, outcome: Outcome) -> Any:
        if self.first not in outcome.built:
            place = self.place(outcome), self.dtype, self.may_be_owner
            on_gpu = outcome.elsewhere(*place)
            array = array_at(outcome, *place) if on_gpu is None else on_gpu
            if outcome.objects and self.may_be_owner:
                array = outcome.arrays.setdefault(identity(*place[:2]), array)
            outcome.built[self.first] = array
        return outcome.built[self.first]

    def place(self, outcome: Outcome) -> "ArrayLayout":
        buffer, offset, writeable, *sizes = outcome.values[self.first : self.first + 3 + 2 * self.rank]
        return ArrayLayout(buffer + offset, tuple(sizes[: self.rank]), tuple(sizes[self.rank :]), bool(writeable))


@dataclass(frozen=True)
class Structured:
    """A view of a structured argument; or else new records, into which the columns are packed."""

    dtype: np.dtype[Any]
    rank: int
    columns: tuple[View, ...]
    is_scalar: bool

    def build(self, outcome: Outcome) -> Any:
        memo = (self.columns[0].first, self.dtype, self.rank, self.is_scalar)
        if memo not in outcome.built:
            array = self._records(outcome)
            outcome.built[memo] = array[()] if self.is_scalar else array
        return outcome.built[memo]

    def _records(self, outcome: Outcome) -> NDArray[Any]:
        layout, first = columns_of(self.dtype), self.columns[0]
        address, shape, strides, writeable = first.place(outcome)
        place = ArrayLayout(address - layout[0].offset, shape[: self.rank], strides[: self.rank], writeable)
        if 0 in place.shape or any(owner.dtype.names and _holds(owner, address) for owner in outcome.owners):
            return array_at(outcome, place, self.dtype, first.may_be_owner)
        packed = np.zeros(place.shape, self.dtype)
        for column, view in zip(layout, self.columns, strict=True):
            column.of(packed)[...] = view.build(outcome)
        return packed


class ArrayLayout(NamedTuple):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    writeable: bool


def identity(place: ArrayLayout, dtype: np.dtype[Any]) -> tuple[object, ...]:
    strides = tuple(stride * (extent > 1) for stride, extent in zip(place.strides, place.shape, strict=True))
    return place._replace(strides=strides * (0 not in place.shape)), dtype


def is_same_array(owner: NDArray[Any], place: ArrayLayout, dtype: np.dtype[Any]) -> bool:
    address, shape, strides, writeable = place
    if owner.shape != shape or owner.ctypes.data != address or owner.dtype != dtype:
        return False
    has_its_strides = all(a == b or n < 2 for a, b, n in zip(owner.strides, strides, shape, strict=True))
    return (has_its_strides or not owner.size) and owner.flags.writeable == writeable


def array_at(outcome: Outcome, place: ArrayLayout, dtype: np.dtype[Any], may_be_owner: bool) -> NDArray[Any]:
    _, shape, _, writeable = place
    for owner in outcome.owners if may_be_owner else ():
        if is_same_array(owner, place, dtype):
            return owner
    array = np.empty(shape, dtype) if 0 in shape else _view(outcome, place, dtype)
    if not writeable:
        array.flags.writeable = False
    return array


def _holds(owner: NDArray[Any], address: int) -> bool:
    low, high = byte_bounds(owner)
    return low <= address < high


def _view(outcome: Outcome, place: ArrayLayout, dtype: np.dtype[Any]) -> NDArray[Any]:
    address, shape, strides, writeable = place
    block = outcome.objects and outcome.objects.block_at(address)
    candidates = [] if block else [owner for owner in outcome.owners if _holds(owner, address)]
    if block := block or (None if candidates else outcome.block_at(address)):
        # Made in a loop, on the heap, which the next call reuses: move the whole block, so that its views still share.
        start, size = block
        if -start not in outcome.built:
            outcome.built[-start] = np.empty(size, np.uint8)
            ctypes.memmove(outcome.built[-start].ctypes.data, start, size)
        return np.ndarray(shape, dtype, outcome.built[-start], address - start, strides)
    if len(candidates) == 1 and (owner := candidates[0]).flags.forc:
        return np.ndarray(shape, dtype, owner, address - owner.ctypes.data, strides)
    interface = {
        "version": 3,
        "shape": shape,
        "typestr": dtype.str,
        "strides": strides,
        "data": (address, not writeable),
    }
    # NumPy views the memory at that address, while `base` keeps that memory alive.
    array = np.asarray(SimpleNamespace(__array_interface__=interface, base=candidates)).view(dtype)
    return array if candidates else array.copy("K")  # a call-out knows no owners
