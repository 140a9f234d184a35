"""Extinction efficiencies and the summed phase function of absorbing aerosol droplets, from the Mie series."""

import math

import numpy as np

STYLE = "loops"


def coefficients(x, m):
    terms = int(x + 4 * x ** (1 / 3) + 2)
    start = max(terms, int(abs(m * x))) + 15
    derivative = np.zeros(start + 1, dtype=np.complex128)
    for n in range(start, 0, -1):
        derivative[n - 1] = n / (m * x) - 1 / (derivative[n] + n / (m * x))
    a, b = np.zeros(terms + 1, dtype=np.complex128), np.zeros(terms + 1, dtype=np.complex128)
    before, xi = complex(math.cos(x), math.sin(x)), complex(math.sin(x), -math.cos(x))
    for n in range(1, terms + 1):
        before, xi = xi, (2 * n - 1) / x * xi - before
        electric, magnetic = derivative[n] / m + n / x, derivative[n] * m + n / x
        a[n] = (electric * xi.real - before.real) / (electric * xi - before)
        b[n] = (magnetic * xi.real - before.real) / (magnetic * xi - before)
    return a, b


def kernel(radii, indices, wavelength, angles):
    extinction, phase = np.zeros(len(radii)), np.zeros(len(angles))
    for d in range(len(radii)):
        x = 2 * math.pi * radii[d] / wavelength
        a, b = coefficients(x, indices[d])
        for n in range(1, len(a)):
            extinction[d] += 2 / x**2 * (2 * n + 1) * (a[n] + b[n]).real
        for k in range(len(angles)):
            mu = math.cos(angles[k])
            s1, s2, previous, pi = 0j, 0j, 0.0, 1.0
            for n in range(1, len(a)):
                tau = n * mu * pi - (n + 1) * previous
                weight = (2 * n + 1) / (n * (n + 1))
                s1 += weight * (a[n] * pi + b[n] * tau)
                s2 += weight * (a[n] * tau + b[n] * pi)
                previous, pi = pi, ((2 * n + 1) * mu * pi - (n + 1) * previous) / n
            phase[k] += (abs(s1) ** 2 + abs(s2) ** 2) / 2
    return extinction, phase


def inputs(size):
    droplets, directions = (23, 31) if size == "small" else (11_047, 227)
    rng = np.random.default_rng(407)
    indices = rng.uniform(1.33, 1.55, droplets) + 1j * rng.uniform(0.002, 0.03, droplets)
    return rng.lognormal(1.0, 0.5, droplets), indices, 0.532, np.linspace(0, math.pi, directions)
