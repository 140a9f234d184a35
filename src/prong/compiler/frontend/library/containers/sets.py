"""Sets. They probe, grow and merge as CPython's do, since that decides the order in which a loop meets the members."""

from typing import Any

from prong.abi.objects.types import DUMMY, UNUSED
from prong.compiler.frontend.library.common.words import (
    c_call,
    does_much,
    general,
    get,
    is_simple,
    method,
    new,
    new_entries,
    outlined,
    peek,
    poke,
    put,
    seldom,
    shifted_right,
    stride,
)
from prong.compiler.frontend.library.containers.dicts import missing
from prong.compiler.frontend.library.containers.hashing import hash_of
from prong.compiler.frontend.library.python.cursors import Cursor
from prong.compiler.frontend.library.python.operators import is_same_item
from prong.compiler.frontend.values.intrinsics import DONE

INTS_WRAP = True
_SMALLEST, _NEIGHBOURS, _LARGE = 8, 9, 50_000
_SETS: Any = set, frozenset


def _of(*names: str) -> list[object]:
    return [getattr(cls, name) for cls in _SETS for name in names if hasattr(cls, name)]


def is_present(self: Any, k: int) -> bool:
    mark = peek(self, self.data + k * stride(self))
    return mark != UNUSED and mark != DUMMY  # type: ignore[no-any-return]


def member_at(self: Any, k: int) -> Any:
    return get(self, "key", self.data + k * stride(self))


def _code_at(self: Any, k: int) -> int:
    return ~peek(self, self.data + k * stride(self))  # type: ignore[no-any-return]


def _next_place(mask: int, at: int, start: int, rest: int) -> tuple[int, int, int]:
    """A few neighbours are tried, and then more of the hash is brought in."""
    if at - start < _NEIGHBOURS and start + _NEIGHBOURS <= mask:
        return at + 1, start, rest
    rest = shifted_right(rest, 5)
    start = (5 * start + 1 + rest) & mask
    return start, start, rest


def _find(self: Any, key: Any, code: int) -> int:
    """The address of its entry; or else, negated, that of the entry that it would get."""
    return _search(self, key, code) if is_simple(key) else _search_apart(self, general(key), code)


@outlined
def _search_apart(self: Any, key: Any, code: int) -> int:
    return _search(self, key, code)


def _search(self: Any, key: Any, code: int) -> int:
    mask, data, free = self.mask, self.data, 0
    at, start, rest = code & mask, code & mask, code
    while True:
        entry: int = data + at * stride(self)
        mark = peek(self, entry)
        if mark == UNUSED:
            return -(free or entry)
        if mark == ~code and is_same_item(get(self, "key", entry), key):
            return entry
        free = entry if mark == DUMMY else free
        at, start, rest = _next_place(mask, at, start, rest)


def _unused_entry(self: Any, code: int) -> int:
    at, start, rest = code & self.mask, code & self.mask, code
    while peek(self, self.data + at * stride(self)) != UNUSED:
        at, start, rest = _next_place(self.mask, at, start, rest)
    return self.data + at * stride(self)  # type: ignore[no-any-return]


def _new_table(self: Any, size: int) -> None:
    self.data, self.mask, self.fill = new_entries(self, size), size - 1, self.length
    c_call("memset", self, self.data, 0, size * stride(self))


@seldom
def _resize(self: Any, least: int) -> None:
    old, count, size = self.data, self.mask + 1, _SMALLEST
    while size <= least:
        size *= 2
    if size == _SMALLEST and count == _SMALLEST and self.fill == self.length:
        return
    _new_table(self, size)
    for k in range(count):
        mark = peek(self, old + k * stride(self))
        if mark != UNUSED and mark != DUMMY:
            entry = _unused_entry(self, ~mark)
            poke(self, entry, mark)
            put(self, "key", entry, get(self, "key", old + k * stride(self)))


def _grow(self: Any) -> None:
    _resize(self, self.length * (2 if self.length > _LARGE else 4))


def _empty(cls: type) -> Any:
    made = new(cls)
    _new_table(made, _SMALLEST)
    return made


