"""Gauss-Seidel sweeps for Poisson's equation, which use each new value at once."""

import numpy as np

STYLE = "loops"


def kernel(u, f, sweeps):
    rows, columns = u.shape
    for _ in range(sweeps):
        for i in range(1, rows - 1):
            for j in range(1, columns - 1):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - f[i, j])


def inputs(size):
    shape, sweeps = ((29, 35), 3) if size == "small" else ((1501, 1703), 10)
    rng = np.random.default_rng(25)
    return rng.random(shape), rng.random(shape), sweeps
