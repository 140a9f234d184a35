"""The Cholesky factor of a positive definite matrix, row by row."""

import math

import numpy as np

STYLE = "loops"


def kernel(a):
    n = len(a)
    lower = np.zeros((n, n))
    for i in range(n):
        for j in range(i + 1):
            total = a[i, j]
            for k in range(j):
                total -= lower[i, k] * lower[j, k]
            lower[i, j] = math.sqrt(total) if i == j else total / lower[j, j]
    return lower


def inputs(size):
    n = 41 if size == "small" else 1103
    m = np.random.default_rng(22).random((n, n))
    return (m + m.T + 2 * n * np.eye(n),)
