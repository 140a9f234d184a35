"""Raked opinion poll weights with delete-a-group jackknife standard errors."""

import numpy as np
from scipy.sparse import csr_matrix

CENSUS = {
    "age": {"18-34": 0.29, "35-54": 0.34, "55+": 0.37},
    "region": {"north": 0.2, "south": 0.35, "east": 0.25, "west": 0.2},
    "degree": {"yes": 0.36, "no": 0.64},
}


def indicator(people, variable):
    levels = list(CENSUS[variable])
    rows = [levels.index(person[variable]) for person in people]
    return csr_matrix((np.ones(len(people)), (rows, np.arange(len(people)))), shape=(len(levels), len(people)))


def rake(weights, margins, rounds=12):
    weights = weights / weights.sum()
    for _ in range(rounds):
        for table, target in margins:
            weights = weights * (table.T @ (target / (table @ weights)))
        weights = np.minimum(weights, 4 * weights.mean())
    return weights / weights.sum()


def kernel(people, groups):
    margins = [(indicator(people, name), np.array(list(shares.values()))) for name, shares in CENSUS.items()]
    answers = np.array([person["agrees"] for person in people], dtype=float)
    weights = rake(np.ones(len(people)), margins)
    estimate = float(weights @ answers)
    replicates = []
    for group in range(groups):
        base = np.ones(len(people))
        base[group::groups] = 0
        replicates.append(float(rake(base, margins) @ answers))
    error = ((groups - 1) / groups * sum((r - estimate) ** 2 for r in replicates)) ** 0.5
    print(f"agree: {estimate:.1%} +/- {1.96 * error:.1%}")
    return {"estimate": estimate, "error": error, "design_effect": float(len(people) * weights @ weights)}


def inputs(size):
    n, groups = (150, 2) if size == "small" else (6000, 140)
    rng = np.random.default_rng(7)
    people = []
    for _ in range(n):
        person = {name: list(levels)[rng.integers(len(levels))] for name, levels in CENSUS.items()}
        person["agrees"] = bool(rng.random() < (0.6 if person["degree"] == "yes" else 0.4))
        people.append(person)
    return people, groups
