"""The shortest paths between all pairs of nodes, by broadcasting."""

import numpy as np

STYLE = "array"


def kernel(lengths):
    paths = lengths.copy()
    for k in range(len(paths)):
        paths = np.minimum(paths, paths[:, k : k + 1] + paths[k : k + 1, :])
    return paths


def inputs(size):
    n = 31 if size == "small" else 601
    return (np.random.default_rng(28).integers(1, 1000, (n, n), np.int32),)
