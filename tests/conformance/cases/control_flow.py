"""Branches, loop exits, guards, calls and the order of evaluation."""

import numpy as np

from conformance.inputs import BIG, each, floats, ints
from conformance.oracle import case

LIMIT = 20
WEIGHTS = (3, -1, 4)
TABLE = np.array([2, 3, 5, 7, 11])


@case(lambda: (0, 10, 3), lambda: (10, -1, -4), lambda: (5, 5, -1), lambda: (0, 4, 0))
def range_with_run_time_step(start, stop, step):
    digest = 0
    for i in range(start, stop, step):
        digest = digest * 31 + i + 1
    return digest


@case(*each(lambda n: (n,), 0, 1, -3, BIG))
def loop_variable_after_loop(n):
    i = -99
    total = 0
    for i in range(0, n, 3):
        total += i
    return i, total


@case(*each(lambda n: (n,), 0, 1, 9))
def range_bounds_are_read_once(n):
    trips = 0
    for i in range(n):
        n += 2
        i += 5
        trips += i
    return trips, n


@case(*each(lambda n, key: (ints(n), key), (0, 1), (1, 35), (9, -20), (BIG, 777)))
def for_else_runs_without_break(a, key):
    for i in range(len(a)):
        if a[i] == key:
            where = i
            break
    else:
        where = -1
    return where


@case(*each(lambda n: (n,), 1, 2, 40))
def inner_else_continues_outer_loop(n):
    found = 0
    for k in range(2, n + 1):
        d = 2
        while d * d <= k:
            if k % d == 0:
                break
            d += 1
        else:
            found += k
            continue
        if k > 30:
            break
    return found


@case(*each(lambda n: (ints(n), np.zeros(n, np.int64)), 0, 1, 7, BIG))
def store_before_continue(a, out):
    for i in range(len(a)):
        if a[i] < 0:
            out[i] = -1
            continue
        out[i] = a[i] * 2


@case(*each(lambda n, m: (ints(n, m),), (0, 3), (1, 1), (3, 0), (7, 9)))
def return_from_nested_loops_keeps_writes(a):
    for i in range(a.shape[0]):
        for j in range(a.shape[1]):
            if a[i, j] > 44:
                return i, j
            a[i, j] = 0
    return -1, -1


@case(*each(lambda n, i: (ints(n), i), (0, 0), (3, 2), (3, 3), (3, 10**12)))
def short_circuit_guards_a_read(a, i):
    return i < len(a) and a[i] > 0, i >= len(a) or a[i] < 0, a[i] if i < len(a) else 0


@case(lambda: (0, 5), lambda: (3, 0), lambda: (-2, 7))
def and_or_give_an_operand(a, b):
    return a or b, a and b, (a and b) or 9, a and b // a


def take_next(counter):
    counter[0] += 1
    return counter[0]


@case(*each(lambda k: (np.array([k]),), -5, 0, 2, 9))
def chained_comparison_evaluates_middle_once(counter):
    return 0 < take_next(counter) < 5 < take_next(counter) + 2


@case(*each(lambda k: (np.array([k]), np.zeros(9, np.int64)), -1, 0, 1))
def operands_evaluate_left_to_right(counter, out):
    out[take_next(counter)] = take_next(counter)
    out[take_next(counter)] += 10
    return counter[0] * 100 + take_next(counter) * 10 + counter[0]


@case(lambda: (np.array([2, 0, 1]), 0), lambda: (np.array([0]), 0), lambda: (np.array([1, 2, 0]), -1))
def tuple_targets_assign_left_to_right(a, i):
    i, a[i] = int(a[i]), 7
    x, (y, z) = i, (a[0], a[-1])
    return x, y, z


@case(*each(lambda n, m: (ints(n), ints(m, seed=1)), (0, 3), (1, 1), (7, 4), (4, 7)))
def zip_stops_at_shortest(a, b):
    total = 0
    for k, (x, y) in enumerate(zip(a, b), 1):
        total += k * x * y
    return total


@case(lambda: (ints(3), 1), lambda: (ints(0), 1), lambda: (ints(3), -1), lambda: (ints(3), 7))
def raise_and_assert(a, k):
    assert len(a) > 0, "empty"
    if k < 0:
        raise ValueError("negative")
    if k > 5:
        raise NotImplementedError
    return a[k]


@case(*each(lambda n: (ints(n), 3), 0, 1, 5))
def closure_sees_later_rebinding(a, scale):
    def scaled(x):
        return x * scale

    first = scaled(a)
    scale += 1
    return first, scaled(a)


def affine(x, scale=2, *, shift=1):
    return x * scale + shift


@case(lambda: (ints(5),), lambda: (floats(1), 3), lambda: (4, 0.5))
def default_and_keyword_arguments(x, scale=10):
    return affine(x), affine(x, shift=scale), affine(shift=0, scale=scale, x=x)


@case(lambda: (ints(5), None), lambda: (ints(5), ints(5, seed=1)), lambda: (ints(0), None))
def optional_argument(a, out):
    if out is None:
        out = np.zeros_like(a)
    out += a
    return out


@case(*each(lambda n: (ints(n),), 0, 1, 9))
def module_constants(a):
    total = 0
    for i in range(len(a)):
        total += min(a[i], LIMIT) * WEIGHTS[i % 3] + TABLE[i % len(TABLE)]
    return total


@case(*each(lambda n: (ints(n),), 0, 1, 9, BIG))
def generator_expressions(a):
    x = 5
    return sum(x * x for x in a if x > 0), any(x > 48 for x in a), all(a[i] > 0 for i in range(len(a))), x


@case(lambda: (np.array([0, 4, 0]), 9), lambda: (np.array([0]), 1), lambda: (np.array([0, 0]), 3))
def any_stops_before_a_bad_read(a, n):
    return any(a[i] > 0 for i in range(n))


@case(lambda: (np.array([3]),), lambda: (np.array([0]),), lambda: (np.array([1, 2]),))
def truth_of_an_array(a):
    if a > 0:
        return 1
    return 0
