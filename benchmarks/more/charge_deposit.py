"""Cloud-in-cell deposition of particles on a periodic grid."""

import numpy as np

STYLE = "loops"


def kernel(x, y, charge, cells):
    grid = np.zeros((cells, cells))
    for p in range(len(x)):
        u, v = x[p] * cells, y[p] * cells
        i, j = int(u), int(v)
        du, dv = u - i, v - j
        grid[i, j] += charge[p] * (1 - du) * (1 - dv)
        grid[(i + 1) % cells, j] += charge[p] * du * (1 - dv)
        grid[i, (j + 1) % cells] += charge[p] * (1 - du) * dv
        grid[(i + 1) % cells, (j + 1) % cells] += charge[p] * du * dv
    return grid


def inputs(size):
    count, cells = (503, 7) if size == "small" else (6_000_011, 96)
    return *np.random.default_rng(29).random((3, count)), cells
