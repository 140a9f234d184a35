"""Blocks of frames in parallel; several lags to each vector pass; both recursions run with frames in vector lanes."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
LANES = 64


@njit(**OPTIONS)
def correlate(frame, width, r, k):
    """The frame is followed by zeros, so every lag has the same length."""
    for lag in range(0, len(r), 5):
        s0 = s1 = s2 = s3 = s4 = 0.0
        later = frame[lag:]
        for i in range(width):
            x = frame[i]
            s0 += x * later[i]
            s1 += x * later[i + 1]
            s2 += x * later[i + 2]
            s3 += x * later[i + 3]
            s4 += x * later[i + 4]
        r[lag, k], r[lag + 1, k], r[lag + 2, k], r[lag + 3, k], r[lag + 4, k] = s0, s1, s2, s3, s4


@njit(**OPTIONS)
def block(samples, window, hop, emphasis, cepstra):
    lanes, terms = cepstra.shape
    width = len(window)
    r, raw = np.empty(((terms + 4) // 5 * 5, lanes)), np.zeros(width + terms + 32)
    frame = raw[8 - np.int64(raw.ctypes.data) // 8 % 8 :]
    for k in range(lanes):
        part = samples[k * hop :]
        for i in range(width):
            frame[i] = window[i] * (part[i + 1] - emphasis * part[i])
        correlate(frame, (width + 15) // 16 * 16, r, k)
    a, previous, error, total = np.zeros((terms, lanes)), np.zeros((terms, lanes)), r[0] + 1e-9, np.empty(lanes)
    for i in range(1, terms):
        a, previous = previous, a
        for k in range(lanes):
            total[k] = r[i, k]
        for j in range(1, i):
            mirror = np.uint64(i - j)
            for k in range(lanes):
                total[k] -= previous[j, k] * r[mirror, k]
        for k in range(lanes):
            reflection = total[k] / error[k]
            total[k] = a[i, k] = reflection
            error[k] *= 1 - reflection * reflection
        for j in range(1, i):
            mirror = np.uint64(i - j)
            for k in range(lanes):
                a[j, k] = previous[j, k] - total[k] * previous[mirror, k]
    for n in range(1, terms):
        for k in range(lanes):
            total[k] = n * a[n, k]
        for j in range(1, n):
            mirror = np.uint64(n - j)
            for k in range(lanes):
                total[k] += r[j, k] * a[mirror, k]
        for k in range(lanes):
            r[n, k] = total[k]
    for k in range(lanes):
        cepstra[k, 0] = np.log(error[k])
        for n in range(1, terms):
            cepstra[k, n] = r[n, k] / n


@njit(parallel=True, **OPTIONS)
def run(samples, window, hop, emphasis, cepstra):
    for b in prange((len(cepstra) + LANES - 1) // LANES):
        block(samples[b * LANES * hop :], window, hop, emphasis, cepstra[b * LANES : (b + 1) * LANES])


def kernel(samples, width, hop, order, emphasis):
    cepstra = np.empty(((len(samples) - 1 - width) // hop + 1, order + 1))
    run(samples, np.hamming(width) / 32768, hop, emphasis, cepstra)
    return cepstra
