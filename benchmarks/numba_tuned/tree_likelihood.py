"""Blocks of sites in parallel, sites innermost; both children fused, rank-one transitions, and rare logarithms."""

import numpy as np
from numba import get_num_threads, njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
BLOCK = 64


@njit(forceinline=True, **OPTIONS)
def message(v, p, stay, f, scale):
    a, c, g, t = v[p], v[BLOCK + p], v[2 * BLOCK + p], v[3 * BLOCK + p]
    mixed = scale * (1.0 - stay) * (f[0] * a + f[1] * c + f[2] * g + f[3] * t)
    kept = scale * stay
    return kept * a + mixed, kept * c + mixed, kept * g + mixed, kept * t + mixed


@njit(**OPTIONS)
def combine(u, v, su, sv, f, scale, out, largest):
    for p in range(BLOCK):
        x, y = message(u, p, su, f, scale[p]), message(v, p, sv, f, 1.0)
        a, c, g, t = x[0] * y[0], x[1] * y[1], x[2] * y[2], x[3] * y[3]
        out[p], out[BLOCK + p], out[2 * BLOCK + p], out[3 * BLOCK + p] = a, c, g, t
        largest[p] = max(largest[p], max(max(a, c), max(g, t)))


@njit(**OPTIONS)
def blocks(alignment, children, stay, frequencies, start, stride, per_site):
    taxa, sites = alignment.shape
    classes = stay.shape[1]
    f = (frequencies[0], frequencies[1], frequencies[2], frequencies[3])
    partial, inverse = np.empty((taxa + 1, classes, 4 * BLOCK)), np.ones((taxa + 1, BLOCK))
    partial[taxa - 1 :] = 1.0
    largest, scale, product, log_scale = np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK), np.empty(BLOCK)
    for first in range(start, sites, stride):
        m = min(BLOCK, sites - first)
        product[:], log_scale[:] = 1.0, 0.0
        for node in range(taxa - 1):
            left, right = children[node, 0], children[node, 1]
            for side in range(2):
                if children[node, side] < taxa:
                    codes, tip = alignment[children[node, side], first:], partial[taxa - 1 + side, 0]
                    for s in range(4):
                        for p in range(m):
                            tip[s * BLOCK + p] = (codes[p] == s) | (codes[p] == 4)
            i, j = left - taxa if left >= taxa else taxa - 1, right - taxa if right >= taxa else taxa
            for p in range(BLOCK):
                largest[p], scale[p] = 0.0, inverse[i, p] * inverse[j, p]
            for r in range(classes):
                u, v = partial[i, r if left >= taxa else 0], partial[j, r if right >= taxa else 0]
                combine(u, v, stay[left, r], stay[right, r], f, scale, partial[node, r], largest)
            tiny = 0
            for p in range(BLOCK):
                inverse[node, p] = 1.0 / largest[p]
                product[p] *= largest[p]
                tiny += product[p] < 1e-200
            if tiny:
                for p in range(BLOCK):
                    log_scale[p] += np.log(product[p])
                    product[p] = 1.0
        for p in range(m):
            total = 0.0
            for r in range(classes):
                for s in range(4):
                    total += frequencies[s] * partial[taxa - 2, r, s * BLOCK + p]
            per_site[first + p] = np.log(total * inverse[taxa - 2, p] * product[p] / classes) + log_scale[p]


@njit(**OPTIONS)
def retention(lengths, frequencies, rates):
    return np.exp(-np.outer(lengths, rates) / (1.0 - np.sum(frequencies**2)))


@njit(parallel=True, **OPTIONS)
def kernel(alignment, children, lengths, frequencies, rates):
    stay = retention(lengths, frequencies, rates)
    per_site = np.empty(alignment.shape[1])
    threads = get_num_threads()
    for t in prange(threads):
        blocks(alignment, children, stay, frequencies, np.int64(t) * BLOCK, threads * BLOCK, per_site)
    return per_site, per_site.sum()
