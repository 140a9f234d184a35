"""The types of objects on the heap, and how wide their parts are.

A *slot* is a place for a value: the item of a list, the key of a dict, an attribute. It lists the *cases* that the
program may put there. It takes the words of its widest case, after a tag if it has several. Objects that may meet in
one slot or one name have one type, so types are merged and slots only ever gain cases.
"""

import array
import collections
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from prong.abi.signature.keys import Constant


@dataclass(frozen=True)
class NumberCase:
    """A word for each part: an int64, or a float64."""

    cls: type

    @property
    def is_float(self) -> bool:
        return np.dtype(self.cls).kind in "fc"


@dataclass(frozen=True)
class TextCase:
    """The address of its code points, which have 32 bits, and their number."""


@dataclass(frozen=True)
class FixedCase:
    """None, a function or the like, which needs no word."""

    constant: Constant


@dataclass(frozen=True)
class OpaqueCase:
    """The address of an object of Python's."""

    cls: type


@dataclass(frozen=True)
class TupleCase:
    """Any group of fixed length, item after item."""

    cls: type
    items: tuple["Slot", ...]


@dataclass(frozen=True)
class ArrayCase:
    """Its address, and what these leave open of its extents, its strides and whether it is writeable."""

    dtype: np.dtype[Any]
    extents: tuple[int | None, ...]
    is_dense: bool
    is_writeable: bool


@dataclass(frozen=True)
class ObjectCase:
    """The address of an object on the heap."""

    cls: type
    type: int


Case = NumberCase | TextCase | FixedCase | OpaqueCase | TupleCase | ArrayCase | ObjectCase
Slot = tuple[Case, ...]
Kind = Literal["sequence", "mapping", "set", "record", "instance"]

BINARY = (bytes, bytearray)
IMMUTABLE = (tuple, bytes, frozenset)
SEQUENCES = (list, tuple, collections.deque, array.array, *BINARY)
MAPPINGS = (dict, collections.defaultdict, collections.OrderedDict, collections.Counter)
SETS = (set, frozenset)
CONTAINERS = (*SEQUENCES, *MAPPINGS, *SETS)

# The words at a container's address. Its entries are at `data`; those of a mapping or a set start with a hash.
HEADERS: dict[Kind, tuple[str, ...]] = {
    "sequence": ("length", "data", "capacity", "front"),
    "mapping": ("length", "data", "capacity", "used", "index", "mask", "first", "removals"),
    "set": ("length", "data", "fill", "mask", "finger"),
}
ENTRIES: dict[Kind, tuple[str, ...]] = {"sequence": ("item",), "mapping": ("key", "value"), "set": ("key",)}
REMOVED = -1  # as the hash of a mapping's entry
UNUSED, DUMMY = 0, -(2**63) + 0x5E7  # in a set's table, which otherwise has the complements of Python's hashes
NOT_INDEXED = -1  # as the mask of a mapping that was passed in

# What is known of a type.
HASHED = "hashed"  # a dict whose keys are not a few constant strings, which would make it a record
OUTSIDE = "outside"  # some of its objects were passed in
SEEN = "seen"  # Python reads some of them
WRITTEN = "written"  # a container that is changed; for an attribute, this with the slot's name after it
SPARSE = "sparse"  # a mapping from which keys are removed


def form_of(case: Case) -> Hashable:
    """A slot has at most one case of each form."""
    match case:
        case TupleCase(cls, items):
            return TupleCase, cls, len(items)
        case ArrayCase(dtype, extents):
            return ArrayCase, dtype, len(extents)
        case ObjectCase(cls):
            return ObjectCase, cls
    return case


def has_tag(slot: Slot) -> bool:
    """Beside one kind of object, constants are told apart by small numbers in the place of its address."""
    others = [case for case in slot if not isinstance(case, FixedCase)]
    return len(slot) > 1 and not (len(others) == 1 and isinstance(others[0], ObjectCase))


def width_of(slot: Slot) -> int:
    """In words."""
    return has_tag(slot) + max(map(case_width, slot), default=0)


