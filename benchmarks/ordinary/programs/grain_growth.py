"""Cellular-automaton recrystallisation and coarsening of a metal with pinning particles, and its grain statistics."""

from collections import Counter, defaultdict

import numpy as np

DEFORMED, PARTICLE = 0, -1
MOORE = [(di, dj) for di in (-1, 0, 1) for dj in (-1, 0, 1) if di or dj]


class DisjointSets:
    def __init__(self, n):
        self.parent = list(range(n))

    def find(self, x):
        while self.parent[x] != x:
            self.parent[x] = self.parent[self.parent[x]]
            x = self.parent[x]
        return x

    def union(self, a, b):
        self.parent[self.find(a)] = self.find(b)


def sweep(grid, mobility):
    n = grid.shape[0]
    new = grid.copy()
    for i, j in np.argwhere((grid != PARTICLE) & (np.random.rand(n, n) < mobility)).tolist():
        around = [grid[(i + di) % n, (j + dj) % n] for di, dj in MOORE]
        grains = [g for g in around if g > 0]
        if not grains:
            continue
        candidate = grains[np.random.randint(len(grains))] if len(set(grains)) > 1 else grains[0]
        if grid[i, j] == DEFORMED or grains.count(candidate) >= grains.count(grid[i, j]):
            new[i, j] = candidate
    return new


def grain_statistics(grid):
    n = len(grid)
    sets, boundaries = DisjointSets(n * n), []
    for (i, j), g in np.ndenumerate(grid):
        for a, b in ((i + 1) % n, j), (i, (j + 1) % n):
            if g > 0 and grid[a, b] == g:
                sets.union(i * n + j, a * n + b)
            elif g > 0 and grid[a, b] > 0:
                boundaries.append((i * n + j, a * n + b))
    areas = Counter(sets.find(cell) for cell in np.flatnonzero(grid > 0).tolist())
    touching = defaultdict(set)
    for a, b in boundaries:
        a, b = sets.find(a), sets.find(b)
        touching[a].add(b)
        touching[b].add(a)
    diameters = 2 * np.sqrt(np.fromiter(areas.values(), float) / np.pi)
    return diameters.mean(), sorted(Counter(len(others) for others in touching.values()).items())


def kernel(n, steps, nucleation, particles, seed):
    np.random.seed(seed)
    grid = np.where(np.random.rand(n, n) < particles, PARTICLE, DEFORMED)
    next_grain, fraction, sizes = 1, [], []
    for step in range(1, steps + 1):
        nuclei = (grid == DEFORMED) & (np.random.rand(n, n) < nucleation)
        count = np.count_nonzero(nuclei)
        grid[nuclei] = np.arange(next_grain, next_grain + count)
        next_grain += count
        grid = sweep(grid, 0.5)
        fraction.append(np.sum(grid > 0) / np.sum(grid != PARTICLE))
        if step % 5 == 0:
            diameter, sides = grain_statistics(grid)
            sizes.append(diameter)
    x, t = np.array(fraction), np.arange(1, steps + 1)
    usable = (x > 0.01) & (x < 0.99)
    avrami = np.polyfit(np.log(t[usable]), np.log(-np.log1p(-x[usable])), 1)[0]
    return grid, avrami, sizes, sides


def inputs(size):
    return (12, 5, 0.04, 0.02, 1984) if size == "small" else (90, 35, 0.004, 0.02, 1984)
