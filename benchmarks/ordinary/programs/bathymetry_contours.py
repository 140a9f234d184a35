"""Depth contours of a gridded seabed by marching squares, joined into lines and simplified for a chart."""

import math
from itertools import pairwise

import numpy as np


def segments(depth, level):
    """Map the grid edge where each segment enters a cell to the edge where it leaves."""
    links = {}
    rows, columns = depth.shape
    for i in range(rows - 1):
        for j in range(columns - 1):
            corners = [(i, j), (i, j + 1), (i + 1, j + 1), (i + 1, j)]
            deep = [depth[c] > level for c in corners]
            if all(deep) or not any(deep):
                continue
            for k in range(4):
                if deep[k] and not deep[k - 1]:
                    m = k
                    while deep[(m + 1) % 4]:
                        m = (m + 1) % 4
                    links[corners[k - 1], corners[k]] = corners[(m + 1) % 4], corners[m]
    return links


def crossing(depth, level, edge):
    a, b = edge
    t = float((level - depth[a]) / (depth[b] - depth[a]))
    return a[1] + t * (b[1] - a[1]), a[0] + t * (b[0] - a[0])


def chains(links):
    ends = set(links.values())
    for start in sorted(links, key=lambda edge: edge in ends):
        if start in links:
            chain = [start]
            while chain[-1] in links:
                chain.append(links.pop(chain[-1]))
            yield chain


def simplify(points, tolerance):
    if len(points) < 3:
        return points
    (x0, y0), (x1, y1) = points[0], points[-1]
    chord = math.hypot(x1 - x0, y1 - y0)
    offsets = [
        abs((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0)) / chord if chord else math.hypot(x - x0, y - y0)
        for x, y in points
    ]
    k = offsets.index(max(offsets))
    if offsets[k] < tolerance:
        return [points[0], points[-1]]
    return simplify(points[: k + 1], tolerance)[:-1] + simplify(points[k:], tolerance)


def kernel(depth, levels, spacing, tolerance):
    summary, vertices = [], {}
    for level in levels:
        lines = [[crossing(depth, level, edge) for edge in chain] for chain in chains(segments(depth, level))]
        length = spacing * sum(math.dist(p, q) for line in lines for p, q in pairwise(line))
        rings = [line for line in lines if line[0] == line[-1]]
        areas = [0.5 * spacing**2 * sum(p[0] * q[1] - q[0] * p[1] for p, q in pairwise(ring)) for ring in rings]
        summary.append((length, len(rings), max(map(abs, areas), default=0.0)))
        vertices[f"{level:g} m"] = sum(len(simplify(line, tolerance)) for line in lines)
    return summary, vertices


def inputs(size):
    n = 14 if size == "small" else 220
    rng = np.random.default_rng(14)
    y, x = np.mgrid[:n, :n] / n
    depth = 10 + 60 * x
    for _ in range(40):
        kx, ky = rng.normal(0, 35, 2)
        depth += 90 / (10 + np.hypot(kx, ky)) * np.sin(kx * x + ky * y + rng.uniform(0, 6.28))
    return depth, [5.0, 10.0, 20.0, 30.0, 40.0, 50.0, 60.0, 75.0], 25.0, 0.3
