"""The heap for arrays whose size is known only at run time."""

import ctypes
import os
import random
import re
from ctypes import CFUNCTYPE, c_int64, c_void_p
from pathlib import Path

import pytest

from prong.abi.frame import HEAP_BYTES
from prong.runtime import heap
from prong.runtime.heap import CACHED_BLOCKS, CACHED_BYTES, Heaps


class Heap:
    """One heap of a `Heaps`, called as compiled code calls it."""

    def __init__(self, heaps, index=0):
        symbols = heap.symbols()
        self.heaps = heaps
        self.address = heaps.address + index * HEAP_BYTES
        self._allocate = CFUNCTYPE(c_void_p, c_void_p, c_int64)(symbols["prong_heap_allocate"])
        self._mark = CFUNCTYPE(c_int64, c_void_p)(symbols["prong_heap_mark"])
        self._release = CFUNCTYPE(None, c_void_p, c_int64, c_void_p, c_int64)(symbols["prong_heap_release"])

    def allocate(self, size):
        return self._allocate(self.address, size)

    def mark(self):
        return self._mark(self.address)

    def release(self, mark, *keep):
        self._release(self.address, mark, (c_int64 * len(keep))(*keep), len(keep))

    def live(self, *addresses):
        return [self.heaps.block_at(address) is not None for address in addresses]

    def cached(self):
        """How many blocks the cache holds, and their bytes."""
        return tuple((c_int64 * 5).from_address(self.address)[3:])


@pytest.fixture
def h():
    return Heap(Heaps(1))


def test_layout():
    heaps = Heaps(3)
    assert (heaps.count, heaps.address % 64, HEAP_BYTES % 64) == (3, 0, 0)
    assert ctypes.string_at(heaps.address, 3 * HEAP_BYTES) == bytes(3 * HEAP_BYTES)
    with pytest.raises(ValueError, match="at least 1, not 0"):
        Heaps(0)


def test_blocks_are_aligned_distinct_and_found(h):
    blocks = {h.allocate(size): size for size in (0, 0, 1, 64, 1000, 5 << 20)}
    assert len(blocks) == 6
    for start, size in blocks.items():
        assert start % 64 == 0
        assert h.heaps.block_at(start) == h.heaps.block_at(start + size) == (start, size)
        assert h.live(start - 1, start + size + 1) == [False, False]


@pytest.mark.parametrize("size", [-1, -(2**63), 2**63 - 1, 2**50])
def test_absurd_size_is_null(h, size):
    assert h.allocate(size) is None
    assert h.allocate(8)


def test_refusal_by_malloc_is_null_and_empties_the_cache(h):
    h.allocate(100)
    h.release(0)
    if h.allocate(2**46):
        pytest.skip("this system promises any amount of memory")
    assert h.cached() == (0, 0)


def test_release_spares_older_and_kept_blocks_and_reconsiders_them(h):
    older = h.allocate(100)
    mark = h.mark()
    a, b, c, d = (h.allocate(100) for _ in range(4))
    h.release(mark, 0, a, c + 100, d + 101)
    assert h.live(older, a, b, c, d) == [True, True, False, True, False]
    h.release(h.mark())
    h.release(mark, c + 50)
    assert h.live(older, a, c) == [True, False, True]
    h.release(mark)
    assert h.live(older, c) == [True, False]


def test_steady_loop_reuses_its_blocks(h):
    seen, carried = set(), 0
    for _ in range(100):
        carried = h.allocate(50_000)
        seen |= {carried, h.allocate(10), h.allocate(300_000)}
        h.release(0, carried)
    assert len(seen) == 4
    assert h.cached()[0] == 3


def test_growing_loop_rarely_needs_a_new_block(h):
    for size in range(0, 100_000, 8):
        h.allocate(size)
        h.release(0)
    assert h.cached()[0] <= 15


def test_small_request_leaves_a_large_block_alone(h):
    large = h.allocate(1 << 20)
    h.release(0)
    assert h.allocate(8) != large
    assert h.allocate(1 << 20) == large


def test_cache_is_bounded(h):
    for _ in range(3 * CACHED_BLOCKS):
        h.allocate(8)
    h.release(0)
    assert h.cached()[0] == CACHED_BLOCKS


def test_reset_frees_all_heaps_within_one_budget():
    heaps = Heaps(3)
    each = [Heap(heaps, index) for index in range(3)]
    blocks = [h.allocate(CACHED_BYTES // 4) for h in each]
    assert each[0].live(*blocks) == [True, False, False]
    each[0].allocate(CACHED_BYTES)
    heaps.reset()
    assert each[0].live(*blocks) == [False, False, False]
    assert [h.cached()[0] for h in each] == [1, 1, 0]
    assert sum(h.cached()[1] for h in each) <= CACHED_BYTES
    assert each[0].allocate(CACHED_BYTES // 4) == blocks[0]


def test_random_use_agrees_with_a_model(h):
    rng, live, marks = random.Random(0), [], [(0, 0)]
    for step in range(1, 3000):
        action = rng.random()
        if action < 0.6:
            size = rng.randrange(1 << rng.randrange(16))
            start = h.allocate(size)
            ctypes.memset(start, step % 256, size)
            live.append((step, start, size))
        elif action < 0.8:
            marks.append((step, h.mark()))
        else:
            since, mark = rng.choice(marks[-4:])
            kept = rng.sample(live, min(len(live), 2))
            h.release(mark, *(start + rng.randint(0, size) for _, start, size in kept))
            freed = [block for block in live if block[0] > since and block not in kept]
            assert not any(h.live(*(start for _, start, _ in freed)))
            live = [block for block in live if block not in freed]
    for step, start, size in live:
        assert h.heaps.block_at(start) == (start, size)
        assert ctypes.string_at(start, size) == bytes([step % 256]) * size


def mapping_flags(address):
    """The kernel's flags for the mapping that holds `address`, or None."""
    smaps = Path("/proc/self/smaps").read_text()
    for low, high, flags in re.findall(r"^(\w+)-(\w+) .*?^VmFlags:(.*?)$", smaps, re.M | re.S):
        if int(low, 16) <= address < int(high, 16):
            return flags.split()
    return None


@pytest.mark.skipif(not os.path.exists("/sys/kernel/mm/transparent_hugepage"), reason="needs Linux with huge pages")
def test_large_block_asks_for_huge_pages_and_is_unmapped_with_its_owner():
    h = Heap(Heaps(1))
    middle = h.allocate(256 << 20) + (128 << 20)
    assert "hg" in mapping_flags(middle)
    del h
    assert "hg" not in (mapping_flags(middle) or [])
