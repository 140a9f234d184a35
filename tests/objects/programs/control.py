"""`try`, `match`, `nonlocal`, generators and iterators."""

import functools
import itertools
import math
import operator
from collections import deque

import numpy as np

from likeness import example


@example((np.array([1.0, 0.0, -4.0, 9.0]),))
def caught_in_a_loop(a):
    total, failures = 0.0, 0
    for x in a:
        try:
            total += 1
            total += math.sqrt(x) / float(x)
        except ZeroDivisionError:
            failures += 1
            continue
        except ValueError:
            failures += 10
        else:
            total *= 2
        finally:
            total += 100
    return total, failures


@example((np.arange(5.0), 9), (np.arange(5.0), 3))
def writes_before_the_error_stay(a, n):
    log = []
    try:
        for i in range(n):
            log.append(i)
            a[i] += 1
    except IndexError as error:
        return i, log, str(error)
    return -1, log, ""


def _checked(x, log):
    try:
        if x < 0:
            raise ValueError(f"{x} is negative")
        return 10 // x
    finally:
        log.append(x)


@example((2,), (-1,), (0,), messages=False)
def nested_and_raised_again(x):
    log = []
    try:
        try:
            log.append(_checked(x, log))
        except ValueError:
            log.append(-100)
            raise
    except (ValueError, KeyError) as error:
        return log, f"{error}"
    return log


@example((np.eye(2),), (np.zeros((2, 2)),), rounding=True)
def library_error_is_caught(m):
    factor = np.ones((2, 2))
    try:
        factor = np.linalg.cholesky(m)
    except np.linalg.LinAlgError:
        factor *= 0.5
    return factor


@example((["1.5", "x", "2"] * 6,))
def errors_of_containers_are_caught(words):
    seen, total = {}, 0.0
    for word in words:
        try:
            seen[word] += 1
        except KeyError:
            seen[word] = 1
        try:
            total += float(word)
        except ValueError:
            total -= 1
    return seen, total


@example((6,))
def matching(n):
    out = []
    for k in range(n):
        match (k % 3, "ab"[k % 2]):
            case (0, letter):
                out.append(letter)
            case (1 | 2 as rest, "a") if rest > 1:
                out.append(rest)
            case _:
                out.append(None)
    match out:
        case [str(first), *others]:
            return first, others


@example((5,))
def nonlocal_names(n):
    calls, best = 0, -1.0

    def visit(depth):
        nonlocal calls, best
        calls += 1
        best = max(best, depth / 2)
        if depth < n:
            visit(depth + 1)
            visit(depth + 2)

    def counter():
        count = 0

        def step():
            nonlocal count
            count += 1
            return count

        return step

    visit(0)
    tick = counter()
    late = [lambda: k for k in range(n)]  # noqa: B023
    return calls, best, [tick() for _ in range(n)], [f() for f in late]


def _windows(a, width):
    for start in range(len(a) - width + 1):
        if a[start] < 0:
            return
        yield a[start : start + width]


def _fibonacci():
    a, b = 0, 1
    while True:
        yield a
        a, b = b, a + b


@example((np.array([1.0, 2, 3, -1, 5, 6]), 2))
def generators(a, width):
    numbers = _fibonacci()
    first = [next(numbers) for _ in range(width + 3)]
    sums = [(w.sum(), f) for w, f in zip(_windows(a, width), numbers, strict=False)]
    lazy = (x * width for x in a if x > 1)
    return first, sums, next(numbers), next(lazy), list(lazy), next(lazy, None)


@example((4,))
def iterators_are_used_up(n):
    pairs, items = enumerate(range(n, 0, -1)), iter([1, 2, 3, 4, 5])
    head = next(pairs)
    return head, list(pairs), list(pairs), list(zip(items, items, strict=False))


@example((5,))
def functional(n):
    odd = list(filter(lambda x: x % 2, map(operator.mul, range(n), itertools.count(1))))
    return (
        odd,
        functools.reduce(lambda a, b: a * 2 + b, range(n)),
        list(itertools.accumulate(range(n))),
        list(itertools.islice(itertools.cycle("ab"), 1, n)),
        list(itertools.chain(range(n), [0.5])),
        sorted([(1, n), (2, 0)], key=operator.itemgetter(1)),
    )


