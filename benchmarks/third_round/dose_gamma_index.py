"""Gamma index comparing a delivered radiotherapy dose with the planned one, in dose and in distance."""

import math

import numpy as np

STYLE = "loops"


def gamma_at(delivered, dose, i, j, k, spacing, dose_tolerance, distance_tolerance, radius):
    nz, ny, nx = delivered.shape
    rz, ry, rx = int(radius / spacing[0]), int(radius / spacing[1]), int(radius / spacing[2])
    best = np.inf
    for z in range(max(i - rz, 0), min(i + rz + 1, nz)):
        for y in range(max(j - ry, 0), min(j + ry + 1, ny)):
            for x in range(max(k - rx, 0), min(k + rx + 1, nx)):
                squared = ((z - i) * spacing[0]) ** 2 + ((y - j) * spacing[1]) ** 2 + ((x - k) * spacing[2]) ** 2
                if squared <= radius**2:
                    error = (delivered[z, y, x] - dose) / dose_tolerance
                    best = min(best, squared / distance_tolerance**2 + error**2)
    return math.sqrt(best)


def kernel(planned, delivered, spacing, dose_fraction, distance_tolerance, radius, cutoff):
    peak = planned.max()
    gamma = np.full(planned.shape, np.nan, dtype=np.float32)
    for i in range(planned.shape[0]):
        for j in range(planned.shape[1]):
            for k in range(planned.shape[2]):
                dose = planned[i, j, k]
                if dose >= cutoff * peak:
                    gamma[i, j, k] = gamma_at(
                        delivered, dose, i, j, k, spacing, dose_fraction * peak, distance_tolerance, radius
                    )
    return gamma


def inputs(size):
    shape, radius = ((7, 11, 13), 3.1) if size == "small" else ((91, 157, 179), 6.1)
    rng = np.random.default_rng(309)
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij", sparse=True)

    def beams(shift):
        dose = np.zeros(shape)
        for angle in np.arange(5) * 2 * np.pi / 5:
            across, along = (x - shift) * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
            dose += 12 * np.exp(-0.4 * along) / (1 + (across / 0.3) ** 10) / (1 + ((z + shift) / 0.65) ** 10)
        return dose

    planned, delivered = beams(0.0), beams(0.025) * rng.normal(1.015, 0.01, shape)
    return planned.astype(np.float32), delivered.astype(np.float32), (2.0, 1.25, 1.25), 0.02, 2.0, radius, 0.1
