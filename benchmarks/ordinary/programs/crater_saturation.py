"""Crater size-frequency counts on a lunar surface where new impacts erase older craters."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial


@dataclass
class Crater:
    x: float
    y: float
    radius: float
    rim: float = 1.0


def cells_under(crater, cell):
    for i in range(int((crater.x - crater.radius) // cell), int((crater.x + crater.radius) // cell) + 1):
        for j in range(int((crater.y - crater.radius) // cell), int((crater.y + crater.radius) // cell) + 1):
            yield i, j


def rim_covered(old, new):
    d = math.hypot(old.x - new.x, old.y - new.y)
    cosine = (d * d + old.radius**2 - new.radius**2) / (2 * d * old.radius)
    return math.acos(max(-1.0, min(1.0, cosine))) / math.pi


def kernel(impacts, side, slope, seed):
    rng = np.random.default_rng(seed)
    grid, craters, visible = defaultdict(list), [], []
    for n in range(impacts):
        new = Crater(rng.uniform(0, side), rng.uniform(0, side), min(0.5 * (1 + rng.pareto(slope)), side / 8))
        for cell in cells_under(new, 3.0):
            for old in grid[cell]:
                old.rim *= 1 - rim_covered(old, new)
            grid[cell] = [old for old in grid[cell] if old.rim > 0.4]
        grid[int(new.x // 3), int(new.y // 3)].append(new)
        craters.append(new)
        if (n + 1) % (impacts // 10) == 0:
            visible.append(sum(c.rim > 0.4 for c in craters))
    diameters = np.sort([2 * c.radius for c in craters if c.rim > 0.4])
    edges = 2 ** (np.arange(6) / 2)
    counts = len(diameters) - np.searchsorted(diameters, edges)
    fit = polynomial.polyfit(np.log10(edges), np.log10(np.maximum(counts, 1) / side**2), 1)
    return visible, counts, fit


def inputs(size):
    return (250, 25.0, 2.2, 16) if size == "small" else (18000, 130.0, 2.2, 16)