def _add(self: Any, key: Any, code: int) -> None:
    entry = -_find(self, key, code)
    if entry > 0:
        self.fill += peek(self, entry) == UNUSED
        was_unused = peek(self, entry) == UNUSED
        poke(self, entry, ~code)
        put(self, "key", entry, key)
        self.length += 1
        if was_unused and self.fill * 5 >= self.mask * 3:
            _grow(self)


def _discard(self: Any, key: Any, code: int) -> bool:
    entry = _find(self, key, code)
    if entry > 0:
        poke(self, entry, DUMMY)
        self.length -= 1
    return entry > 0


def _merge(self: Any, other: Any) -> None:
    if other.length == 0 or self is other:
        return
    if (self.fill + other.length) * 5 >= self.mask * 3:
        _resize(self, (self.length + other.length) * 2)
    is_empty = self.fill == 0
    is_alike = self.mask == other.mask and other.fill == other.length
    for k in range(other.mask + 1):
        if is_present(other, k):
            if is_empty:
                entry = self.data + k * stride(self) if is_alike else _unused_entry(self, _code_at(other, k))
                poke(self, entry, ~_code_at(other, k))
                put(self, "key", entry, member_at(other, k))
                self.fill, self.length = self.fill + 1, self.length + 1
            else:
                _add(self, member_at(other, k), _code_at(other, k))


class Members(Cursor):
    def __init__(self, members: Any) -> None:
        self.members, self.at, self.length = members, 0, members.length

    def advance(self) -> Any:
        members, at = self.members, self.at
        if self.length >= 0 and members.length != self.length:
            raise RuntimeError("Set changed size during iteration")
        while at <= members.mask and not is_present(members, at):
            at += 1
        if self.length < 0 or at > members.mask:
            self.length = -1
            return DONE
        self.at = at + 1
        return member_at(members, at)


@method(set)
def make_set(iterable: Any = (), /) -> Any:
    return _made(set, iterable)


@method(frozenset)
def make_frozenset(iterable: Any = (), /) -> Any:
    return iterable if isinstance(iterable, frozenset) else _made(frozenset, iterable)


def _made(cls: type, iterable: Any) -> Any:
    made = _empty(cls)
    update(made, iterable)
    return made


def from_constant(items: Any, places: Any) -> Any:
    """A frozenset with these in those entries. The last place is the number of entries."""
    made = new(frozenset)
    _new_table(made, int(places[-1]))
    for k, item in enumerate(items):
        entry = made.data + int(places[k]) * stride(made)
        poke(made, entry, ~hash_of(item, ...))
        put(made, "key", entry, item)
    made.fill = made.length = len(items)
    return made


@method(*_of("__len__"))
def length(self: Any) -> Any:
    return self.length


@method(*_of("__iter__"))
def members(self: Any) -> Any:
    return Members(self)


@method(*_of("__contains__"))
def contains(self: Any, key: Any, /) -> bool:
    return _find(self, key, hash_of(frozenset(key) if isinstance(key, set) else key, ...)) > 0


@method(set.add)
def add(self: Any, key: Any, /) -> None:
    _add(self, key, hash_of(key, ...))


@method(set.discard)
def discard(self: Any, key: Any, /) -> None:
    _discard(self, key, hash_of(key, ...))


@method(set.remove)
def remove(self: Any, key: Any, /) -> None:
    if not _discard(self, key, hash_of(key, ...)):
        missing(key)


@method(set.pop)
def pop(self: Any) -> Any:
    if self.length == 0:
        raise KeyError("pop from an empty set")
    at = self.finger & self.mask
    while not is_present(self, at):
        at = (at + 1) & self.mask
    poke(self, self.data + at * stride(self), DUMMY)
    self.length, self.finger = self.length - 1, at + 1
    return member_at(self, at)


@method(set.clear)
def clear(self: Any) -> None:
    self.length = 0
    _new_table(self, _SMALLEST)


@method(*_of("copy"))
def copy(self: Any) -> Any:
    return self if isinstance(self, frozenset) else _made(set, self)


