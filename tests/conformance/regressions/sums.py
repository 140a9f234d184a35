"""Sums that reordering or a fused multiply-add would change by more than rounding."""

import math

import numpy as np

from conformance.oracle import case


def points(n, d):
    return np.random.default_rng(0).standard_normal((n, d))


@case(lambda: (np.random.default_rng(1).random(1000),))
def running_sum_reaches_the_total(weights):  # the end of a roulette wheel: 999, not -1
    total = 0.0
    for w in weights:
        total += w
    running = 0.0
    for i in range(len(weights)):
        running += weights[i]
        if running >= total:
            return i
    return -1


@case(lambda: (points(131, 67),), rounding=True)
def distances_from_norms_and_dots(x):  # the diagonal must cancel exactly, or its root raises
    n, d = x.shape
    norms, distances = np.zeros(n), np.zeros((n, n))
    for i in range(n):
        for k in range(d):
            norms[i] += x[i, k] * x[i, k]
    for i in range(n):
        for j in range(n):
            dot = 0.0
            for k in range(d):
                dot += x[i, k] * x[j, k]
            distances[i, j] = math.sqrt(norms[i] + norms[j] - 2 * dot)
    return distances


@case(lambda: (points(200, 2),))
def perpendicular_vectors_have_dot_zero(u):  # 200, not 0
    v = np.stack((-u[:, 1], u[:, 0]), axis=1)
    return ((u * v).sum(axis=1) == 0).sum()


@case(lambda: (points(131, 67),))
def gram_matrix_is_symmetric(x):
    gram = x @ x.T
    return (gram == gram.T).all()


@case(lambda: (np.array([3, -3] * 50000) * 10**15,))
def python_int_balance_never_leaves_64_bits(entries):  # no prefix passes 3e15, so nothing overflows
    balance = 0
    for entry in entries:
        balance += int(entry)
    return balance


@case(lambda: (10,), lambda: (100_000,))
def builtin_sum_of_python_floats(n):  # compensated from Python 3.12 on: 1.0, where a loop gives 0.9999999999999999
    return sum(0.1 for _ in range(n)), sum(1 / (k + 1) for k in range(n)), sum((1e100, 1.0, -1e100, 0.1 * n))


@case(lambda: (np.array([1e100, 1.0, -1e100, 0.1]),), lambda: (np.array([1.0, np.inf, 1e-20, 0.1]),))
def builtin_sum_of_mixed_items(a):  # only Python's own floats are compensated, and only up to the first other number
    x, y, z, w = float(a[0]), float(a[1]), float(a[2]), float(a[3])
    return sum(a), sum(float(v) for v in a), sum((x, y, z, 2)), sum((x, y, a[2], w)), sum((y, x, z), 0.25)
