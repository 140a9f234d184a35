"""Tags in vector lanes, blocks in parallel; only the upper triangle is kept; the sparse products are written out."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
LANES = 96
X0, X1, X2, X3, X4, X5, MISFIT, MOVE = np.arange(0, 8 * LANES, LANES, np.uint64)
P00, P01, P02, P03, P04, P05, P11, P12, P13, P14, P15 = np.arange(8 * LANES, 19 * LANES, LANES, np.uint64)
P22, P23, P24, P25, P33, P34, P35, P44, P45, P55 = np.arange(19 * LANES, 29 * LANES, LANES, np.uint64)


@njit(**OPTIONS)
def predict(w, lanes, dt, noise):
    q1, q2, q3 = noise * dt, noise * dt**2 / 2, noise * dt**3 / 3
    for k in range(np.uint64(lanes)):
        w[P00 + k] += dt * (w[P03 + k] + w[P03 + k] + dt * w[P33 + k]) + q3
        w[P01 + k] += dt * (w[P04 + k] + w[P13 + k] + dt * w[P34 + k])
        w[P02 + k] += dt * (w[P05 + k] + w[P23 + k] + dt * w[P35 + k])
        w[P11 + k] += dt * (w[P14 + k] + w[P14 + k] + dt * w[P44 + k]) + q3
        w[P12 + k] += dt * (w[P15 + k] + w[P24 + k] + dt * w[P45 + k])
        w[P22 + k] += dt * (w[P25 + k] + w[P25 + k] + dt * w[P55 + k]) + q3
        w[P03 + k] += dt * w[P33 + k] + q2
        w[P04 + k] += dt * w[P34 + k]
        w[P05 + k] += dt * w[P35 + k]
        w[P13 + k] += dt * w[P34 + k]
        w[P14 + k] += dt * w[P44 + k] + q2
        w[P15 + k] += dt * w[P45 + k]
        w[P23 + k] += dt * w[P35 + k]
        w[P24 + k] += dt * w[P45 + k]
        w[P25 + k] += dt * w[P55 + k] + q2
        w[P33 + k] += q1
        w[P44 + k] += q1
        w[P55 + k] += q1
        w[X0 + k] += dt * w[X3 + k]
        w[X1 + k] += dt * w[X4 + k]
        w[X2 + k] += dt * w[X5 + k]


@njit(**OPTIONS)
def update(w, measured, bx, by, bz, variance):
    """The Jacobian is left unnormalised, which saves a division."""
    lanes = len(measured)
    for k in range(np.uint64(lanes)):
        square = (w[X0 + k] - bx) ** 2 + (w[X1 + k] - by) ** 2 + (w[X2 + k] - bz) ** 2
        w[MOVE + k] = measured[k] * np.sqrt(square) - square
    for k in range(np.uint64(lanes)):
        dx, dy, dz = w[X0 + k] - bx, w[X1 + k] - by, w[X2 + k] - bz
        square = dx * dx + dy * dy + dz * dz
        c0 = w[P00 + k] * dx + w[P01 + k] * dy + w[P02 + k] * dz
        c1 = w[P01 + k] * dx + w[P11 + k] * dy + w[P12 + k] * dz
        c2 = w[P02 + k] * dx + w[P12 + k] * dy + w[P22 + k] * dz
        c3 = w[P03 + k] * dx + w[P13 + k] * dy + w[P23 + k] * dz
        c4 = w[P04 + k] * dx + w[P14 + k] * dy + w[P24 + k] * dz
        c5 = w[P05 + k] * dx + w[P15 + k] * dy + w[P25 + k] * dz
        scale = 1 / (c0 * dx + c1 * dy + c2 * dz + variance * square)
        innovation = w[MOVE + k]
        w[MISFIT + k] += innovation * innovation * scale
        gain = c0 * scale
        w[X0 + k] += gain * innovation
        w[P00 + k] -= gain * c0
        w[P01 + k] -= gain * c1
        w[P02 + k] -= gain * c2
        w[P03 + k] -= gain * c3
        w[P04 + k] -= gain * c4
        w[P05 + k] -= gain * c5
        gain = c1 * scale
        w[X1 + k] += gain * innovation
        w[P11 + k] -= gain * c1
        w[P12 + k] -= gain * c2
        w[P13 + k] -= gain * c3
        w[P14 + k] -= gain * c4
        w[P15 + k] -= gain * c5
        gain = c2 * scale
        w[X2 + k] += gain * innovation
        w[P22 + k] -= gain * c2
        w[P23 + k] -= gain * c3
        w[P24 + k] -= gain * c4
        w[P25 + k] -= gain * c5
        gain = c3 * scale
        w[X3 + k] += gain * innovation
        w[P33 + k] -= gain * c3
        w[P34 + k] -= gain * c4
        w[P35 + k] -= gain * c5
        gain = c4 * scale
        w[X4 + k] += gain * innovation
        w[P44 + k] -= gain * c4
        w[P45 + k] -= gain * c5
        gain = c5 * scale
        w[X5 + k] += gain * innovation
        w[P55 + k] -= gain * c5


@njit(**OPTIONS)
def block(first, start, covariance, ranges, beacons, dt, noise, variance, x, p, misfit):
    lanes = min(LANES, len(start) - first)
    raw = np.zeros(29 * LANES + 8)
    w = raw[(8 - np.int64(raw.ctypes.data) // 8 % 8) :]
    for k in range(np.uint64(lanes)):
        at = P00 + k
        for i in range(6):
            w[np.uint64(i * LANES) + k] = start[np.uint64(first) + k, i]
            for j in range(i, 6):
                w[at] = covariance[np.uint64(first) + k, i, j]
                at += np.uint64(LANES)
    for t in range(len(ranges)):
        predict(w, lanes, dt, noise)
        for b in range(len(beacons)):
            update(w, ranges[t, b, first : first + lanes], beacons[b, 0], beacons[b, 1], beacons[b, 2], variance)
    for k in range(np.uint64(lanes)):
        misfit[np.uint64(first) + k] = w[MISFIT + k] / (len(ranges) * len(beacons))
        at = P00 + k
        for i in range(6):
            x[np.uint64(first) + k, i] = w[np.uint64(i * LANES) + k]
            for j in range(i, 6):
                p[np.uint64(first) + k, i, j] = p[np.uint64(first) + k, j, i] = w[at]
                at += np.uint64(LANES)


@njit(parallel=True, **OPTIONS)
def kernel(start, covariance, ranges, beacons, dt, acceleration_noise, variance):
    x, p, misfit = np.empty_like(start), np.empty_like(covariance), np.empty(len(start))
    for b in prange((len(start) + LANES - 1) // LANES):
        block(b * LANES, start, covariance, ranges, beacons, dt, acceleration_noise, variance, x, p, misfit)
    return x, p, misfit
