"""Lists, deques, `array.array`, and tuples of run-time length. All are a header and a block of entries.

Taking the first item only moves `data` on. `front` counts the entries before it, which a deque can use again.
"""

import array
import operator
from collections import deque
from typing import Any

import numpy as np

from prong.abi.objects.types import BINARY, NumberCase, TextCase
from prong.compiler.frontend.library.common.words import (
    admitted,
    by_cases,
    c_call,
    does_much,
    get,
    is_known,
    method,
    new,
    new_entries,
    position,
    put,
    seldom,
    sliced,
    stride,
)
from prong.compiler.frontend.library.containers.collector import extended
from prong.compiler.frontend.library.python.cursors import Backwards, Forwards, OverADeque
from prong.compiler.frontend.library.python.iteration import length_if_known
from prong.compiler.frontend.library.python.operators import is_same_item
from prong.compiler.frontend.library.text.core import joined
from prong.compiler.frontend.values.constants import NONE
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap import objects
from prong.compiler.frontend.values.members import class_of
from prong.compiler.frontend.values.model import HeapObject, Number, Static, StaticTuple, Value

INTS_WRAP = True
LONGEST = 2**40
_OF_ANYTHING = (list, tuple, deque, array.array)  # that any value can be looked for in
_MARK = 123  # to find it in a message
_ALL = (*_OF_ANYTHING, *BINARY)
_FLAT: Any = list, tuple  # whose entries take any item as it is
_MUTABLE = (list, deque, array.array, bytearray)


def _of(classes: tuple[type, ...], *names: str) -> list[object]:
    return [getattr(cls, name) for cls in classes for name in names if hasattr(cls, name)]


def item_at(self: Any, k: int) -> Any:
    return get(self, "item", self.data + k * stride(self))


def put_item(self: Any, k: int, item: Any) -> None:
    put(self, "item", self.data + k * stride(self), item)


def _as_item(self: Any, item: Any) -> Any:
    if isinstance(self, BINARY):
        item = operator.index(item)
        if not 0 <= item < 0x100:
            raise ValueError(
                "bytes must be in range(0, 256)" if isinstance(self, bytes) else "byte must be in range(0, 256)"
            )
    if not isinstance(self, array.array):
        return admitted(self, "item", item)
    dtype = _dtype_of(self)
    return admitted(self, "item", dtype.type(float(item) if dtype.kind == "f" else operator.index(item)).item())


@by_cases
def _dtype_of(context: Context, held: HeapObject) -> Value:
    return objects.get_field(context, held, ".typecode")


@by_cases
def _complaint(context: Context, held: Value, method: Static, wanted: Value = NONE) -> Value:
    """The installed Python's, when this method is called on an empty one. It may show what was looked for."""
    cls = vars(held)["cls"]
    arguments = {"pop": (), "__setitem__": (0, 0)}.get(method.held, (_MARK,))
    try:
        getattr(cls("q") if cls is array.array else cls(), method.held)(*arguments)
    except (IndexError, ValueError) as error:
        before, mark, after = str(error).partition(str(_MARK))
    shown = (
        context.call(Static(repr), [wanted], {})
        if mark and _is_plain(context, wanted)
        else Static("the item" * bool(mark))
    )
    return joined(context, [Static(before), shown, Static(after)])


def _is_plain(context: Context, value: Value) -> bool:
    """Whether its `repr` runs none of the program's code, and has one level at most on the heap."""
    if isinstance(value, StaticTuple):
        return value.cls in (tuple, list) and all(_is_plain(context, item) for item in value.items)
    if isinstance(value, HeapObject) and value.cls in (tuple, list):
        return all(isinstance(case, NumberCase | TextCase) for case in objects.type_of(context, value).slot("item"))
    return isinstance(value, Number) or class_of(value) is str or value == NONE


@seldom
def _reallocate(self: Any, capacity: int, front: int) -> None:
    if capacity > LONGEST:
        raise MemoryError
    data = extended(self.data, capacity * stride(self)) if front == self.front == 0 else 0
    if not data:
        data = new_entries(self, front + capacity) + front * stride(self)
        c_call("memmove", self, data, self.data, self.length * stride(self))
    self.data, self.capacity, self.front = data, capacity, front


def reserve(self: Any, length: int) -> None:
    if length > self.capacity:
        _reallocate(self, max(length, 2 * self.length, 4), 0)


def _is_a_deque(self: Any) -> bool:
    return isinstance(self, deque)


def _end_iterations(self: Any) -> None:
    """What a deque's iterators would miss if they looked only at its length and its start."""
    if _is_a_deque(self):
        self.changes, self.length = self.changes + 1, self.length  # only a loop that sets the length has an iterator


def _shift(self: Any, start: int, by: int) -> None:
    """Move the items from `start` on, which makes room or closes a gap."""
    _end_iterations(self)
    reserve(self, self.length + by)
    source = self.data + start * stride(self)
    c_call("memmove", self, source + by * stride(self), source, (self.length - start) * stride(self))
    self.length += by


