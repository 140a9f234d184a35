"""Persistence bars of a Vietoris-Rips filtration on points sampled near a circle."""

import math
import random
from collections import defaultdict
from itertools import combinations


def filtration(points, reach):
    lengths = {}
    above = defaultdict(set)
    for i, j in combinations(range(len(points)), 2):
        d = math.dist(points[i], points[j])
        if d < reach:
            lengths[i, j] = d
            above[i].add(j)
    cells = [(0.0, (i,)) for i in range(len(points))]
    for (i, j), d in lengths.items():
        cells.append((d, (i, j)))
        for k in above[i] & above[j]:
            cells.append((max(d, lengths[i, k], lengths[j, k]), (i, j, k)))
    return sorted(cells, key=lambda c: (c[0], len(c[1]), c[1]))


def kernel(points, reach):
    cells = filtration(points, reach)
    index = {simplex: n for n, (_, simplex) in enumerate(cells)}
    reduced, alive = {}, set()
    bars = defaultdict(list)
    for n, (scale, simplex) in enumerate(cells):
        column = set()
        if len(simplex) > 1:
            column = {index[face] for face in combinations(simplex, len(simplex) - 1)}
        while column and (low := max(column)) in reduced:
            column ^= reduced[low]
        if column:
            reduced[low] = column
            alive.discard(low)
            birth, face = cells[low]
            if scale - birth > 0.02:
                bars[len(face) - 1].append((birth, scale))
        elif len(simplex) < 3:
            alive.add(n)
    for n in sorted(alive):
        bars[len(cells[n][1]) - 1].append((cells[n][0], reach))
    return len(cells), dict(bars)


def inputs(size):
    rng = random.Random(4)
    angles = [rng.uniform(0, math.tau) for _ in range(45 if size == "small" else 220)]
    return [(math.cos(a) + rng.gauss(0, 0.1), math.sin(a) + rng.gauss(0, 0.1)) for a in angles], 0.55
