"""A quenched binary alloy separates into two phases, by the Cahn-Hilliard equation on a periodic grid."""

import numpy as np

STYLE = "array"


def chemical_potential(c, kappa):
    laplacian = np.roll(c, 1, axis=0) + np.roll(c, -1, axis=0) + np.roll(c, 1, axis=1) + np.roll(c, -1, axis=1) - 4 * c
    return 2 * c * (1 - c) * (1 - 2 * c) - kappa * laplacian


def net_inflow(c, mu, axis):
    """Fluxes live on the faces between cells, so that solute is conserved."""
    face = 0.5 * (c + np.roll(c, -1, axis=axis))
    flux = face * (1 - face) * (mu - np.roll(mu, -1, axis=axis))
    return np.roll(flux, 1, axis=axis) - flux


def free_energy(c, kappa):
    gradient = (np.roll(c, -1, axis=0) - c) ** 2 + (np.roll(c, -1, axis=1) - c) ** 2
    return np.mean((c * (1 - c)) ** 2 + 0.5 * kappa * gradient, dtype=np.float64)


def kernel(c, kappa, dt, steps):
    for _ in range(steps):
        mu = chemical_potential(c, kappa)
        c += dt * (net_inflow(c, mu, 0) + net_inflow(c, mu, 1))
    return np.float32(free_energy(c, kappa))


def inputs(size):
    rows, columns, steps = (37, 53, 25) if size == "small" else (431, 613, 250)
    rng = np.random.default_rng(501)
    return rng.uniform(0.3, 0.6, (rows, columns)).astype(np.float32), 0.9, 0.06, steps