def case_width(case: Case) -> int:
    match case:
        case NumberCase(cls):
            return 1 + (np.dtype(cls).kind == "c")
        case TupleCase(_, items):
            return sum(map(width_of, items))
        case ArrayCase(_, extents, is_dense, is_writeable):
            return 1 + extents.count(None) + len(extents) * (not is_dense) + (not is_writeable)
    return 0 if isinstance(case, FixedCase) else 2 if isinstance(case, TextCase) else 1


def cases_in(slot: Slot) -> Iterator[Case]:
    for case in slot:
        yield case
        for item in case.items if isinstance(case, TupleCase) else ():
            yield from cases_in(item)


def holds_addresses(slot: Slot) -> bool:
    return any(isinstance(case, TextCase | ArrayCase | ObjectCase | OpaqueCase) for case in cases_in(slot))


@dataclass(frozen=True)
class ObjectType:
    """The names of attributes start with a dot, and those of a record's keys with a bracket."""

    cls: type
    slots: tuple[tuple[str, Slot], ...] = ()
    traits: tuple[str, ...] = ()

    @property
    def kind(self) -> Kind:
        if self.cls is dict and HASHED not in self.traits:
            return "record"
        kinds: dict[Kind, tuple[type, ...]] = {"sequence": SEQUENCES, "mapping": MAPPINGS, "set": SETS}
        return next((kind for kind, classes in kinds.items() if self.cls in classes), "instance")

    def slot(self, name: str) -> Slot:
        return dict(self.slots).get(name, ())

    @property
    def header(self) -> tuple[str, ...]:
        """A deque counts the changes that may leave its length and its start as they were, for its iterators."""
        return HEADERS.get(self.kind, ()) + ("changes",) * (self.cls is collections.deque)

    @property
    def fields(self) -> list[str]:
        """The slots that are in the object itself, after any header."""
        return [name for name, _ in self.slots if name[0] in ".["]

    @property
    def size(self) -> int:
        """In words, as are the next two."""
        return len(self.header) + sum(width_of(self.slot(name)) for name in self.fields)

    @property
    def stride(self) -> int:
        return (self.kind != "sequence") + sum(width_of(self.slot(name)) for name in ENTRIES[self.kind])

    def offset(self, name: str) -> int:
        """In the object, or in an entry."""
        header, entry = self.header, ENTRIES.get(self.kind, ())
        if name in header:
            return header.index(name)
        start, names = (self.kind != "sequence", entry) if name in entry else (len(header), tuple(self.fields))
        return start + sum(width_of(self.slot(other)) for other in names[: names.index(name)])


Schema = tuple[ObjectType, ...]  # by number


