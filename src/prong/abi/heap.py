"""The layout of the object heap: one range of addresses for each call in progress, of which little is ever touched.

    | state | page 0 | page 1 | ... | page table | marks | mark stack |

A page holds blocks of one size, or is part of one large block, so any address tells which block it is in. The first
pages are the *image* of the objects that were passed in, and are never freed. `library/containers/collector.py`
allocates and collects, and `runtime/host_heap.ll` obtains the range and empties it after a call.
"""

import ctypes
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from prong.target.systems import SYSTEM

WORD, GRANULE, PAGE = 8, 16, 2**14
LARGEST_SMALL = 2**12  # a larger block has pages of its own
SIZE_CLASSES = 32  # of which 0 stands for large blocks; as many again are for blocks that may hold addresses
TABLE_ENTRY = 2 * WORD  # the size of a page's blocks, and a link. 0 is a free page, and -k is k pages into a block.
HAS_POINTERS = 1  # a bit in that size
_PARTS = PAGE, TABLE_ENTRY, PAGE // GRANULE, PAGE // GRANULE * 4  # each granule has a mark, and a place on the stack
BYTES_FOR_A_PAGE = sum(_PARTS)
_LEAST_COMMITTED = 64  # pages

# Offsets in the state. All from IMAGE to STATE_END is zero in an empty heap.
CAPACITY, NONE_HASH, COMMITTED, IMAGE, TOP, GAUSS_OWNER, GAUSS_IS_SET, GAUSS = range(0, 8 * WORD, WORD)
ALLOCATED, SURVIVED, NEXT_FREE, NEXT_RUN = range(8 * WORD, 12 * WORD, WORD)  # a collection clears all from here on
CURSORS, CURSOR_BYTES = 12 * WORD, 4 * WORD
GROWING_TEXTS, MOST_GROWING_TEXTS = CURSORS + 2 * SIZE_CLASSES * CURSOR_BYTES, 8
STATE_END = GROWING_TEXTS + MOST_GROWING_TEXTS * 2 * WORD
SCRATCH = PAGE // 2  # to the end of the state

# Offsets in the first of a call's records of `heap.ll`.
BASE_AT, ROOTS_AT = 64, 72

KEPT: dict[int, dict[int, object]] = {}  # Python objects that a call has made, by heap and by address
_LEAST_KEPT = 1024


@dataclass
class Heap:
    """One of them, as Python sees it."""

    base: int

    @cached_property
    def words(self) -> NDArray[np.int64]:
        size = PAGE + ctypes.c_int64.from_address(self.base + CAPACITY).value * BYTES_FOR_A_PAGE
        return np.ctypeslib.as_array((ctypes.c_int64 * (size // WORD)).from_address(self.base))

    def state(self, offset: int) -> int:
        return int(self.words[offset // WORD])

    def commit(self, pages: int) -> None:
        """Where the system wants that, make at least so many usable, with their parts of the tables after them."""
        if SYSTEM.commits_memory and pages > self.state(COMMITTED):
            capacity, start = self.state(CAPACITY), self.base + PAGE
            pages = min(pages + pages // 2 + _LEAST_COMMITTED, capacity)
            for size in _PARTS:
                SYSTEM.commit(start, size * pages)
                start += size * capacity
            self.words[COMMITTED // WORD] = pages

    def rows(self, addresses: NDArray[np.int64], width: int) -> NDArray[np.int64]:
        """The positions in `words` of so many from each address on."""
        return (addresses[:, None] - self.base) // WORD + np.arange(width)

    def block_at(self, address: int) -> tuple[int, int] | None:
        """The start and the size of the block that holds it."""
        page = (address - self.base) // PAGE - 1
        if not self.state(IMAGE) <= page < self.state(TOP):
            return None
        table = PAGE * (1 + self.state(CAPACITY))
        page += min(self.state(table + page * TABLE_ENTRY), 0)
        start, size = self.base + PAGE * (1 + page), self.state(table + page * TABLE_ENTRY) & ~HAS_POINTERS
        return address - (address - start) % size, size

    def keep(self, held: object, roots: int) -> None:
        """Until no word of the heap or of the roots is its address. `roots` is their last record, if any."""
        kept = KEPT.setdefault(self.base, {})
        if roots and len(kept) >= _LEAST_KEPT and len(kept).bit_count() == 1:
            words = [self.words[: PAGE * (1 + self.state(TOP)) // WORD]]
            while roots:
                outer, count = (ctypes.c_int64 * 2).from_address(roots)
                words, roots = [*words, np.array((ctypes.c_int64 * count).from_address(roots + 2 * WORD))], outer
            addresses = np.array(list(kept))
            for address in addresses[~np.isin(addresses, np.concatenate(words))].tolist():
                del kept[address]
        kept[id(held)] = held


def commit(arguments: int) -> None:
    """`Heap.commit` as a routine, which is given the address of its words."""
    base, pages = (ctypes.c_int64 * 2).from_address(arguments)
    Heap(base).commit(pages)


def text_at(address: int, length: int) -> str:
    return ctypes.string_at(address, 4 * length).decode("utf-32-le", "surrogatepass") if length else ""


def bytes_of(text: str) -> bytes:
    return text.encode("utf-32-le", "surrogatepass")
