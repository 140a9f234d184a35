"""Allocate on the object heap, and free what is out of reach. `abi/heap.py` has the layout.

Each size class has a cursor that runs through free blocks, which `spaces.allocate` bumps in line. When it meets its
limit, `refill` finds the next run of unmarked blocks, or takes a page. After as many bytes as survived the last time,
it marks from the roots that `passes/legalize/roots.py` has recorded. Any word that points into a block keeps it, so
the collector needs no types, and nothing ever moves. Cycles are freed like the rest.
"""

from prong.abi import heap
from prong.abi.heap import GRANULE, HAS_POINTERS, PAGE, TABLE_ENTRY, WORD
from prong.compiler.frontend.library.common.registry import composite
from prong.compiler.frontend.library.common.words import c_call, heap_base, last_roots, peek, poke, seldom
from prong.compiler.frontend.values import intrinsics
from prong.compiler.frontend.values.heap.spaces import ALLOCATOR
from prong.target.systems import SYSTEM

INTS_WRAP = True
_COMMITS = SYSTEM.commits_memory
LEAST_BETWEEN_COLLECTIONS = 2**22  # bytes
IS_STRESSED = False  # for tests: every allocation collects, and a block is spoilt before it is used again
_LIMIT, _END, _PARTLY_FREE = WORD, 2 * WORD, 3 * WORD  # after a cursor: of its run, of its page, and the next page


def _state(offset: int) -> int:
    return peek(ALLOCATOR, heap_base() + offset)  # type: ignore[no-any-return]


def _set_state(offset: int, word: int) -> None:
    poke(ALLOCATOR, heap_base() + offset, word)


def _table() -> int:
    return heap_base() + PAGE * (1 + _state(heap.CAPACITY))  # type: ignore[no-any-return]


def _marks() -> int:
    return _table() + TABLE_ENTRY * _state(heap.CAPACITY)


def _raise_top(pages: int) -> None:
    if _COMMITS and pages > _state(heap.COMMITTED):
        c_call("commit_pages", ALLOCATOR, heap_base(), pages)
    _set_state(heap.TOP, max(_state(heap.TOP), pages))


