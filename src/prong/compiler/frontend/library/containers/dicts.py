"""Dicts and their kin. The entries are in the order of insertion, and an index of 32-bit numbers finds them.

A key that is removed leaves a hole, until the entries are next moved. The index holds each position plus one.
"""

import operator
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Mapping
from typing import Any

from prong.abi.objects.types import OUTSIDE, REMOVED, SPARSE
from prong.compiler.frontend.library.common.words import (
    allocate,
    by_cases,
    c_call,
    general,
    get,
    has_trait,
    is_simple,
    method,
    new,
    new_entries,
    note,
    outlined,
    peek,
    poke,
    put,
    seldom,
    stride,
)
from prong.compiler.frontend.library.containers.hashing import hash_of
from prong.compiler.frontend.library.python.cursors import Cursor
from prong.compiler.frontend.library.python.operators import is_same_item
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.exceptions import as_arguments
from prong.compiler.frontend.values.intrinsics import DONE
from prong.compiler.frontend.values.model import Static, StaticTuple, Value
from prong.compiler.frontend.values.numbers import by_cases as by_kinds

INTS_WRAP = True
# A view is a tuple of the dict.
KEYS, VALUES, ITEMS = (type(view) for view in ({0: 0}.keys(), {0: 0}.values(), {0: 0}.items()))
_ALL = (dict, OrderedDict, defaultdict)
_NO_DEFAULT: Any = type("no default", (), {})
_INDEX = "index"


def _of(*names: str) -> list[object]:
    return [vars(cls)[name] for cls in _ALL for name in names if name in vars(cls)]


@by_cases
def missing(context: Context, key: Value) -> Value:
    def fail(plain: Value) -> Value:
        template, words = as_arguments(context, [plain], or_else="{}")
        context.fail(KeyError, template, *words)

    if isinstance(key, StaticTuple):
        return by_kinds(context, key.items[:2], lambda *items: fail(StaticTuple((*items, *key.items[2:]), key.cls)))
    return by_kinds(context, [key], fail)


@by_cases
def view(context: Context, cls: Static, mapping: Value) -> Value:
    return StaticTuple((mapping,), cls.held, frozenset())


@by_cases
def viewed(context: Context, own: StaticTuple) -> Value:
    return own.items[0]


def _code_of(key: Any) -> int:
    return hash_of(key, None) & (2**63 - 1)  # type: ignore[no-any-return]


def _find(self: Any, key: Any) -> tuple[int, int]:
    """The address of its entry, or else the complement of its empty place in the index; and its hash."""
    return _search(self, key) if is_simple(key) else _search_apart(self, general(key))


@outlined
def _search_apart(self: Any, key: Any) -> tuple[int, int]:
    return _search(self, key)


def _search(self: Any, key: Any) -> tuple[int, int]:
    code = _code_of(key)
    if has_trait(self, OUTSIDE) and self.mask < 0:
        _index_outsider(self)
    mask, index, before_first = self.mask, self.index, self.data - stride(self)
    at, rest = code & mask, code
    while True:
        number = peek((self, _INDEX), index + 4 * at, 4)
        if number == 0:
            return ~at, code
        entry: int = before_first + number * stride(self)
        if peek(self, entry) == code and is_same_item(get(self, "key", entry), key):
            return entry, code
        rest >>= 5
        at = (5 * at + 1 + rest) & mask


def _enter(self: Any, code: int, position: int) -> None:
    at, rest = code & self.mask, code
    while peek((self, _INDEX), self.index + 4 * at, 4):
        rest >>= 5
        at = (5 * at + 1 + rest) & self.mask
    poke((self, _INDEX), self.index + 4 * at, position + 1, 4)


def _index_again(self: Any, capacity: int) -> None:
    size = 8
    while size < 2 * capacity:
        size *= 2
    if size > 2**32:
        raise MemoryError
    self.index, self.mask = allocate(4 * size), size - 1
    c_call("memset", (self, _INDEX), self.index, 0, 4 * size)
    for k in range(self.used):
        _enter(self, peek(self, self.data + k * stride(self)), k)


@outlined
def _index_outsider(self: Any) -> None:
    """One that was passed in has no hashes yet."""
    for k in range(self.used):
        entry = self.data + k * stride(self)
        poke(self, entry, _code_of(get(self, "key", entry)))
    _index_again(self, self.used)


