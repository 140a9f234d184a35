"""Blocks of pixels in parallel, one pixel to a vector lane; the median by a sorting network pruned to its middle."""

from functools import cache

import numpy as np
from numba import get_num_threads, njit, prange
from numba.core.compiler import Compiler

OPTIONS = {"fastmath": {"nnan", "ninf", "nsz"}, "error_model": "numpy"}
W = 32


class Restrict(Compiler):
    """Promises LLVM that a function's array arguments do not overlap."""

    def define_pipelines(self):
        self.state.flags.noalias = True
        return super().define_pipelines()


leaf = njit(pipeline_class=Restrict, _nrt=False, **OPTIONS)


@cache
def median_network(n):
    """The exchanges of Batcher's odd-even merge sort that can reach the middle one or two places."""
    exchanges = []

    def merge(places):
        if len(places) == 2:
            exchanges.append(tuple(places))
        else:
            merge(places[::2])
            merge(places[1::2])
            exchanges.extend(zip(places[1:-1:2], places[2::2]))

    def sort(places):
        if len(places) > 1:
            sort(places[: len(places) // 2])
            sort(places[len(places) // 2 :])
            merge(places)

    sort(range(1 << (n - 1).bit_length()))
    needed, kept = {(n - 1) // 2, n // 2}, []
    for a, b in reversed(exchanges):
        if b < n and (a in needed or b in needed):
            needed |= {a, b}
            kept.append((a, b))
    return np.array(kept[::-1], np.uint32).reshape(-1, 2)


@leaf
def order(low, high):
    for k in range(W):
        x, y = low[k], high[k]
        low[k], high[k] = min(x, y), max(x, y)


@leaf
def exchange(values, network):
    for e in range(len(network)):
        order(values[network[e, 0]], values[network[e, 1]])


@leaf
def slopes(earlier, later, rate, out, score):
    for k in range(W):
        change = later[k] - earlier[k]
        out[k] = change * rate
        score[k] += np.int32(change > 0) - np.int32(change < 0)


@njit(**OPTIONS)
def strip(red, infrared, years, network, start, stop, slope, z):
    n = len(years)
    pairs = n * (n - 1) // 2
    ndvi, score = np.zeros((n, W), np.float32), np.empty(W, np.int32)
    raw = np.empty(pairs * W + 16, np.float32)
    values = raw[-np.int64(raw.ctypes.data) % 64 // 4 :][: pairs * W].reshape(pairs, W)
    scale = 1 / np.sqrt(n * (n - 1) * (2 * n + 5) / 18)
    for first in range(start, stop, W):
        count = min(W, stop - first)
        for t in range(n):
            r, i = red[t, first:], infrared[t, first:]
            for k in range(count):
                ndvi[t, k] = (np.float32(i[k]) - np.float32(r[k])) / (np.float32(i[k]) + np.float32(r[k]))
        score[:] = 0
        at = 0
        for a in range(n):
            for b in range(a + 1, n):
                rate = np.float32(1) / np.float32(years[b] - years[a])
                slopes(ndvi[a], ndvi[b], rate, values[at], score)
                at += 1
        exchange(values, network)
        for k in range(count):
            slope[first + k] = np.float32(0.5) * (values[(pairs - 1) // 2, k] + values[pairs // 2, k])
            z[first + k] = (score[k] - np.sign(score[k])) * scale


@njit(parallel=True, **OPTIONS)
def run(red, infrared, years, network, slope, z):
    threads = get_num_threads()
    for t in prange(threads):
        strip(red, infrared, years, network, len(z) * t // threads, len(z) * (t + 1) // threads, slope, z)


def kernel(red, infrared, years):
    n = len(years)
    slope, z = np.empty(red.shape[1:], np.float32), np.empty(red.shape[1:])
    network = median_network(n * (n - 1) // 2)
    run(red.reshape(n, -1), infrared.reshape(n, -1), years, network, slope.ravel(), z.ravel())
    return slope, z
