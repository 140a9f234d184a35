"""The second tier of NumPy, with structs, recursion and complex arrays."""

from typing import NamedTuple

import numpy as np

from conformance.inputs import BIG, each, floats, ints
from conformance.oracle import case

PARTICLE = np.dtype([("x", np.float64), ("kind", np.int8), ("v", np.float32)])


def positive_definite(n):
    root = floats(n, n)
    return root @ root.T + n * n * np.eye(n)


def particles(n):
    out = np.zeros(n, PARTICLE)
    out["x"], out["kind"], out["v"] = floats(n), ints(n), floats(n, seed=1)
    return out


VECTORS = each(lambda n: (ints(n),), 0, 1, 7, BIG)
MATRICES = each(lambda n, m: (ints(n, m),), (0, 3), (1, 1), (5, 7), (4, 2))


@case(*each(lambda n, m: (ints(n, 3), floats(2, m, dtype=np.float32)), (0, 3), (1, 3), (5, 3), (2, 4)))
def concatenate_and_stack(a, b):
    return np.concatenate((a, b)), np.stack((a, -a), axis=-1), np.hstack([b, b]), np.vstack((a, b[0]))


@case(*each(lambda n, k: (ints(n, 3), k), (0, 1), (1, 0), (5, -7), (BIG, 4)))
def roll_by_any_shift(a, k):
    return np.roll(a, k), np.roll(a, k, axis=0), np.roll(a, (1, -k), axis=(0, 1))


@case(*each(lambda n, k: (ints(n, 3), k), (1, 1), (4, 0), (4, 2), (4, -1)))
def pad_modes(a, k):
    return np.pad(a, k), np.pad(a, ((0, k), (1, 0)), constant_values=9), np.pad(a, k, "edge"), np.pad(a, k, mode="wrap")


@case(*each(lambda n: (ints(n, 3, dtype=np.int8),), 0, 1, 7, BIG))
def cumsum_widens_and_flattens(a):
    return np.cumsum(a), a.cumsum(axis=0), np.cumprod(a, axis=1)


@case(*each(lambda n: (np.where(ints(n) > 40, np.nan, floats(n).round(1)),), 0, 1, 31, BIG))
def sort_puts_nan_last_and_argsort_is_stable(a):
    ordered, order = np.sort(a), np.argsort(a, kind="stable")
    a[::2].sort()
    return ordered, order


@case(*each(lambda n, m: (np.sort(ints(n)), ints(m, low=-60, high=60, seed=1)), (0, 3), (1, 0), (7, 7), (300, BIG)))
def searchsorted_sides(table, keys):
    return np.searchsorted(table, keys), np.searchsorted(table, keys, side="right"), np.searchsorted(table, 0.5)


@case(*each(lambda n, low: (ints(n, low=low, high=9), floats(n)), (1, 0), (7, 0), (BIG, 0), (40, -1)), rounding=True)
def bincount_with_weights(bins, weights):
    return np.bincount(bins), np.bincount(bins, weights=weights, minlength=12)


@case(*each(lambda n: (ints(n) / 4,), 0, 1, 31, BIG))
def histogram_closes_last_bin(a):
    counts, edges = np.histogram(a, bins=8, range=(-8.0, 8.0))
    return counts, edges, np.histogram(a, np.array([-5.0, 0.0, 0.25, 10.0]))[0]


