"""Mass-action kinetics with Arrhenius rates in many well-mixed cells, by a semi-implicit production-loss scheme."""

import math

import numpy as np

STYLE = "loops"

GAS_CONSTANT = 8.314462618


def production_and_loss(c, k, reactants, products):
    """A second reactant or product of -1 means that there is none."""
    production, loss = np.zeros(len(c)), np.zeros(len(c))
    for r in range(len(k)):
        a, b = reactants[r, 0], reactants[r, 1]
        if b < 0:
            rate = k[r] * c[a]
            loss[a] += k[r]
        else:
            rate = k[r] * c[a] * c[b]
            loss[a] += k[r] * c[b]
            loss[b] += k[r] * c[a]
        for p in products[r]:
            if p >= 0:
                production[p] += rate
    return production, loss


def kernel(concentration, temperature, reactants, products, arrhenius, dt, steps):
    k = np.empty(len(arrhenius))
    for cell in range(len(concentration)):
        c, t = concentration[cell], temperature[cell]
        for r in range(len(k)):
            factor, exponent, energy = arrhenius[r]
            k[r] = factor * (t / 300) ** exponent * math.exp(-energy / (GAS_CONSTANT * t))
        for _ in range(steps):
            production, loss = production_and_loss(c, k, reactants, products)
            for s in range(len(c)):
                c[s] = (c[s] + dt * production[s]) / (1 + dt * loss[s])


def inputs(size):
    cells, steps = (7, 31) if size == "small" else (3001, 201)
    species, reactions = 37, 113
    rng = np.random.default_rng(104)
    chosen = np.array([rng.choice(species, 4, replace=False) for _ in range(reactions)])
    reactants, products = chosen[:, :2].copy(), chosen[:, 2:].copy()
    reactants[rng.random(reactions) < 0.25, 1] = -1
    products[rng.random(reactions) < 0.3, 1] = -1
    arrhenius = rng.uniform((0, -1.5, 0), (2.5, 1.5, 12000), (reactions, 3))
    arrhenius[:, 0] = 10 ** arrhenius[:, 0]
    concentration = rng.lognormal(-1.5, 0.7, (cells, species))
    return concentration, rng.uniform(250, 420, cells), reactants, products, arrhenius, 0.002, steps
