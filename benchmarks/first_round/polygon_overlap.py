"""Intersection over union of every pair from two sets of convex polygons, by Sutherland-Hodgman clipping."""

import numpy as np

STYLE = "loops"


def area(polygon):
    total = 0.0
    for i in range(len(polygon)):
        total += polygon[i - 1, 0] * polygon[i, 1] - polygon[i, 0] * polygon[i - 1, 1]
    return total / 2


def side(a, b, point):
    return (b[0] - a[0]) * (point[1] - a[1]) - (b[1] - a[1]) * (point[0] - a[0])


def keep_left(polygon, a, b):
    kept = np.empty((len(polygon) + 1, 2))
    count = 0
    for i in range(len(polygon)):
        p, q = polygon[i - 1], polygon[i]
        before, after = side(a, b, p), side(a, b, q)
        if (before >= 0) != (after >= 0):
            kept[count] = p + before / (before - after) * (q - p)
            count += 1
        if after >= 0:
            kept[count] = q
            count += 1
    return kept[:count]


def kernel(first, second):
    overlap = np.zeros((len(first), len(second)))
    for i in range(len(first)):
        for j in range(len(second)):
            piece = first[i]
            for k in range(second.shape[1]):
                piece = keep_left(piece, second[j, k - 1], second[j, k])
                if len(piece) == 0:
                    break
            shared = area(piece)
            overlap[i, j] = shared / (area(first[i]) + area(second[j]) - shared)
    return overlap


def inputs(size):
    counts = (13, 19) if size == "small" else (811, 1103)
    rng = np.random.default_rng(110)
    sets = []
    for n, corners in zip(counts, (7, 5)):
        angle = 2 * np.pi * (np.arange(corners) + rng.uniform(0, 0.7, (n, corners))) / corners
        ellipse = rng.uniform(0.6, 1.6, (n, 1)) * np.cos(angle) + 1j * rng.uniform(0.6, 1.6, (n, 1)) * np.sin(angle)
        turned = ellipse * np.exp(2j * np.pi * rng.random((n, 1)))
        sets.append(np.stack((turned.real, turned.imag), axis=2) + rng.uniform(-2, 2, (n, 1, 2)))
    return tuple(sets)
