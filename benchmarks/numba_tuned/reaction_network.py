"""Cells in vector lanes, blocks in parallel; one loop for each kind of reaction; first-order losses hoisted."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
LANES = 64
GAS_CONSTANT = 8.314462618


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
def aligned(rows, value):
    raw = np.full(rows * LANES + 8, value)
    return raw[8 - np.int64(raw.ctypes.data) // 8 % 8 :]


@njit(inline="always")
def row(index):
    return np.uint64(index * LANES)


@njit(**OPTIONS)
def block(concentration, temperature, reactants, products, arrhenius, dt, steps, width):
    cells, species = concentration.shape
    count, lanes = len(reactants), np.uint64(width)
    c, made, steady = aligned(species, 1.0), aligned(species, 0.0), aligned(species, 1.0)
    k = aligned(count, 0.0)
    top, bottom = aligned(1, 0.0), aligned(1, 0.0)
    for i in range(cells):
        top[i], bottom[i] = np.log(temperature[i] / 300), 1 / (GAS_CONSTANT * temperature[i])
        for s in range(species):
            c[s * LANES + i] = concentration[i, s]
    for r in range(count):
        factor, exponent, energy = arrhenius[r]
        for i in range(lanes):
            k[row(r) + i] = dt * factor * exp(exponent * top[i] - energy * bottom[i])
        if reactants[r, 1] < 0:
            for i in range(lanes):
                steady[row(reactants[r, 0]) + i] += k[row(r) + i]
    loss = aligned(species, 0.0)
    for i in range(species * LANES):
        loss[i] = steady[i]
    for _ in range(steps):
        for r in range(count):
            at, a, p = row(r), row(reactants[r, 0]), row(products[r, 0])
            b, q = row(reactants[r, 1]), row(products[r, 1])
            if reactants[r, 1] < 0:
                if products[r, 1] < 0:
                    for i in range(lanes):
                        made[p + i] += k[at + i] * c[a + i]
                else:
                    for i in range(lanes):
                        rate = k[at + i] * c[a + i]
                        made[p + i] += rate
                        made[q + i] += rate
            elif products[r, 1] < 0:
                for i in range(lanes):
                    ka, cb, kb = k[at + i] * c[a + i], c[b + i], k[at + i] * c[b + i]
                    loss[a + i] += kb
                    loss[b + i] += ka
                    made[p + i] += ka * cb
            else:
                for i in range(lanes):
                    ka, cb, kb = k[at + i] * c[a + i], c[b + i], k[at + i] * c[b + i]
                    loss[a + i] += kb
                    loss[b + i] += ka
                    made[p + i] += ka * cb
                    made[q + i] += ka * cb
        for i in range(species * LANES):
            c[i] = (c[i] + made[i]) / loss[i]
            made[i], loss[i] = 0.0, steady[i]
    for i in range(cells):
        for s in range(species):
            concentration[i, s] = c[s * LANES + i]


@njit(parallel=True, **OPTIONS)
def run(concentration, temperature, reactants, products, arrhenius, dt, steps, width):
    for b in prange((len(concentration) + LANES - 1) // LANES):
        part = slice(b * LANES, (b + 1) * LANES)
        block(concentration[part], temperature[part], reactants, products, arrhenius, dt, steps, width)


def kernel(concentration, temperature, reactants, products, arrhenius, dt, steps):
    run(concentration, temperature, reactants, products, arrhenius, dt, steps, LANES)
