"""Bands of rows in parallel, each with a halo that lasts ten steps; padded flat arrays make two long vector loops."""

import numpy as np
from numba import get_num_threads, njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
DEPTH = 10
HALF, ONE, TWO, FOUR = (np.float32(v) for v in (0.5, 1, 2, 4))


@njit(**OPTIONS)
def wrap(a, width, first, stop):
    for i in range(first, stop):
        a[i * width] = a[i * width + width - 2]
        a[i * width + width - 1] = a[i * width + 1]


@njit(**OPTIONS)
def potential(c, mu, width, count, kappa):
    north, west, here, east, south = c, c[width - 1 :], c[width:], c[width + 1 :], c[2 * width :]
    for p in range(count):
        v = here[p]
        mu[p] = TWO * v * (ONE - v) * (ONE - TWO * v) - kappa * (north[p] + south[p] + west[p] + east[p] - FOUR * v)


@njit(inline="always")
def inflow(c, mu, c_other, mu_other):
    face = HALF * (c + c_other)
    return (face - face * face) * (mu_other - mu)


@njit(**OPTIONS)
def diffuse(c, mu, new, width, count, dt):
    cw, ch, ce, cs = c[width - 1 :], c[width:], c[width + 1 :], c[2 * width :]
    mw, mh, me, ms = mu[width - 1 :], mu[width:], mu[width + 1 :], mu[2 * width :]
    for p in range(count):
        v, m = ch[p], mh[p]
        vertical = inflow(v, m, c[p], mu[p]) + inflow(v, m, cs[p], ms[p])
        new[p] = v + dt * (vertical + inflow(v, m, cw[p], mw[p]) + inflow(v, m, ce[p], me[p]))


@njit(**OPTIONS)
def band(source, target, first, stop, kappa, dt, steps):
    rows, columns = source.shape
    width, height = columns + 2, stop - first + 4 * steps
    c = np.empty(height * width, np.float32)
    new, mu = np.empty_like(c), np.empty_like(c)
    for i in range(height):
        row, padded = source[(first - 2 * steps + i) % rows], c[i * width + 1 :]
        for j in range(columns):
            padded[j] = row[j]
    wrap(c, width, 0, height)
    for step in range(steps):
        low, high = 2 * step + 1, height - 2 * step - 1
        potential(c[(low - 1) * width :], mu[low * width :], width, (high - low) * width, kappa)
        wrap(mu, width, low, high)
        diffuse(c[low * width :], mu[low * width :], new[(low + 1) * width :], width, (high - low - 2) * width, dt)
        wrap(new, width, low + 1, high - 1)
        c, new = new, c
    for i in range(first, stop):
        row, padded = target[i], c[(i - first + 2 * steps) * width + 1 :]
        for j in range(columns):
            row[j] = padded[j]


@njit(parallel=True, **OPTIONS)
def evolve(c, kappa, dt, steps, threads):
    rows, columns = c.shape
    # Three arrays of about 110 rows stay in the second-level cache.
    bands = min(rows, threads * (rows // (128 * threads) + 1))
    old, new = c.copy(), np.empty_like(c)
    for done in range(0, steps, DEPTH):
        for b in prange(bands):
            first, stop = b * rows // bands, (b + 1) * rows // bands
            band(old, new, first, stop, np.float32(kappa), np.float32(dt), min(DEPTH, steps - done))
        old, new = new, old
    energy = 0.0
    for i in prange(rows):
        row, below = old[i], old[(i + 1) % rows]
        for j in range(columns):
            v = row[j]
            gradient = (below[j] - v) ** 2 + (row[j + 1 if j + 1 < columns else 0] - v) ** 2
            energy += (v * (ONE - v)) ** 2 + 0.5 * kappa * gradient
            c[i, j] = v
    return energy / c.size


def kernel(c, kappa, dt, steps):
    return np.float32(evolve(c, kappa, dt, steps, get_num_threads()))
