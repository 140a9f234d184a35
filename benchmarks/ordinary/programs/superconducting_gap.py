"""The BCS gap against temperature by bisection, and a fit of tunnelling conductance for the gap and its broadening."""

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import expit

K_B = 0.08617  # meV per kelvin


def bisect_root(f, low, high, tolerance=1e-9):
    if f(low) * f(high) > 0:
        raise ValueError("the root is not bracketed")
    while high - low > tolerance:
        middle = (low + high) / 2
        low, high = (middle, high) if f(middle) > 0 else (low, middle)
    return (low + high) / 2


def gap_curve(coupling, debye, temperatures):
    nodes, weights = leggauss(80)
    xi = debye * ((nodes + 1) / 2) ** 3
    weights = weights * 1.5 * debye * ((nodes + 1) / 2) ** 2

    def excess(gap, t):
        energy = np.hypot(xi, gap)
        return coupling * np.dot(weights, np.tanh(energy / (2 * K_B * t)) / energy) - 1

    gaps = []
    for t in temperatures:
        try:
            gaps.append(bisect_root(lambda gap: excess(gap, t), 0, debye))
        except ValueError:
            gaps.append(0.0)
    return np.array(gaps), bisect_root(lambda t: excess(0, t), 0.1, 100)


def conductance(bias, gap, gamma, t):
    energy, step = np.linspace(-10, 10, 801, retstep=True)
    z = energy - 1j * gamma
    density = np.abs((z / np.sqrt(z**2 - gap**2)).real)
    occupied = expit((bias[:, np.newaxis] - energy) / (K_B * t))
    return (occupied * (1 - occupied)) @ density * step / (K_B * t)


def kernel(coupling, debye, temperatures, bias, measured, t_sample, grid):
    gaps, critical = gap_curve(coupling, debye, temperatures)
    trial_gaps = np.interp(t_sample, temperatures, gaps) * np.linspace(0.8, 1.2, grid)
    gammas = np.geomspace(0.03, 0.3, grid)
    misfit = np.array(
        [[np.sum((conductance(bias, gap, g, t_sample) - measured) ** 2) for g in gammas] for gap in trial_gaps]
    )
    i, j = np.unravel_index(misfit.argmin(), misfit.shape)
    return gaps, critical, 2 * gaps[0] / (K_B * critical), (trial_gaps[i], gammas[j], misfit[i, j])


def inputs(size):
    count, points, grid = (6, 15, 3) if size == "small" else (600, 101, 20)
    bias = np.linspace(-5, 5, points)
    measured = conductance(bias, 1.45, 0.09, 2.0) + np.random.default_rng(13).normal(0, 0.01, points)
    return 0.29, 23.7, np.linspace(0.5, 10, count), bias, measured, 2.0, grid
