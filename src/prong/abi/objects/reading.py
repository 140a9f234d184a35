"""Make Python objects of those on the heap, and bring the ones that were passed in up to date.

An object is first made empty, so that cycles close, and then filled, with all the others of its type.
"""

import array
import collections
import ctypes
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prong.abi import heap, results
from prong.abi.heap import WORD, Heap
from prong.abi.objects import set_tables, types
from prong.abi.objects.classes import SETTINGS, set_own_attribute
from prong.abi.objects.types import Case, ObjectType, Schema, Slot
from prong.abi.objects.writing import Image, Words
from prong.abi.signature.groups import maker_of


@dataclass(frozen=True)
class Stored:
    """The recipe for a value that is given as the words of a slot."""

    schema: Schema
    slot: Slot
    words: tuple[int, ...]

    def build(self, outcome: results.Outcome) -> Any:
        reader = Reader.of(outcome)
        (value,) = reader.values(self.schema, self.slot, np.array([[outcome.values[k] for k in self.words]], np.int64))
        reader.finish()
        return value


@dataclass(frozen=True)
class Filled:
    """The recipe for an instance or a dict that compiled code kept as separate values."""

    cls: type
    names: tuple[str, ...]  # of its slots
    items: tuple[results.Recipe, ...]

    def build(self, outcome: results.Outcome) -> Any:
        made = self.cls.__new__(self.cls)  # type: ignore[call-overload]
        for name, item in zip(self.names, self.items, strict=True):
            (dict.__setitem__ if self.cls is dict else set_own_attribute)(made, name[1:], item.build(outcome))
        return made


