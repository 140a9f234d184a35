"""The dynamic time warping distance between two series."""

import numpy as np

STYLE = "loops"


def kernel(a, b):
    cost = np.full((len(a) + 1, len(b) + 1), np.inf)
    cost[0, 0] = 0.0
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            cost[i, j] = abs(a[i - 1] - b[j - 1]) + min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1])
    return cost[-1, -1]


def inputs(size):
    n, m = (53, 61) if size == "small" else (4001, 4507)
    rng = np.random.default_rng(30)
    return rng.standard_normal(n).cumsum(), rng.standard_normal(m).cumsum()
