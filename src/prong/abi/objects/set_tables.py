"""The hash table of one of CPython's sets, which decides the order of iteration and which no public function shows."""

import ctypes
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prong.abi.objects.types import DUMMY, UNUSED

_SMALL = 8  # entries, which are in the object itself


class _SetObject(ctypes.Structure):
    """As `PySetObject` in CPython's `setobject.h`."""

    _fields_ = (
        ("head", ctypes.c_byte * object.__basicsize__),
        *((name, ctypes.c_ssize_t) for name in ("fill", "used", "mask", "table", "hash", "finger")),
        ("small", ctypes.c_ssize_t * (2 * _SMALL)),
    )

    def entries(self) -> NDArray[np.int64]:
        """A key's address and its hash in each."""
        words = (ctypes.c_int64 * (2 * self.mask + 2)).from_address(self.table)
        return np.frombuffer(words, np.int64).reshape(-1, 2)


class Table(NamedTuple):
    marks: NDArray[np.int64]  # for each entry: UNUSED, DUMMY or the complement of a hash
    finger: int  # where `pop` looks first

    @property
    def is_used(self) -> NDArray[np.bool_]:
        return (self.marks != UNUSED) & (self.marks != DUMMY)  # type: ignore[no-any-return]


@cache
def _dummy() -> int:
    """The address that marks a removed key. To find it also checks the layout."""
    probe = {3, 5}
    probe.remove(3)
    raw = _SetObject.from_address(id(probe))
    is_small = raw.table == id(probe) + _SetObject.small.offset
    if (raw.fill, raw.used, raw.mask) != (2, 1, _SMALL - 1) or not is_small or raw.entries()[5, 0] != id(5):
        raise RuntimeError("the sets of this Python are not laid out as Prong expects")
    return int(raw.entries()[3, 0])


def table_of(held: set[Any] | frozenset[Any]) -> Table:
    dummy, raw = _dummy(), _SetObject.from_address(id(held))
    keys, hashes = raw.entries().T
    return Table(np.where(keys == 0, UNUSED, np.where(keys == dummy, DUMMY, ~hashes)), raw.finger)


def fill(empty: set[Any] | frozenset[Any], table: Table, keys: Sequence[Any]) -> None:
    """Give a new or cleared set this table, with these keys in the entries that are used."""
    dummy, raw, is_used = _dummy(), _SetObject.from_address(id(empty)), table.is_used
    entries = np.where((table.marks == DUMMY)[:, None], [dummy, -1], 0)
    entries[is_used, 0], entries[is_used, 1] = list(map(id, keys)), ~table.marks[is_used]
    address = raw.table
    if len(entries) > _SMALL:
        allocate = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t)(("PyMem_Malloc", ctypes.pythonapi))
        if not (address := allocate(entries.nbytes)):
            raise MemoryError
    hold = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))
    for key in keys:
        hold(key)
    ctypes.memmove(address, entries.tobytes(), entries.nbytes)
    count = int(np.count_nonzero(table.marks))
    raw.table, raw.mask, raw.fill, raw.used, raw.finger = address, len(entries) - 1, count, len(keys), table.finger
