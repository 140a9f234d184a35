"""What a `Counter` has beyond a dict: counting, and the arithmetic of multisets."""

import operator
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.words import method, new, outlined
from prong.compiler.frontend.library.containers.dicts import add_to


@method(Counter)
def make_counter(iterable: Any = None, /, **named: Any) -> Any:
    made = new(Counter)
    count(made, iterable, **named)
    return made


@method(Counter.update)
def count(self: Any, iterable: Any = None, /, **named: Any) -> None:
    if isinstance(iterable, Mapping):
        for key, number in iterable.items():
            add_to(self, key, number)
    elif iterable is not None:
        for key in iterable:
            add_to(self, key, 1)
    for key, number in named.items():
        add_to(self, key, number)


@method(Counter.subtract)
def subtract(self: Any, iterable: Any = (), /) -> None:
    if isinstance(iterable, Mapping):
        for key, number in iterable.items():
            self[key] = self[key] - number
    else:
        for key in iterable:
            self[key] = self[key] - 1


@method(Counter.most_common)
def most_common(self: Any, n: Any = None) -> Any:
    ranked = sorted(self.items(), key=_count_of, reverse=True)
    return ranked if n is None else ranked[: max(operator.index(n), 0)]


def _count_of(item: Any) -> Any:
    return item[1]


@method(Counter.elements)
def elements(self: Any) -> Any:
    for key, number in self.items():
        for _ in range(number):
            yield key


@method(Counter.total)
def total(self: Any) -> Any:
    return sum(self.values())


def _larger(own: Any, other: Any) -> Any:
    return other if own < other else own


def _smaller(own: Any, other: Any) -> Any:
    return own if own < other else other


COMBINE = {np.add: operator.add, np.subtract: operator.sub, np.bitwise_or: _larger, np.bitwise_and: _smaller}


@outlined
def combined(combine: Any, self: Any, other: Any) -> Any:
    """Only positive counts are kept."""
    made = new(Counter)
    for key, number in self.items():
        if (result := combine(number, other[key])) > 0:
            made[key] = result
    if combine is not _smaller:
        for key, number in other.items():
            if key not in self and (result := combine(0, number)) > 0:
                made[key] = result
    return made


@outlined
def combine_into(combine: Any, self: Any, other: Any) -> None:
    for key, number in (self if combine is _smaller else other).items():
        if combine is _smaller:
            if other[key] < number:
                self[key] = other[key]
        elif combine is not _larger:
            self[key] = combine(self[key], number)
        elif number > self[key]:
            self[key] = number
    for key in [key for key, number in self.items() if not number > 0]:
        del self[key]


@outlined
def signed(sign: int, self: Any) -> Any:
    made = new(Counter)
    for key, number in self.items():
        if sign * number > 0:
            made[key] = number if sign > 0 else 0 - number
    return made


def compared(compare: Any, self: Any, other: Any) -> bool:
    """As multisets, in which a count of zero is the same as none."""
    if compare is operator.ne:
        return not compared(operator.eq, self, other)
    if compare is operator.lt or compare is operator.gt:
        weakly = operator.le if compare is operator.lt else operator.ge
        return compared(weakly, self, other) and not compared(operator.eq, self, other)
    return _holds_for_each(compare, self, other)


@outlined
def _holds_for_each(compare: Any, self: Any, other: Any) -> bool:
    return all(compare(self[key], other[key]) for key in self) and all(compare(self[key], other[key]) for key in other)
