"""Iterators that record how far they have got, for `next` and for loops whose length is not known when they start."""

from typing import Any

from prong.compiler.frontend.values.intrinsics import DONE, advance, not_done

INTS_WRAP = True


class Cursor:
    def advance(self) -> Any:
        """The next item, or DONE."""
        raise NotImplementedError


class Counting(Cursor):
    def __init__(self, start: int, step: int, count: int) -> None:
        self.next, self.step, self.left = start, step, count

    def advance(self) -> Any:
        if self.left <= 0:
            return DONE
        self.next, self.left = self.next + self.step, self.left - 1
        return self.next - self.step


class Forwards(Cursor):
    """It sees what is added to a list meanwhile, until it has once met the end."""

    def __init__(self, items: Any) -> None:
        self.items, self.at = items, 0

    def advance(self) -> Any:
        at = self.at
        if not 0 <= at < len(self.items):
            self.at = -1
            return DONE
        self.at = at + 1
        return self.items[at]


class OverADeque(Cursor):
    """CPython's goes on looking for a change after its last item, but not in reverse."""

    def __init__(self, items: Any, inner: Cursor, is_forwards: bool) -> None:
        self.items, self.inner, self.left, self.is_forwards = items, inner, items.length, is_forwards
        self.length, self.data, self.changes = items.length, items.data, items.changes

    def advance(self) -> Any:
        items = self.items
        has_changed = items.length != self.length or items.data != self.data or items.changes != self.changes
        if has_changed and (self.is_forwards or self.left > 0):
            self.left = 0
            raise RuntimeError("deque mutated during iteration")
        if self.left == 0:
            return DONE
        self.left -= 1
        return advance(self.inner)


class Backwards(Cursor):
    def __init__(self, items: Any, length: int) -> None:
        self.items, self.at = items, length - 1

    def advance(self) -> Any:
        at = self.at
        if not 0 <= at < len(self.items):
            self.at = -1
            return DONE
        self.at = at - 1
        return self.items[at]


class Numbering(Cursor):
    def __init__(self, iterable: Any, start: int) -> None:
        self.items, self.next = iter(iterable), start

    def advance(self) -> Any:
        item = advance(self.items)
        if item is DONE:
            return DONE
        self.next += 1
        return self.next - 1, not_done(item)


class Zipping(Cursor):
    def __init__(self, iterables: Any, is_strict: bool) -> None:
        self.iterators, self.is_strict = tuple([iter(iterable) for iterable in iterables]), is_strict

    def advance(self) -> Any:
        return _zipped(self.iterators, (), self.is_strict) if self.iterators else DONE


def _zipped(iterators: Any, taken: Any, is_strict: bool) -> Any:
    if len(iterators) == 0:
        return taken
    item = advance(iterators[0])
    if item is not DONE:
        return _zipped(iterators[1:], (*taken, not_done(item)), is_strict)
    if is_strict and (len(taken) > 0 or any(advance(other) is not DONE for other in iterators[1:])):
        raise ValueError("zip() arguments have different lengths")
    return DONE


class Mapping(Cursor):
    def __init__(self, function: Any, arguments: Any) -> None:
        self.function, self.arguments = function, iter(arguments)

    def advance(self) -> Any:
        arguments = advance(self.arguments)
        return DONE if arguments is DONE else self.function(*not_done(arguments))


def advance_own(iterator: Any) -> Any:
    try:
        return iterator.__next__()
    except StopIteration:
        return DONE


def is_among(wanted: Any, iterable: Any) -> bool:
    return any((item,) == (wanted,) for item in iterable)


def exactly(iterable: Any, count: int) -> Any:
    """Its items as a list, with no more taken than tell that there are too many."""
    items = []
    for item in iterable:
        items.append(item)
        if len(items) > count:
            break
    return items
