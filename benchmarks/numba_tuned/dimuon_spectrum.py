"""Selected events packed in blocks; angles once an event, by polynomials; vector masses; a histogram a thread."""

import math

import numpy as np
from numba import get_num_threads, njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(9, -1, -1))
COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(9, -1, -1))
SINH = tuple(1 / math.factorial(2 * n + 1) for n in range(11, -1, -1))
MASS2 = 0.1056584**2
W = 256


@njit(inline="always", **OPTIONS)
def sincos(x):
    turns = np.rint(x * (0.5 / np.pi))
    h = 0.5 * x - turns * np.pi
    u = h * h
    s, c = SINE[0], COSINE[0]
    for n in range(1, 10):
        s, c = s * u + SINE[n], c * u + COSINE[n]
    s *= h
    return 2 * s * c, 1 - 2 * s * s


@njit(inline="always", **OPTIONS)
def sinh(x):
    """Accurate within the acceptance, |x| < 2.4."""
    u, s = x * x, SINH[0]
    for n in range(1, 12):
        s = s * u + SINH[n]
    return s * x


@njit(**OPTIONS)
def fill(pt, eta, phi, charge, isolation, weight, variations, low, high, sums):
    bins = sums.shape[1] - 1
    density = bins / (high - low)
    f, chosen, where = np.empty(12 * W), np.empty(W + 1, np.uint32), np.empty(W, np.uint32)
    for first in range(0, len(pt), W):
        count = 0
        for e in range(np.uint64(first), np.uint64(min(first + W, len(pt)))):
            chosen[count] = e
            central = max(abs(eta[e, 0]), abs(eta[e, 1])) < 2.4
            count += central & (max(isolation[e, 0], isolation[e, 1]) < 0.15) & (charge[e, 0] != charge[e, 1])
        for k in range(count):
            i = chosen[k]
            f[k], f[k + W], f[k + 2 * W], f[k + 3 * W] = pt[i, 0], pt[i, 1], eta[i, 0], eta[i, 1]
            f[k + 4 * W], f[k + 5 * W] = charge[i, 0] * pt[i, 0], charge[i, 1] * pt[i, 1]
            f[k + 6 * W], f[k + 7 * W] = phi[i, 0] - phi[i, 1], weight[i]
        for k in range(count):
            a, b = sinh(f[k + 2 * W]), sinh(f[k + 3 * W])
            f[k + 8 * W], f[k + 9 * W], f[k + 10 * W] = 1 + a * a, 1 + b * b, a * b + sincos(f[k + 6 * W])[1]
        for v in range(len(variations)):
            barrel, endcap, sagitta = 1 + variations[v, 0], 1 + variations[v, 1], variations[v, 2]
            for k in range(count):
                a = f[k] * ((barrel if abs(f[k + 2 * W]) < 1.2 else endcap) + sagitta * f[k + 4 * W])
                b = f[k + W] * ((barrel if abs(f[k + 3 * W]) < 1.2 else endcap) + sagitta * f[k + 5 * W])
                energies = np.sqrt((a * a * f[k + 8 * W] + MASS2) * (b * b * f[k + 9 * W] + MASS2))
                mass = np.sqrt(max(2 * (MASS2 + energies - a * b * f[k + 10 * W]), 0.0))
                passed = (max(a, b) > 26.0) & (min(a, b) > 15.0) & (mass >= low) & (mass <= high)
                where[k] = np.int32(min((mass - low) * density, bins - 0.5) if passed else np.float64(bins))
            histogram = sums[v]
            for k in range(count):
                w = f[k + 7 * W]
                histogram[where[k]] += complex(w, w * w)


@njit(parallel=True, **OPTIONS)
def run(pt, eta, phi, charge, isolation, weight, variations, low, high, sums):
    for t in prange(len(sums)):
        a, b = len(pt) * t // len(sums), len(pt) * (t + 1) // len(sums)
        fill(pt[a:b], eta[a:b], phi[a:b], charge[a:b], isolation[a:b], weight[a:b], variations, low, high, sums[t])


def kernel(pt, eta, phi, charge, isolation, weight, variations, bins, low, high):
    sums = np.zeros((get_num_threads(), len(variations), bins + 1), np.complex128)
    run(pt, eta, phi, charge, isolation, weight, variations, low, high, sums)
    total = sums.sum(axis=0)[:, :bins]
    return total.real.copy(), np.sqrt(total.imag)
