"""Lists, deques, heaps and what NumPy makes of them."""

import array
import bisect
import heapq
import itertools
import math
import statistics
from collections import deque

import numpy as np

from likeness import example


@example((0,), (1,), (700,))
def grown(n):
    squares = []
    for i in range(n):
        squares.append(i * i)
    return squares, len(squares), sum(squares)


@example((0,), (9,))
def repeated_and_written(n):
    ways = [0] * (n + 1)
    ways[0] = 1
    for i in range(1, n + 1):
        ways[i] += 2 * ways[i - 1]
    return ways[-1], ways[1:-1:2], ways[::-1]


@example((3, 4), (0, 2))
def rows_that_are_one_list(n, m):
    same, apart = [[0] * m] * n, [[0.0] * m for _ in range(n)]
    for i in range(n):
        same[i][i] = i + 1
        apart[i][i] = i / 2
    return same, apart


@example(([1.0, 2.0, 3.0], 2.0), ([], 1.0), ([1, 2.5] * 40, 3))
def argument_changed(values, factor):
    for i in range(len(values)):
        values[i] *= factor
    values.append(None)


@example(([[1], [2, 3]], 1), ([[1], [2, 3]], 2))
def argument_changed_before_an_error(rows, k):
    rows[0].append(7)
    rows.append(rows[k])
    return rows


_shared = [1, 2]


@example((_shared, _shared), ([1, 2], [1, 2]))
def one_list_passed_twice(a, b):
    a.append(3)
    return len(b), a is b


@example((6,), (2,))
def methods(n):
    a = list(range(n))
    a.insert(1, 9)
    a.extend(a)
    a.remove(9)
    a[1:3] = [7, 7, 7]
    del a[0], a[::3]
    a += (4, 5)
    a.reverse()
    return a.pop(), a.pop(0), a.pop(1), a.index(7), a.count(7), 5 in a, a + [1], a * 2, a == a[:], a < [9]  # noqa: RUF005


@example((0,), (5,))
def errors(n):
    a = list(range(n))
    return a.pop() + a[n]


@example((np.array([3.0, -1, 2, 0.0, -0.0, 7, 2] * 5),), (np.zeros(0),))
def sorted_stably(x):
    pairs = [(v, k) for k, v in enumerate(x.tolist())]
    by_size = sorted(pairs, key=lambda pair: abs(pair[0]), reverse=True)
    pairs.sort()
    return by_size, pairs, sorted(x), max(pairs, key=lambda p: -p[1], default=None)


@example((30,), (1,))
def comprehensions(n):
    primes = [p for p in range(2, n) if all(p % d for d in range(2, p))]
    first, *middle, last = [0, *primes, n]
    return [(a, b) for a in primes for b in primes if a + b == 16], first, middle, last, tuple(primes)


@example((5,))
def changed_while_iterated(n):
    pending = [n]
    for item in pending:
        if item > 0:
            pending.append(item - 2)
    return pending


@example((np.arange(6.0), 2), (np.arange(6.0), 9))
def made_arrays(a, limit):
    times, rows, where = [0], [], []
    for k, x in enumerate(a):
        if x > limit:
            times.append(x)
            rows.append(a[:2] * x)
            where.append(k)
    return np.array(times), np.array(rows), np.array(where), a[where], np.array(where, float), np.mean(times)


@example((np.arange(4.0), 3))
def joined_arrays(a, n):
    parts = [a[:k] + k for k in range(n + 1)]
    return (
        np.concatenate(parts),
        np.hstack(parts),
        np.vstack([p * 2 for p in [a] * n]),
        np.array([[k, 0.5] for k in range(n)]),
    )


@example((np.arange(3.0), 4))
def arrays_keep_their_identity(a, n):
    u, history = np.zeros(3), []
    for _ in range(n):
        history.append(u)
        history.append(u.copy())
        u += a
    history[1][0] = 5
    history.append(a)
    history[-1] *= 2
    return history


@example((40,))
def heap_and_bisect(n):
    heap, ordered = [], []
    for i in range(n):
        heapq.heappush(heap, (i * 37 % 11, str(i)))
        bisect.insort(ordered, i * 7 % 13)
    taken = [heapq.heappop(heap) for _ in range(9)]
    heapq.heapify(ordered)
    return taken, heapq.heapreplace(heap, (5, "x")), heap, heapq.nlargest(3, ordered), bisect.bisect_left(ordered, 4)


@example((20,))
def deques(n):
    both, window = deque([1]), deque(maxlen=3)
    for i in range(n):
        both.appendleft(i) if i % 3 else both.append(both.popleft())
        window.append(i / 2)
    both.rotate(4)
    return both, window, sum(window), both[2], both.pop()


@example((array.array("f", [1.0, 2.0]),), (array.array("B", [1, 200]),))
def standard_arrays(values):
    values.append(3)
    own = array.array("d", values)
    own[0] = 1 / 3
    return own, values[0] + values[1]


