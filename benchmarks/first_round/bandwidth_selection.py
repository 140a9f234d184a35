"""Leave-one-out cross-validation scores of Gaussian local linear regression over a grid of bandwidths."""

import numpy as np

STYLE = "array"


def leave_one_out_fit(x, y, bandwidth):
    gap = x[None, :] - x[:, None]
    weights = np.exp(-0.5 * (gap / bandwidth) ** 2)
    np.fill_diagonal(weights, 0.0)
    s0 = weights.sum(axis=1)
    s1 = (weights * gap).sum(axis=1)
    s2 = (weights * gap**2).sum(axis=1)
    t0 = weights @ y
    t1 = (weights * gap) @ y
    return (s2 * t0 - s1 * t1) / (s0 * s2 - s1**2)


def kernel(x, y, bandwidths):
    scores = np.empty(len(bandwidths))
    for b in range(len(bandwidths)):
        scores[b] = np.mean((y - leave_one_out_fit(x, y, bandwidths[b])) ** 2)
    return scores


def inputs(size):
    n, candidates = (151, 5) if size == "small" else (1901, 22)
    rng = np.random.default_rng(109)
    x = rng.uniform(0, 10, n)
    y = np.sin(x) + 0.3 * np.cos(2.7 * x) + 0.1 * x + rng.normal(0, 0.3, n)
    return x, y, np.geomspace(0.28, 3.0, candidates)
