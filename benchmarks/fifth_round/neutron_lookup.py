"""Macroscopic cross sections for a bank of neutrons in a reactor core, from each nuclide's own energy table."""

import numpy as np

STYLE = "array"

SCATTER, CAPTURE, FISSION = 0, 1, 2


def microscopic(grid, table, energy):
    below = np.clip(np.searchsorted(grid, energy, side="right") - 1, 0, len(grid) - 2)
    fraction = ((energy - grid[below]) / (grid[below + 1] - grid[below]))[:, None]
    return (1 - fraction) * table[below] + fraction * table[below + 1]


def kernel(grids, tables, densities, energy, material):
    macroscopic = np.zeros((len(energy), 3))
    for nuclide in range(len(grids)):
        macroscopic += densities[material, nuclide][:, None] * microscopic(grids[nuclide], tables[nuclide], energy)
    free_path = 1 / macroscopic.sum(axis=1)
    fission = macroscopic[:, FISSION]
    multiplication = 2.43 * np.sum(fission * free_path) / np.sum((fission + macroscopic[:, CAPTURE]) * free_path)
    return macroscopic, free_path, multiplication


def inputs(size):
    nuclides, points, neutrons = (7, 89, 613) if size == "small" else (59, 2_341, 250_007)
    rng = np.random.default_rng(504)
    steps = np.cumsum(rng.uniform(0.05, 1, (nuclides, points)), axis=1)
    grids = 1e-5 * 2e12 ** ((steps - steps[:, :1]) / (steps[:, -1:] - steps[:, :1]))
    resonances = rng.lognormal(0, 0.8, (nuclides, points, 3))
    slow = 1 + 1 / np.sqrt(grids)
    tables = resonances * np.stack([np.full_like(grids, 9.0), 0.6 * slow, 0.5 * slow], axis=-1)
    densities = rng.uniform(1e-5, 2e-3, (5, nuclides))
    return grids, tables, densities, 10 ** rng.uniform(-3, 7, neutrons), rng.integers(0, 5, neutrons)
