"""Rows in parallel; a vector pass finds the edges that cut or exclude; branch-free clipping in reused buffers."""

import numpy as np
from numba import njit, prange
from numba.cpython.unsafe.numbers import trailing_zeros

OPTIONS = {"fastmath": True, "error_model": "numpy"}
u64 = np.uint64


@njit(**OPTIONS)
def areas(polygons):
    total = np.zeros(len(polygons))
    for p in range(len(polygons)):
        for i in range(polygons.shape[1]):
            total[p] += (polygons[p, i - 1, 0] * polygons[p, i, 1] - polygons[p, i, 0] * polygons[p, i - 1, 1]) / 2
    return total


@njit(**OPTIONS)
def one_row(polygon, own, lines, others, out):
    edges, _, count = lines.shape
    corners = len(polygon)
    low, high = np.empty(count), np.empty(count)
    cuts, apart = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for k in range(edges):
        low[:], high[:] = 1e300, -1e300
        for c in range(corners):
            x, y = polygon[c, 0], polygon[c, 1]
            for j in range(count):
                side = lines[k, 0, j] * x + lines[k, 1, j] * y + lines[k, 2, j]
                low[j], high[j] = min(low[j], side), max(high[j], side)
        for j in range(count):
            cuts[j] |= np.int64(low[j] < 0) << k
            apart[j] |= high[j] < 0
    room, one = u64(corners + edges + 2), u64(1)
    xs, ys = np.empty(3 * (corners + edges + 2)), np.empty(3 * (corners + edges + 2))
    xs[:corners], ys[:corners] = polygon[:, 0], polygon[:, 1]
    for j in range(count):
        out[j] = 0.0
        if apart[j]:
            continue
        source, stop, target, todo = u64(0), u64(corners), room, cuts[j]
        while todo and stop > source:
            k = u64(trailing_zeros(todo))
            todo &= todo - 1
            a, b, c = lines[k, 0, j], lines[k, 1, j], lines[k, 2, j]
            px, py = xs[stop - one], ys[stop - one]
            before, at = a * px + b * py + c, target
            for i in range(source, stop):
                qx, qy = xs[i], ys[i]
                after = a * qx + b * qy + c
                t = before / (before - after)
                xs[at], ys[at] = px + t * (qx - px), py + t * (qy - py)
                at += u64((before >= 0) != (after >= 0))
                xs[at], ys[at] = qx, qy
                at += u64(after >= 0)
                px, py, before = qx, qy, after
            source, stop, target = target, at, u64(3) * room - target
        if stop > source:
            shared, px, py = 0.0, xs[stop - one], ys[stop - one]
            for i in range(source, stop):
                shared += px * ys[i] - xs[i] * py
                px, py = xs[i], ys[i]
            out[j] = shared / (2 * (own + others[j]) - shared)


@njit(parallel=True, **OPTIONS)
def kernel(first, second):
    lines = np.empty((second.shape[1], 3, len(second)))
    for j in range(len(second)):
        for k in range(second.shape[1]):
            x, y = second[j, k - 1, 0], second[j, k - 1, 1]
            a, b = y - second[j, k, 1], second[j, k, 0] - x
            lines[k, 0, j], lines[k, 1, j], lines[k, 2, j] = a, b, -a * x - b * y
    own, others = areas(first), areas(second)
    overlap = np.empty((len(first), len(second)))
    for i in prange(len(first)):
        one_row(first[i], own[i], lines, others, overlap[i])
    return overlap
