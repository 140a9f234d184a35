"""Restricted Hartree-Fock in an STO-3G basis for a chain of hydrogen atoms, scanned over the bond length."""

from itertools import combinations, product

import numpy as np
from scipy import linalg, special

EXPONENTS = (3.42525091, 0.62391373, 0.16885540)
COEFFICIENTS = (0.15432897, 0.53532814, 0.44463454)


class Orbital:
    def __init__(self, centre):
        self.centre = np.asarray(centre, dtype=float)
        self.primitives = [(a, c * (2 * a / np.pi) ** 0.75) for a, c in zip(EXPONENTS, COEFFICIENTS)]


def boys(t):
    if t < 1e-10:
        return 1 - t / 3
    return 0.5 * np.sqrt(np.pi / t) * special.erf(np.sqrt(t))


def gaussian_products(f, g):
    r2 = np.sum((f.centre - g.centre) ** 2)
    terms = []
    for (a, ca), (b, cb) in product(f.primitives, g.primitives):
        p, mu = a + b, a * b / (a + b)
        terms.append((p, (a * f.centre + b * g.centre) / p, ca * cb * np.exp(-mu * r2), mu * (3 - 2 * mu * r2)))
    return terms


def integrals(nuclei):
    basis = [Orbital(r) for r in nuclei]
    n = len(basis)
    pairs = {(i, j): gaussian_products(basis[i], basis[j]) for i in range(n) for j in range(i + 1)}
    S, H, eri = np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n, n, n))
    for (i, j), bra in pairs.items():
        for p, P, K, kinetic in bra:
            overlap = K * (np.pi / p) ** 1.5
            S[i, j] += overlap
            H[i, j] += kinetic * overlap - 2 * np.pi / p * K * sum(boys(p * np.dot(P - C, P - C)) for C in nuclei)
        S[j, i], H[j, i] = S[i, j], H[i, j]
        for (k, m), ket in pairs.items():
            if (k, m) > (i, j):
                continue
            value = 0.0
            for p, P, Kp, _ in bra:
                for q, Q, Kq, _ in ket:
                    d = P - Q
                    value += 2 * np.pi**2.5 / (p * q * np.sqrt(p + q)) * Kp * Kq * boys(p * q / (p + q) * (d @ d))
            for a, b in (i, j), (j, i):
                for c, e in (k, m), (m, k):
                    eri[a, b, c, e] = eri[c, e, a, b] = value
    return S, H, eri


def scf(nuclei, tol=1e-10):
    S, H, eri = integrals(nuclei)
    occupied = len(nuclei) // 2
    density, energy = np.zeros_like(S), np.inf
    for _ in range(200):
        fock = H + np.einsum("ijkl,kl->ij", eri, density) - 0.5 * np.einsum("ikjl,kl->ij", eri, density)
        last, energy = energy, 0.5 * np.sum(density * (H + fock))
        levels, C = linalg.eigh(fock, S)
        density = 2 * C[:, :occupied] @ C[:, :occupied].T
        if abs(energy - last) < tol:
            repulsion = sum(1 / np.linalg.norm(a - b) for a, b in combinations(nuclei, 2))
            return energy + repulsion, levels[occupied] - levels[occupied - 1]
    raise RuntimeError("the SCF did not converge")


def kernel(n_atoms, spacings):
    energies, gaps = [], []
    for r in spacings:
        energy, gap = scf([np.array([0.0, 0.0, k * r]) for k in range(n_atoms)])
        print(f"R = {r:.2f} bohr   E = {energy:12.6f} Eh   gap = {27.2114 * gap:6.2f} eV")
        energies.append(energy)
        gaps.append(gap)
    c2, c1, _ = np.polyfit(spacings, energies, 2)
    return np.array(energies), np.array(gaps), -c1 / (2 * c2)


def inputs(size):
    return (2, np.linspace(1.2, 1.6, 3)) if size == "small" else (8, np.linspace(1.6, 2.0, 4))