class Types:
    """A table of types that are still being learned. `version` goes up with each thing that it learns."""

    def __init__(self) -> None:
        self._types: list[ObjectType] = []
        self._merged: dict[int, int] = {}
        self.version = 0

    def new(self, cls: type, *traits: str) -> int:
        self._types.append(ObjectType(cls, (), traits))
        return len(self._types) - 1

    def find(self, number: int) -> int:
        while number in self._merged:
            number = self._merged[number]
        return number

    def __getitem__(self, number: int) -> ObjectType:
        return self._types[self.find(number)]

    def __iter__(self) -> Iterator[int]:
        return (number for number in range(len(self._types)) if number not in self._merged)

    def _set(self, number: int, new: ObjectType) -> None:
        self.version += new != self[number]
        self._types[self.find(number)] = new

    def note(self, number: int, *traits: str) -> None:
        old, version = self[number], self.version
        self._set(number, replace(old, traits=tuple(dict.fromkeys((*old.traits, *traits)))))
        if all(trait == SEEN or (trait.startswith(WRITTEN) and OUTSIDE not in old.traits) for trait in traits):
            self.version = version  # no code has depended on it yet
        if old.kind == "record" and HASHED in traits:
            self._set(number, replace(self[number], slots=()))
            for name, slot in old.slots:
                self.widen(number, name, slot)

    def widen(self, number: int, name: str, slot: Slot) -> None:
        if name[0] == "[" and self[number].kind == "mapping":
            self.widen(number, "key", (TextCase(),))
            name = "value"
        merges: list[tuple[int, int]] = []
        slots = dict(self[number].slots)
        slots[name] = self._joined(slots.get(name, ()), slot, merges)
        self._set(number, replace(self[number], slots=tuple(slots.items())))
        for pair in merges:
            self.merge(*pair)

    def have_keys(self, number: int, keys: Iterable[str]) -> None:
        """A dict of this type has these strings as its keys. Only if all have the same is it a record."""
        names, old = [f"[{key}" for key in keys], self[number]
        if old.kind == "record" and (not names or old.fields not in ([], names)):
            self.note(number, HASHED)
        for name in names:
            self.widen(number, name, ())

    def merge(self, first: int, second: int) -> int:
        first, second = sorted((self.find(first), self.find(second)))
        if first != second:
            other = self[second]
            self._merged[second] = first
            self.version += 1
            self.note(first, *other.traits)
            if other.kind == "record" and other.fields:
                self.have_keys(first, (name[1:] for name in other.fields))
            for name, slot in other.slots:
                self.widen(first, name, slot)
        return self.find(first)

    def _joined(self, old: Slot, new: Slot, merges: list[tuple[int, int]]) -> Slot:
        cases = {form_of(case): case for case in old}
        for case in new:
            form = form_of(case)
            cases[form] = self._joined_case(cases[form], case, merges) if form in cases else case
        return tuple(cases.values())

    def _joined_case(self, old: Any, new: Any, merges: list[tuple[int, int]]) -> Case:
        if isinstance(old, TupleCase):
            return TupleCase(
                old.cls, tuple(self._joined(*pair, merges) for pair in zip(old.items, new.items, strict=True))
            )
        if isinstance(old, ArrayCase):
            extents = tuple(a if a == b else None for a, b in zip(old.extents, new.extents, strict=True))
            return ArrayCase(old.dtype, extents, old.is_dense and new.is_dense, old.is_writeable and new.is_writeable)
        merges += [(old.type, new.type)] if isinstance(old, ObjectCase) else []
        return old  # type: ignore[no-any-return]

    def reachable(self, slots: Iterable[Slot]) -> list[int]:
        pending, found = list(slots), dict[int, None]()
        for slot in pending:
            for number in (self.find(case.type) for case in cases_in(slot) if isinstance(case, ObjectCase)):
                if number not in found:
                    found[number] = None
                    pending += (inner for _, inner in self[number].slots)
        return list(found)

    def layout(self, numbers: Iterable[int]) -> Hashable:
        """All that code can depend on which uses objects of these types, and no object that they hold."""
        own = [self.find(number) for number in numbers]
        fresh = {number: own.index(number) for number in own}

        def of_slot(slot: Slot) -> Slot:
            return renumbered(slot, lambda number: fresh.setdefault(self.find(number), len(own) + len(fresh)))

        return tuple(
            (fresh[k], self[k].cls, frozenset(self[k].traits) - {SEEN}, *((n, of_slot(s)) for n, s in self[k].slots))
            for k in own
        )

    def schema(self, slots: Iterable[Slot]) -> tuple[Schema, list[Slot]]:
        """The types that these lead to, numbered afresh, and the slots in those terms."""
        numbers = self.reachable(slots := list(slots))
        fresh = {old: new for new, old in enumerate(numbers)}

        def of_slot(slot: Slot) -> Slot:
            return renumbered(slot, lambda number: fresh[self.find(number)])

        types = (replace(self[k], slots=tuple((name, of_slot(slot)) for name, slot in self[k].slots)) for k in numbers)
        return tuple(types), list(map(of_slot, slots))


def renumbered(slot: Slot, new: Any) -> Slot:
    """With `new(number)` for the number of each type."""

    def of_case(case: Case) -> Case:
        if isinstance(case, TupleCase):
            return replace(case, items=tuple(renumbered(item, new) for item in case.items))
        return replace(case, type=new(case.type)) if isinstance(case, ObjectCase) else case

    return tuple(map(of_case, slot))