def _merge_sort(a):
    if len(a) < 2:
        return a
    left, right, out = _merge_sort(a[: len(a) // 2]), _merge_sort(a[len(a) // 2 :]), []
    while left and right:
        out.append((left if left[0] <= right[0] else right).pop(0))
    return out + left + right


@example(([5, 3, 9, 1, 1, 8] * 4,))
def recursion_over_lists(a):
    return _merge_sort(a)


@example((4,), (0,))
def starred_rows(n):
    rows = [[i * j for j in range(n + i)] for i in range(n)]
    pairs = [(k, str(k)) for k in range(n)]
    found = list(zip(*rows)), list(itertools.chain(*rows)), list(itertools.product(*rows[:2]))
    numbers, names = zip(*pairs)
    return found, numbers, names


@example(([3.0, 1.0, 3.0, 8.0, 4.0, 1.5, 2.0, 7.0, 0.0, 1.0],))
def averages(xs):
    return statistics.fmean(xs), statistics.median(xs), statistics.median_low(xs), statistics.mode(xs)


@example((6,), (1,))
def assigned_in_a_comprehension(n):
    last = -1
    kept = [last for k in range(n) if (last := k * k) % 2]
    return kept, last, any((found := k) > 2 for k in range(n)) and found


@example(([0.1, 0.7, 1e9, -1e9, 0.3, 2.5, 1 / 3, 8.0, 9.0],), ([3, 4, 8, 1, 1, 1, 1, 1, 7],), rounding=True)
def means_and_deviations(xs):
    return statistics.mean(xs), statistics.stdev(xs), statistics.pstdev(xs[:2])


def weighed(a, b, c=10):
    return a + 2 * b + 3 * c


@example((2,), (3,), (4,), messages=False)
def starred_arguments(n):
    return weighed(*[k + 1 for k in range(n)])


@example((3,), (4,))
def deque_changed_in_its_loop(n):
    queue = deque(range(n))
    for _ in queue:
        if n % 2:
            queue.pop()
    return queue


@example((5,))
def array_of_what_is_left(n):
    items = [k * 0.5 if k else None for k in range(n)]
    return np.array(items[1:])


@example((np.linspace(-1, 1, 1500), 0.25), (np.linspace(-1, 1, 1500), 2.0))
def appends_with_their_places(a, limit):
    roots, squares, pairs = [0.5], [], []
    for x in a:
        if x > limit:
            roots.append(math.sqrt(x))
    for k in range(len(a)):
        square = a[k] * a[k]
        squares.append(square)
        pairs.append((k, square))
    return roots, squares, pairs[::100], [k for k in range(len(a)) if a[k] < -limit]


@example((np.arange(1500.0),))
def appends_that_are_looked_at(a):
    lengths = []
    alias = lengths
    for x in a:
        lengths.append(len(alias) + x)
    kept = []
    for x in a:
        if x > 3 * len(lengths) - 4000:
            kept.append(a[0])
            a[0] += 1
    return lengths, kept


@example((4,))
def a_square_of_a_lists_length(n):
    return np.diag([4.0] * (n - 2) + [0, 0]) @ np.arange(n)


@example(([1, 2, 3] * 10,))
def an_array_added_to_a_list(items):
    alias = items
    alias += np.arange(30.0)
    return alias, items


@example(([3, 1, 2, 1] * 5,))
def a_key_that_looks_at_the_list(given):
    items = [x + 1 for x in given]
    by_count = sorted(items, key=items.count)
    items.sort(key=lambda x: items.count(x) or -x)
    try:
        items.sort(key=lambda x: items[0])
    except IndexError:
        return by_count, items
    return None


@example(([3, 1, 2] * 7,))
def iterators_over_a_list_that_then_shrinks(items):
    return sum(reversed(items), items.pop()), max(enumerate(items), default=(0, items.pop())), sum(items, items.pop())


@example((2.5,))
def a_float_that_is_not_there(x):
    return [0.5 * k for k in range(3)].index(x)


@example((5,))
def joined_along_any_axis(n):
    parts = [np.full((2, 3), k) for k in range(n) if k != 1]
    return np.concatenate(parts, dtype=float, axis=1), np.concatenate(parts, axis=None)


@example((np.sin(np.arange(180.0)).reshape(20, 9),), (np.array([[1e300, 1e300, 3.0], [1e-320, 0, 3e-320], [0, 0, 0]]),))
def long_distances(rows):
    origin = np.zeros(rows.shape[1])
    return [(math.hypot(*row.tolist()), math.dist(row, origin), math.hypot(row[0], row[1], row[2])) for row in rows]


@example((5, (9, 2.5)), (5, (1, 0.5)))
def place_of_a_pair(n, pair):
    return [(k, k / 2) for k in range(n)].index(pair)
