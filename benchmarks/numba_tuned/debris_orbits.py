"""Blocks of objects in parallel, as components in L1; each stage is one vector loop with a polynomial exp."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
ROUNDER = 1.5 * 2**52 + 1023  # adding this leaves the biased exponent in the low bits
MU, RADIUS, J2, SPIN = 398600.4418, 6378.137, 1.08263e-3, 7.292115e-5
DENSITY, BASE_ALTITUDE, SCALE_HEIGHT = 3.7e-9, 400.0, 58.5
B = 64
STATE, TRIAL, NEXT, DRAG, LOWEST, R, AIR = 0, 6 * B, 12 * B, 18 * B, 19 * B, 20 * B, 21 * B


@njit(fastmath={"contract", "nnan", "nsz"})
def exp(x):
    x = max(x, -700.0)
    rounded = x * 1.4426950408889634 + ROUNDER
    r = x - (rounded - ROUNDER) * 0.6931471805599453
    s = r * r
    even = 1 + s * (1 / 2 + s * (1 / 24 + s * (1 / 720 + s * (1 / 40320 + s * (1 / 3628800)))))
    odd = 1 + s * (1 / 6 + s * (1 / 120 + s * (1 / 5040 + s * (1 / 362880 + s * (1 / 39916800)))))
    return (even + r * odd) * np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)


@njit(inline="always", **OPTIONS)
def advance(w, at, slope, ahead, share, stage):
    start = w[STATE + at]
    total = (start if stage == 0 else w[NEXT + at]) + share * slope
    if stage == 3:
        w[STATE + at] = w[TRIAL + at] = total
    else:
        w[NEXT + at], w[TRIAL + at] = total, start + ahead * slope


@njit(inline="always", **OPTIONS)
def evaluate(w, ahead, share, stage):
    for i in range(B):
        w[R + i] = np.sqrt(w[TRIAL + i] ** 2 + w[TRIAL + B + i] ** 2 + w[TRIAL + 2 * B + i] ** 2)
        w[AIR + i] = w[DRAG + i] * exp((RADIUS + BASE_ALTITUDE - w[R + i]) * (1 / SCALE_HEIGHT))
    for i in range(B):
        x, y, z = w[TRIAL + i], w[TRIAL + B + i], w[TRIAL + 2 * B + i]
        vx, vy, vz = w[TRIAL + 3 * B + i], w[TRIAL + 4 * B + i], w[TRIAL + 5 * B + i]
        inverse = 1 / w[R + i]
        square = inverse * inverse
        gravity = MU * square * inverse
        bulge = 1.5 * J2 * RADIUS**2 * gravity * square
        pull = bulge * (5 * z * z * square - 1) - gravity
        ux, uy = vx + SPIN * y, vy - SPIN * x
        drag = w[AIR + i] * np.sqrt(ux * ux + uy * uy + vz * vz)
        advance(w, i, vx, ahead, share, stage)
        advance(w, B + i, vy, ahead, share, stage)
        advance(w, 2 * B + i, vz, ahead, share, stage)
        advance(w, 3 * B + i, pull * x - drag * ux, ahead, share, stage)
        advance(w, 4 * B + i, pull * y - drag * uy, ahead, share, stage)
        advance(w, 5 * B + i, (pull - 2 * bulge) * z - drag * vz, ahead, share, stage)


@njit(**OPTIONS)
def propagate(position, velocity, ballistic, dt, steps, lowest):
    w = np.empty(22 * B)
    for i in range(B):
        j = min(i, len(position) - 1)
        for c in range(3):
            w[STATE + c * B + i] = w[TRIAL + c * B + i] = position[j, c]
            w[STATE + (c + 3) * B + i] = w[TRIAL + (c + 3) * B + i] = velocity[j, c]
        w[DRAG + i], w[LOWEST + i] = 0.5 * DENSITY * ballistic[j], 1e300
    for _ in range(steps):
        evaluate(w, dt / 2, dt / 6, 0)
        evaluate(w, dt / 2, dt / 3, 1)
        evaluate(w, dt, dt / 3, 2)
        evaluate(w, 0.0, dt / 6, 3)
        for i in range(B):
            w[LOWEST + i] = min(w[LOWEST + i], w[i] ** 2 + w[B + i] ** 2 + w[2 * B + i] ** 2)
    for i in range(len(position)):
        for c in range(3):
            position[i, c], velocity[i, c] = w[c * B + i], w[(c + 3) * B + i]
        lowest[i] = np.sqrt(w[LOWEST + i]) - RADIUS


@njit(parallel=True, **OPTIONS)
def kernel(position, velocity, ballistic, dt, steps):
    lowest = np.empty(len(position))
    for block in prange((len(position) + B - 1) // B):
        a, b = block * B, block * B + B
        propagate(position[a:b], velocity[a:b], ballistic[a:b], dt, steps, lowest[a:b])
    return lowest