class Reader:
    def __init__(self, outcome: results.Outcome, image: Image | None = None) -> None:
        self._outcome, self._image = outcome, image
        self._heap = outcome.objects or Heap(0)  # a constant string needs none
        self._arrays = outcome.arrays
        self._arrays.update({_identity_of(a): a for a in outcome.owners})
        self._pending: list[tuple[Schema, ObjectType, list[int], bool]] = []
        self._hashings: list[Callable[[], object]] = []  # last, since a key's hash may look at its attributes
        outcome.built[Reader] = self

    @staticmethod
    def of(outcome: results.Outcome) -> "Reader":
        return outcome.built.get(Reader) or Reader(outcome)

    @cached_property
    def _objects(self) -> dict[int, Any]:
        return self._image.objects() if self._image else {}

    def write_back(self) -> None:
        assert self._image is not None
        for number, addresses in self._image.addresses.items():
            type_ = self._image.schema[number]
            if type_.cls not in types.IMMUTABLE and any(trait.startswith(types.WRITTEN) for trait in type_.traits):
                self._pending.append((self._image.schema, type_, addresses, False))
        self.finish()

    def finish(self) -> None:
        while self._pending:
            self._fill(*self._pending.pop())
        while self._hashings:
            self._hashings.pop()()

    def values(self, schema: Schema, slot: Slot, words: Words) -> list[Any]:
        """One for each row."""
        if len(slot) == 1 or not len(words):
            return self._of_case(schema, slot[0], words) if len(words) else []
        tags, payloads = words[:, 0], words[:, int(types.has_tag(slot)) :]
        if not types.has_tag(slot):
            tags = np.where(tags < len(slot), tags, [isinstance(case, types.ObjectCase) for case in slot].index(True))
        makers = {k: iter(self._of_case(schema, slot[k], payloads[tags == k])) for k in set(tags.tolist())}
        return [next(makers[tag]) for tag in tags.tolist()]

    def _of_case(self, schema: Schema, case: Case, words: Words) -> list[Any]:
        match case:
            case types.NumberCase(cls):
                parts = np.ascontiguousarray(words[:, : types.case_width(case)])
                wide = parts.view(np.complex128 if parts.shape[1] > 1 else np.float64) if case.is_float else parts
                numbers: NDArray[Any] = wide[:, 0].astype(cls)
                return list(numbers) if issubclass(cls, np.generic) else list(numbers.tolist())
            case types.TextCase():
                return list(itertools.starmap(heap.text_at, words[:, :2].tolist()))
            case types.FixedCase(constant):
                return [constant.held] * len(words)
            case types.OpaqueCase():
                return [ctypes.cast(address, ctypes.py_object).value for address in words[:, 0].tolist()]
            case types.TupleCase(cls, items):
                starts = itertools.accumulate(map(types.width_of, items), initial=0)
                columns = [self.values(schema, item, words[:, at:]) for item, at in zip(items, starts, strict=False)]
                rows = zip(*columns, strict=True) if columns else [()] * len(words)
                return list(rows if cls is tuple else map(maker_of(cls), rows))
            case types.ArrayCase():
                return [self._array(case, row) for row in words.tolist()]
        addresses = words[:, 0].tolist()
        if new := [address for address in dict.fromkeys(addresses) if address not in self._objects]:
            self._make(schema, schema[case.type], new)
        return [self._objects[address] for address in addresses]

    def _array(self, case: types.ArrayCase, row: list[int]) -> NDArray[Any]:
        words = iter(row)
        address, shape = next(words), tuple([next(words) if n is None else n for n in case.extents])
        dense = itertools.accumulate(shape[:0:-1], int.__mul__, initial=case.dtype.itemsize)
        strides = tuple(dense)[::-1][: len(shape)] if case.is_dense else tuple([next(words) for _ in shape])
        place = results.ArrayLayout(address, shape, strides, case.is_writeable or bool(next(words)))
        if (key := results.identity(place, case.dtype)) not in self._arrays:
            self._arrays[key] = results.array_at(self._outcome, place, case.dtype, may_be_owner=False)
        array: NDArray[Any] = self._arrays[key]
        return array

    def _field(self, schema: Schema, type_: ObjectType, addresses: Sequence[int], name: str) -> list[Any]:
        slot = type_.slot(name)
        rows = self._heap.rows(np.array(addresses) + type_.offset(name) * WORD, types.width_of(slot))
        return self.values(schema, slot, self._heap.words[rows])

    def _make(self, schema: Schema, type_: ObjectType, addresses: list[int]) -> None:
        cls: Any = type_.cls
        made: list[Any]
        if cls in types.IMMUTABLE:
            parts = self._entries(schema, type_, addresses)
            made = [self._frozen(schema, type_, *part) if cls is frozenset else cls(part[0]) for part in parts]
        elif cls in SETTINGS:
            settings = self._field(schema, type_, addresses, f".{SETTINGS[cls]}")
            made = [
                cls((), setting) if cls is collections.deque else cls(getattr(setting, "char", setting))
                for setting in settings
            ]
        else:
            made = [cls.__new__(cls) for _ in addresses]
        self._objects.update(zip(addresses, made, strict=True))
        self._pending += [(schema, type_, addresses, True)] * (cls not in types.IMMUTABLE)

    def _frozen(self, schema: Schema, type_: ObjectType, keys: list[Any], table: set_tables.Table) -> frozenset[Any]:
        if not keys or not (has_pythons_hash(schema, type_.slot("key")) or _fits(table, keys)):
            return frozenset(keys)
        set_tables.fill(made := frozenset(iter(())), table, keys)
        return made

    def _entries(self, schema: Schema, type_: ObjectType, addresses: list[int]) -> list[tuple[Any, ...]]:
        """For each container, the values of each slot of its entries. After a set's keys comes its table."""
        names = types.HEADERS[type_.kind]
        header = dict(zip(names, self._heap.words[self._heap.rows(np.array(addresses), len(names))].T, strict=True))
        sizes = header["mask"] + 1 if type_.kind == "set" else header.get("used", header["length"])
        starts = ((header["data"] - self._heap.base) // WORD).tolist()
        blocks = [
            self._heap.words[at : at + n * type_.stride] for at, n in zip(starts, sizes.tolist(), strict=True) if n
        ]
        entries = np.concatenate([np.empty(0, np.int64), *blocks]).reshape(int(sizes.sum()), type_.stride)
        tables: list[list[Any]] = []
        if type_.kind == "set":
            marks = np.split(entries[:, 0], np.cumsum(sizes)[:-1])
            tables = [list(map(set_tables.Table, marks, header["finger"].tolist()))]
            entries = entries[set_tables.Table(entries[:, 0], 0).is_used]
        elif type_.kind == "mapping":
            entries = entries[entries[:, 0] != types.REMOVED]
        spans = list(itertools.pairwise(itertools.accumulate(header["length"].tolist(), initial=0)))
        slots = [(type_.slot(name), type_.offset(name)) for name in types.ENTRIES[type_.kind]]
        columns = [self.values(schema, slot, entries[:, offset:]) for slot, offset in slots]
        parts = [[column] if len(spans) == 1 else [column[a:b] for a, b in spans] for column in columns]
        return list(zip(*parts, *tables, strict=True))

    def _fill(self, schema: Schema, type_: ObjectType, addresses: list[int], is_new: bool) -> None:
        objects = [self._objects[address] for address in addresses]
        if type_.kind in types.ENTRIES:
            pairs = zip(objects, self._entries(schema, type_, addresses), strict=True)
            is_exact = type_.kind == "set" and has_pythons_hash(schema, type_.slot("key"))
            if type_.kind == "sequence":
                for sequence, (items,) in pairs:
                    _refill_sequence(sequence, items)
            else:
                self._hashings += [partial(_refill_table, table, keys, rest, is_exact) for table, (keys, rest) in pairs]
            return
        for name in (name for name in type_.fields if is_new or types.WRITTEN + name in type_.traits):
            setter = dict.__setitem__ if type_.kind == "record" else set_own_attribute
            for held, value in zip(objects, self._field(schema, type_, addresses, name), strict=True):
                setter(held, name[1:], value)


def has_pythons_hash(schema: Schema, slot: Slot) -> bool:
    """An instance's follows from its address, and so does a NaN's, which no set of compiled code holds."""
    inner = [schema[case.type] for case in types.cases_in(slot) if isinstance(case, types.ObjectCase)]
    is_plain = all(own.cls in (tuple, frozenset) and slot not in dict(own.slots).values() for own in inner)
    return is_plain and all(has_pythons_hash(schema, slot) for own in inner for _, slot in own.slots)


def _refill_sequence(sequence: Any, items: list[Any]) -> None:
    if type(sequence) is collections.deque:
        sequence.clear()
        sequence.extend(items)
    else:
        sequence[:] = array.array(sequence.typecode, items) if type(sequence) is array.array else items


def _refill_table(held: Any, keys: list[Any], rest: Any, is_exact: bool) -> None:
    """`rest` is the values of a mapping, or the table of a set."""
    if isinstance(held, set):
        held.clear()
        set_tables.fill(held, rest, keys) if is_exact or _fits(rest, keys) else held.update(keys)
        return
    # A caller may be iterating over it, which Python allows while only the values change.
    old = list(held)
    if old != keys[: len(old)] or [*map(type, old)] != [*map(type, keys[: len(old)])]:
        held.clear()
    (dict if type(held) is collections.Counter else type(held)).update(held, zip(keys, rest, strict=True))


def _fits(table: set_tables.Table, keys: list[Any]) -> bool:
    """Whether compiled code had Python's hash for each, as it has for instances that were passed in."""
    return bool(np.array_equal(~table.marks[table.is_used], list(map(hash, keys))))


def _identity_of(held: NDArray[Any]) -> tuple[object, ...]:
    return results.identity(
        results.ArrayLayout(held.ctypes.data, held.shape, held.strides, held.flags.writeable), held.dtype
    )
