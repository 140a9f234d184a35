"""Neutrons sorted by material and energy; the summed line changes only at table points, so searches become merges."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
BLOCK = 96
BLOCKS_PER_TASK = 64


@njit(**OPTIONS)
def bucket_order(energy, material, materials):
    """A counting sort on the leading bits, which order positive floats; buckets hold a few neutrons each."""
    bits = energy.view(np.int64)
    low, high, shift = bits.min(), bits.max(), 0
    while (high - low) >> shift > len(energy) // (4 * materials):
        shift += 1
    buckets = ((high - low) >> shift) + 1
    start = np.zeros(materials * buckets + 1, np.int32)
    for i in range(len(energy)):
        start[material[i] * buckets + ((bits[i] - low) >> shift) + 1] += 1
    for b in range(1, len(start)):
        start[b] += start[b - 1]
    bounds = start[::buckets].copy()
    order = np.empty(len(energy), np.int32)
    for i in range(len(energy)):
        key = material[i] * buckets + ((bits[i] - low) >> shift)
        order[start[key]] = i
        start[key] += 1
    return order, bounds


@njit(**OPTIONS)
def task(grids, tables, density, energy, order, macroscopic, free_path):
    count, last = len(order), grids.shape[1] - 2
    e = np.empty(count)
    for p in range(count):
        e[p] = energy[order[p]]
    for p in range(1, count):
        value, index, q = e[p], order[p], p
        while q > 0 and e[q - 1] > value:
            e[q], order[q] = e[q - 1], order[q - 1]
            q -= 1
        e[q], order[q] = value, index
    below = np.empty(len(grids), np.int64)
    for n in range(len(grids)):
        below[n] = min(max(np.searchsorted(grids[n], e[0]) - 1, 0), last)
    change, line = np.empty((BLOCK, 6)), np.empty(6)
    fissions, absorptions = 0.0, 0.0
    # The line starts afresh in each block, and blocks are narrow in energy, so that rounding cannot build up.
    first = 0
    while first < count:
        size = min(BLOCK, count - first)
        while e[first + size - 1] > 2 * e[first]:
            size -= 1
        origin, top = e[first], e[first + size - 1]
        change[:] = 0.0
        for n in range(len(grids)):
            k = below[n]
            while k < last and grids[n, k + 1] <= origin:
                k += 1
            scale = density[n] / (grids[n, k + 1] - grids[n, k])
            for r in range(3):
                line[r] = scale * (tables[n, k + 1, r] - tables[n, k, r])
                change[0, r] += line[r]
                change[0, 3 + r] += density[n] * tables[n, k, r] + line[r] * (origin - grids[n, k])
            while k < last and grids[n, k + 1] <= top:
                k += 1
                knot, p, span = grids[n, k], 0, size
                while span > 1:
                    half = span >> 1
                    p += half * (e[first + p + half - 1] < knot)
                    span -= half
                scale = density[n] / (grids[n, k + 1] - knot)
                for r in range(3):
                    slope = scale * (tables[n, k + 1, r] - tables[n, k, r])
                    change[p, r] += slope - line[r]
                    change[p, 3 + r] += (slope - line[r]) * (origin - knot)
                    line[r] = slope
            below[n] = k
        line[:] = 0.0
        for p in range(size):
            for r in range(6):
                line[r] += change[p, r]
            offset, i = e[first + p] - origin, order[first + p]
            scatter, capture = line[3] + line[0] * offset, line[4] + line[1] * offset
            fission = line[5] + line[2] * offset
            path = 1 / (scatter + capture + fission)
            macroscopic[i, 0], macroscopic[i, 1], macroscopic[i, 2], free_path[i] = scatter, capture, fission, path
            fissions += fission * path
            absorptions += (fission + capture) * path
        first += size
    return fissions, absorptions


@njit(**OPTIONS)
def split(bounds):
    size = BLOCK * BLOCKS_PER_TASK
    return np.array(
        [
            (m, p, min(p + size, bounds[m + 1]))
            for m in range(len(bounds) - 1)
            for p in range(bounds[m], bounds[m + 1], size)
        ]
    )


@njit(parallel=True, **OPTIONS)
def kernel(grids, tables, densities, energy, material):
    order, bounds = bucket_order(energy, material, len(densities))
    tasks = split(bounds)
    macroscopic, free_path = np.empty((len(energy), 3)), np.empty(len(energy))
    fissions, absorptions = 0.0, 0.0
    for t in prange(len(tasks)):
        own = order[tasks[t, 1] : tasks[t, 2]]
        fission, absorption = task(grids, tables, densities[tasks[t, 0]], energy, own, macroscopic, free_path)
        fissions += fission
        absorptions += absorption
    return macroscopic, free_path, 2.43 * fissions / absorptions
