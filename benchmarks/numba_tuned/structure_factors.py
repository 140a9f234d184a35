"""Phases from per-axis tables, the h-k product kept along each row of reflections; atoms in vector lanes and tiles."""

import numpy as np
from numba import get_num_threads, njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
TILE = 208


@njit(inline="always", **OPTIONS)
def exp(x):
    """Branch-free, so that loops which call it vectorise."""
    x = max(x, -700.0)
    whole = np.floor(x * 1.4426950408889634 + 0.5)
    r = x - whole * 0.6931471805599453
    r2 = r * r
    even = 1 + r2 * (1 / 2 + r2 * (1 / 24 + r2 * (1 / 720 + r2 * (1 / 40320 + r2 * (1 / 3628800 + r2 / 479001600)))))
    odd = 1 + r2 * (1 / 6 + r2 * (1 / 120 + r2 * (1 / 5040 + r2 * (1 / 362880 + r2 / 39916800))))
    return (even + r * odd) * np.int64((np.int64(whole) + 1023) << 52).view(np.float64)


@njit(**OPTIONS)
def prepare(indices, metric, scattering, rotations, shifts, s2, form, turned, shifted):
    for r in range(len(indices)):
        total = 0.0
        for i in range(3):
            for j in range(3):
                total += indices[r, i] * metric[i, j] * indices[r, j] / 4
        s2[r] = total
        for s in range(len(rotations)):
            turns = 0.0
            for j in range(3):
                turned[r, s, j] = (
                    indices[r, 0] * rotations[s, 0, j]
                    + indices[r, 1] * rotations[s, 1, j]
                    + indices[r, 2] * rotations[s, 2, j]
                )
                turns += indices[r, j] * shifts[s, j]
            angle = 2 * np.pi * (turns - np.rint(turns))
            shifted[r, s] = complex(np.cos(angle), np.sin(angle))
    for e in range(len(scattering)):
        form[e] = scattering[e, 8]
        for g in range(4):
            height, width = scattering[e, g], scattering[e, 4 + g]
            for r in range(len(indices)):
                form[e, r] += height * exp(-width * s2[r])


@njit(**OPTIONS)
def tables(positions, reach, lanes):
    table = np.zeros((3, 2 * reach + 1, 2, lanes))
    for axis in range(3):
        for a in range(len(positions)):
            angle = 2 * np.pi * positions[a, axis]
            step, z = complex(np.cos(angle), np.sin(angle)), 1 + 0j
            for h in range(reach + 1):
                table[axis, reach + h, 0, a], table[axis, reach + h, 1, a] = z.real, z.imag
                table[axis, reach - h, 0, a], table[axis, reach - h, 1, a] = z.real, -z.imag
                z *= step
    return table


@njit(**OPTIONS)
def tile(positions, occupancy, b_factors, s2, form, turned, shifted, reach, factors):
    """All atoms of a tile are of one element."""
    lanes, operations = (len(positions) + 15) // 16 * 16, turned.shape[1]
    table = tables(positions, reach, lanes)
    pair, held = np.empty((operations, 2, lanes)), np.full((operations, 2), -1)
    weight, b, filled = np.empty(lanes), np.zeros(lanes), np.zeros(lanes)
    for a in range(len(positions)):
        b[a], filled[a] = -b_factors[a], occupancy[a]
    for r in range(len(s2)):
        square = s2[r]
        for a in range(lanes):
            weight[a] = filled[a] * exp(b[a] * square)
        total = 0j
        for s in range(operations):
            h, k = np.uint64(turned[r, s, 0] + reach), np.uint64(turned[r, s, 1] + reach)
            m = np.uint64(turned[r, s, 2] + reach)
            if held[s, 0] != np.int64(h) or held[s, 1] != np.int64(k):
                held[s, 0], held[s, 1] = h, k
                for a in range(lanes):
                    xr, xi, yr, yi = table[0, h, 0, a], table[0, h, 1, a], table[1, k, 0, a], table[1, k, 1, a]
                    pair[s, 0, a], pair[s, 1, a] = xr * yr - xi * yi, xr * yi + xi * yr
            real = imaginary = 0.0
            for a in range(lanes):
                pr, pi, zr, zi = pair[s, 0, a], pair[s, 1, a], table[2, m, 0, a], table[2, m, 1, a]
                real += weight[a] * (pr * zr - pi * zi)
                imaginary += weight[a] * (pr * zi + pi * zr)
            total += shifted[r, s] * complex(real, imaginary)
        factors[r] += form[r] * total


@njit(**OPTIONS)
def share(indices, metric, positions, bounds, occupancy, b_factors, scattering, rotations, shifts, factors):
    count, operations = len(indices), len(rotations)
    if count == 0:
        return
    s2, form = np.empty(count), np.empty((len(scattering), count))
    turned, shifted = np.empty((count, operations, 3), np.int32), np.empty((count, operations), np.complex128)
    prepare(indices, metric, scattering, rotations, shifts, s2, form, turned, shifted)
    reach = np.int64(max(turned.max(), -turned.min()))
    for e in range(len(scattering)):
        for first in range(bounds[e], bounds[e + 1], TILE):
            part = slice(first, min(first + TILE, bounds[e + 1]))
            tile(positions[part], occupancy[part], b_factors[part], s2, form[e], turned, shifted, reach, factors)


@njit(parallel=True, **OPTIONS)
def run(indices, metric, positions, bounds, occupancy, b_factors, scattering, rotations, shifts, threads):
    factors = np.zeros(len(indices), np.complex128)
    each = (len(indices) + threads - 1) // threads
    for t in prange(threads):
        part = slice(t * each, (t + 1) * each)
        share(
            indices[part], metric, positions, bounds, occupancy, b_factors, scattering, rotations, shifts, factors[part]
        )
    return factors


def kernel(indices, reciprocal_metric, positions, elements, occupancy, b_factors, scattering, rotations, shifts):
    order = np.argsort(elements)
    bounds = np.searchsorted(elements[order], np.arange(len(scattering) + 1))
    atoms = positions[order], bounds, occupancy[order], b_factors[order]
    return run(indices, reciprocal_metric, *atoms, scattering, rotations, shifts, get_num_threads())
