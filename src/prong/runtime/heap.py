"""Load `heap.ll`, the heap for arrays whose size is known only at run time, and own the heaps that a call uses.

Compiled code allocates and releases; Python only looks up blocks and cleans up between calls. Nothing is locked, so
the owner of a `Heaps` lends it to one call at a time.
"""

import ctypes
import weakref
from collections.abc import Callable
from ctypes import c_int64, c_void_p

from prong.abi import heap as object_heap
from prong.abi.frame import HEAP_BYTES
from prong.runtime import loader, sweeper
from prong.target.locks import once

CACHED_BLOCKS = 64  # the most freed blocks that one heap keeps
CACHED_BYTES = 64 << 20  # the most that all the heaps of a `Heaps` keep after `reset`

_MOST_OBJECT_PAGES = 2**21  # a granule's number must fit in 31 bits

_Reset = ctypes.CFUNCTYPE(None, c_void_p, c_int64, c_int64)
_Find = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_int64, ctypes.POINTER(c_int64))


def symbols() -> dict[str, int]:
    """The addresses of the functions that compiled code calls, which `heap.ll` documents."""
    return _module().exports


class Heaps:
    """`count` empty heaps, `HEAP_BYTES` apart from `address` on. Their memory is freed with this object."""

    def __init__(self, count: int) -> None:
        if count < 1:
            raise ValueError(f"the number of heaps must be at least 1, not {count}")
        storage = ctypes.create_string_buffer((count + 1) * HEAP_BYTES)
        self.count = count
        self.address = ctypes.addressof(storage) + -ctypes.addressof(storage) % HEAP_BYTES
        self._reset = _Reset(_module().address("prong_heap_reset"))
        self._find = _Find(_module().address("prong_heap_find"))
        # Daemon threads may still be using the heaps at exit.
        weakref.finalize(self, _free, self._reset, self.address, count, storage).atexit = False

    def block_at(self, address: int) -> tuple[int, int] | None:
        """The start and size of heap 0's live block that holds `address`, its end included."""
        size = c_int64()
        start = self._find(self.address, address, size)
        return None if start is None else (start, size.value)

    @property
    def objects(self) -> object_heap.Heap | None:
        base = c_int64.from_address(self.address + object_heap.BASE_AT).value
        return object_heap.Heap(base) if base else None

    def obtain_objects(self) -> "object_heap.Heap":
        if not ctypes.CFUNCTYPE(c_void_p, c_void_p)(symbols()["prong_heap_objects"])(self.address):
            raise MemoryError("Unable to allocate memory for lists, dicts and other objects")
        assert self.objects is not None
        return self.objects

    def reset(self) -> None:
        """Free every live block, and keep at most `CACHED_BYTES` for the next call."""
        self._reset(self.address, self.count, CACHED_BYTES)


def _free(reset: Callable[[int, int, int], object], address: int, count: int, _storage: object) -> None:
    """Return every block to malloc. `_storage` is passed only to stay alive until then."""
    reset(address, count, 0)


@once
def _module() -> loader.NativeModule:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(none_hash := c_int64(hash(None))))
    return loader.load(source(), {**sweeper.symbols(), "prong_none_hash": ctypes.addressof(none_hash)})


def source() -> str:
    return loader.source_of(
        "heap.ll host_heap.ll",
        heap_bytes=HEAP_BYTES,
        cached_blocks=CACHED_BLOCKS,
        slack_shift=1,  # the pages that are not touched cost nothing
        base_at=object_heap.BASE_AT,
        roots_at=object_heap.ROOTS_AT,
        top=object_heap.TOP,
        page=object_heap.PAGE,
        state=object_heap.IMAGE,
        state_bytes=object_heap.STATE_END - object_heap.IMAGE,
        bytes_for_a_page=object_heap.BYTES_FOR_A_PAGE,
        most_pages=_MOST_OBJECT_PAGES,
        object_share=4,
    )
