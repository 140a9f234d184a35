"""Sorting, `heapq` and `bisect`. Each compares with `<` alone, and a heap ends up in Python's very order."""

import bisect
import heapq
import operator
from typing import Any

from prong.abi.objects import types
from prong.compiler.frontend.library.common.words import (
    admitted,
    by_cases,
    c_call,
    does_much,
    get,
    method,
    new,
    new_entries,
    outlined,
    put,
    stride,
)
from prong.compiler.frontend.library.containers import lists
from prong.compiler.frontend.library.containers.lists import item_at, put_item
from prong.compiler.frontend.library.python.identity import is_nan
from prong.compiler.frontend.values.constants import NONE, boolean
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap import spaces
from prong.compiler.frontend.values.model import HeapObject, Mixed, Number, StaticTuple, Value

INTS_WRAP = True
_LOOKS = "the key of a sort looks at its list"
_RUN = 8  # items that are sorted by insertion


@by_cases
def _require_an_order(context: Context, key: Value) -> Value:
    """Without a total order, the result would depend on how Python's own sort goes about it."""
    if getattr(key, "cls", None) in (set, frozenset):
        context.refuse("sets have no total order, so they cannot be sorted", fix="give a `key`")
    if isinstance(key, Number | Mixed):
        context.require(~is_nan(key), NotImplementedError, "a NaN is sorted, which has no place in the order")
    for item in key.items if isinstance(key, StaticTuple) else ():
        _require_an_order(context, item)
    return NONE


def _rank(item: Any, are_pairs: Any) -> Any:
    return item if are_pairs is None else item[0]


@outlined
def _merge_sort(self: Any, are_pairs: Any) -> None:
    """`are_pairs` is None, or else the first of each pair is its key."""
    step, source = stride(self), self.data
    size = self.length * step
    for k in range(self.length):
        item, at = get(self, "item", source + k * step), source + k * step
        if self.length > 1:
            _require_an_order(_rank(item, are_pairs))
        while at > source + k // _RUN * _RUN * step and _rank(item, are_pairs) < _rank(
            get(self, "item", at - step), are_pairs
        ):
            put(self, "item", at, get(self, "item", at - step))
            at -= step
        put(self, "item", at, item)
    width, target = _RUN * step, new_entries(self, self.length if self.length > _RUN else 0)
    while width < size:
        start = 0
        while start < size:
            middle, stop = min(start + width, size), min(start + 2 * width, size)
            _merge(self, are_pairs, source + start, source + middle, source + stop, target + start)
            start = stop
        source, target, width = target, source, 2 * width
    if source != self.data:
        c_call("memmove", self, self.data, source, size)


def _merge(self: Any, are_pairs: Any, left: int, middle: int, end: int, out: int) -> None:
    step, right = stride(self), middle
    if right < end and _rank(get(self, "item", right), are_pairs) < _rank(get(self, "item", middle - step), are_pairs):
        while left < middle and right < end:
            is_right = _rank(get(self, "item", right), are_pairs) < _rank(get(self, "item", left), are_pairs)
            taken = step if is_right else 0
            put(self, "item", out, get(self, "item", right if taken else left))
            left, right, out = left + step - taken, right + taken, out + step
    c_call("memmove", self, out, left, middle - left)
    c_call("memmove", self, out + middle - left, right, end - right)


@by_cases
def _note_a_look(context: Context, held: HeapObject) -> Value:
    """Learn whether the body of the loop that this ends has touched a list of that type."""
    scope, header = context.scope, spaces.space_of(context, held, "header")
    while header not in scope.values and not scope.is_loop and scope.parent:
        scope = scope.parent
    if scope.is_loop and header in scope.values:
        context.knowledge.facts.add((_LOOKS, context.knowledge.types.find(held.type)))
    return NONE


@by_cases
def _key_may_look(context: Context, held: HeapObject) -> Value:
    may_look = (_LOOKS, context.knowledge.types.find(held.type)) in context.knowledge.facts
    if may_look and types.OUTSIDE in context.knowledge.types[held.type].traits:  # Ctrl-C would leave it empty
        context.refuse("the key of this sort may look at its list, which was passed in", fix="use `sorted`")
    return boolean(may_look)


def _with_keys(self: Any, key: Any) -> Any:
    """Python's list seems empty while it is sorted, which a key can see."""
    pairs = new(list)
    if not _key_may_look(self):
        for item in self:
            lists.append(pairs, (key(item), item))
            _note_a_look(self)
        return pairs
    items = self.copy()
    self.length = 0
    try:
        for item in items:
            lists.append(pairs, (key(item), item))
        if self.length:
            raise ValueError("list modified during sort")
    finally:
        self.length = 0
        lists.extend(self, items)
    return pairs


