"""Parameter sets in vector lanes, blocks in parallel; powers as roots or series; a rational tanh; no stored flows."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
LANES = 64
WET, FULL, INV1, X1, X2, X3, INV3, RUNOFF, MISFIT, SLOW, FAST = np.arange(0, 11 * LANES, LANES, np.uint64)
SERIES = tuple(-np.cumprod((-0.25 - np.arange(9)) / np.arange(1, 10)))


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
def s_curves(t):
    t = min(t, 2.0)
    return (t**2.5, 0.5 * t**2.5) if t < 1 else (1.0, 1 - 0.5 * (2 - t) ** 2.5)


@njit(inline="always", **OPTIONS)
def retained(x):
    return 1 / np.sqrt(np.sqrt(1 + (x * x) * (x * x)))


@njit(inline="always", **OPTIONS)
def soil_step(wet, x1, net, top, bottom):
    """top / bottom is the tanh of the scaled net rainfall."""
    rising = 1.0 if net > 0 else 0.0
    over = wet * bottom + top * (rising - (1 - rising) * wet)
    after = over / (bottom + top * (1 - rising + (2 * rising - 1) * wet))
    runoff = rising * (net - (after - wet) * x1)
    x = (4 / 9 * after) ** 4
    # The soil is at most full, so x < 0.04 and the binomial series of 1 - (1 + x) ** -0.25 converges fast.
    c1, c2, c3, c4, c5, c6, c7, c8, c9 = SERIES
    series = c1 + x * (c2 + x * (c3 + x * (c4 + x * (c5 + x * (c6 + x * (c7 + x * (c8 + x * c9)))))))
    lost = after * x * series
    return after - lost, runoff + lost * x1


@njit(**OPTIONS)
def block(rain, evaporation, observed, candidates, warmup, misfit):
    lanes = min(len(candidates), LANES)
    n = int(np.ceil(2 * candidates[:, 3].max()))
    w, ordinates, history = np.zeros(11 * LANES), np.zeros((n, 2, LANES)), np.zeros((n, LANES))
    for k in range(np.uint64(lanes)):
        x1, x2, x3, x4 = candidates[k]
        w[WET + k], w[FULL + k], w[INV1 + k], w[INV3 + k] = 0.3, 0.5, 1 / x1, 1 / x3
        w[X1 + k], w[X2 + k], w[X3 + k] = x1, x2, x3
        for j in range(n):
            before, after = s_curves(j / x4), s_curves((j + 1) / x4)
            ordinates[j, 0, k], ordinates[j, 1, k] = 0.9 * (after[0] - before[0]), 0.1 * (after[1] - before[1])
    smallest, head = candidates[:, 0].min(), 0
    for day in range(len(rain)):
        net = rain[day] - evaporation[day]
        if abs(net) < 0.25 * smallest:
            for k in range(np.uint64(lanes)):
                x = abs(net) * w[INV1 + k]
                x2 = x * x
                top, bottom = x * (10395 + x2 * (1260 + 21 * x2)), 10395 + x2 * (4725 + x2 * (210 + x2))
                w[WET + k], w[RUNOFF + k] = soil_step(w[WET + k], w[X1 + k], net, top, bottom)
        else:
            for k in range(np.uint64(lanes)):
                e = exp(-2 * abs(net) * w[INV1 + k])
                w[WET + k], w[RUNOFF + k] = soil_step(w[WET + k], w[X1 + k], net, 1 - e, 1 + e)
        head = head - 1 if head else n - 1
        for k in range(np.uint64(lanes)):
            runoff = w[RUNOFF + k]
            history[np.uint64(head), k] = runoff
            w[SLOW + k], w[FAST + k] = runoff * ordinates[0, 0, k], runoff * ordinates[0, 1, k]
        for j in range(1, n):
            past = np.uint64(head + j if head + j < n else head + j - n)
            for k in range(np.uint64(lanes)):
                w[SLOW + k] += history[past, k] * ordinates[j, 0, k]
                w[FAST + k] += history[past, k] * ordinates[j, 1, k]
        target, counted = observed[day], 1.0 if day >= warmup else 0.0
        for k in range(np.uint64(lanes)):
            full = w[FULL + k]
            exchange = w[X2 + k] * full * full * full * np.sqrt(full)
            full = max(0.0, full + (w[SLOW + k] + exchange) * w[INV3 + k])
            kept = full * retained(full)
            w[FULL + k] = kept
            w[MISFIT + k] += counted * ((full - kept) * w[X3 + k] + max(0.0, w[FAST + k] + exchange) - target) ** 2
    for k in range(np.uint64(lanes)):
        misfit[k] = w[MISFIT + k]


@njit(parallel=True, **OPTIONS)
def run(rain, evaporation, observed, candidates, warmup):
    misfit = np.empty(len(candidates))
    for b in prange((len(candidates) + LANES - 1) // LANES):
        part = slice(b * LANES, (b + 1) * LANES)
        block(rain, evaporation, observed, candidates[part], warmup, misfit[part])
    return misfit


def kernel(rain, evaporation, observed, candidates, warmup):
    target = observed[warmup:]
    return 1 - run(rain, evaporation, observed, candidates, warmup) / np.sum((target - target.mean()) ** 2)