@seldom
def _make_room(self: Any) -> None:
    capacity, step, old = 4, stride(self), self.data
    while capacity < 2 * self.length:
        capacity *= 2
    data = out = new_entries(self, capacity)
    if self.used == self.length:
        c_call("memmove", self, data, old, self.used * step)
    else:
        for k in range(self.first, self.used):
            if peek(self, old + k * step) != REMOVED:
                c_call("memmove", self, out, old + k * step, step)
                out += step
    self.data, self.capacity, self.used, self.first = data, capacity, self.length, 0
    _index_again(self, capacity)


@seldom
def _make_room_for(self: Any, code: int) -> None:
    _make_room(self)
    _enter(self, code, self.used)


def _insert(self: Any, code: int, vacancy: int, key: Any, value: Any) -> None:
    if self.used < self.capacity:
        poke((self, _INDEX), self.index + 4 * vacancy, self.used + 1, 4)
    else:
        _make_room_for(self, code)
    entry = self.data + self.used * stride(self)
    poke(self, entry, code)
    put(self, "key", entry, key)
    put(self, "value", entry, value)
    self.used, self.length = self.used + 1, self.length + 1


def _remove(self: Any, entry: int) -> None:
    note(self, SPARSE)
    poke(self, entry, REMOVED)
    self.length -= 1
    while self.first < self.used and peek(self, self.data + self.first * stride(self)) == REMOVED:
        self.first += 1


def is_present(self: Any, k: int) -> bool:
    return peek(self, self.data + k * stride(self)) != REMOVED  # type: ignore[no-any-return]


def entry_at(self: Any, cls: type, k: int) -> Any:
    """As a view of this class shows it."""
    entry = self.data + k * stride(self)
    if cls is ITEMS:
        return get(self, "key", entry), get(self, "value", entry)
    return get(self, "key" if cls is KEYS else "value", entry)


class Entries(Cursor):
    def __init__(self, mapping: Any, cls: type, step: int) -> None:
        self.mapping, self.cls, self.step, self.length = mapping, cls, step, mapping.length
        self.at, self.left = mapping.first if step > 0 else mapping.used - 1, mapping.length

    def advance(self) -> Any:
        mapping, at = self.mapping, self.at
        if self.length >= 0 and mapping.length != self.length:
            raise RuntimeError("dictionary changed size during iteration")
        while has_trait(mapping, SPARSE) and 0 <= at < mapping.used and not is_present(mapping, at):
            at += self.step
        if self.length < 0 or not 0 <= at < mapping.used:
            self.length = -1
            return DONE
        if self.left == 0:
            raise RuntimeError("dictionary keys changed during iteration")
        self.at, self.left = at + self.step, self.left - 1
        return entry_at(mapping, self.cls, at)


# Reading


@method(*_of("__len__"))
def length(self: Any) -> Any:
    return self.length


@method(*_of("__contains__"))
def contains(self: Any, key: Any, /) -> bool:
    return _find(self, key)[0] > 0


@method(*_of("__getitem__"))
def get_item(self: Any, key: Any, /) -> Any:
    entry = _find(self, key)[0]
    if entry > 0:
        return get(self, "value", entry)
    if isinstance(self, Counter):
        return 0
    if not isinstance(self, defaultdict) or self.default_factory is None:
        missing(key)
    return _with_default(self, key)


def _with_default(self: Any, key: Any) -> Any:
    value = self.default_factory()
    set_item(self, key, value)
    return value


@method(*_of("get"))
def get_or(self: Any, key: Any, default: Any = None, /) -> Any:
    entry = _find(self, key)[0]
    return get(self, "value", entry) if entry > 0 else default


@method(*_of("keys"))
def keys(self: Any) -> Any:
    return view(KEYS, self)


@method(*_of("values"))
def values(self: Any) -> Any:
    return view(VALUES, self)


@method(*_of("items"))
def items(self: Any) -> Any:
    return view(ITEMS, self)


@method(*_of("__iter__"))
def forwards(self: Any) -> Any:
    return Entries(self, KEYS, 1)


@method(*_of("__reversed__"))
def backwards(self: Any) -> Any:
    return Entries(self, KEYS, -1)


@method(KEYS.__iter__, VALUES.__iter__, ITEMS.__iter__)
def view_forwards(self: Any) -> Any:
    return Entries(viewed(self), type(self), 1)


@method(KEYS.__reversed__, VALUES.__reversed__, ITEMS.__reversed__)
def view_backwards(self: Any) -> Any:
    return Entries(viewed(self), type(self), -1)


