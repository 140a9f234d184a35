"""Blocks of frames step together as vectors, four samples to a pass, with no division or branch; blocks in parallel."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
GRAVITY = 9.81
BLOCK = 32
KEEP, PUSH, SOFT, STIFF, LIMIT, DRIFT, STEP, SPRING, PEAK = (k * BLOCK for k in range(9))


@njit(inline="always")
def advance(state, frame, acceleration):
    drift, step, spring, peak = state
    keep, push, soft, stiff, limit = frame
    step = keep * step - push * (acceleration + spring + soft * drift)
    drift += step
    return drift, step, max(min(spring + stiff * step, limit), -limit), max(peak, abs(drift))


@njit(**OPTIONS)
def block(ground, dt, periods, strengths, damping, hardening, first, ductility):
    w = np.zeros(9 * BLOCK)
    for p in range(BLOCK):
        s, q = divmod(min(first + p, len(ductility) - 1), len(periods))
        omega = 2 * np.pi / periods[q]
        drag = damping * omega * dt
        w[KEEP + p], w[PUSH + p] = (1 - drag) / (1 + drag), dt * dt / (1 + drag)
        w[SOFT + p], w[STIFF + p] = hardening * omega**2, (1 - hardening) * omega**2
        w[LIMIT + p] = (1 - hardening) * strengths[s] * GRAVITY
    # A frame at rest stays at rest, so that zeros in front can fill out the first pass.
    for t in range(-(-len(ground) % 4), len(ground), 4):
        a, b = ground[t] if t >= 0 else 0.0, ground[t + 1] if t >= -1 else 0.0
        c, d = ground[t + 2] if t >= -2 else 0.0, ground[t + 3]
        for p in range(BLOCK):
            frame = w[KEEP + p], w[PUSH + p], w[SOFT + p], w[STIFF + p], w[LIMIT + p]
            state = w[DRIFT + p], w[STEP + p], w[SPRING + p], w[PEAK + p]
            state = advance(state, frame, a)
            state = advance(state, frame, b)
            state = advance(state, frame, c)
            w[DRIFT + p], w[STEP + p], w[SPRING + p], w[PEAK + p] = advance(state, frame, d)
    for p in range(min(BLOCK, len(ductility) - first)):
        ductility[first + p] = w[PEAK + p] * w[STIFF + p] / w[LIMIT + p]


@njit(parallel=True, **OPTIONS)
def kernel(records, lengths, dt, periods, strengths, damping, hardening):
    count, frames = len(records), len(strengths) * len(periods)
    ductility, median = np.empty((count, frames)), np.empty(frames)
    for task in prange((frames + BLOCK - 1) // BLOCK * count):
        b, r = divmod(np.int64(task), count)
        block(records[r, : lengths[r]], dt, periods, strengths, damping, hardening, b * BLOCK, ductility[r])
    for f in prange(frames):
        total = 0.0
        for r in range(count):
            total += np.log(ductility[r, f])
        median[f] = np.exp(total / count)
    return ductility.reshape(count, len(strengths), len(periods)), median.reshape(len(strengths), len(periods))
