"""Integer, slice, integer-array and mask indexing, for reads and for writes."""

import numpy as np

from conformance.inputs import BIG, each, floats, ints
from conformance.oracle import case


@case(*each(lambda n, i: (ints(n), i), (5, -5), (5, -6), (5, 5), (0, 0)))
def negative_index_wraps_once(a, i):
    return a[i]


@case(*each(lambda i, j: (ints(3, 4), i, j), (-1, -4), (0, 4), (1, -5), (3, 0)))
def each_axis_is_bounds_checked(a, i, j):
    a[i, j] = 99
    return a[i][j]


@case(*each(lambda i, j: (ints(5, 3), i, j), (7, 9), (-9, 99), (4, 2), (-2, -1)))
def slice_bounds_clamp(a, i, j):
    return a[i:j], a[i:], a[:j], a[i:, :].shape


@case(*each(lambda i, j, k: (ints(9), i, j, k), (7, 1, -2), (99, -99, -4), (1, 8, 3), (0, 3, 0)))
def slice_with_run_time_step(a, i, j, k):
    return a[i:j:k], a[::k], a[i::k], a[:j:k]


@case(*each(lambda n, k: (ints(n), k), (5, 0), (5, 2), (1, 3), (0, 1)))
def minus_zero_slice_bound(a, k):
    return a[:-k], a[-k:], a[k - 1 :: -1]


@case(*each(lambda *shape: (ints(*shape),), (2, 3, 4), (1, 1, 1), (3, 0, 2)))
def newaxis_and_ellipsis(a):
    return a[..., 0], a[None, ..., None], a[0, ..., ::-1], a[:, None, :, -1] - a[None, :, :, 0]


@case(*each(lambda n, m: (ints(n, m),), (3, 5), (1, 1), (0, 2), (4, 4)))
def width_one_slice_broadcasts(a):
    return a[:, :1] * a[:1, :], a - a[:, -1:]


@case(*each(lambda *shape: (np.zeros((3, 4), np.int64), ints(*shape)), (3,), (2, 1), (1, 1, 3), (2,)))
def slice_assignment_broadcasts(a, value):
    a[1:, :3] = value


@case(*each(lambda dtype: (np.zeros(5, dtype), floats(3) * -3), np.int32, np.float32, np.bool_))
def assignment_casts_to_target(a, x):
    a[0] = 2.9
    a[1] = x[0]
    a[2:] = x


@case(*each(lambda k: (np.zeros(2, np.uint8), k), 255, 256, -1))
def storing_python_int_checks_range(a, k):
    a[0] = k


@case(*each(lambda n, m, high: (floats(n), ints(m, low=-n, high=high)), (5, 0, 5), (1, 3, 1), (9, BIG, 9), (9, 99, 10)))
def gather_wraps_and_checks(a, index):
    return a[index]


@case(*each(lambda dtype: (ints(300), np.array([[0, 127], [5, 5]], dtype)), np.uint8, np.int8, np.int32, np.uint64))
def gather_with_any_index_dtype(a, index):
    return a[index], a[index[0, 1]]


@case(*each(lambda n: (ints(4, 5), ints(n, low=-4, high=4), ints(n, low=0, high=5, seed=1)), 0, 1, 7))
def paired_and_crossed_index_arrays(a, rows, cols):
    return a[rows, cols], a[rows[:, None], cols], a[rows], a[1:, cols]


@case(*each(lambda n: (ints(3, 4, 5), ints(n, low=0, high=3)), 0, 1, 2))
def separated_index_arrays_move_to_front(a, index):
    return a[index, :, index], a[:, index, index], a[0, :, index]


@case(*each(lambda n: (ints(11), ints(n, low=0, high=11), np.arange(n)), 0, 1, 30, BIG))
def scatter_with_duplicates_keeps_last(a, index, values):
    a[index] = values


@case(*each(lambda n: (ints(11), ints(n, low=-11, high=11)), 0, 1, 30, BIG))
def augmented_scatter_adds_once(a, index):
    a[index] += 1


@case(*each(lambda n: (ints(n),), 0, 1, 7, BIG))
def mask_read_keeps_order(a):
    return a[a > 0], a[(a > 99) | (a < -99)], a[~(a % 2 == 0)].size


@case(*each(lambda n, m: (ints(n, m).T,), (0, 2), (1, 1), (5, 3)))
def mask_on_matrix_and_on_one_axis(a):
    return a[a > 0], a[a.sum(axis=1) > 0], a[:, a.sum(axis=0) > 0]


@case(*each(lambda n: (ints(n), ints(n, seed=1)), 0, 1, 7, BIG))
def mask_write(a, b):
    mask = a < 0
    a[mask] = b[mask] * 2
    b[a > 10] = 0
    a[mask] -= 1


@case(*each(lambda n, k: (ints(4), np.arange(n) % 2 == 0, ints(k)), (4, 2), (4, 1), (4, 3), (5, 3)))
def mask_write_checks_lengths(a, mask, values):
    a[mask] = values


@case(lambda: (np.array(2.5),), lambda: (np.array(7, np.int8),))
def zero_dimensional_argument(a):
    before = a[()]
    a[...] = a + 1
    a *= 2
    return before, a + 1, a[None], a.shape, a.ndim
