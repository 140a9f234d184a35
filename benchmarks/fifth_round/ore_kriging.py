"""The grade of each block of an ore body and its variance, by ordinary kriging from the nearest drill-core assays."""

import math

import numpy as np

STYLE = "loops"


def covariance(distance, sill, reach):
    """The spherical model."""
    h = min(distance / reach, 1.0)
    return sill * (1 - 1.5 * h + 0.5 * h**3)


def nearest(samples, x, y, z, count):
    index, squared = np.zeros(count, dtype=np.int64), np.full(count, np.inf)
    for s in range(len(samples)):
        d = (samples[s, 0] - x) ** 2 + (samples[s, 1] - y) ** 2 + (samples[s, 2] - z) ** 2
        if d < squared[-1]:
            k = count - 1
            while k > 0 and squared[k - 1] > d:
                index[k], squared[k] = index[k - 1], squared[k - 1]
                k -= 1
            index[k], squared[k] = s, d
    return index, np.sqrt(squared)


def solve(matrix, right):
    """No pivoting is needed: the covariances are positive definite, and the constraint comes last."""
    n = len(right)
    x = right.copy()
    for k in range(n):
        for i in range(k + 1, n):
            factor = matrix[i, k] / matrix[k, k]
            for j in range(k + 1, n):
                matrix[i, j] -= factor * matrix[k, j]
            x[i] -= factor * x[k]
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            x[i] -= matrix[i, j] * x[j]
        x[i] /= matrix[i, i]
    return x


def krige(samples, assays, x, y, z, count, nugget, sill, reach):
    index, distance = nearest(samples, x, y, z, count)
    matrix, right = np.ones((count + 1, count + 1)), np.ones(count + 1)
    matrix[count, count] = 0.0
    for a in range(count):
        p = index[a]
        right[a] = covariance(distance[a], sill, reach)
        matrix[a, a] = nugget + sill
        for b in range(a):
            q = index[b]
            dx, dy, dz = samples[p, 0] - samples[q, 0], samples[p, 1] - samples[q, 1], samples[p, 2] - samples[q, 2]
            matrix[a, b] = matrix[b, a] = covariance(math.sqrt(dx * dx + dy * dy + dz * dz), sill, reach)
    weights = solve(matrix, right)
    grade, variance = 0.0, nugget + sill - weights[count]
    for a in range(count):
        grade += weights[a] * assays[index[a]]
        variance -= weights[a] * right[a]
    return grade, variance


def kernel(samples, assays, east, north, level, count, nugget, sill, reach):
    grade = np.empty((len(east), len(north), len(level)))
    variance = np.empty_like(grade)
    for i, x in enumerate(east):
        for j, y in enumerate(north):
            for k, z in enumerate(level):
                grade[i, j, k], variance[i, j, k] = krige(samples, assays, x, y, z, count, nugget, sill, reach)
    return grade, variance


def inputs(size):
    shape, holes, cores, count = ((7, 5, 3), 9, 5, 7) if size == "small" else ((59, 47, 23), 67, 11, 14)
    rng = np.random.default_rng(508)
    east, north, level = (5.0 * np.arange(n) + 2.5 for n in shape)
    collars = rng.uniform(0, 5.0, (holes, 1, 3)) * [shape[0], shape[1], 0]
    heading = rng.normal(0, 0.2, (holes, 1, 3)) * [1, 1, 0] + [0, 0, 1]
    depth = (np.arange(cores)[:, None] + rng.uniform(0.3, 0.7, (holes, cores, 1))) * 5.0 * shape[2] / cores
    samples = (collars + depth * heading).reshape(-1, 3)
    assays = np.exp(0.5 * np.sin(samples @ [0.02, 0.013, -0.03]) + rng.normal(0, 0.2, len(samples)))
    return samples, assays, east, north, level, count, 0.06, 0.21, 85.0
