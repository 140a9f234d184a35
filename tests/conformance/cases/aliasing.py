"""Views, copies, overlapping arguments and reads around in-place writes."""

import numpy as np

from conformance.inputs import BIG, each, floats, ints
from conformance.oracle import case


def windows(n, first, second):
    base = ints(n + 8)
    return base[first : first + n], base[second : second + n]


def twice(a):
    return a, a


def with_head(a):
    return a, a[:1]


def read_only(a):
    a.flags.writeable = False
    return a


VECTORS = each(lambda n: (ints(n),), 0, 1, 7, BIG)
PAIRS = each(lambda n: (ints(n), ints(n, seed=1)), 0, 1, 7, BIG)
SQUARES = each(lambda n: (ints(n, n),), 0, 1, 5, 401)
OVERLAPS = each(windows, (1, 0, 0), (7, 0, 1), (BIG, 1, 0), (BIG, 0, 3))


@case(*VECTORS)
def overlapping_slice_copy(a):
    a[1:] = a[:-1]
    a[:-2] = a[2:]


@case(*VECTORS)
def overlapping_augmented_assignment(a):
    a[1:] += a[:-1]


@case(*VECTORS)
def reverse_in_place(a):
    a[:] = a[::-1]
    a -= 2 * a[::-1]


@case(*SQUARES)
def add_own_transpose(a):
    a += a.T
    a[:] = np.arange(len(a)) + a.T[::-1]


@case(*each(lambda n: (floats(n),), 0, 2, 7, BIG))
def stencil_onto_itself(a):
    for _ in range(3):
        a[1:-1] = 0.25 * (a[:-2] + a[2:]) + 0.5 * a[1:-1]


@case(*each(lambda n, m: (floats(n, m),), (1, 1), (3, 5), (401, 301)))
def update_by_own_row_and_column(a):
    a /= a[0]
    a -= a[:, :1]


@case(*OVERLAPS)
def loop_over_overlapping_arguments(out, a):
    for i in range(len(a)):
        out[i] = a[i] + 1


@case(*OVERLAPS)
def ufunc_out_overlaps_input(out, a):
    return np.add(a, out, out=out)


@case(lambda: (ints(7), ints(7)), lambda: twice(ints(1)), lambda: twice(ints(BIG)), lambda: (ints(BIG), ints(BIG)))
def same_array_passed_twice(a, b):
    a += 1
    b *= 2
    return a - b


@case(*each(lambda n: tuple(ints(n, 2).T), 0, 1, 7, BIG))
def interleaved_arguments_keep_both_writes(even, odd):
    even += odd
    odd[:] = even * 2


@case(*each(lambda n: with_head(ints(n)), 1, 7, BIG))
def invariant_read_aliases_the_target(a, offset):
    for i in range(len(a)):
        a[i] += offset[0]


@case(*each(lambda n: (floats(n),), 0, 1, 7, BIG))
def value_computed_before_in_place_write(a):
    before = a * 3.0
    a *= a
    return before + 1.0


@case(*each(lambda n: (ints(n, 3),), 1, 7, BIG))
def element_is_a_value_and_row_is_a_view(a):
    element, row, kept = a[0, 0], a[0], a[0].copy()
    a += 100
    return element, row.sum(), kept


@case(*each(lambda n, m: (ints(n, m),), (2, 1), (5, 7), (401, 301)))
def write_through_view_of_view(a):
    inner = a[1:, ::-1].T[::2]
    inner[:, 0] = -1
    inner[::-1][0] *= 3
    return inner, a.sum()


@case(*VECTORS)
def augmented_assignment_mutates_and_plain_rebinds(a):
    b = a
    b += 1
    b = b + 1
    b += 1
    return a, b


@case(*each(lambda n, steps: (ints(n), ints(n, seed=1), steps), (1, 1), (7, 0), (7, 4), (BIG, 3)))
def buffers_swapped_each_step(a, b, steps):
    for _ in range(steps):
        for i in range(1, len(a) - 1):
            b[i] = a[i - 1] - a[i + 1]
        a, b = b, a
    return a


@case(*each(lambda n, steps: (ints(n), steps), (0, 2), (7, 0), (7, 1), (BIG, 3)))
def previous_aliases_current_after_first_step(current, steps):
    previous = np.zeros_like(current)
    for _ in range(steps):
        current[1:] += previous[:-1]
        previous = current
    return previous


@case(*each(lambda n, flag: (ints(n), ints(n, seed=1), flag), (0, True), (7, True), (7, False), (BIG, False)))
def branch_picks_the_array_to_write(a, b, flag):
    target = a if flag else b
    target[::2] = 0
    return a + b, target


@case(*each(lambda n, flag: (ints(n), flag), (1, True), (7, False), (BIG, True), (BIG, False)))
def branch_copies_or_aliases(a, flag):
    work = a
    if flag:
        work = a.copy()
    work += 5
    return work, a.sum()


@case(*each(lambda n, i, j: (ints(3, n), i, j), (0, 0, 1), (1, 1, 1), (7, 0, 2), (BIG, -1, 0)))
def tuple_swap_of_rows_does_not_swap(a, i, j):
    a[i], a[j] = a[j], a[i]


@case(*each(lambda n: (ints(n, 2),), 0, 1, 7, BIG // 2))
def iterated_rows_are_views(a):
    for row in a:
        row[0], row[1] = row[1], row[0] + 1


@case(*VECTORS)
def iteration_sees_writes_ahead(a):
    for i, x in enumerate(a[:-1]):
        a[i + 1] = (x + a[i + 1]) % 97


@case(lambda: (ints(3, 4),), lambda: (ints(4, 3).T,), lambda: (ints(3, 8)[:, ::2],), lambda: (ints(401, 302)[:, 1:],))
def ravel_and_reshape_copy_only_when_they_must(a):
    raveled, reshaped, flattened = a.ravel(), a.reshape(-1), a.flatten()
    raveled[0] = 1000
    reshaped[1] = 2000
    flattened[2] = 3000
    return raveled, reshaped, flattened


@case(*each(lambda n: (ints(n),), 1, 7, BIG))
def no_op_expressions_still_copy(a):
    plus, cast, picked, same = a + 0, a.astype(np.int64), a[np.arange(len(a))], np.asarray(a)
    a[0] = 1000
    return plus, cast, picked, same, a + 0


def bump(v, amount):
    v += amount
    return v[1:]


@case(*PAIRS)
def callee_mutates_and_returns_a_view(a, b):
    tail = bump(a[::-1], b)
    bump(tail, 1)
    return tail


@case(*each(lambda n: (n,), 1, 7, BIG))
def equal_allocations_stay_distinct(n):
    a, b = np.zeros(n), np.zeros(n)
    c = d = np.zeros(n)
    a[0] = 1.0
    c[-1] = 2.0
    return a, b, c, d


@case(*each(lambda n, write: (read_only(ints(n)), write), (1, False), (7, True), (BIG, False)))
def read_only_argument(a, write):
    if write:
        a[::2][0] = 1
    return a * 2
