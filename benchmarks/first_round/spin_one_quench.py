"""Trotterised evolution of a spin-1 Ising chain in a transverse field, recording its staggered magnetisation."""

import numpy as np

STYLE = "array"


def spin_z(site, sites):
    return 1 - np.arange(3**sites) // 3 ** (sites - 1 - site) % 3


def rotate_about_x(psi, site, angle):
    c, s = np.cos(angle), -1j * np.sin(angle) / np.sqrt(2)
    old = psi.reshape(3**site, 3, -1)
    up, zero, down = old[:, 0], old[:, 1], old[:, 2]
    new = np.empty_like(old)
    new[:, 0] = (c + 1) / 2 * up + s * zero + (c - 1) / 2 * down
    new[:, 1] = s * (up + down) + c * zero
    new[:, 2] = (c - 1) / 2 * up + s * zero + (c + 1) / 2 * down
    return new.ravel()


def kernel(psi, couplings, fields, anisotropy, dt, steps):
    sites = len(fields)
    energy, staggered = np.zeros(len(psi)), np.zeros(len(psi))
    for site in range(sites):
        sz = spin_z(site, sites)
        energy += anisotropy * sz**2
        staggered += (-1) ** site * sz / sites
        if site + 1 < sites:
            energy += couplings[site] * sz * spin_z(site + 1, sites)
    phase = np.exp(-1j * dt * energy)
    order = np.empty(steps)
    for step in range(steps):
        order[step] = np.sum(np.abs(psi) ** 2 * staggered)
        psi = phase * psi
        for site in range(sites):
            psi = rotate_about_x(psi, site, fields[site] * dt)
    return psi, order


def inputs(size):
    sites, steps = (5, 19) if size == "small" else (11, 51)
    rng = np.random.default_rng(108)
    psi = np.ones(1, dtype=np.complex128)
    for site in range(sites):
        spin = np.eye(3)[2 * (site % 2)] + rng.normal(0, 0.25, 3) + 1j * rng.normal(0, 0.25, 3)
        psi = np.kron(psi, spin / np.linalg.norm(spin))
    return psi, rng.uniform(0.8, 1.2, sites - 1), rng.uniform(0.5, 1.1, sites), 0.35, 0.05, steps