@example((4, 2))
def combinatorics(n, r):
    return (
        list(itertools.combinations(range(n), 2)),
        list(itertools.permutations(range(n), r)),
        [a * b for a, b in itertools.product(range(n), (1, 2))],
        [(key, len(list(group))) for key, group in itertools.groupby(range(9), lambda k: k // n)],
        list(itertools.pairwise(range(n))),
        list(itertools.zip_longest(range(n), "ab")),
    )


class Countdown:
    def __init__(self, n):
        self.n = n

    def __iter__(self):
        return self

    def __next__(self):
        if self.n == 0:
            raise StopIteration
        self.n -= 1
        return self.n


@example((4,))
def iterator_of_the_users(n):
    return list(Countdown(n))


@example((60,), (3,))
def memoized(n):
    calls = []

    @functools.cache
    def fibonacci(k):
        return k if k < 2 else fibonacci(k - 1) + fibonacci(k - 2)

    @functools.lru_cache(maxsize=2)
    def noted(a, b):
        calls.append(a)
        return a * b

    return fibonacci(n), [noted(k * k % 5, 2) for k in range(n)], calls


@functools.cache
def ways(steps):
    return 1 if steps < 2 else ways(steps - 1) + ways(steps - 2)


@example((40,))
def a_cache_that_outlives_the_call(n):
    return [ways(k) for k in range(n, n + 3)]


def paths_from(path, depth):
    return [path] if depth == 0 else [found for step in range(2) for found in paths_from((*path, step), depth - 1)]


@example((3,))
def tuples_that_grow(n):
    trail = (0,)
    for k in range(n):
        trail += (k,)
    return trail, paths_from((7,), n), max(0, *trail)


def steps_of(spans):
    for span in spans:
        yield from span


@example((10, 4))
def ranges_as_values(n, width):
    spans = [range(start, min(start + width, n)) for start in range(0, n, width)]
    return list(steps_of(spans)), len(range(n) if width > 3 else range(n, 0, -3))


@example((3, [3] * 20))
def a_generators_array_under_try(n, pool):
    pairs = [(n, n)]
    try:
        pairs.extend(itertools.product([n], pool))
    except LookupError:
        return None
    return pairs


def runs(xs):
    i = 0
    while i < len(xs):
        j = i + 1
        while j < len(xs) and xs[j] == xs[i]:
            j += 1
        yield j - i
        i = j


def backwards_from(n, depth):
    return backwards_from(n + 1, depth - 1) if depth else reversed([k * k for k in range(n)])


@example(([1, 1, 2, 3, 3, 3] * 4, 2))
def counters_in_a_generator_and_an_iterator_from_a_callee(xs, depth):
    return list(runs(xs)), list(backwards_from(20, depth))


@example(({"a": 1}, "b" * 20, 3))
def the_texts_of_caught_errors(table, name, number):
    texts = []
    for attempt in range(4):
        try:
            if attempt == 3:
                raise ValueError(f"it's {number}")
            texts.append(str(table[name] if attempt == 0 else table["it"] if attempt == 1 else {0: 0}[number]))
        except (KeyError, ValueError) as error:
            print(repr(error))
            texts.append(str(error))
    return texts


@example((4,), (5,))
def a_try_in_the_else_of_another(n):
    log = [n]
    try:
        log.append(1)
    except KeyError:
        pass
    else:
        try:
            log.append(7 // (n % 2))
        except ArithmeticError:
            log.append(-1)
    return log


@example((1,))
def return_under_try_in_finally(k):
    try:
        k += 1
    finally:
        try:
            return k  # noqa: B012
        except KeyError:
            pass


@example((12,))
def groups_are_read_as_they_are_used(n):
    numbers, firsts = iter(range(n)), []
    for label, group in itertools.groupby(numbers, lambda k: k // 3):
        firsts.append((label, next(group)))
        if label == 1:
            break
    return firsts, list(numbers), [(k, list(g)) for k, g in list(itertools.groupby("aabc"))]


@example(([5], 0), ([5], 1), ([5, 0], 1))
def names_that_a_failed_statement_has_assigned(items, k):
    first = second = third = fourth = -1
    seen = []
    try:
        first, items[k] = 7, items[-1]
    except IndexError:
        seen.append(first)
    try:
        second = items[k + 1] = 8
    except IndexError:
        seen.append(second)
    try:
        seen.append((third := k + 2) // items[k])
    except (IndexError, ZeroDivisionError):
        seen.append(third)
    try:
        for fourth, (_, _) in enumerate([[1, 2], items]):
            seen.append(fourth)
    except ValueError:
        seen.append(-fourth)
    return seen


@example(*((change, size) for change in range(6) for size in (1, 2)))
def a_deque_that_changes_and_keeps_its_length(change, size):
    line, seen = deque(range(size)), []
    for is_backwards in (False, True):
        try:
            for item in reversed(line) if is_backwards else iter(line):
                seen.append(item)
                if change == 0:
                    line.rotate(size)
                elif change == 1:
                    line.append(line.pop())
                elif change == 2:
                    line.appendleft(line.popleft())
                elif change == 3:
                    line.reverse()
                elif change == 4:
                    del line[0]
                    line.insert(0, 9)
                else:
                    line[0] = 4
        except RuntimeError:
            seen.append(-1)
    return seen


@example((deque([1, 2]), 0), (deque([1, 2]), 1), (deque([1, 2]), 2), (deque([1]), 1))
def a_deque_that_is_rotated_in_full(line, way):
    if way == 0:
        for _ in line:
            line.rotate(100)
    elif way == 1:
        for _ in reversed(line):
            line.rotate(100)
    else:
        items = iter(line)
        line.rotate(100)
        next(items)