# Reading


@method(*_of(_ALL, "__len__"))
def length(self: Any) -> Any:
    return self.length


@method(*_of(_ALL, "__iter__"))
def forwards(self: Any) -> Any:
    return OverADeque(self, Forwards(self), True) if isinstance(self, deque) else Forwards(self)


@method(*_of(_ALL, "__reversed__"))
def backwards(self: Any) -> Any:
    cursor = Backwards(self, self.length)
    return OverADeque(self, cursor, False) if isinstance(self, deque) else cursor


def empty_like(self: Any) -> Any:
    if isinstance(self, deque):
        return new(deque, maxlen=self.maxlen)
    return new(array.array, typecode=_dtype_of(self)) if isinstance(self, array.array) else new(type(self))


@method(*_of(_ALL, "__getitem__"))
def get_item(self: Any, key: Any) -> Any:
    if not isinstance(key, slice):
        return item_at(self, position(key, self.length, _complaint(self, "__getitem__")))
    if isinstance(self, deque):
        raise TypeError("sequence index must be integer, not 'slice'")
    start, count, step = sliced(key, self.length)
    part = empty_like(self)
    reserve(part, count)
    for k in range(count):
        put_item(part, k, item_at(self, start + k * step))
    part.length = count
    return part


@method(*_of(_OF_ANYTHING, "__contains__"))
def contains(self: Any, wanted: Any) -> bool:
    for item in self:  # noqa: SIM110 - a generator would need more of the front end
        if is_same_item(item, wanted):
            return True
    return False


@method(*_of(_OF_ANYTHING, "count"))
def count(self: Any, wanted: Any, /) -> int:
    found = 0
    for item in self:
        found += is_same_item(item, wanted)
    return found


@method(*_of(_OF_ANYTHING, "index"))
def index(self: Any, wanted: Any, start: Any = 0, stop: Any = None, /) -> int:
    first, count, _ = sliced(slice(start, stop), len(self))
    for k in range(first, first + count):
        if is_same_item(self[k], wanted):
            return k
    raise ValueError(_complaint(self, "index", wanted))


@method(*_of(_MUTABLE, "copy", "__copy__"))
def copy(self: Any) -> Any:
    return self[:] if isinstance(self, list) else _like(self, self)


def _like(self: Any, items: Any) -> Any:
    made = empty_like(self)
    extend(made, items)
    return made


@method(array.array.tolist)
def to_list(self: Any) -> Any:
    return list(self)


# Changing


@method(*_of(_MUTABLE, "__setitem__"))
def set_item(self: Any, key: Any, value: Any) -> None:
    if not isinstance(key, slice):
        at = position(key, self.length, _complaint(self, "__setitem__"))
        return put_item(self, at, _as_item(self, value))
    items = list(value) if isinstance(self, list) else _like(self, value)
    start, count, step = sliced(key, self.length)
    if step == 1:
        if len(items) != count:
            _shift(self, start + count, len(items) - count)
    elif isinstance(self, bytearray) and len(items) == 0:
        return delete_item(self, key)
    elif len(items) != count:
        what = "bytes" if isinstance(self, bytearray) else "sequence"
        raise ValueError(f"attempt to assign {what} of size {len(items)} to extended slice of size {count}")
    for k, item in enumerate(items):
        put_item(self, start + k * step, item)
    return None


