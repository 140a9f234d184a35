"""Blocks of runs in parallel as vector lanes; contacts mixed six ages a pass; one fused update; polynomial exp."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
ROUNDER = 1.5 * 2**52 + 1023  # adding this leaves the biased exponent in the low bits
B = 32
U1, U2, U3, U4, U5 = (np.uint64(k * B) for k in range(1, 6))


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
def simulate(population, mixing, severity, beta, latent, infectious, immune, dt, seasons, total, peak, share):
    ages, count, padded = len(population), len(beta), mixing.shape[1]
    state, rates, force = np.zeros((ages, 3 * B)), np.zeros(4 * B), np.empty((ages, B))
    infected, admissions, highest = np.zeros(padded * B), np.empty(B), np.zeros(B)
    for i in range(count):
        rates[i] = -beta[i] * dt
        rates[B + i] = 1 - np.exp(-dt / latent[i])
        rates[2 * B + i] = 1 - np.exp(-dt / infectious[i])
        rates[3 * B + i] = 1 - np.exp(-dt / immune[i])
        for a in range(ages):
            infected[a * B + i] = 1e-4 * population[a]
            state[a, i] = population[a] - infected[a * B + i]
    lanes = np.uint64(B)
    for step in range(len(seasons)):
        force[:] = 0.0
        admissions[:] = 0.0
        for a in range(ages):
            for b in range(0, padded, 6):
                c0, c1, c2 = mixing[a, b], mixing[a, b + 1], mixing[a, b + 2]
                c3, c4, c5 = mixing[a, b + 3], mixing[a, b + 4], mixing[a, b + 5]
                base = np.uint64(b * B)
                for i in range(lanes):
                    at = base + i
                    one = c0 * infected[at] + c1 * infected[at + U1] + c2 * infected[at + U2]
                    force[a, i] += one + c3 * infected[at + U3] + c4 * infected[at + U4] + c5 * infected[at + U5]
        season = seasons[step]
        for a in range(ages):
            for i in range(lanes):
                force[a, i] = 1 - exp(season * rates[i] * force[a, i])
        for a in range(ages):
            base, severe = np.uint64(a * B), severity[a] / dt
            for i in range(lanes):
                infections, onsets = state[a, i] * force[a, i], state[a, U1 + i] * rates[U1 + i]
                recoveries, waned = infected[base + i] * rates[U2 + i], state[a, U2 + i] * rates[U3 + i]
                state[a, i] += waned - infections
                state[a, U1 + i] += infections - onsets
                state[a, U2 + i] += recoveries - waned
                infected[base + i] += onsets - recoveries
                admissions[i] += onsets * severe
        admitted = 0.0
        for i in range(lanes):
            admitted += admissions[i]
            highest[i] = max(highest[i], admissions[i])
        total[step] = admitted
    for i in range(count):
        peak[i] = highest[i]
        for a in range(ages):
            share[i, a] = state[a, 2 * B + i] / population[a]


@njit(parallel=True, **OPTIONS)
def run(population, mixing, severity, beta, latent, infectious, immune, dt, seasons):
    runs = len(beta)
    totals = np.empty(((runs + B - 1) // B, len(seasons)))
    peak, share = np.empty(runs), np.empty((runs, len(population)))
    for block in prange(len(totals)):
        s = slice(np.int64(block) * B, np.int64(block) * B + B)
        b, late, ill, safe = beta[s], latent[s], infectious[s], immune[s]
        simulate(population, mixing, severity, b, late, ill, safe, dt, seasons, totals[block], peak[s], share[s])
    return totals, peak, share


def kernel(population, contacts, severity, beta, latent, infectious, immune, dt, steps):
    mixing = np.pad(contacts / population, ((0, 0), (0, -len(population) % 6)))
    seasons = 1 + 0.25 * np.cos(2 * np.pi * np.arange(steps) * dt / 365)
    totals, peak, share = run(population, mixing, severity, beta, latent, infectious, immune, dt, seasons)
    return totals.sum(axis=0) / len(beta), peak, share
