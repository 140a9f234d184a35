"""`filter`, `functools.reduce`, `itertools` and what else takes or gives an iterable."""

import collections
import copy
import functools
import itertools
import operator
from typing import Any

import numpy as np

from prong.compiler.frontend.library.common.words import by_cases, method
from prong.compiler.frontend.library.python.classes import copy_of_instance
from prong.compiler.frontend.library.python.cursors import Cursor
from prong.compiler.frontend.library.python.operators import is_same_item
from prong.compiler.frontend.values.context import Context
from prong.compiler.frontend.values.intrinsics import DONE, advance, not_done
from prong.compiler.frontend.values.model import Method, Static, StaticTuple, Value

_NOTHING: Any = type("nothing", (), {})


@method(filter)
def filter_(function: Any, iterable: Any, /) -> Any:
    for item in iterable:
        if item if function is None else function(item):
            yield item


@method(itertools.filterfalse)
def filter_false(function: Any, iterable: Any, /) -> Any:
    for item in iterable:
        if not (item if function is None else function(item)):
            yield item


@method(functools.reduce)
def reduce(function: Any, iterable: Any, initial: Any = _NOTHING, /) -> Any:
    if initial is not _NOTHING:
        for item in iterable:
            initial = function(initial, item)
        return initial
    items = iter(iterable)
    first = advance(items)
    if first is DONE:
        raise TypeError("reduce() of empty iterable with no initial value")
    return reduce(function, items, not_done(first))


@method(itertools.count)
def count(start: Any = 0, step: Any = 1) -> Any:
    while True:
        yield start
        start = start + step


@method(itertools.repeat)
def repeat(object: Any, times: Any = None) -> Any:
    while times is None or times > 0:
        yield object
        times = None if times is None else times - 1


@method(itertools.cycle)
def cycle(iterable: Any, /) -> Any:
    saved = []
    for item in iterable:
        saved.append(item)
        yield item
    while saved:
        yield from saved


@method(itertools.chain)
def chain(*iterables: Any) -> Any:
    if len(iterables) == 0:
        return iter(())
    return iter(iterables[0]) if len(iterables) == 1 else _both(iter(iterables[0]), chain(*iterables[1:]))


def _both(first: Any, second: Any) -> Any:
    yield from first
    yield from second


@method(itertools.chain.from_iterable)
def flattened(iterables: Any, /) -> Any:
    for iterable in iterables:
        yield from iterable


@method(itertools.islice)
def islice(iterable: Any, first: Any, stop: Any = _NOTHING, step: Any = None, /) -> Any:
    start, stop = (0, first) if stop is _NOTHING else (0 if first is None else first, stop)
    if start < 0 or (stop is not None and stop < 0) or (step is not None and step < 1):
        raise ValueError("Indices for islice() must be None or an integer: 0 <= x <= sys.maxsize.")
    return _some(iter(iterable), operator.index(start), stop, 1 if step is None else operator.index(step))


def _some(items: Any, wanted: int, stop: Any, step: int) -> Any:
    taken = 0
    while stop is None or taken < stop or taken < wanted:
        item = advance(items)
        if item is DONE:
            return
        taken += 1
        if taken > wanted:
            wanted = wanted + step if stop is None else min(wanted + step, stop)
            yield not_done(item)


@method(itertools.accumulate)
def accumulate(iterable: Any, func: Any = None, *, initial: Any = None) -> Any:
    has_any = initial is not None
    if initial is not None:
        total = initial
        yield total
    for item in iterable:
        total, has_any = item if not has_any else total + item if func is None else func(total, item), True
        yield total


@method(itertools.pairwise)
def pairwise(iterable: Any, /) -> Any:
    has_any = False
    for item in iterable:
        if has_any:
            yield last, item  # type: ignore[has-type]  # noqa: F821
        last, has_any = item, True  # noqa: F841


@method(itertools.takewhile)
def take_while(predicate: Any, iterable: Any, /) -> Any:
    for item in iterable:
        if not predicate(item):
            return
        yield item


@method(itertools.dropwhile)
def drop_while(predicate: Any, iterable: Any, /) -> Any:
    has_started = False
    for item in iterable:
        if has_started or not predicate(item):
            has_started = True
            yield item


@method(itertools.starmap)
def star_map(function: Any, iterable: Any, /) -> Any:
    for arguments in iterable:
        yield function(*arguments)


@method(itertools.compress)
def compress(data: Any, selectors: Any) -> Any:
    for item, is_chosen in zip(data, selectors):  # noqa: B905 - as Python's
        if is_chosen:
            yield item


@method(itertools.zip_longest)
def zip_longest(*iterables: Any, fillvalue: Any = None) -> Any:
    return _longest(tuple([iter(iterable) for iterable in iterables]), fillvalue)


def _longest(iterators: Any, filler: Any) -> Any:
    while True:
        items = tuple([advance(iterator) for iterator in iterators])
        if all(item is DONE for item in items):
            return
        yield tuple([filler if item is DONE else not_done(item) for item in items])


@method(itertools.groupby)
def group_by(iterable: Any, key: Any = None) -> Any:
    return _Groups(iter(iterable), key)


class _Groups(Cursor):
    """It holds at most one item, which has been read and which no group has given yet."""

    label: Any
    current: Any  # the label of the last group

    def __init__(self, items: Any, key: Any) -> None:
        self.items, self.key, self.has_item, self.has_group, self.turn = items, key, False, False, 0

    def read(self) -> bool:
        item = advance(self.items)
        if item is DONE:
            return False
        key = self.key
        self.label = not_done(item) if key is None else key(not_done(item))
        self.item, self.has_item = not_done(item), True
        return True

    def advance(self) -> Any:
        self.turn += 1
        while not self.has_item or (self.has_group and is_same_item(self.current, self.label)):
            if not self.read():
                return DONE
        self.current, self.has_group = self.label, True
        return self.label, _Group(self)


