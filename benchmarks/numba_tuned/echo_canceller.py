"""Lines in parallel; running power; two samples' updates and the next two outputs share one pass over the weights."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
u64 = np.uint64


@njit(**OPTIONS)
def cancel(far, near, weights, rate, residual):
    taps, samples = len(weights), len(near)
    w = np.empty(taps)
    for k in range(taps):
        w[k] = weights[taps - 1 - k]
    x = np.zeros(len(far) + 6)  # two zeros in front, for the updates that are pending at the start
    for i in range(len(far)):
        x[i + 2] = far[i]
    power = lagged = 0.0
    for k in range(taps):
        power += x[k + 2] ** 2
        lagged += x[k + 2] * x[k + 3]
    first = second = heard = left = 0.0
    for n in range(0, samples, 2):
        a = b = 0.0
        at = u64(n)
        for k in range(u64(taps)):
            value = w[k] + first * x[at + k] + second * x[at + k + u64(1)]
            w[k] = value
            a += value * x[at + k + u64(2)]
            b += value * x[at + k + u64(3)]
        end = at + u64(taps)
        x0, x1, x2 = x[at + u64(2)], x[at + u64(3)], x[at + u64(4)]
        y0, y1, y2 = x[end + u64(2)], x[end + u64(3)], x[end + u64(4)]
        error = near[at] - a
        residual[at], first, second = error, error * (rate / (power + 1e-3)), 0.0
        heard, left = heard + near[at] ** 2, left + error**2
        power += y0 * y0 - x0 * x0
        if n + 1 < samples:
            error = near[at + u64(1)] - b - first * lagged
            residual[at + u64(1)], second = error, error * (rate / (power + 1e-3))
            heard, left = heard + near[at + u64(1)] ** 2, left + error**2
        power += y1 * y1 - x1 * x1
        lagged += y1 * (y0 + y2) - x1 * (x0 + x2)
    last = (samples + 1) // 2 * 2
    for k in range(taps):
        weights[taps - 1 - k] = w[k] + first * x[last + k] + second * x[last + k + 1]
    return 10 * np.log10(heard / left)


@njit(parallel=True, **OPTIONS)
def kernel(far, near, weights, rate):
    residual, enhancement = np.empty_like(near), np.empty(len(near))
    for line in prange(len(near)):
        enhancement[line] = cancel(far[line], near[line], weights[line], rate, residual[line])
    return residual, enhancement
