"""Tiles of 64 blocks in parallel share a short list of samples; their Cholesky factors are found as vectors."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
EDGE = 4
LANES = EDGE**3
FAR = 1e300


@njit(inline="always")
def covariance(squared, sill, inverse_reach):
    h = min(np.sqrt(squared) * inverse_reach, 1.0)
    return sill * (1 + h * (0.5 * h * h - 1.5))


@njit(inline="always")
def separation(a, p, b, q):
    return (a[p, 0] - b[q, 0]) ** 2 + (a[p, 1] - b[q, 1]) ** 2 + (a[p, 2] - b[q, 2]) ** 2


@njit(**OPTIONS)
def neighbours(samples, assays, blocks, count, near):
    """Fills near with the offsets and the assay of each block's nearest samples."""
    centre, radius = (blocks[:1] + blocks[-1:]) / 2, 0.0
    for b in range(LANES):
        radius = max(radius, separation(blocks, b, centre, 0))
    away = np.empty(len(samples))
    for s in range(len(samples)):
        away[s] = np.sqrt(separation(samples, s, centre, 0))
    # By the triangle inequality, no block of the tile has a neighbour beyond this.
    short = np.flatnonzero(away <= np.partition(away, count - 1)[count - 1] + 2.000001 * np.sqrt(radius))
    short = short[np.argsort(away[short])]
    x, y, z = blocks[:, 0].copy(), blocks[:, 1].copy(), blocks[:, 2].copy()
    best, d = np.full((count, LANES), FAR), np.empty(LANES)
    index, carried = np.zeros((count, LANES), np.int64), np.empty(LANES, np.int64)
    for s in short:
        sx, sy, sz, closer = samples[s, 0], samples[s, 1], samples[s, 2], 0
        for b in range(len(x)):
            d[b], carried[b] = (x[b] - sx) ** 2 + (y[b] - sy) ** 2 + (z[b] - sz) ** 2, s
            closer += d[b] < best[count - 1, b]
        if closer:
            for k in range(count):
                for b in range(len(x)):
                    old, new, held, offered = best[k, b], d[b], index[k, b], carried[b]
                    swap = (held ^ offered) * (new < old)
                    best[k, b], d[b] = min(old, new), max(old, new)
                    index[k, b], carried[b] = held ^ swap, offered ^ swap
    for k in range(count):
        for b in range(LANES):
            s = index[k, b]
            near[0, k, b], near[1, k, b] = samples[s, 0] - x[b], samples[s, 1] - y[b]
            near[2, k, b], near[3, k, b] = samples[s, 2] - z[b], assays[s]


@njit(**OPTIONS)
def krige(near, nugget, sill, reach, lower):
    """Three extra rows of the factor hold the forward solves of the covariances, the ones and the assays."""
    _, count, lanes = near.shape
    x, y, z, inverse_reach = near[0], near[1], near[2], 1 / reach
    w, pivot, sums = np.empty(lanes), np.empty(lanes), np.zeros((5, lanes))
    for j in range(count):
        for i in range(j, count + 3):
            if i == j or i == count + 1:
                w[:] = nugget + sill if i == j else 1.0
            elif i < count:
                for b in range(lanes):
                    squared = (x[i, b] - x[j, b]) ** 2 + (y[i, b] - y[j, b]) ** 2 + (z[i, b] - z[j, b]) ** 2
                    w[b] = covariance(squared, sill, inverse_reach)
            elif i == count:
                for b in range(lanes):
                    w[b] = covariance(x[j, b] ** 2 + y[j, b] ** 2 + z[j, b] ** 2, sill, inverse_reach)
            else:
                for b in range(lanes):
                    w[b] = near[3, j, b]
            for k in range(j):
                for b in range(lanes):
                    w[b] -= lower[i, k, b] * lower[j, k, b]
            if i == j:
                for b in range(lanes):
                    pivot[b] = 1 / np.sqrt(w[b])
            else:
                for b in range(lanes):
                    lower[i, j, b] = w[b] * pivot[b]
        for b in range(lanes):
            c, one, assay = lower[count, j, b], lower[count + 1, j, b], lower[count + 2, j, b]
            sums[0, b] += c * c
            sums[1, b] += c * one
            sums[2, b] += one * one
            sums[3, b] += c * assay
            sums[4, b] += one * assay
    shortfall = (1 - sums[1]) / sums[2]
    return sums[3] + shortfall * sums[4], nugget + sill - sums[0] + shortfall * (1 - sums[1])


@njit(**OPTIONS)
def column(samples, assays, east, north, level, count, nugget, sill, reach, i0, j0, grade, variance):
    cells, blocks = np.empty((LANES, 3), np.int64), np.empty((LANES, 3))
    near, lower = np.empty((4, count, LANES)), np.empty((count + 3, count, LANES))
    for k0 in range(0, len(level), EDGE):
        for b in range(LANES):
            i, j = min(i0 + b // EDGE**2, len(east) - 1), min(j0 + b // EDGE % EDGE, len(north) - 1)
            k = min(k0 + b % EDGE, len(level) - 1)
            cells[b, 0], cells[b, 1], cells[b, 2] = i, j, k
            blocks[b, 0], blocks[b, 1], blocks[b, 2] = east[i], north[j], level[k]
        neighbours(samples, assays, blocks, count, near)
        estimate, error = krige(near, nugget, sill, reach, lower)
        for b in range(LANES):
            cell = cells[b, 0], cells[b, 1], cells[b, 2]
            grade[cell], variance[cell] = estimate[b], error[b]


@njit(parallel=True, **OPTIONS)
def kernel(samples, assays, east, north, level, count, nugget, sill, reach):
    shape = (len(east), len(north), len(level))
    grade, variance = np.empty(shape), np.empty(shape)
    across = (len(north) + EDGE - 1) // EDGE
    for t in prange((len(east) + EDGE - 1) // EDGE * across):
        i0, j0 = np.int64(t) // across * EDGE, np.int64(t) % across * EDGE
        column(samples, assays, east, north, level, count, nugget, sill, reach, i0, j0, grade, variance)
    return grade, variance
