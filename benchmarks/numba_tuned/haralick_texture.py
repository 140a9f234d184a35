"""Rows of tiles in parallel; unordered pairs coded once per band, one count per pair, and a table for the entropy."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))


@njit(**OPTIONS)
def tables(tile, levels):
    cells = levels * (levels + 1) // 2
    weights, nlogn = np.empty((4, cells)), np.zeros(tile * tile + 1)
    for a in range(levels):
        for b in range(a + 1):
            k, gap = a * (a + 1) // 2 + b, (a - b) ** 2
            weights[0, k], weights[1, k] = gap, 1 / (1 + gap)
            weights[2, k], weights[3, k] = (1.0, 0.0) if a == b else (0.5, 1.0)
    for n in range(1, len(nlogn)):
        nlogn[n] = n * np.log2(n)
    return weights, nlogn


@njit(fastmath=False, error_model="numpy")
def table_sum(table, counts):
    """Summed in order, so that the table is read by scalar loads, which beat gathers here."""
    even, odd = 0.0, table[counts[-1]] if len(counts) % 2 else 0.0
    for k in range(len(counts) // 2):
        even += table[counts[2 * k]]
        odd += table[counts[2 * k + 1]]
    return even + odd


@njit(**OPTIONS)
def band(pixels, stride, levels, weights, nlogn, features):
    tile, width = pixels.shape
    grey, codes = np.empty((tile, width), np.uint8), np.empty((tile, width), np.uint16)
    counts = np.empty(weights.shape[1], np.uint32)
    for i in range(tile):
        for j in range(width):
            grey[i, j] = np.uint16(pixels[i, j] * levels) >> 8
    for di, dj in DIRECTIONS:
        rows, columns = tile - di, tile - abs(dj)
        for i in range(rows):
            here, there, out = grey[i, max(0, -dj) :], grey[i + di, max(0, dj) :], codes[i]
            for j in range(width - abs(dj)):
                high, low = max(here[j], there[j]), min(here[j], there[j])
                out[j] = (np.uint16(high * np.uint16(high + 1)) >> 1) + low
        share, log_total = 1.0 / (rows * columns), np.log2(rows * columns)
        for c in range(len(features)):
            counts[:] = 0
            left = np.uint64(c * stride)
            for i in range(rows):
                for j in range(columns):
                    counts[codes[i, left + np.uint64(j)]] += 1
            contrast = homogeneity = energy = entropy = 0.0
            for k in range(len(counts)):
                n = np.float64(counts[k])
                contrast += n * weights[0, k]
                homogeneity += n * weights[1, k]
                energy += n * n * weights[2, k]
                entropy += n * weights[3, k]
            entropy -= table_sum(nlogn, counts)
            features[c, 0] += 0.25 * contrast * share
            features[c, 1] += 0.25 * homogeneity * share
            features[c, 2] += 0.25 * energy * share * share
            features[c, 3] += 0.25 * (entropy * share + log_total)


@njit(parallel=True, **OPTIONS)
def kernel(image, tile, stride, levels):
    features = np.zeros(((image.shape[0] - tile) // stride + 1, (image.shape[1] - tile) // stride + 1, 4))
    weights, nlogn = tables(tile, levels)
    for r in prange(len(features)):
        band(image[r * stride : r * stride + tile], stride, levels, weights, nlogn, features[r])
    return features
