"""Blocks of neurons stay in cache for all steps; one inlined exponential gives all six rates; shared divisions."""

import math

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
LANES = 128
V, M, H, N, CURRENT, SPIKES, AM, AH, AN, SM, SH, SN = range(0, 12 * LANES, LANES)
G_NA, G_K, G_LEAK = 120.0, 36.0, 0.3
E_NA, E_K, E_LEAK = 50.0, -77.0, -54.387
SHIFT_M, SHIFT_H, SHIFT_N = math.exp(2.5), math.exp(3.0), math.exp(1.0)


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


@njit(inline="always", **OPTIONS)
def linoid(x, decayed):
    """Numerator and denominator of x / (1 - exp(-x)), from a series where the difference would cancel."""
    near = abs(x) < 0.03
    series = 1 + x * (1 / 2 + x * (1 / 12 - x * x * (1 / 720)))
    return series if near else x, 1.0 if near else 1 - decayed


@njit(**OPTIONS)
def block(v, m, h, n, current, dt, spikes, totals):
    lanes = min(len(v), LANES)
    w = np.zeros(12 * LANES)
    for k in range(lanes):
        w[V + k], w[M + k], w[H + k], w[N + k], w[CURRENT + k] = v[k], m[k], h[k], n[k], current[k]
    for step in range(len(totals)):
        for k in range(lanes):
            w[AM + k] = exp((w[V + k] + 65) * (-1 / 720))
        for k in range(lanes):
            u, e = w[V + k], w[AM + k]
            e4 = (e * e) * (e * e)
            e9 = e4 * e4 * e
            e36 = (e9 * e9) * (e9 * e9)
            e72 = e36 * e36
            top_m, under_m = linoid((u + 40) * 0.1, e72 * SHIFT_M)
            top_n, under_n = linoid((u + 55) * 0.1, e72 * SHIFT_N)
            under_h = 1 + e72 * SHIFT_H
            shared = 1 / (under_m * under_n * under_h)
            am, an = top_m * under_n * under_h * shared, 0.1 * top_n * under_m * under_h * shared
            ah = 0.07 * e36
            sm, sh, sn = am + 4 * e36 * e4, ah + under_m * under_n * shared, an + 0.125 * e9
            shared = 1 / (sm * sh * sn)
            w[AM + k], w[AH + k], w[AN + k] = am * sh * sn * shared, ah * sm * sn * shared, an * sm * sh * shared
            w[SM + k], w[SH + k], w[SN + k] = sm, sh, sn
        for k in range(lanes):
            w[M + k] = w[AM + k] + (w[M + k] - w[AM + k]) * exp(-dt * w[SM + k])
            w[H + k] = w[AH + k] + (w[H + k] - w[AH + k]) * exp(-dt * w[SH + k])
            w[N + k] = w[AN + k] + (w[N + k] - w[AN + k]) * exp(-dt * w[SN + k])
        total = 0.0
        for k in range(lanes):
            sodium, potassium = G_NA * w[M + k] ** 3 * w[H + k], G_K * w[N + k] ** 4
            conductance = sodium + potassium + G_LEAK
            steady = (sodium * E_NA + potassium * E_K + G_LEAK * E_LEAK + w[CURRENT + k]) / conductance
            u = w[V + k]
            following = steady + (u - steady) * exp(-dt * conductance)
            w[SPIKES + k] += 1.0 if (u < 0) & (following >= 0) else 0.0
            w[V + k] = following
            total += following
        totals[step] = total
    for k in range(lanes):
        v[k], m[k], h[k], n[k], spikes[k] = w[V + k], w[M + k], w[H + k], w[N + k], np.int64(w[SPIKES + k])


@njit(parallel=True, **OPTIONS)
def run(v, m, h, n, current, dt, steps):
    spikes, totals = np.empty(len(v), np.int64), np.empty(((len(v) + LANES - 1) // LANES, steps))
    for b in prange(len(totals)):
        part = slice(b * LANES, (b + 1) * LANES)
        block(v[part], m[part], h[part], n[part], current[part], dt, spikes[part], totals[b])
    return spikes, totals


def kernel(v, m, h, n, current, dt, steps):
    spikes, totals = run(v, m, h, n, current, dt, steps)
    return spikes, totals.sum(axis=0) / len(v)