@method(KEYS.__len__, VALUES.__len__, ITEMS.__len__)
def view_length(self: Any) -> int:
    return len(viewed(self))


@method(KEYS.__contains__)
def view_contains(self: Any, key: Any, /) -> bool:
    return key in viewed(self)


def are_equal(first: Any, second: Any) -> bool:
    if len(first) != len(second):
        return False
    for key, value in first.items():
        if key not in second or not is_same_item(value, second[key]):
            return False
    return not (isinstance(first, OrderedDict) and isinstance(second, OrderedDict)) or list(first) == list(second)


# Changing


@method(*_of("__setitem__"))
def set_item(self: Any, key: Any, value: Any, /) -> None:
    entry, code = _find(self, key)
    if entry > 0:
        put(self, "value", entry, value)
    else:
        _insert(self, code, ~entry, key, value)


@method(*_of("setdefault"))
def set_default(self: Any, key: Any, default: Any = None) -> Any:
    entry, code = _find(self, key)
    if entry > 0:
        return get(self, "value", entry)
    _insert(self, code, ~entry, key, default)
    return default


@method(*_of("pop"))
def pop(self: Any, key: Any, default: Any = _NO_DEFAULT) -> Any:
    entry = _find(self, key)[0]
    if entry < 0:
        return missing(key) if default is _NO_DEFAULT else default
    _remove(self, entry)
    return get(self, "value", entry)


@method(*_of("__delitem__"), Counter.__delitem__)
def delete_item(self: Any, key: Any, /) -> None:
    pop(self, key, None if isinstance(self, Counter) else _NO_DEFAULT)


@method(*_of("popitem"))
def pop_item(self: Any, last: Any = True) -> Any:
    if self.length == 0:
        raise KeyError("dictionary is empty" if isinstance(self, OrderedDict) else "popitem(): dictionary is empty")
    if has_trait(self, OUTSIDE) and self.mask < 0:
        _index_outsider(self)
    while last and not is_present(self, self.used - 1):
        self.used, self.capacity = self.used - 1, self.capacity - 1  # its place in the index stays taken
    k = self.used - 1 if last else self.first
    _remove(self, self.data + k * stride(self))
    self.first = min(self.first, k) if last else self.first
    return entry_at(self, ITEMS, k)


@method(OrderedDict.move_to_end, note="`last` must be true.")
def move_to_end(self: Any, key: Any) -> None:
    entry = _find(self, key)[0]
    if entry < 0:
        missing(key)
    _remove(self, entry)
    set_item(self, get(self, "key", entry), get(self, "value", entry))


@method(*_of("clear"))
def clear(self: Any) -> None:
    self.length = self.used = 0
    _make_room(self)


@method(*_of("update"))
def update(self: Any, other: Any = (), /, **named: Any) -> None:
    for key, value in other.items() if isinstance(other, Mapping) else other:
        self[key] = value
    for key, value in named.items():
        self[key] = value


# Making


@method(dict)
def make_dict(other: Any = None, /, **named: Any) -> Any:
    if other is None:
        return named.copy()
    if isinstance(other, dict) and type(other) is dict:
        made = other.copy()
        made.update((), **named)
        return made
    made = new(dict)
    update(made, other, **named)
    return made


@method(OrderedDict)
def make_ordered(other: Any = (), /, **named: Any) -> Any:
    made = new(OrderedDict)
    update(made, other, **named)
    return made


@method(defaultdict)
def make_default(factory: Any = None, other: Any = (), /, **named: Any) -> Any:
    made = new(defaultdict, default_factory=factory)
    update(made, other, **named)
    return made


@method(*_of("copy", "__copy__"), Counter.copy)
def copy(self: Any) -> Any:
    made = new(defaultdict, default_factory=self.default_factory) if isinstance(self, defaultdict) else new(type(self))
    update(made, self)
    return made


@method(dict.fromkeys)
def from_keys(iterable: Any, value: Any = None, /) -> Any:
    made = new(dict)
    for key in iterable:
        set_item(made, key, value)
    return made


def merged(first: Any, second: Any) -> Any:
    made = first.copy()
    made.update(second)
    return made


def add_to(self: Any, key: Any, number: Any) -> None:
    entry, code = _find(self, key)
    if entry > 0:
        put(self, "value", entry, operator.add(number, get(self, "value", entry)))
    else:
        _insert(self, code, ~entry, key, number)
