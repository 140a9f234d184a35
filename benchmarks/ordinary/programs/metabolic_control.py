"""Steady flux and control coefficients of an enzyme pathway with end-product inhibition."""

import numpy as np
from scipy.linalg import lu_factor, lu_solve, solve


def rates(pools, enzymes, substrate):
    levels = [substrate, *pools, 0.0]
    flux = []
    for enzyme, s, p in zip(enzymes, levels, levels[1:]):
        drive = enzyme["vmax"] * (s - p / enzyme["keq"]) / enzyme["km"]
        flux.append(drive / (1 + s / enzyme["km"] + p / 5))
    flux[0] /= 1 + (pools[-1] / 0.5) ** 2
    return np.array(flux)


def elasticities(pools, enzymes, substrate):
    columns = []
    for nudge in 1e-4 * np.eye(len(pools)):
        columns.append((rates(pools + nudge, enzymes, substrate) - rates(pools - nudge, enzymes, substrate)) / 2e-4)
    return np.column_stack(columns)


def settle(pools, stoichiometry, enzymes, substrate):
    for step in range(14):
        jacobian = stoichiometry @ elasticities(pools, enzymes, substrate)
        imbalance = stoichiometry @ rates(pools, enzymes, substrate)
        pools = np.maximum(pools + solve(np.eye(len(pools)) / 3.0**step - jacobian, imbalance), 1e-3)
    return pools


def kernel(enzymes, substrates):
    n = len(enzymes)
    stoichiometry = np.eye(n - 1, n) - np.eye(n - 1, n, 1)
    pools = np.full(n - 1, 0.1)
    results = []
    for substrate in substrates:
        pools = settle(pools, stoichiometry, enzymes, substrate)
        slopes = elasticities(pools, enzymes, substrate)
        control = (np.eye(n) - slopes @ lu_solve(lu_factor(stoichiometry @ slopes), stoichiometry))[-1]
        flux = float(rates(pools, enzymes, substrate)[-1])
        results.append((flux, enzymes[int(np.argmax(control))]["name"], control))
    return results, pools


def inputs(size):
    n, levels = (5, 2) if size == "small" else (18, 36)
    rng = np.random.default_rng(20)
    enzymes = [
        {"name": f"E{i + 1}", "vmax": rng.uniform(3, 6), "km": rng.uniform(0.5, 2), "keq": rng.uniform(2, 8)}
        for i in range(n)
    ]
    return enzymes, np.linspace(0.2, 2, levels).tolist()
