"""Calls such as `zip(*rows)`, where only the running program knows how many arguments there are."""

import itertools
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from prong.abi.objects import types
from prong.compiler.frontend.library.common.words import by_cases, method
from prong.compiler.frontend.library.containers import sets
from prong.compiler.frontend.library.python import maths
from prong.compiler.frontend.library.python.iteration import as_sized_iterable
from prong.compiler.frontend.values.constants import NONE, integer
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.heap import objects
from prong.compiler.frontend.values.intrinsics import DONE, advance, not_done
from prong.compiler.frontend.values.model import HeapObject, Number, Value
from prong.compiler.ir.fold import select
from prong.compiler.ir.nodes import ZERO

FORMS: dict[object, Callable[..., Any]] = {}  # each takes the arguments before the star, and then a list of the rest


def _form_of(*targets: object) -> Callable[[Any], Any]:
    def register(function: Any) -> Any:
        FORMS.update(dict.fromkeys(targets, method(function)(function)))
        return function

    return register


def as_tuple(items: Any, counts: Any) -> Any:
    """Of one of these lengths."""
    for count in counts:
        if len(items) == count:
            return tuple([items[k] for k in range(count)])
    raise TypeError("the function does not take this many positional arguments")


@by_cases
def _width(context: Context, rows: HeapObject) -> Value:
    """The length of each, if they are all tuples of one length."""
    match objects.type_of(context, rows).slot("item"):
        case (types.TupleCase(cls, items),) if issubclass(cls, tuple):
            return integer(len(items))
    return NONE


@by_cases
def _unless_empty(context: Context, columns: Value, count: Number) -> Value:
    items = as_sized_iterable(context, columns)
    return replace(items, length=select(count.node > 0, items.length, ZERO), is_iterator=True, must_unroll=False)


@_form_of(zip)
def transposed(first: Any, rest: Any) -> Any:
    rows = [*first, *rest] if len(first) else rest
    width = _width(rows)
    if width is None:
        return _columns([iter(row) for row in rows])
    return _unless_empty(tuple([tuple([row[k] for row in rows]) for k in range(width)]), len(rows))


def _columns(iterators: Any) -> Any:
    while iterators:
        column = []
        for iterator in iterators:
            item = advance(iterator)
            if item is DONE:
                return
            column.append(not_done(item))
        yield tuple(column)


@_form_of(itertools.chain)
def chained(first: Any, rest: Any) -> Any:
    tail = itertools.chain.from_iterable(rest)
    return itertools.chain(*first, tail) if len(first) else tail


@_form_of(itertools.product)
def products(first: Any, rest: Any) -> Any:
    return _products([list(pool) for pool in [*first, *rest]])


def _products(pools: Any) -> Any:
    positions, k = np.zeros(len(pools), np.intp), 0 if all(len(pool) > 0 for pool in pools) else -1
    while k >= 0:
        yield tuple([pool[positions[at]] for at, pool in enumerate(pools)])
        k = len(pools) - 1
        while k >= 0 and positions[k] == len(pools[k]) - 1:
            positions[k], k = 0, k - 1
        if k >= 0:
            positions[k] += 1


def _head(first: Any, rest: Any) -> Any:
    if len(first):
        return first[0]
    if not rest:
        raise TypeError("unbound method needs an argument")
    return rest.pop(0)


@_form_of(set.union, frozenset.union)
def union(first: Any, rest: Any) -> Any:
    head = _head(first, rest)
    made = head.union(*first[1:])
    for other in rest:
        if not isinstance(other, (set, frozenset)) or other is not head:
            sets.update(made, other)
    return made


@_form_of(set.intersection, frozenset.intersection)
def intersection(first: Any, rest: Any) -> Any:
    made = _head(first, rest)
    if len(first) > 1 or not rest:
        made = made.intersection(*first[1:])
    for other in rest:
        made = made.intersection(other)
    return made


@_form_of(set.update)
def update(first: Any, rest: Any) -> None:
    head = _head(first, rest)
    head.update(*first[1:])
    for other in rest:
        head.update(other)


@_form_of(math.hypot)
def hypot(first: Any, rest: Any) -> Any:
    items = [math.fabs(item) for item in [*first, *rest]]
    return math.hypot(items[0], items[1]) if len(items) == 2 else maths.norm(iter, items)


def _register_fold(function: Any, start: float) -> None:
    @_form_of(function)
    def of_all(first: Any, rest: Any) -> Any:
        result = start
        for item in [*first, *rest]:
            result = function(result, item)
        return result


def _register_extreme(function: Any) -> None:
    @_form_of(function)
    def of_all(first: Any, rest: Any) -> Any:
        items = [*first, *rest]
        if len(items) == 0:
            raise TypeError("expected at least 1 argument, got 0")
        return function(items[0]) if len(items) == 1 else function(items)


_register_extreme(max)
_register_extreme(min)
_register_fold(math.gcd, 0)
_register_fold(math.lcm, 1)
