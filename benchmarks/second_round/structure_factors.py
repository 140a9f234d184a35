"""X-ray structure factors of a crystal by direct summation over atoms and space-group operations."""

import cmath
import math

import numpy as np

STYLE = "loops"


def form_factor(coefficients, s2):
    """Four Gaussians and a constant, in the square of sin(theta) / wavelength."""
    total = coefficients[8]
    for g in range(4):
        total += coefficients[g] * math.exp(-coefficients[4 + g] * s2)
    return total


def kernel(indices, reciprocal_metric, positions, elements, occupancy, b_factors, scattering, rotations, shifts):
    factors = np.zeros(len(indices), dtype=np.complex128)
    form = np.empty(len(scattering))
    for r in range(len(indices)):
        hkl = indices[r]
        s2 = 0.0
        for i in range(3):
            for j in range(3):
                s2 += hkl[i] * reciprocal_metric[i, j] * hkl[j] / 4
        for e in range(len(scattering)):
            form[e] = form_factor(scattering[e], s2)
        for a in range(len(positions)):
            x, y, z = positions[a]
            weight = occupancy[a] * form[elements[a]] * math.exp(-b_factors[a] * s2)
            for s in range(len(rotations)):
                turns = 0.0
                for i in range(3):
                    image = rotations[s, i, 0] * x + rotations[s, i, 1] * y + rotations[s, i, 2] * z + shifts[s, i]
                    turns += hkl[i] * image
                factors[r] += weight * cmath.exp(2j * math.pi * turns)
    return factors


def inputs(size):
    atoms, resolution = (23, 9.0) if size == "small" else (811, 1.5)
    rng = np.random.default_rng(107)
    cell = np.array([37.1, 45.3, 58.9])
    grid = np.indices(tuple((cell / resolution).astype(int) + 1)).reshape(3, -1).T[1:]
    indices = np.ascontiguousarray(grid[np.linalg.norm(grid / cell, axis=1) <= 1 / resolution])
    rotations = np.array([np.diag(d) for d in ((1, 1, 1), (-1, -1, 1), (-1, 1, -1), (1, -1, -1))])
    shifts = np.array([[0, 0, 0], [0.5, 0, 0.5], [0, 0.5, 0.5], [0.5, 0.5, 0]])
    scattering = rng.uniform((2, 1, 1, 0.5, 12, 5, 0.3, 30, 0.1), (4, 3, 2, 1.2, 22, 11, 0.7, 55, 0.3), (5, 9))
    model = rng.random((atoms, 3)), rng.integers(0, 5, atoms), rng.uniform(0.5, 1, atoms), rng.uniform(8, 40, atoms)
    return indices, np.diag(1 / cell**2), *model, scattering, rotations, shifts