def _size_class(size: int) -> int:
    """As `spaces.allocate` has it, for an entry of the page table."""
    granules = size // GRANULE
    return (granules if granules <= 16 else granules // 16 + 15) + heap.SIZE_CLASSES * (size & HAS_POINTERS)


@composite(intrinsics.refill)
@seldom
def refill(size_class: int, size: int) -> int:
    if (IS_STRESSED or _state(heap.ALLOCATED) > max(_state(heap.SURVIVED), LEAST_BETWEEN_COLLECTIONS)) and last_roots():
        _collect()
    first, has_pointers = heap_base() + PAGE, size_class // heap.SIZE_CLASSES
    record, is_large = heap.CURSORS + size_class * heap.CURSOR_BYTES, size_class % heap.SIZE_CLASSES == 0
    start = stop = end = 0
    if not is_large:
        start, stop, end = _next_run(record, size)
    if start == stop:
        pages = (size + PAGE - 1) // PAGE
        start = first + PAGE * _take_pages(pages, size + has_pointers)
        stop = end = start + (size if is_large else PAGE // size * size)
    if IS_STRESSED:
        stop = start + size
        c_call("memset", ALLOCATOR, start, 0xDD, size)
    if has_pointers:  # or a stale word could keep a whole chain alive
        c_call("memset", ALLOCATOR, start, 0, stop - start)
    _set_state(heap.ALLOCATED, _state(heap.ALLOCATED) + (max(size, PAGE) if is_large else stop - start))
    if not is_large:
        _set_state(record + _LIMIT, stop)
        _set_state(record + _END, end)
    return start


@seldom
def extended(block: int, size: int) -> int:
    """`block`, if it has pages of its own and those after it are free, so that it can take this size. Otherwise 0."""
    page, table, top = (block - heap_base()) // PAGE - 1, _table(), _state(heap.TOP)
    if not _state(heap.IMAGE) <= page < top or (block - heap_base()) % PAGE or IS_STRESSED:
        return 0
    entry = peek(ALLOCATOR, table + page * TABLE_ENTRY)
    old, size = entry & ~HAS_POINTERS, size + -size % GRANULE
    have, want = (old + PAGE - 1) // PAGE, (size + PAGE - 1) // PAGE
    if not heap.LARGEST_SMALL < old < size or page + want > _state(heap.CAPACITY):
        return 0
    for k in range(page + have, min(page + want, top)):
        if peek(ALLOCATOR, table + k * TABLE_ENTRY):
            return 0
    _raise_top(page + want)
    for k in range(have, want):
        poke(ALLOCATOR, table + (page + k) * TABLE_ENTRY, -k)
    if entry & HAS_POINTERS:
        c_call("memset", ALLOCATOR, block + old, 0, size - old)
    poke(ALLOCATOR, table + page * TABLE_ENTRY, size | entry & HAS_POINTERS)
    _set_state(heap.ALLOCATED, _state(heap.ALLOCATED) + size - old)
    return block


def _next_run(record: int, size: int) -> tuple[int, int, int]:
    """Of free blocks, in the pages that the last collection left partly free. It is empty if there is none."""
    first, marks, table = heap_base() + PAGE, _marks(), _table()
    start, end = _state(record + _LIMIT), _state(record + _END)
    while True:
        while start < end and peek(ALLOCATOR, marks + (start - first) // GRANULE, 1):
            start += size
        page = _state(record + _PARTLY_FREE) - 1
        if start < end or page < 0:
            break
        _set_state(record + _PARTLY_FREE, peek(ALLOCATOR, table + page * TABLE_ENTRY + WORD))
        start = first + page * PAGE
        end = start + PAGE // size * size
    stop = start
    while stop < end and not peek(ALLOCATOR, marks + (stop - first) // GRANULE, 1):
        stop += size
    return start, stop, end


def _take_pages(count: int, entry: int) -> int:
    """The next free ones that fit, or else new ones. Requests for several keep their own place."""
    table, top, cursor = _table(), _state(heap.TOP), heap.NEXT_FREE if count == 1 else heap.NEXT_RUN
    start = page = max(_state(cursor), _state(heap.IMAGE))
    while page < top and page - start < count:
        page += 1
        if peek(ALLOCATOR, table + (page - 1) * TABLE_ENTRY) != 0:
            start = page
    if count <= 0 or count > _state(heap.CAPACITY) - start:
        raise MemoryError(f"Unable to allocate {entry & ~HAS_POINTERS} bytes for a list, a dict or another object")
    _set_state(cursor, start + count)
    _raise_top(start + count)
    for k in range(count):
        poke(ALLOCATOR, table + (start + k) * TABLE_ENTRY, -k if k else entry)
    return start


def _collect() -> None:
    table, marks, image, top = _table(), _marks(), _state(heap.IMAGE), _state(heap.TOP)
    c_call("memset", ALLOCATOR, marks + image * (PAGE // GRANULE), 0, (top - image) * (PAGE // GRANULE))
    for page in range(image, top):
        poke(ALLOCATOR, table + page * TABLE_ENTRY + WORD, 0)  # it counts the bytes that are marked
    c_call("memset", ALLOCATOR, heap_base() + heap.ALLOCATED, 0, heap.STATE_END - heap.ALLOCATED)
    _mark(image, top)
    _sweep(image, top)


def _mark(image: int, top: int) -> None:
    first, table, marks = heap_base() + PAGE, _table(), _marks()
    stack = waiting = marks + _state(heap.CAPACITY) * (PAGE // GRANULE)
    at, end, record = first, first + image * PAGE, last_roots()
    while at < end or waiting > stack or record:
        if at < end:
            offset, at = peek(ALLOCATOR, at) - first, at + WORD
            if image * PAGE <= offset < top * PAGE:
                page = offset // PAGE
                page += min(peek(ALLOCATOR, table + page * TABLE_ENTRY), 0)
                entry = peek(ALLOCATOR, table + page * TABLE_ENTRY)
                size, within = entry & ~HAS_POINTERS, offset - page * PAGE
                within = 0 if size > heap.LARGEST_SMALL else within - within % max(size, 1)
                granule = (page * PAGE + within) // GRANULE
                if entry and (within + size <= PAGE or not within) and not peek(ALLOCATOR, marks + granule, 1):
                    poke(ALLOCATOR, marks + granule, 1, 1)
                    counted = table + page * TABLE_ENTRY + WORD
                    poke(ALLOCATOR, counted, peek(ALLOCATOR, counted) + size)
                    poke(ALLOCATOR, waiting, granule, 4)
                    waiting += 4 * (entry & HAS_POINTERS)
        elif waiting > stack:
            waiting -= 4
            offset = peek(ALLOCATOR, waiting, 4) * GRANULE
            at = first + offset
            end = at + peek(ALLOCATOR, table + offset // PAGE * TABLE_ENTRY) - HAS_POINTERS
        else:
            at = record + 2 * WORD
            end, record = at + peek(ALLOCATOR, record + WORD) * WORD, peek(ALLOCATOR, record)


def _sweep(image: int, top: int) -> None:
    """Free the pages that have nothing marked, and give those that have room to their size classes."""
    table, survived, page = _table(), image * PAGE, image
    while page < top:
        place = table + page * TABLE_ENTRY
        entry, marked = peek(ALLOCATOR, place), peek(ALLOCATOR, place + WORD)
        count = max(((entry & ~HAS_POINTERS) + PAGE - 1) // PAGE, 1)
        if marked == 0:
            c_call("memset", ALLOCATOR, place, 0, count * TABLE_ENTRY)
        elif entry <= heap.LARGEST_SMALL + HAS_POINTERS and marked <= PAGE * 3 // 4:
            head = heap.CURSORS + _size_class(entry) * heap.CURSOR_BYTES + _PARTLY_FREE
            poke(ALLOCATOR, place + WORD, _state(head))
            _set_state(head, page + 1)
        survived, page = survived + marked, page + count
    _set_state(heap.SURVIVED, survived)
