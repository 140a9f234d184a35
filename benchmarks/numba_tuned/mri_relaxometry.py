"""Tissue voxels packed into blocks and fitted in cache, in float32 vectors with an inlined polynomial exponential."""

import numpy as np
from numba import get_num_threads, njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
F = np.float32
BLOCK = 256
DENSITY, RATE, A, B, C, G, H = (k * BLOCK for k in range(7))
LOW, HIGH = F(0.001), F(0.1)


@njit(inline="always", **OPTIONS)
def exp(x):
    n = np.floor(x * F(1.442695041) + F(0.5))
    r = x - n * F(0.693147181)
    p = F(1 / 6) + r * (F(1 / 24) + r * (F(1 / 120) + r * F(1 / 720)))
    return (F(1) + r * (F(1) + r * (F(0.5) + r * p))) * np.int32((np.int32(n) + 127) << 23).view(np.float32)


@njit(**OPTIONS)
def fit(signal, times, iterations, m, w):
    for p in range(m):
        w[RATE + p] = min(max(np.log(signal[0, p] / signal[3, p]) / (times[3] - times[0]), LOW), HIGH)
    t = times[0]
    for p in range(m):
        w[DENSITY + p] = signal[0, p] * exp(t * w[RATE + p])
    for _ in range(iterations):
        for p in range(5 * BLOCK):
            w[A + p] = 0
        for e in range(len(times)):
            t = times[e]
            for p in range(m):
                decay = exp(-t * w[RATE + p])
                weighted, residual = t * decay, signal[e, p] - w[DENSITY + p] * decay
                w[A + p] += decay * decay
                w[B + p] += decay * weighted
                w[C + p] += weighted * weighted
                w[G + p] += decay * residual
                w[H + p] += weighted * residual
        for p in range(m):
            a, b, c, g, h, density = w[A + p], w[B + p], w[C + p], w[G + p], w[H + p], w[DENSITY + p]
            inverse = F(1) / (density * (a * c - b * b))
            w[DENSITY + p] = density + (c * g - b * h) * density * inverse
            w[RATE + p] = min(max(w[RATE + p] - (a * h - b * g) * inverse, LOW), HIGH)


@njit(**OPTIONS)
def voxels(echoes, times, threshold, iterations, v, stop, t2_map, density_map):
    signal, w, index = np.empty((len(times), BLOCK), F), np.empty(7 * BLOCK, F), np.empty(BLOCK, np.uint32)
    while v < stop:
        m = 0
        while v < stop and m < BLOCK:
            t2_map[v], density_map[v], index[m] = 0, 0, v
            m += echoes[0, v] > threshold
            v += 1
        for e in range(len(times)):
            for p in range(m):
                signal[e, p] = echoes[e, index[p]]
        fit(signal, times, iterations, m, w)
        for p in range(m):
            t2_map[index[p]], density_map[index[p]] = F(1) / w[RATE + p], w[DENSITY + p]


@njit(parallel=True, **OPTIONS)
def kernel(echoes, echo_times, threshold, iterations):
    t2_map, density_map = np.empty(echoes.shape[1:], F), np.empty(echoes.shape[1:], F)
    n, threads = t2_map.size, get_num_threads()
    flat, t2, density = echoes.reshape(len(echoes), n), t2_map.reshape(n), density_map.reshape(n)
    for t in prange(threads):
        voxels(flat, echo_times, F(threshold), iterations, t * n // threads, (t + 1) * n // threads, t2, density)
    return t2_map, density_map
