"""Periods in parallel; one vector pass with a polynomial sine and cosine; the time offset is applied to the sums."""

import math

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}


def fit(function):
    """Coefficients, highest first, of a polynomial in the square of a phase of at most half a turn."""
    series = np.polynomial.Chebyshev.interpolate(function, 8, domain=(0, 0.25))
    return tuple(series.convert(kind=np.polynomial.Polynomial).coef[::-1])


SINE = fit(lambda u: np.sin(2 * np.pi * np.sqrt(u)) / np.sqrt(u))
COSINE = fit(lambda u: np.cos(2 * np.pi * np.sqrt(u)))


@njit(inline="always", **OPTIONS)
def horner(coefficients, u):
    total = 0.0
    for coefficient in coefficients:
        total = total * u + coefficient
    return total


@njit(**OPTIONS)
def power_at(frequency, times, weighted, weights):
    yc = ys = cc = cs = 0.0
    for j in range(len(times)):
        turns = frequency * times[j]
        r = turns - np.rint(turns)
        sin, cos = r * horner(SINE, r * r), horner(COSINE, r * r)
        yc += weighted[j] * cos
        ys += weighted[j] * sin
        scaled = weights[j] * cos
        cc += scaled * cos
        cs += scaled * sin
    angle = 0.5 * math.atan2(2 * cs, 2 * cc - 1)
    cos, sin, excess = math.cos(angle), math.sin(angle), math.sqrt(cs * cs + (cc - 0.5) ** 2)
    return (yc * cos + ys * sin) ** 2 / (0.5 + excess) + (ys * cos - yc * sin) ** 2 / (0.5 - excess)


@njit(parallel=True, **OPTIONS)
def run(times, weighted, weights, periods, variance):
    power = np.empty(len(periods))
    for i in prange(len(periods)):
        power[i] = power_at(1 / periods[i], times, weighted, weights) / variance
    return power


def kernel(times, magnitudes, errors, periods):
    weights = 1 / errors**2
    weights /= weights.sum()
    signal = magnitudes - np.sum(weights * magnitudes)
    power = run(times, weights * signal, weights, periods, np.sum(weights * signal**2))
    return power, periods[np.argmax(power)]
