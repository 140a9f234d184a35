"""A scanned row of half-wave dipoles with mutual coupling: active reflection, side lobes and beam width by taper."""

import cmath
import math

import numpy as np
from scipy import linalg, special

SELF_IMPEDANCE = 73.1 + 42.5j


def mutual_impedance(d):
    root = math.hypot(d, 0.5)
    u = 2 * math.pi * np.array([d, root + 0.5, root - 0.5])
    si, ci = special.sici(u)
    return 30 * complex(2 * ci[0] - ci[1] - ci[2], -(2 * si[0] - si[1] - si[2]))


def taper(n, beta):
    x = np.linspace(-1, 1, n)
    return special.i0(beta * np.sqrt(1 - x**2)) / special.i0(beta)


def beam(currents, spacing, points):
    u = np.fft.fftshift(np.fft.fftfreq(points, d=spacing))
    field = np.abs(np.fft.fftshift(np.fft.fft(currents, points)))
    visible = np.abs(u) <= 1
    angles, db = np.degrees(np.arcsin(u[visible])), 20 * np.log10(field[visible] / field.max() + 1e-9)
    left = right = peak = int(db.argmax())
    while left > 0 and db[left - 1] < db[left]:
        left -= 1
    while right < len(db) - 1 and db[right + 1] < db[right]:
        right += 1
    lower = np.interp(-3, db[left : peak + 1], angles[left : peak + 1])
    upper = np.interp(3, -db[peak : right + 1], angles[peak : right + 1])
    return upper - lower, np.delete(db, slice(left, right + 1)).max()


def kernel(n, spacing, betas, scans, errors, points):
    row = [SELF_IMPEDANCE] + [mutual_impedance(k * spacing) for k in range(1, n)]
    source = SELF_IMPEDANCE.conjugate()
    factors = linalg.lu_factor(linalg.toeplitz(row, row) + source * np.eye(n))
    table = np.zeros((len(betas), len(scans), 3))
    for i, beta in enumerate(betas):
        weights = taper(n, beta) * errors
        for j, scan in enumerate(scans):
            delay = 2 * math.pi * spacing * math.sin(math.radians(scan))
            volts = weights * np.array([cmath.rect(1, k * delay) for k in range(n)])
            currents = linalg.lu_solve(factors, volts)
            active = volts / currents - source
            reflection = abs((active - source.conjugate()) / (active + source))
            table[i, j] = *beam(currents, spacing, points), reflection.max()
    return table, betas[table[..., 1].max(axis=1).argmin()]


def inputs(size):
    n, tapers, scans, points = (12, 2, 3, 256) if size == "small" else (48, 16, 101, 4096)
    rng = np.random.default_rng(11)
    errors = rng.normal(1, 0.02, n) * np.exp(1j * rng.normal(0, 0.03, n))
    return n, 0.48, np.linspace(0, 5, tapers), np.linspace(-45, 45, scans), errors, points