@method(set.update)
def update(self: Any, *others: Any) -> None:
    for other in others:
        if isinstance(other, _SETS):
            _merge(self, other)
        else:
            if type(other) is dict and (self.fill + len(other)) * 5 >= self.mask * 3:
                _resize(self, (self.length + len(other)) * 2)
            for key in other:
                add(self, key)


@method(*_of("union"))
def union(self: Any, *others: Any) -> Any:
    made = _made(type(self), self)
    for other in others:
        if not isinstance(other, _SETS) or other is not self:
            update(made, other)
    return made


def _add_shared(made: Any, source: Any, test: Any, is_wanted: bool) -> None:
    for k in range(source.mask + 1):
        if is_present(source, k) and (_find(test, member_at(source, k), _code_at(source, k)) > 0) == is_wanted:
            _add(made, member_at(source, k), _code_at(source, k))


def _common(self: Any, other: Any) -> Any:
    made = _empty(type(self))
    if not isinstance(other, _SETS):
        for key in other:
            if contains(self, key):
                add(made, key)
    elif self is other:
        _merge(made, self)
    elif other.length > self.length:
        _add_shared(made, self, other, True)
    else:
        _add_shared(made, other, self, True)
    return made


@method(*_of("intersection"))
def intersection(self: Any, *others: Any) -> Any:
    result = self if others else _made(type(self), self)
    for other in others:
        result = _common(result, other)
    return result


@method(set.intersection_update)
def intersection_update(self: Any, *others: Any) -> None:
    common = intersection(self, *others)
    self.length = common.length
    _new_table(self, common.mask + 1)
    for k in range(common.mask + 1):
        if is_present(common, k):
            poke(self, self.data + k * stride(self), ~_code_at(common, k))
            put(self, "key", self.data + k * stride(self), member_at(common, k))


@method(set.difference_update)
def difference_update(self: Any, *others: Any) -> None:
    for other in others:
        if isinstance(other, _SETS) and self is other:
            clear(self)
        else:
            for key in other:
                discard(self, key)
            if self.fill - self.length > self.mask // 4:
                _grow(self)


@method(*_of("difference"))
def difference(self: Any, other: Any = (), /, *others: Any) -> Any:
    made = _empty(type(self))
    if isinstance(other, _SETS) and self.length >> 2 <= other.length:
        _add_shared(made, self, other, False)
    elif type(other) is dict and self.length >> 2 <= len(other):
        for key in self:
            if key not in other:
                add(made, key)
    else:
        _merge(made, self)
        difference_update(made, other)
    difference_update(made, *others)
    return made


@method(set.symmetric_difference_update)
def symmetric_difference_update(self: Any, other: Any, /) -> None:
    if isinstance(other, _SETS) and self is other:
        return clear(self)
    for key in other if isinstance(other, _SETS) or type(other) is dict else _made(set, other):
        code = hash_of(key, ...)
        if not _discard(self, key, code):
            _add(self, key, code)
    return None


@method(*_of("symmetric_difference"))
def symmetric_difference(self: Any, other: Any, /) -> Any:
    made = _made(type(self), other)
    symmetric_difference_update(made, self)
    return made


@method(*_of("issuperset"))
def is_superset(self: Any, other: Any, /) -> bool:
    does_much()
    return all(key in self for key in other)


@method(*_of("issubset"))
def is_subset(self: Any, other: Any, /) -> bool:
    members = other if isinstance(other, _SETS) else _made(set, other)
    return len(self) <= len(members) and is_superset(members, self)


@method(*_of("isdisjoint"))
def is_disjoint(self: Any, other: Any, /) -> bool:
    if isinstance(other, _SETS) and len(other) > len(self):
        return not any(key in other for key in self)
    return not any(key in self for key in other)


def compared(compare: Any, first: Any, second: Any) -> Any:
    """Of sets, or of views of keys. Their sizes must compare so too."""
    if compare(0, 1) and compare(1, 0):
        return not (len(first) == len(second) and is_superset(first, second))
    if not compare(len(first), len(second)):
        return False
    return is_superset(first, second) if compare(1, 0) else is_superset(second, first)
