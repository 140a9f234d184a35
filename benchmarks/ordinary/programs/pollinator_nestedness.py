"""Nestedness of a plant-pollinator web against a curveball null model, and its robustness to the loss of plants."""

import random
from itertools import combinations

import numpy as np


def transpose(diets):
    visitors = {}
    for insect, plants in enumerate(diets):
        for plant in plants:
            visitors.setdefault(plant, set()).add(insect)
    return [visitors[plant] for plant in sorted(visitors)]


def nodf(diets):
    total = pairs = 0
    for side in (diets, transpose(diets)):
        for a, b in combinations(side, 2):
            pairs += 1
            if len(a) != len(b):
                total += len(a & b) / min(len(a), len(b))
    return 100 * total / pairs


def curveball(diets, trades):
    for _ in range(trades):
        i, j = random.sample(range(len(diets)), 2)
        shared = diets[i] & diets[j]
        pool = sorted(diets[i] ^ diets[j])
        random.shuffle(pool)
        keep = len(diets[i]) - len(shared)
        diets[i], diets[j] = shared | set(pool[:keep]), shared.union(pool[keep:])


def robustness(diets, order):
    remaining = [set(plants) for plants in diets]
    alive = [1.0]
    for plant in order:
        for plants in remaining:
            plants.discard(plant)
        remaining = list(filter(None, remaining))
        alive.append(len(remaining) / len(diets))
    return np.trapezoid(alive, dx=1 / len(order))


def kernel(visits, replicates):
    random.seed(9)
    diets = [set(np.flatnonzero(row).tolist()) for row in visits if row.any()]
    observed = nodf(diets)
    order = np.argsort((visits > 0).sum(axis=0), kind="stable").tolist()
    areas = robustness(diets, order), robustness(diets, order[::-1])
    null = np.zeros(replicates)
    for r in range(replicates):
        curveball(diets, 3 * len(diets))
        null[r] = nodf(diets)
    return observed, (observed - null.mean()) / null.std(), areas


def inputs(size):
    insects, plants, replicates = (16, 10, 5) if size == "small" else (130, 55, 70)
    rng = np.random.default_rng(9)
    return rng.poisson(0.2 * np.outer(rng.lognormal(0, 1, insects), rng.lognormal(0, 1, plants))), replicates