@method(list.sort, note="A NaN among the keys is an error.")
def sort(self: Any, *, key: Any = None, reverse: Any = False) -> None:
    does_much()
    items, are_pairs = (self, None) if key is None else (_with_keys(self, key), ...)
    if reverse:  # twice, so that equal items keep their order
        lists.reverse(items)
    _merge_sort(items, are_pairs)
    if key is not None:
        for k in range(items.length):
            put_item(self, k, item_at(items, k)[1])
    if reverse:
        lists.reverse(self)


@method(sorted, note="A NaN among the keys is an error.")
def sorted_(iterable: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    items = new(list)
    lists.extend(items, iterable)
    sort(items, key=key, reverse=reverse)
    return items


@method(heapq.nsmallest)
def smallest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted_(iterable, key=key)[: max(operator.index(n), 0)]


@method(heapq.nlargest)
def largest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted_(iterable, key=key, reverse=True)[: max(operator.index(n), 0)]


def _rise(heap: Any, top: int, at: int, item: Any) -> None:
    data, step = heap.data, stride(heap)
    while at > top:
        parent = (at - 1) >> 1
        above = get(heap, "item", data + parent * step)
        if not item < above:
            break
        put(heap, "item", data + at * step, above)
        at = parent
    put(heap, "item", data + at * step, item)


def _sink(heap: Any, top: int, item: Any) -> None:
    """The lesser child moves up all the way to a leaf, and the item rises from there."""
    data, step, length, at = heap.data, stride(heap), heap.length, top
    while 2 * at + 2 < length:
        child = 2 * at + 1
        child += not get(heap, "item", data + child * step) < get(heap, "item", data + (child + 1) * step)
        put(heap, "item", data + at * step, get(heap, "item", data + child * step))
        at = child
    if 2 * at + 1 < length:
        put(heap, "item", data + at * step, get(heap, "item", data + (2 * at + 1) * step))
        at = 2 * at + 1
    _rise(heap, top, at, item)


@method(heapq.heappush)
def push(heap: Any, item: Any, /) -> None:
    item = admitted(heap, "item", item)
    lists.append(heap, item)
    _rise(heap, 0, heap.length - 1, item)


@method(heapq.heappop)
def pop(heap: Any, /) -> Any:
    if heap.length == 0:
        raise IndexError("index out of range")
    least, heap.length = item_at(heap, 0), heap.length - 1
    if heap.length:
        _sink(heap, 0, item_at(heap, heap.length))
    return least


@method(heapq.heapreplace)
def replace(heap: Any, item: Any, /) -> Any:
    if heap.length == 0:
        raise IndexError("index out of range")
    item, least = admitted(heap, "item", item), item_at(heap, 0)
    _sink(heap, 0, item)
    return least


@method(heapq.heappushpop)
def push_and_pop(heap: Any, item: Any, /) -> Any:
    item = admitted(heap, "item", item)
    return replace(heap, item) if heap.length and item_at(heap, 0) < item else item


@method(heapq.heapify)
def heapify(heap: Any, /) -> None:
    for top in range(heap.length // 2 - 1, -1, -1):
        _sink(heap, top, item_at(heap, top))


def _search(a: Any, x: Any, lo: Any, hi: Any, key: Any, is_left: bool) -> int:
    low, high = operator.index(lo), len(a) if hi is None else operator.index(hi)
    if low < 0:
        raise ValueError("lo must be non-negative")
    while low < high:
        middle = (low + high) >> 1
        item = a[middle] if key is None else key(a[middle])
        if item < x if is_left else not x < item:
            low = middle + 1
        else:
            high = middle
    return low


@method(bisect.bisect_left)
def bisect_left(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> int:
    return _search(a, x, lo, hi, key, True)


@method(bisect.bisect_right)
def bisect_right(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> int:
    return _search(a, x, lo, hi, key, False)


@method(bisect.insort_left)
def insort_left(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> None:
    a.insert(_search(a, x if key is None else key(x), lo, hi, key, True), x)


@method(bisect.insort_right)
def insort_right(a: Any, x: Any, lo: Any = 0, hi: Any = None, *, key: Any = None) -> None:
    a.insert(_search(a, x if key is None else key(x), lo, hi, key, False), x)


CHANGE_THEIR_LIST = (heapq.heappush, heapq.heappop, heapq.heapreplace, heapq.heappushpop, heapq.heapify)
