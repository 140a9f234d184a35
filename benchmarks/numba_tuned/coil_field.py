"""Blocks of points in parallel, as vectors by component; each vertex's distance serves both of its segments."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
BLOCK = 128
X, Y, Z, DISTANCE, FX, FY, FZ = (k * BLOCK for k in range(7))


@njit(**OPTIONS)
def block(coils, currents, points, field, strength):
    w = np.zeros(7 * BLOCK)
    for p in range(BLOCK):
        q = min(p, len(points) - 1)
        w[X + p], w[Y + p], w[Z + p] = points[q, 0], points[q, 1], points[q, 2]
    for c in range(len(coils)):
        scale = 1e-7 * currents[c]
        sx, sy, sz = coils[c, -1, 0], coils[c, -1, 1], coils[c, -1, 2]
        for p in range(BLOCK):
            w[DISTANCE + p] = np.sqrt((w[X + p] - sx) ** 2 + (w[Y + p] - sy) ** 2 + (w[Z + p] - sz) ** 2)
        for v in range(coils.shape[1]):
            ex, ey, ez = coils[c, v, 0], coils[c, v, 1], coils[c, v, 2]
            for p in range(BLOCK):
                ax, ay, az = w[X + p] - sx, w[Y + p] - sy, w[Z + p] - sz
                bx, by, bz = w[X + p] - ex, w[Y + p] - ey, w[Z + p] - ez
                la, lb = w[DISTANCE + p], np.sqrt(bx * bx + by * by + bz * bz)
                factor = scale * (la + lb) / (la * lb * (la * lb + ax * bx + ay * by + az * bz))
                w[DISTANCE + p] = lb
                w[FX + p] += factor * (ay * bz - az * by)
                w[FY + p] += factor * (az * bx - ax * bz)
                w[FZ + p] += factor * (ax * by - ay * bx)
            sx, sy, sz = ex, ey, ez
    for p in range(len(points)):
        field[p, 0], field[p, 1], field[p, 2] = w[FX + p], w[FY + p], w[FZ + p]
        strength[p] = np.sqrt(w[FX + p] ** 2 + w[FY + p] ** 2 + w[FZ + p] ** 2)


@njit(parallel=True, **OPTIONS)
def kernel(coils, currents, points):
    field, strength = np.empty(points.shape), np.empty(len(points))
    for b in prange((len(points) + BLOCK - 1) // BLOCK):
        first, stop = b * BLOCK, (b + 1) * BLOCK
        block(coils, currents, points[first:stop], field[first:stop], strength[first:stop])
    high, low = strength.max(), strength.min()
    return field, (high - low) / (high + low)