@case(*VECTORS)
def unique_with_inverse_and_counts(a):
    values, inverse, counts = np.unique(a, return_inverse=True, return_counts=True)
    return np.unique(a // 7), values, inverse, counts


@case(*MATRICES)
def nonzero_in_row_order(a):
    rows, cols = np.nonzero(a.T > 0)
    return rows + 0, cols + 0, np.flatnonzero(a > 9), np.where(a[:, 0] < 0)[0], np.count_nonzero(a)


@case(*each(lambda n, k: (ints(n, k), ints(k, n, seed=1)), (0, 2), (2, 0), (1, 1), (5, 7)))
def einsum_and_tensordot(a, b):
    product = np.einsum("ik,kj->ij", a, b)
    return product, np.einsum("ii", product), np.einsum("ij,ji->i", a, b), np.tensordot(a, b, axes=([0], [1]))


@case(*each(lambda n: (positive_definite(n), floats(n)), 1, 5, 65), lambda: (np.ones((2, 2)), floats(2)), rounding=True)
def solve_and_inverse(a, b):
    return np.linalg.solve(a, b), np.linalg.inv(a), np.linalg.solve(a[::-1], b)


@case(*each(lambda n: (positive_definite(n),), 1, 5, 65), lambda: (-np.eye(2),), rounding=True)
def cholesky_and_norm(a):
    return np.linalg.cholesky(a), np.linalg.norm(a), np.linalg.norm(a, axis=1), np.linalg.norm(a[0], np.inf)


@case(*MATRICES)
def triangles_and_diagonals(a):
    return np.triu(a), np.tril(a, -1), np.triu(a, k=2), np.diag(a), np.diag(a[:, 0]), np.trace(a)


@case(*each(lambda n, m: (floats(n), ints(m)), (0, 2), (1, 1), (3, 5)))
def meshgrid_and_mgrid(x, y):
    xx, yy = np.meshgrid(x, y)
    i, j = np.mgrid[0 : len(x), 1 : len(y)]
    return xx, yy, np.meshgrid(x, y, indexing="ij")[0], i * 10 + j


@case(*each(lambda n, k: (ints(n, 2), ints(n, low=0, high=4), k), (0, 2), (1, 0), (5, 3)))
def repeat_and_tile(a, counts, k):
    return np.repeat(a, k), np.repeat(a, counts, axis=0), np.tile(a, k), np.tile(counts, (2, k))


@case(*each(lambda n, m: (ints(n, m, low=0, dtype=np.uint8),), (0, 3), (1, 1), (5, 7)))
def diff_copies_and_flip_views(a):
    return np.diff(a), np.diff(a, n=2, axis=0), np.flip(a), np.flip(a, axis=1)


@case(*each(lambda n: (floats(n, 3) + 1e4,), 0, 1, 7, 1001), rounding=True)
def variance_far_from_zero(a):
    return a.var(), np.std(a, axis=0), a.var(axis=0, ddof=1)


@case(*each(lambda n: (ints(n), ints(n, low=-5, high=5, seed=1)), 0, 1, 7, BIG))
def ufunc_methods(a, index):
    totals = np.zeros(5, np.int64)
    np.add.at(totals, index, a)
    return totals, np.subtract.outer(a[:9], totals), np.bitwise_xor.reduce(a), np.maximum.accumulate(a)


class Body(NamedTuple):
    position: np.ndarray
    speed: np.ndarray
    step: float


@case(*each(lambda n: (Body(floats(n), floats(n, seed=1), 0.1),), 0, 1, 7))
def named_tuple_in_and_out(body):
    position, _, step = body
    position += step * body.speed
    return Body(speed=-body[1], position=body.position * 2, step=step / 2)


@case(*each(lambda n: (particles(n),), 0, 1, 7, 20_001))
def structured_fields_and_records_are_views(p):
    p["x"] += p["v"]
    for i in range(len(p)):
        record = p[i]
        if record["kind"] < 0:
            record["v"] = -record["v"]
    return p["kind"]


def merge_sort(a):
    if len(a) < 2:
        return 0
    half = len(a) // 2
    inversions = merge_sort(a[:half]) + merge_sort(a[half:])
    left, i, j = a[:half].copy(), 0, half
    while i < half:
        if j < len(a) and a[j] < left[i]:
            a[i + j - half] = a[j]
            inversions += half - i
            j += 1
        else:
            a[i + j - half] = left[i]
            i += 1
    return inversions


@case(*each(lambda n: (ints(n),), 0, 1, 7, 2001))
def recursion_on_views(a):
    return merge_sort(a)


@case(
    *each(lambda n, t: ((floats(n) + 1j * floats(n, seed=1)).astype(t),), (0, complex), (7, "c8"), (BIG, complex)),
    rounding=True,
)
def complex_arrays(z):
    z.imag *= 2
    return z * z + 1j, 1 / z, np.abs(z), np.exp(z), np.conj(z) @ z, z.real
