"""Pairs packed by component and run in parallel; vector loops with one root and a tabulated Boys function."""

import math

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
LIMIT = 25.0
STEPS = 64
BLOCK = 512


def boys_table():
    """Cubic Taylor coefficients of F0 about the middle of each step, by Gauss-Legendre quadrature."""
    u, w = np.polynomial.legendre.leggauss(96)
    decay = np.exp(-np.outer((np.arange(int(LIMIT) * STEPS + 1) + 0.5) / STEPS, u * u))
    return np.stack([decay @ (w / 2 * (-u * u / STEPS) ** k) / math.factorial(k) for k in range(4)], axis=1)


TABLE = boys_table()


@njit(fastmath={"contract"}, error_model="numpy")
def look_up(index, offset, scale, count):
    """Summed in order, so that the table is read by scalar loads, which beat gathers here."""
    total = 0.0
    for q in range(count):
        k, d = index[q], offset[q]
        total += scale[q] * (TABLE[k, 0] + d * (TABLE[k, 1] + d * (TABLE[k, 2] + d * TABLE[k, 3])))
    return total


@njit(**OPTIONS)
def potential(pair, width, x, y, z, charge):
    wp, xp, yp, zp = width[pair], x[pair], y[pair], z[pair]
    offset, scale, index = np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK, np.uint32)
    total = 0.0
    for first in range(0, len(width), BLOCK):
        wq, xq, yq, zq, cq = width[first : first + BLOCK], x[first:], y[first:], z[first:], charge[first:]
        for q in range(len(wq)):
            distance2 = (xp - xq[q]) ** 2 + (yp - yq[q]) ** 2 + (zp - zq[q]) ** 2
            rho = 1.0 / max(wp + wq[q], distance2 / LIMIT)
            t = distance2 * rho * STEPS
            k = np.int32(t)
            index[q], offset[q], scale[q] = k, t - k - 0.5, cq[q] * np.sqrt(rho)
        total += look_up(index, offset, scale, len(wq))
    return total


@njit(**OPTIONS)
def products(centres, exponents, density):
    n = len(exponents)
    pairs = np.empty((6, n * (n + 1) // 2))
    p = 0
    for i in range(n):
        for j in range(i + 1):
            a, b, separation = exponents[i], exponents[j], 0.0
            width = 1.0 / (a + b)
            for axis in range(3):
                separation += (centres[i, axis] - centres[j, axis]) ** 2
                pairs[1 + axis, p] = (a * centres[i, axis] + b * centres[j, axis]) * width
            overlap = (4 * a * b * width * width) ** 0.75 * np.exp(-a * b * width * separation)
            pairs[0, p], pairs[4, p], pairs[5, p] = width, (1 if i == j else 2) * density[i, j] * overlap, overlap
            p += 1
    return pairs


@njit(parallel=True, **OPTIONS)
def kernel(centres, exponents, density):
    n = len(exponents)
    pairs = products(centres, exponents, density)
    coulomb = np.empty((n, n))
    energy = 0.0
    for p in prange(pairs.shape[1]):
        pair = np.int64(p)
        i = int((np.sqrt(8.0 * pair + 2.0) - 1.0) / 2.0)
        j = pair - i * (i + 1) // 2
        value = 2 / np.sqrt(np.pi) * potential(pair, pairs[0], pairs[1], pairs[2], pairs[3], pairs[4])
        coulomb[i, j] = coulomb[j, i] = pairs[5, p] * value
        energy += 0.5 * pairs[4, p] * value
    return coulomb, energy
