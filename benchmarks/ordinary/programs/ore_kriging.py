"""Ordinary kriging of copper grades from drill holes, with a fitted spherical variogram and a grade-tonnage table."""

import itertools

import numpy as np


def distances(a, b):
    return np.linalg.norm(a[:, None, :] - b[None, :, :], axis=-1)


class Spherical:
    def __init__(self, nugget, sill, reach):
        self.nugget, self.sill, self.reach = nugget, sill, reach

    def __call__(self, h):
        r = np.minimum(h / self.reach, 1.0)
        return np.where(h > 0, self.nugget + self.sill * (1.5 * r - 0.5 * r**3), 0.0)

    @classmethod
    def fit(cls, holes, grade, max_lag, bins=12):
        i, j = np.triu_indices(len(holes), k=1)
        h = distances(holes, holes)[i, j]
        pairs, edges = np.histogram(h, bins, range=(0, max_lag))
        total, _ = np.histogram(h, edges, weights=0.5 * (grade[i] - grade[j]) ** 2)
        lags, gamma = (edges[1:] + edges[:-1]) / 2, total / np.maximum(pairs, 1)
        variance = grade.var()
        candidates = [
            cls(share * variance, (1 - share) * variance, reach)
            for share, reach in itertools.product((0.05, 0.1, 0.2, 0.4), np.linspace(0.2, 1, 9) * max_lag)
        ]
        return min(candidates, key=lambda model: np.sum(pairs * (model(lags) - gamma) ** 2))


def krige(model, holes, grade, target, neighbours):
    h = np.sqrt(((holes - target) ** 2).sum(axis=1))
    near = np.argpartition(h, neighbours)[:neighbours]
    system = np.ones((neighbours + 1, neighbours + 1))
    system[:-1, :-1] = model(distances(holes[near], holes[near]))
    system[-1, -1] = 0
    rhs = np.append(model(h[near]), 1)
    weights = np.linalg.solve(system, rhs)
    return weights[:-1] @ grade[near], weights @ rhs


def kernel(holes, grade, extent, blocks, cutoffs):
    model = Spherical.fit(holes, grade, extent / 2)
    side = extent / blocks
    estimate, variance = np.empty((blocks, blocks)), np.empty((blocks, blocks))
    for index in np.ndindex(blocks, blocks):
        estimate[index], variance[index] = krige(model, holes, grade, (np.array(index) + 0.5) * side, 16)
    table = []
    for cutoff in cutoffs:
        ore = estimate[estimate >= cutoff]
        table.append((cutoff, ore.size * side**2 * 10 * 2.7, ore.mean() if ore.size else 0.0))
    return estimate, np.sqrt(variance), table


def inputs(size):
    rng = np.random.RandomState(17)
    n, blocks = (40, 5) if size == "small" else (500, 60)
    holes = rng.uniform(0, 1000, (n, 2))
    grade = 0.6 * np.exp(0.7 * np.sin(holes[:, 0] / 110) * np.cos(holes[:, 1] / 150) + 0.15 * rng.randn(n))
    return holes, grade, 1000.0, blocks, [0.3, 0.5, 0.7, 0.9, 1.5]
