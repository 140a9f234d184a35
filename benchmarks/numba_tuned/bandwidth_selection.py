"""Bandwidths in parallel; each symmetric weight is computed once, by a polynomial exp, and feeds both points' sums."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
ROUNDER = 1.5 * 2**52 + 1023  # adding this leaves the biased exponent in the low bits


@njit(fastmath={"contract", "nnan", "nsz"})
def exp(x):
    x = max(x, -700.0)
    rounded = x * 1.4426950408889634 + ROUNDER
    r = x - (rounded - ROUNDER) * 0.6931471805599453
    s = r * r
    even = 1 + s * (1 / 2 + s * (1 / 24 + s * (1 / 720 + s * (1 / 40320 + s * (1 / 3628800)))))
    odd = 1 + s * (1 / 6 + s * (1 / 120 + s * (1 / 5040 + s * (1 / 362880 + s * (1 / 39916800)))))
    return (even + r * odd) * np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)


@njit(**OPTIONS)
def score(x, y, bandwidth):
    n, scale = len(x), -0.5 / bandwidth**2
    s0, s1, s2, t0, t1, weights = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n), np.zeros(n), np.empty(n)
    for i in range(n):
        xi, yi = x[i], y[i]
        for j in range(i):
            weights[j] = exp(scale * (x[j] - xi) ** 2)
        a0 = a1 = a2 = b0 = b1 = 0.0
        for j in range(i):
            w, gap = weights[j], x[j] - xi
            first = w * gap
            second = first * gap
            a0, a1, a2, b0, b1 = a0 + w, a1 + first, a2 + second, b0 + w * y[j], b1 + first * y[j]
            s0[j] += w
            s1[j] -= first
            s2[j] += second
            t0[j] += w * yi
            t1[j] -= first * yi
        s0[i], s1[i], s2[i], t0[i], t1[i] = a0, a1, a2, b0, b1
    total = 0.0
    for i in range(n):
        total += (y[i] - (s2[i] * t0[i] - s1[i] * t1[i]) / (s0[i] * s2[i] - s1[i] ** 2)) ** 2
    return total / n


@njit(parallel=True, **OPTIONS)
def kernel(x, y, bandwidths):
    scores = np.empty(len(bandwidths))
    for b in prange(len(bandwidths)):
        scores[b] = score(x, y, bandwidths[b])
    return scores
