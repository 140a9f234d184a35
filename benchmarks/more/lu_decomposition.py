"""LU factorization in place, without pivoting, by rank-one updates written as loops."""

import numpy as np

STYLE = "loops"


def kernel(a):
    n = len(a)
    for k in range(n - 1):
        for i in range(k + 1, n):
            a[i, k] /= a[k, k]
            for j in range(k + 1, n):
                a[i, j] -= a[i, k] * a[k, j]


def inputs(size):
    n = 37 if size == "small" else 901
    return (np.random.default_rng(21).random((n, n)) + n * np.eye(n),)
