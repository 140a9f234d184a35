"""Slices in parallel; a padded grid and a table of offsets, four to a float32 vector pass along each treated row."""

import numpy as np
from numba import get_num_threads, njit, prange
from numba.core.compiler import Compiler

OPTIONS = {"fastmath": True, "error_model": "numpy"}
FAR = np.float32(1e15)
W = 32


class Restrict(Compiler):
    """Promises LLVM that a function's array arguments do not overlap."""

    def define_pipelines(self):
        self.state.flags.noalias = True
        return super().define_pipelines()


leaf = njit(pipeline_class=Restrict, _nrt=False, **OPTIONS)


@leaf
def search(near, dose, best, n, offsets, costs):
    for o in range(0, len(offsets), 4):
        o0, o1, o2, o3 = offsets[o], offsets[o + 1], offsets[o + 2], offsets[o + 3]
        c0, c1, c2, c3 = costs[o], costs[o + 1], costs[o + 2], costs[o + 3]
        for m in range(n):
            d = dose[m]
            e0, e1, e2, e3 = near[o0 + m] - d, near[o1 + m] - d, near[o2 + m] - d, near[o3 + m] - d
            best[m] = min(best[m], min(min(e0 * e0 + c0, e1 * e1 + c1), min(e2 * e2 + c2, e3 * e3 + c3)))


@njit(**OPTIONS)
def one_slice(planned, padded, base, width, offsets, costs, threshold, scale, gamma):
    ny, nx = planned.shape
    dose, best = np.zeros(nx + W, np.float32), np.empty(nx + W, np.float32)
    for j in range(ny):
        row, out = planned[j], gamma[j]
        first, stop = 0, nx
        while first < stop and row[first] < threshold:
            first += 1
        while first < stop and row[stop - 1] < threshold:
            stop -= 1
        out[:] = np.nan
        if first == stop:
            continue
        row, out = row[first:stop], out[first:stop]
        n = np.uint64((len(row) + W - 1) // W * W)
        for k in range(len(row)):
            dose[k] = row[k]
        best[:] = FAR
        near = padded[base + j * width + first :]
        search(near, dose, best, n, offsets, costs)
        for k in range(len(row)):
            best[k] = np.sqrt(best[k]) * scale
        for k in range(len(row)):
            if row[k] >= threshold:
                out[k] = best[k]


@njit(parallel=True, **OPTIONS)
def run(planned, padded, offsets, costs, threshold, scale, gamma):
    _, height, width = padded.shape
    flat = padded.reshape(-1)
    threads = get_num_threads()
    for t in prange(threads):
        for i in range(t, len(planned), threads):
            one_slice(planned[i], flat, i * height * width, width, offsets, costs, threshold, scale, gamma[i])


def kernel(planned, delivered, spacing, dose_fraction, distance_tolerance, radius, cutoff):
    peak = planned.max()
    tolerance = dose_fraction * peak
    rz, ry, rx = (int(radius / step) for step in spacing)
    padded = np.pad(delivered, ((rz, rz), (ry, ry), (rx, rx + W)), constant_values=FAR)
    z, y, x = np.ogrid[-rz : rz + 1, -ry : ry + 1, -rx : rx + 1]
    squared = (z * spacing[0]) ** 2 + (y * spacing[1]) ** 2 + (x * spacing[2]) ** 2
    inside = np.nonzero(squared <= radius**2)
    count = (len(inside[0]) + 3) // 4 * 4
    offsets = np.resize(np.ravel_multi_index(inside, padded.shape), count).astype(np.uint64)
    costs = np.resize(squared[inside] * (tolerance / distance_tolerance) ** 2, count).astype(np.float32)
    gamma = np.empty(planned.shape, np.float32)
    run(planned, padded, offsets, costs, cutoff * peak, 1 / tolerance, gamma)
    return gamma