@method(*_of(_MUTABLE, "__delitem__"))
def delete_item(self: Any, key: Any) -> None:
    if not isinstance(key, slice):
        return _shift(self, position(key, self.length, _complaint(self, "__delitem__")) + 1, -1)
    start, count, step = sliced(key, self.length)
    if step < 0:
        start, step = start + (count - 1) * step, -step
    if count > 0:
        for k in range(start, start + (count - 1) * step):
            if (k - start) % step:
                put_item(self, k - (k - start) // step - 1, item_at(self, k))
        _shift(self, start + (count - 1) * step + 1, -count)
    return None


@method(*_of(_MUTABLE, "append"))
def append(self: Any, item: Any, /) -> None:
    item, length = _as_item(self, item), self.length
    if length == self.capacity:
        _reallocate(self, max(2 * length, 4), 0)
    put_item(self, length, item)
    self.length = length + 1
    if isinstance(self, deque) and self.maxlen is not None and length >= self.maxlen:
        _drop_first(self)


@method(deque.appendleft)
def append_left(self: Any, item: Any, /) -> None:
    item = _as_item(self, item)
    if self.front == 0:
        _reallocate(self, self.length + self.length // 2, self.length + 4)
    self.data, self.front, self.capacity = self.data - stride(self), self.front - 1, self.capacity + 1
    put_item(self, 0, item)
    self.length += self.maxlen is None or self.length < self.maxlen


@method(*_of(_MUTABLE, "extend"))
def extend(self: Any, items: Any, /) -> None:
    count = length_if_known(items)
    if count is None or not isinstance(self, _FLAT):
        for item in list(items) if isinstance(items, _MUTABLE) and type(items) is type(self) else items:
            append(self, item)
        return
    start = self.length
    reserve(self, start + count)
    if isinstance(items, list) and not is_known(start == 0):  # it may be this same one
        for k in range(count):
            put_item(self, start + k, items[k])
    else:
        for k, item in enumerate(items):
            put_item(self, start + k, item)
    self.length = start + count


@method(deque.extendleft)
def extend_left(self: Any, items: Any, /) -> None:
    for item in list(items):
        append_left(self, item)


@method(*_of(_MUTABLE, "insert"))
def insert(self: Any, index: Any, item: Any, /) -> None:
    if isinstance(self, deque) and self.maxlen is not None and len(self) >= self.maxlen:
        raise IndexError("deque already at its maximum size")
    item, at = _as_item(self, item), sliced(slice(index, None), self.length)[0]
    _shift(self, at, 1)
    put_item(self, at, item)


def _drop_first(self: Any) -> None:
    _end_iterations(self)
    self.data, self.front, self.capacity = self.data + stride(self), self.front + 1, self.capacity - 1
    self.length -= 1


@method(*_of(_MUTABLE, "pop"))
def pop(self: Any, index: Any = -1, /) -> Any:
    if self.length == 0:
        raise IndexError(_complaint(self, "pop"))
    at = position(index, self.length, "pop index out of range")
    item = item_at(self, at)
    if at == self.length - 1:
        _end_iterations(self)
        self.length = at
    elif at == 0:
        _drop_first(self)
    else:
        _shift(self, at + 1, -1)
    return item


@method(deque.popleft)
def pop_left(self: Any) -> Any:
    if self.length == 0:
        raise IndexError("pop from an empty deque")
    item = item_at(self, 0)
    _drop_first(self)
    return item


@method(*_of(_MUTABLE, "remove"))
def remove(self: Any, wanted: Any, /) -> None:
    for k in range(self.length):
        if is_same_item(item_at(self, k), wanted):
            return _shift(self, k + 1, -1)
    raise ValueError(_complaint(self, "remove", wanted))


@method(*_of(_MUTABLE, "clear"))
def clear(self: Any) -> None:
    if _is_a_deque(self) and self.length > 0:
        _end_iterations(self)
    self.length = 0


@method(*_of(_MUTABLE, "reverse"))
def reverse(self: Any) -> None:
    for k in range(self.length // 2):
        other = self.length - 1 - k
        first, second = item_at(self, k), item_at(self, other)
        put_item(self, k, second)
        put_item(self, other, first)


@method(deque.rotate)
def rotate(self: Any, n: Any = 1, /) -> None:
    if self.length > 1:
        _end_iterations(self)
        steps = operator.index(n) % self.length
        for _ in range(steps if 2 * steps <= self.length else 0):
            append_left(self, pop(self))
        for _ in range(0 if 2 * steps <= self.length else self.length - steps):
            append(self, pop_left(self))


# Making


@method(deque)
def make_deque(iterable: Any = (), maxlen: Any = None) -> Any:
    if maxlen is not None and maxlen < 0:
        raise ValueError("maxlen must be non-negative")
    made = new(deque, maxlen=None if maxlen is None else operator.index(maxlen))
    extend(made, iterable)
    return made


@method(array.array, note="The type code must be a constant, and that of a number.")
def make_array(typecode: str, initializer: Any = (), /) -> Any:
    made = new(array.array, typecode=np.dtype(typecode))
    extend(made, initializer)
    return made


def concatenated(first: Any, second: Any) -> Any:
    made = empty_like(first)
    if not isinstance(first, deque):
        reserve(made, len(first) + len(second))
    extend(made, first)
    extend(made, second)
    return made


def repeated(items: Any, times: Any) -> Any:
    made, count = empty_like(items), max(operator.index(times), 0) * (len(items) > 0)
    reserve(made, len(items) * min(count, 2 * LONGEST // max(len(items), 1)))
    for k in range(count):
        for offset, item in enumerate(items):
            put_item(made, k * len(items) + offset, item)
    made.length = count * len(items)
    return made


def repeat_in_place(self: Any, times: Any) -> None:
    self[:] = repeated(self, times)


def compared(compare: Any, first: Any, second: Any) -> Any:
    """The first items that differ decide, or else the lengths."""
    does_much()
    if (compare is operator.eq or compare is operator.ne) and len(first) != len(second):
        return compare is operator.ne
    for k in range(min(len(first), len(second))):
        if not is_same_item(first[k], second[k]):
            return (
                compare is operator.ne
                if compare is operator.eq or compare is operator.ne
                else compare(first[k], second[k])
            )
    return compare(len(first), len(second))


def split_for_star(iterable: Any, before: int, after: int) -> Any:
    """What the targets of an assignment get, where one has a star."""
    items = list(iterable)
    if len(items) < before + after:
        raise ValueError(f"not enough values to unpack (expected at least {before + after}, got {len(items)})")
    rest = items[before : len(items) - after]
    return (*[items[k] for k in range(before)], rest, *[items[k - after] for k in range(after)])
