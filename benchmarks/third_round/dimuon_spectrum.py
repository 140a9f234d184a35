"""Weighted dimuon mass spectra after selection cuts, one for each variation of the muon momentum scale."""

import numpy as np

STYLE = "array"

MUON_MASS = 0.1056584


def four_momentum(pt, eta, phi):
    px, py, pz = pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)
    return np.sqrt(px**2 + py**2 + pz**2 + MUON_MASS**2), px, py, pz


def pair_mass(pt, eta, phi):
    energy, px, py, pz = four_momentum(pt, eta, phi)
    squared = energy.sum(axis=1) ** 2 - px.sum(axis=1) ** 2 - py.sum(axis=1) ** 2 - pz.sum(axis=1) ** 2
    return np.sqrt(np.maximum(squared, 0.0))


def kernel(pt, eta, phi, charge, isolation, weight, variations, bins, low, high):
    good = ((np.abs(eta) < 2.4) & (isolation < 0.15)).all(axis=1) & (charge[:, 0] != charge[:, 1])
    pt, eta, phi, charge, weight = pt[good], eta[good], phi[good], charge[good], weight[good]
    counts, variance = np.zeros((len(variations), bins)), np.zeros((len(variations), bins))
    for v in range(len(variations)):
        barrel, endcap, sagitta = variations[v]
        shifted = pt * (1 + np.where(np.abs(eta) < 1.2, barrel, endcap) + sagitta * charge * pt)
        passed = (shifted.max(axis=1) > 26.0) & (shifted.min(axis=1) > 15.0)
        mass = pair_mass(shifted[passed], eta[passed], phi[passed])
        counts[v] = np.histogram(mass, bins=bins, range=(low, high), weights=weight[passed])[0]
        variance[v] = np.histogram(mass, bins=bins, range=(low, high), weights=weight[passed] ** 2)[0]
    return counts, np.sqrt(variance)


def inputs(size):
    events, count, bins = (1501, 3, 23) if size == "small" else (1_200_007, 13, 117)
    rng = np.random.default_rng(304)
    eta = rng.normal(0, 1.0, (events, 1)) + rng.normal(0, 0.8, (events, 2))
    phi = rng.uniform(-np.pi, np.pi, (events, 1)) + np.array([0, np.pi]) + rng.normal(0, 0.3, (events, 2))
    phi = (phi + np.pi) % (2 * np.pi) - np.pi
    mass = np.clip(91.19 + 1.25 * rng.standard_cauchy(events), 20, 400)
    opening = 2 * (np.cosh(eta[:, 0] - eta[:, 1]) - np.cos(phi[:, 0] - phi[:, 1]))
    pt = (mass / np.sqrt(opening))[:, None] * rng.lognormal(0, 0.04, (events, 2))
    charge = rng.choice([-1, 1], (events, 1)) * np.where(rng.random((events, 2)) < 0.04, -1, 1) * np.array([1, -1])
    isolation, weight = rng.exponential(0.05, (events, 2)), rng.normal(1, 0.2, events)
    variations = rng.normal(0, 1, (count, 3)) * np.array([2e-3, 5e-3, 3e-5])
    return pt, eta, phi, charge.astype(np.int8), isolation, weight, variations, bins, 60.0, 120.0
