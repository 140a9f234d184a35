"""Copy the objects that a call passes in to the start of its heap. All the objects of one type are written together."""

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prong.abi import heap
from prong.abi.heap import PAGE, WORD, Heap
from prong.abi.objects import set_tables, types
from prong.abi.objects.classes import field_values
from prong.abi.objects.types import Case, ObjectType, Schema, Slot
from prong.abi.signature.groups import items_of

Words = NDArray[np.int64]


@dataclass(frozen=True)
class Sharing:
    """Which objects are copied in. The image starts with the address of each."""

    leaves: tuple[int, ...]
    slots: tuple[Slot, ...]
    schema: Schema


class Image:
    def __init__(self, memory: Heap, sharing: Sharing, roots: Sequence[object]) -> None:
        self.heap, self.schema = memory, sharing.schema
        self._batches: list[tuple[list[int], list[Any]]] = []  # of addresses, and the objects that they copy
        self.addresses: dict[int, list[int]] = {}  # by type
        self.arrays: list[NDArray[Any]] = []
        self._top, self._end = PAGE, PAGE * (1 + memory.state(heap.CAPACITY))
        self._by_identity: dict[int, int] = {}
        self._pending: list[tuple[ObjectType, list[Any], Words]] = []
        start = self._take(len(roots))
        for position, (slot, root) in enumerate(zip(sharing.slots, roots, strict=True)):
            self._put(start + position * WORD, self._words(slot, [root]))
        while self._pending:
            self._write(*self._pending.pop())
        memory.words[[heap.IMAGE // WORD, heap.TOP // WORD]] = (self._top - 1) // PAGE

    def objects(self) -> dict[int, Any]:
        """By address."""
        return dict(itertools.chain.from_iterable(itertools.starmap(zip, self._batches)))

    def _take(self, words: int) -> int:
        address, self._top = self.heap.base + self._top, self._top + words * WORD
        if self._top > self._end:
            raise MemoryError(f"Unable to allocate {self._top} bytes for the objects that are passed")
        self.heap.commit(self._top // PAGE)
        return address

    def _put(self, address: int, words: Words) -> None:
        at = (address - self.heap.base) // WORD
        self.heap.words[at : at + words.size] = words.ravel()

    def _words(self, slot: Slot, values: Sequence[Any]) -> Words:
        """A row for each value."""
        words, start = np.zeros((len(values), types.width_of(slot)), np.int64), types.has_tag(slot)
        for tag, rows in _by_case(slot, values).items():
            chosen = values if isinstance(rows, slice) else [values[row] for row in rows]
            words[rows, :1] = tag
            for position, column in enumerate(self._columns(slot[tag], chosen), start):
                words[rows, position] = column
        return words

    def _columns(self, case: Case, values: Sequence[Any]) -> list[Any]:
        match case:
            case types.NumberCase(cls):
                width = types.case_width(case)
                wide = (np.complex128 if width > 1 else np.float64) if case.is_float else np.dtype(cls)
                numbers = np.fromiter(values, wide, len(values))
                return [*numbers.view(np.int64).reshape(-1, width).T] if case.is_float else [numbers.astype(np.int64)]
            case types.TextCase():
                lengths, data = (
                    np.fromiter(map(len, values), np.int64, len(values)),
                    heap.bytes_of("".join(values) + " "),
                )
                words = np.frombuffer(data, np.int64, len(data) // WORD)
                self._put(address := self._take(len(words)), words)
                return [address + 4 * (np.cumsum(lengths) - lengths), lengths]
            case types.OpaqueCase():
                return [list(map(id, values))]
            case types.TupleCase(cls, items):
                columns = zip(*(values if cls is tuple else (items_of(value) or () for value in values)), strict=True)
                return [word for pair in zip(items, columns, strict=True) for word in self._words(*pair).T]
            case types.ArrayCase(_, extents, is_dense, is_writeable):
                self.arrays += values
                rows = np.array([(a.ctypes.data, *a.shape, *a.strides, a.flags.writeable) for a in values], np.int64)
                is_stored = [True, *(n is None for n in extents), *[not is_dense] * len(extents), not is_writeable]
                return [*rows.T[is_stored]]
            case types.ObjectCase(_, number):
                return [self._addresses(number, values)]
        return []

    def _addresses(self, number: int, values: Sequence[Any]) -> Words | list[int]:
        identities, lead = list(map(id, values)), self.schema[number].kind == "instance"
        size = lead + max(self.schema[number].size, 1)
        new = dict(zip(identities, values, strict=True))
        for known in new.keys() & self._by_identity.keys():
            del new[known]
        addresses, objects = self._take(size * len(new)) + WORD * (lead + size * np.arange(len(new))), [*new.values()]
        if new:
            self._by_identity.update(zip(new, numbers := addresses.tolist(), strict=True))
            self._batches.append((numbers, objects))
            self.addresses.setdefault(number, []).extend(numbers)
            self._pending.append((self.schema[number], objects, addresses))
        return addresses if len(new) == len(values) else list(map(self._by_identity.__getitem__, identities))

    def _write(self, type_: ObjectType, objects: list[Any], addresses: Words) -> None:
        words = np.zeros((len(objects), max(type_.size, 1)), np.int64)
        for name, column in self._header(type_, objects).items() if type_.kind in types.HEADERS else ():
            words[:, type_.offset(name)] = column
        for name in type_.fields:
            field = self._words(type_.slot(name), field_values(objects, name))
            words[:, type_.offset(name) :][:, : field.shape[1]] = field
        if lead := type_.kind == "instance":  # the word before one has its `id`, from which its hash follows
            words = np.column_stack([np.fromiter(map(id, objects), np.int64, len(objects)), words])
        self._put(int(addresses[0]) - WORD * lead, words)

    def _header(self, type_: ObjectType, objects: list[Any]) -> dict[str, Any]:
        """It writes their entries too."""
        lengths = sizes = np.fromiter(map(len, objects), np.int64, len(objects))
        firsts = objects[0] if len(objects) == 1 and type_.cls is list else [*itertools.chain(*objects)]
        entries = self._words(type_.slot(types.ENTRIES[type_.kind][0]), firsts)
        header: dict[str, Any] = {"capacity": lengths}
        if type_.kind == "mapping":
            values = self._words(type_.slot("value"), [value for mapping in objects for value in mapping.values()])
            entries = np.hstack([np.zeros((len(entries), 1), np.int64), entries, values])
            header |= {"used": lengths, "mask": types.NOT_INDEXED}
        elif type_.kind == "set":
            tables = list(map(set_tables.table_of, objects))
            whole = set_tables.Table(np.concatenate([table.marks for table in tables]), 0)
            keys, entries = entries, np.zeros((len(whole.marks), type_.stride), np.int64)
            entries[:, 0], entries[whole.is_used, 1:] = whole.marks, keys
            sizes, fills = np.array([len(t.marks) for t in tables]), [np.count_nonzero(t.marks) for t in tables]
            header = {"fill": fills, "mask": sizes - 1, "finger": [table.finger for table in tables]}
        self._put(address := self._take(entries.size), entries)
        return header | {"length": lengths, "data": address + type_.stride * WORD * (np.cumsum(sizes) - sizes)}


def _by_case(slot: Slot, values: Sequence[Any]) -> dict[int, Any]:
    """The positions of the values that each case takes. A survey has found that one does."""
    if len(slot) == 1 or not values:
        return {0: slice(None)} if values else {}
    tags = {_key_of(case): tag for tag, case in enumerate(slot)}
    rows: dict[int, list[int]] = {}
    for row, value in enumerate(values):
        cls = type(value)
        detail = (value.dtype, value.ndim) if cls is np.ndarray else len(value) if cls is tuple else id(value)
        is_huge = cls is int and not -(2**63) <= value < 2**63
        keys = (
            [("opaque", cls)] if is_huge else [(cls, detail), cls, ("opaque", cls), (cls, value if cls is str else 0)]
        )
        rows.setdefault(next(tags[key] for key in keys if key in tags), []).append(row)
    return rows


def _key_of(case: Case) -> Hashable:
    match case:
        case types.FixedCase(constant):
            cls: Any = type(constant.held)
            return cls, constant.held if cls is str else id(constant.held)
        case types.OpaqueCase(cls):
            return "opaque", cls
        case types.ArrayCase(dtype, extents):
            return np.ndarray, (dtype, len(extents))
        case types.TupleCase(cls, items) if cls is tuple:
            return cls, len(items)
    return str if isinstance(case, types.TextCase) else case.cls