class _Group(Cursor):
    def __init__(self, groups: _Groups) -> None:
        self.groups, self.turn = groups, groups.turn

    def advance(self) -> Any:
        groups = self.groups
        if self.turn != groups.turn or not (groups.has_item or groups.read()):
            return DONE
        if not is_same_item(groups.current, groups.label):
            return DONE
        groups.has_item = False
        return groups.item


def _copied(iterable: Any) -> Any:
    items: list[Any] = []
    items.extend(iterable)
    return items


def _chosen(pool: Any, positions: Any, count: int) -> Any:
    return tuple([pool[positions[k]] for k in range(count)])


@method(itertools.product)
def product(*iterables: Any, repeat: int = 1) -> Any:
    pools = tuple([_copied(iterable) for iterable in iterables])
    if len(pools) == 1:
        return _powers(pools[0], repeat)
    return _products(pools * repeat)


def _products(pools: Any) -> Any:
    positions, goes_on = np.zeros(len(pools), np.intp), all(len(pool) > 0 for pool in pools)
    while goes_on:
        yield tuple([pool[positions[k]] for k, pool in enumerate(pools)])
        goes_on = False
        for k, pool in reversed(tuple(enumerate(pools))):
            if not goes_on:
                goes_on = positions[k] + 1 < len(pool)
                positions[k] = positions[k] + 1 if goes_on else 0


def _powers(pool: Any, r: int) -> Any:
    positions, k = np.zeros(r, np.intp), 0 if len(pool) or not r else -1
    while k >= 0:
        yield _chosen(pool, positions, r)
        k = r - 1
        while k >= 0 and positions[k] == len(pool) - 1:
            positions[k], k = 0, k - 1
        if k >= 0:
            positions[k] += 1


@method(itertools.combinations)
def combinations(iterable: Any, r: int) -> Any:
    return _combinations(_copied(iterable), r, 1)


@method(itertools.combinations_with_replacement)
def combinations_with_replacement(iterable: Any, r: int) -> Any:
    return _combinations(_copied(iterable), r, 0)


def _combinations(pool: Any, r: int, gap: int) -> Any:
    """Each position is at least `gap` after the one before."""
    if r < 0:
        raise ValueError("r must be non-negative")
    positions, k = np.arange(r) * gap, 0 if r == 0 or (r - 1) * gap < len(pool) else -1
    while k >= 0:
        yield _chosen(pool, positions, r)
        k = r - 1
        while k >= 0 and positions[k] == len(pool) - 1 - (r - 1 - k) * gap:
            k -= 1
        if k >= 0:
            positions[k] += 1
            for later in range(k + 1, r):
                positions[later] = positions[later - 1] + gap


@method(itertools.permutations)
def permutations(iterable: Any, r: Any = None) -> Any:
    pool = _copied(iterable)
    return _permutations(
        pool, (len(iterable) if isinstance(iterable, (tuple, list, range)) else len(pool)) if r is None else r
    )


def _permutations(pool: Any, r: int) -> Any:
    """In lexicographic order: with the unused positions falling, the next permutation of all is the next of these."""
    n = len(pool)
    positions, k = np.arange(n), 0 if r <= n else -1
    while k >= 0:
        yield _chosen(pool, positions, r)
        _turn_round(positions, r)
        k = n - 2
        while k >= 0 and positions[k] > positions[k + 1]:
            k -= 1
        if k >= 0:
            other = n - 1
            while positions[other] < positions[k]:
                other -= 1
            positions[k], positions[other] = positions[other], positions[k]
            _turn_round(positions, k + 1)


def _turn_round(positions: Any, start: int) -> None:
    for k in range((len(positions) - start) // 2):
        positions[start + k], positions[-1 - k] = positions[-1 - k], positions[start + k]


@by_cases
def _bound(context: Context, function: Static, first: Value) -> Value:
    return Method(first, function)


@method(operator.itemgetter)
def item_getter(*keys: Any) -> Any:
    return _bound(_items_of, keys)


def _items_of(keys: Any, container: Any) -> Any:
    return container[keys[0]] if len(keys) == 1 else tuple([container[key] for key in keys])


@method(operator.attrgetter)
def attribute_getter(*names: str) -> Any:
    return _bound(_attributes_of, names)


def _attributes_of(names: Any, owner: Any) -> Any:
    return _at_path(owner, names[0]) if len(names) == 1 else tuple([_at_path(owner, name) for name in names])


def _at_path(owner: Any, path: str) -> Any:
    name, _, rest = path.partition(".")
    return _at_path(getattr(owner, name), rest) if rest else getattr(owner, name)


@by_cases
def _with_arguments(context: Context, function: Value, arguments: StaticTuple) -> Value:
    return functools.reduce(lambda inner, argument: Method(argument, inner), arguments.items, function)


@method(functools.partial)
def partial(function: Any, /, *args: Any, **keywords: Any) -> Any:
    return _bound(_call_with, (function, args, keywords)) if keywords else _with_arguments(function, args)


def _call_with(given: Any, /, *args: Any, **keywords: Any) -> Any:
    return given[0](*given[1], *args, **{**given[2], **keywords})


@method(operator.getitem)
def get_item(container: Any, key: Any, /) -> Any:
    return container[key]


@method(copy.copy)
def shallow_copy(x: Any) -> Any:
    if isinstance(x, (list, dict, set, bytearray, collections.deque)):
        return x.copy()
    return x.copy("K") if isinstance(x, np.ndarray) else copy_of_instance(x)
