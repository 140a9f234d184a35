"""The Coulomb matrix and energy of a molecule, from two-electron integrals over a basis of s-type Gaussians."""

import math

import numpy as np

STYLE = "loops"


def boys(t):
    return 1 - t / 3 if t < 1e-8 else 0.5 * math.sqrt(math.pi / t) * math.erf(math.sqrt(t))


def gaussian_product(centres, exponents, i, j):
    """The exponent, centre and prefactor of the product of two normalised basis functions."""
    a, b = exponents[i], exponents[j]
    separation = np.sum((centres[i] - centres[j]) ** 2)
    prefactor = (4 * a * b / math.pi**2) ** 0.75 * math.exp(-a * b / (a + b) * separation)
    return a + b, (a * centres[i] + b * centres[j]) / (a + b), prefactor


def kernel(centres, exponents, density):
    n = len(exponents)
    zeta, middle, prefactor = np.zeros((n, n)), np.zeros((n, n, 3)), np.zeros((n, n))
    for i in range(n):
        for j in range(i + 1):
            zeta[i, j], middle[i, j], prefactor[i, j] = gaussian_product(centres, exponents, i, j)
    coulomb = np.zeros((n, n))
    for i in range(n):
        for j in range(i + 1):
            total = 0.0
            for r in range(n):
                for s in range(r + 1):
                    p, q = zeta[i, j], zeta[r, s]
                    distance2 = 0.0
                    for axis in range(3):
                        distance2 += (middle[i, j, axis] - middle[r, s, axis]) ** 2
                    integral = 2 * math.pi**2.5 / (p * q * math.sqrt(p + q)) * boys(p * q / (p + q) * distance2)
                    total += (1 if r == s else 2) * density[r, s] * prefactor[r, s] * integral
            coulomb[i, j] = coulomb[j, i] = prefactor[i, j] * total
    return coulomb, 0.5 * np.sum(coulomb * density)


def inputs(size):
    atoms = 5 if size == "small" else 31
    rng = np.random.default_rng(408)
    centres = np.repeat(rng.uniform(-1.2, 1.2, (atoms, 3)) * atoms ** (1 / 3), 3, axis=0)
    exponents = np.tile([3.425, 0.624, 0.169], atoms) * rng.uniform(0.9, 1.1, 3 * atoms)
    orbitals = rng.uniform(-0.05, 0.2, (3 * atoms, atoms // 2))
    return centres, exponents, 2 * orbitals @ orbitals.T
