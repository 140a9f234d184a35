"""Extinction, single-scattering albedo and asymmetry of lognormal aerosol modes from the Mie series."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Mode:
    number: float  # per cubic centimetre
    radius: float  # median, in micrometres
    spread: float
    index: complex

    def density(self, r):
        width = math.log(self.spread)
        return self.number / (math.sqrt(2 * math.pi) * width) * np.exp(-0.5 * (np.log(r / self.radius) / width) ** 2)


def mie_coefficients(m, x):
    terms = int(x + 4 * x ** (1 / 3) + 2)
    z = m * x
    d = [0j] * (max(terms, round(abs(z))) + 16)
    for n in range(len(d) - 1, 0, -1):
        d[n - 1] = n / z - 1 / (d[n] + n / z)
    before, last = complex(math.cos(x), math.sin(x)), complex(math.sin(x), -math.cos(x))
    a, b = [], []
    for n in range(1, terms + 1):
        xi = (2 * n - 1) / x * last - before
        for series, factor in ((a, d[n] / m + n / x), (b, d[n] * m + n / x)):
            series.append((factor * xi.real - last.real) / (factor * xi - last))
        before, last = last, xi
    return np.array(a), np.array(b)


def efficiencies(m, x):
    a, b = mie_coefficients(m, x)
    n = np.arange(1, a.size + 1)
    extinction = np.sum((2 * n + 1) * (a + b).real)
    scattering = np.sum((2 * n + 1) * (abs(a) ** 2 + abs(b) ** 2))
    neighbours = (n * (n + 2) / (n + 1))[:-1] @ (a[:-1] * a[1:].conj() + b[:-1] * b[1:].conj()).real
    cross = ((2 * n + 1) / (n * (n + 1))) @ (a * b.conj()).real
    return 2 / x**2 * extinction, 2 / x**2 * scattering, 4 / x**2 * (neighbours + cross)


def kernel(table, wavelengths, bins):
    totals = np.zeros((len(wavelengths), 3))
    for mode in (Mode(**row) for row in table):
        r = np.geomspace(mode.radius / mode.spread**2.5, mode.radius * mode.spread**4, bins)
        area = np.pi * r**2 * mode.density(r)
        for k, wavelength in enumerate(wavelengths):
            q = np.array([efficiencies(mode.index, x) for x in 2 * np.pi * r / wavelength])
            totals[k] += np.trapezoid(q * area[:, None], np.log(r), axis=0)
    extinction, scattering, forward = totals.T
    angstrom = -np.polyfit(np.log(wavelengths), np.log(extinction), 1)[0]
    return extinction, scattering / extinction, forward / scattering, angstrom


def inputs(size):
    table = [
        dict(number=1500.0, radius=0.08, spread=1.7, index=1.43 + 1e-3j),
        dict(number=400.0, radius=0.04, spread=1.8, index=1.85 + 0.7j),
        dict(number=2.0, radius=0.6, spread=2.0, index=1.53 + 6e-3j),
    ]
    colours, bins = (3, 8) if size == "small" else (10, 140)
    return table, np.linspace(0.35, 1.02, colours), bins
