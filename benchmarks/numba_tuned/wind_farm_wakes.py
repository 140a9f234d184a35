"""Directions in parallel; each pair once, with a polynomial exponential that vectorizes; the power curve is walked."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
THRUST = 0.78
EXPANSION = 0.035
HOURS = 8766.0


@njit(inline="always")
def decay(x):
    """exp(-x) as a 256th power; past the clamp, a wake is below rounding."""
    t = min(x, 64.0) * (-1 / 256)
    e = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720 + t * (1 / 5040)))))))
    e *= e
    e *= e
    e *= e
    e *= e
    e *= e
    e *= e
    e *= e
    return e * e


@njit(**OPTIONS)
def squared_deficits(along, across):
    total = np.zeros(len(along))
    for i in range(len(along)):
        a, c, own = along[i], across[i], 0.0
        for j in range(i):
            behind = a - along[j]
            sigma = EXPANSION * abs(behind) + 0.125**0.5
            inverse = 1 / (sigma * sigma)
            centre = 1 - np.sqrt(1 - THRUST / 8 * inverse)
            wake = centre * centre * decay((c - across[j]) ** 2 * inverse)
            own += wake if behind > 0 else 0.0
            total[j] += wake if behind < 0 else 0.0
        total[i] = own
    return total


@njit(**OPTIONS)
def mean_power(factor, speeds, frequency, curve_speed, curve_power, slope):
    total, k = 0.0, 0
    for s in range(len(speeds)):
        v = min(max(factor * speeds[s], curve_speed[0]), curve_speed[-1])
        while v > curve_speed[k + 1]:
            k += 1
        while v < curve_speed[k]:
            k -= 1
        total += frequency[s] * (curve_power[k] + slope[k] * (v - curve_speed[k]))
    return total


@njit(**OPTIONS)
def sector(x, y, diameter, direction, speeds, frequency, curve_speed, curve_power, power):
    slope = np.diff(curve_power) / np.diff(curve_speed)
    cos, sin = np.cos(direction) / diameter, np.sin(direction) / diameter
    total = squared_deficits(x * cos + y * sin, y * cos - x * sin)
    for i in range(len(x)):
        power[i] = mean_power(1 - np.sqrt(total[i]), speeds, frequency, curve_speed, curve_power, slope)
    return mean_power(1.0, speeds, frequency, curve_speed, curve_power, slope)


@njit(parallel=True, **OPTIONS)
def kernel(x, y, diameter, directions, speeds, frequency, curve_speed, curve_power):
    power = np.empty((len(directions), len(x)))
    unwaked = 0.0
    for d in prange(len(directions)):
        unwaked += sector(x, y, diameter, directions[d], speeds, frequency[d], curve_speed, curve_power, power[d])
    energy, total = np.empty(len(x)), 0.0
    for i in range(len(x)):
        own = 0.0
        for d in range(len(directions)):
            own += power[d, i]
        energy[i] = HOURS * own
        total += own
    return energy, total / (len(x) * unwaked)
