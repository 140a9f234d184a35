"""Loops that may run in parallel, and loops that only look as if they may."""

import numpy as np

from conformance.inputs import BIG, each, floats, ints, planted
from conformance.oracle import case

VECTORS = each(lambda n: (ints(n),), 0, 1, 7, BIG)
PAIRS = each(lambda n: (ints(n), ints(n, seed=1)), 0, 1, 7, BIG)
GRIDS = each(lambda n, m: (ints(n, m),), (0, 3), (1, 1), (5, 7), (331, 307))


@case(*each(lambda n: (floats(n + 2, dtype=np.float32)[1:-1], floats(n, seed=1, dtype=np.float32)), 0, 1, 17, BIG))
def independent_loop_stays_inside_its_view(y, x):
    for i in range(len(y)):
        y[i] = 0.1 * x[i] + y[i]


@case(*VECTORS)
def prefix_sum_in_place(a):
    for i in range(1, len(a)):
        a[i] += a[i - 1]


@case(*VECTORS)
def reads_ahead_of_the_write(a):
    for i in range(len(a) - 1):
        a[i] = a[i + 1] * 2


@case(*each(lambda n, k: (ints(n), k), (7, 0), (BIG, 3), (BIG, -1), (BIG, BIG // 2)))
def dependence_at_run_time_distance(a, k):
    for i in range(max(k, 0), len(a) + min(k, 0)):
        a[i] = a[i - k] + 1


@case(*each(lambda n: (floats(n),), 0, 1, 7, BIG))
def backward_recurrence(a):
    for i in range(len(a) - 2, -1, -1):
        a[i] = a[i] / (1.0 + a[i + 1])


@case(*PAIRS)
def first_iteration_reads_last_element(a, b):
    for i in range(len(a)):
        b[i] = a[i - 1] - a[i]


@case(*VECTORS)
def negative_and_positive_indices_meet(a):
    for i in range(-len(a), len(a)):
        a[i] = a[i] * 2 + i


@case(*each(lambda n: (ints(n, low=0, high=13), ints(n, seed=1)), 0, 1, 7, BIG))
def histogram_with_collisions(bins, weights):
    counts, last = np.zeros(13, np.int64), np.full(13, -1)
    for i in range(len(bins)):
        counts[bins[i]] += weights[i]
        last[bins[i]] = i
    return counts, last


@case(*VECTORS)
def two_iterations_write_one_cell(a):
    out = np.zeros(len(a) // 2 + 1, np.int64)
    for i in range(len(a)):
        out[i // 2] = out[i // 2] * 3 + a[i]
    return out


@case(*PAIRS)
def running_total_is_also_read(a, out):
    total = 0
    for i in range(len(a)):
        out[i] = total
        total += a[i]
    return total


@case(*PAIRS)
def conditionally_updated_scalar_is_carried(a, out):
    held = np.int64(-1)
    for i in range(len(a)):
        if a[i] > 47:
            held = a[i] + i
        out[i] = held
    return held


@case(*PAIRS)
def private_temporary_keeps_last_value(a, out):
    t = np.int64(0)
    for i in range(len(a)):
        t = a[i] * 3
        out[i] = t + 1
    return t


@case(*VECTORS)
def compaction_in_place(a):
    kept = 0
    for i in range(len(a)):
        if a[i] % 3 == 0:
            a[kept] = a[i]
            kept += 1
    return a[:kept]


@case(*each(lambda n, *at: (planted(ints(n), 99, *at),), (0,), (1, 0), (BIG,), (BIG, 30_001, 60_000, BIG - 1)))
def no_writes_after_break(a):
    stop = -1
    for i in range(len(a)):
        if a[i] == 99:
            stop = i
            break
        a[i] = -a[i]
    return stop


@case(*each(lambda n: (floats(n), floats(n, seed=1)), 0, 1, 7, BIG), rounding=True)
def several_reductions_at_once(a, b):
    dot, down, product, count = 5.0, 0.0, 2.0, 0
    for i in range(len(a)):
        dot += a[i] * b[i]
        down -= a[i]
        if a[i] > b[i]:
            product *= 1.0 + 1e-6 * a[i]
            count += 1
    return dot, down, product, count


@case(*VECTORS)
def updates_that_are_not_reductions(a):
    flip, mixed = 0, 1
    for x in a:
        flip = x - flip
        mixed = (mixed * 31 + x) % 1_000_003
    return flip, mixed


@case(*each(lambda n, dtype: (ints(n, low=0, high=120, dtype=dtype),), (0, np.uint8), (7, np.int8), (BIG, np.uint8)))
def accumulator_takes_the_element_dtype(a):
    total = 0
    for x in a:
        total += x
    return total


@case(*each(lambda n: (ints(n),), 1, 7, BIG))
def best_index_with_ties(a):
    low, high, first, last = a[0], a[0], 0, 0
    for i in range(len(a)):
        if a[i] < low:
            low, first = a[i], i
        if a[i] >= high:
            high, last = a[i], i
    return first, last


@case(*each(lambda n, *at: (planted(floats(n), np.nan, *at),), (1,), (7, 0), (BIG, BIG // 2, BIG // 2 + 1, BIG - 9)))
def running_maximum_with_nan(a):
    keeps, forgets = a[0], a[0]
    for x in a:
        keeps = max(keeps, x)
        forgets = max(x, forgets)
    return keeps, forgets


@case(*each(lambda n: (ints(9), np.where(ints(n) > 30, 10**12, ints(n, seed=1) // 4)), 0, 1, 7, BIG))
def guarded_read_and_division(table, index):
    out = np.zeros(len(index), np.int64)
    for i in range(len(index)):
        k = int(index[i])
        if 0 <= k < len(table):
            out[i] = table[k]
        if k != 0:
            out[i] += 1000 // k
    return out


@case(*each(lambda n, m, d: (ints(n), ints(m), d), (0, 0, 0), (3, 0, 1), (3, 1, 0), (BIG, 1, 7)))
def invariant_that_raises_is_not_hoisted(a, b, d):
    for i in range(len(a)):
        a[i] += b[0] + 100 // d


@case(*each(lambda n, m: (ints(n), ints(m)), (0, 0), (7, 6), (BIG, BIG), (BIG, BIG - 1)))
def index_error_in_last_iteration(a, b):
    total = 0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@case(*each(lambda n, m: (n, ints(m)), (0, 2), (BIG, 3), (7, 1), (BIG, 2)))
def shape_error_inside_loop(n, row):
    out = np.zeros((n, 3), np.int64)
    for i in range(n):
        out[i] = row + i
    return out


@case(*VECTORS)
def second_loop_reads_neighbour_of_first(a):
    n = len(a)
    squares, out = np.zeros(n, np.int64), np.zeros(n, np.int64)
    for i in range(n):
        squares[i] = a[i] * a[i]
    for i in range(n):
        out[i] = squares[(i + 1) % n] - squares[i - 1]
    return out


@case(*GRIDS)
def dependence_forbids_interchange(a):
    for j in range(1, a.shape[1]):
        for i in range(a.shape[0] - 1):
            a[i, j] = a[i + 1, j - 1] + 1


@case(*GRIDS)
def wavefront(a):
    for i in range(1, a.shape[0]):
        for j in range(1, a.shape[1]):
            a[i, j] += max(a[i - 1, j], a[i, j - 1], a[i - 1, j - 1])


@case(*GRIDS)
def scratch_buffer_shared_by_iterations(a):
    n, m = a.shape
    scratch = np.zeros(m, np.int64)
    for i in range(n):
        for j in range(m):
            if a[i, j] > -40:
                scratch[j] = a[i, j]
        a[i] = scratch[::-1]
    return scratch


@case(*each(lambda n: (ints(n, n), ints(n, seed=1)), 0, 1, 5, 451))
def triangular_nest_updates_both_ends(w, x):
    force = np.zeros_like(x)
    for i in range(len(x)):
        for j in range(i):
            f = w[i, j] * (x[i] - x[j])
            force[i] += f
            force[j] -= f
    return force


@case(*each(lambda n, k: (floats(n, k), floats(k, n), floats(n, n)), (0, 2), (2, 0), (3, 5), (41, 37)), rounding=True)
def chained_matrix_products(a, b, c):
    n = len(a)
    t, out = np.zeros((n, n)), np.ones((n, n))
    for i in range(n):
        for j in range(n):
            for k in range(a.shape[1]):
                t[i, j] += a[i, k] * b[k, j]
    for i in range(n):
        for k in range(n):
            for j in range(n):
                out[i, j] += t[i, k] * c[k, j]
    return out


@case(*each(lambda n: (floats(n),), 0, 1, 7, BIG))
def inner_while_of_uneven_length(a):
    trips = np.zeros(len(a), np.int32)
    for i in range(len(a)):
        x = a[i]
        while x < 4.0 and trips[i] < 5:
            x = x * x + 0.2
            trips[i] += 1
    return trips
