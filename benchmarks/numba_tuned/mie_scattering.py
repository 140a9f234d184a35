"""Droplets in parallel; angular functions tabulated once, S1 + S2 and S1 - S2 summed in real vectors over angles."""

import numpy as np
from numba import get_num_threads, njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}


@njit(inline="always", **OPTIONS)
def reciprocal(z):
    scale = 1.0 / (z.real * z.real + z.imag * z.imag)
    return complex(z.real * scale, -z.imag * scale)


@njit(**OPTIONS)
def angular(angles, terms):
    shape = (terms + 4, (len(angles) + 15) // 16 * 16)
    plus, minus = np.zeros(shape), np.zeros(shape)
    mu, previous, pi = np.cos(angles), np.zeros(len(angles)), np.ones(len(angles))
    for n in range(1, terms + 1):
        weight = (2 * n + 1) / (n * (n + 1))
        for k in range(len(angles)):
            tau = n * mu[k] * pi[k] - (n + 1) * previous[k]
            plus[n, k], minus[n, k] = weight * (pi[k] + tau), weight * (pi[k] - tau)
            previous[k], pi[k] = pi[k], ((2 * n + 1) * mu[k] * pi[k] - (n + 1) * previous[k]) / n
    return plus, minus


@njit(**OPTIONS)
def add_intensity(c, terms, table, real, imag, phase):
    c[terms + 1 : terms + 4] = 0
    for n in range(0, terms + 1, 4):
        c0, c1, c2, c3 = c[n], c[n + 1], c[n + 2], c[n + 3]
        for k in range(len(real)):
            t0, t1, t2, t3 = table[n, k], table[n + 1, k], table[n + 2, k], table[n + 3, k]
            real[k] += c0.real * t0 + c1.real * t1 + c2.real * t2 + c3.real * t3
            imag[k] += c0.imag * t0 + c1.imag * t1 + c2.imag * t2 + c3.imag * t3
    for k in range(len(phase)):
        phase[k] += 0.25 * (real[k] * real[k] + imag[k] * imag[k])
        real[k], imag[k] = 0.0, 0.0


@njit(**OPTIONS)
def droplets(radii, indices, wavenumber, plus, minus, first, stride, extinction, phase):
    derivative = np.empty(len(plus), np.complex128)
    sums, differences = np.zeros(len(plus), np.complex128), np.zeros(len(plus), np.complex128)
    real, imag = np.zeros(plus.shape[1]), np.zeros(plus.shape[1])
    for d in range(first, len(radii), stride):
        x, m = wavenumber * radii[d], indices[d]
        terms = int(x + 4 * x ** (1 / 3) + 2)
        over_x, over_m, over_mx, value = 1.0 / x, reciprocal(m), reciprocal(m * x), 0j
        for n in range(max(terms, int(abs(m * x))) + 15, 1, -1):
            value = n * over_mx - reciprocal(value + n * over_mx)
            derivative[min(n - 1, terms + 1)] = value
        before, xi = complex(np.cos(x), np.sin(x)), complex(np.sin(x), -np.cos(x))
        total = 0.0
        for n in range(1, terms + 1):
            before, xi = xi, (2 * n - 1) * over_x * xi - before
            electric, magnetic = derivative[n] * over_m + n * over_x, derivative[n] * m + n * over_x
            a = (electric * xi.real - before.real) * reciprocal(electric * xi - before)
            b = (magnetic * xi.real - before.real) * reciprocal(magnetic * xi - before)
            sums[n], differences[n] = a + b, a - b
            total += (2 * n + 1) * (a.real + b.real)
        extinction[d] = 2.0 * total * over_x * over_x
        add_intensity(sums, terms, plus, real, imag, phase)
        add_intensity(differences, terms, minus, real, imag, phase)


@njit(parallel=True, **OPTIONS)
def kernel(radii, indices, wavelength, angles):
    wavenumber = 2 * np.pi / wavelength
    x = wavenumber * radii.max()
    plus, minus = angular(angles, int(x + 4 * x ** (1 / 3) + 3))
    threads = get_num_threads()
    extinction, phases = np.empty(len(radii)), np.zeros((threads, len(angles)))
    for t in prange(threads):
        droplets(radii, indices, wavenumber, plus, minus, np.int64(t), threads, extinction, phases[t])
    return extinction, phases.sum(axis=0)
