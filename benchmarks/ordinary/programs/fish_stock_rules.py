"""Harvest control rules for an age-structured cod stock, tried against noisy surveys and variable recruitment."""

import numpy as np

AGES = np.arange(1, 13)
WEIGHT = 1e-5 * (110 * (1 - np.exp(-0.2 * (AGES + 0.1)))) ** 3
MATURITY = 1 / (1 + np.exp(-1.8 * (AGES - 4)))
SELECTIVITY = 1 / (1 + np.exp(-2.0 * (AGES - 3)))
NATURAL = 0.2


class ConstantEffort:
    def __init__(self, target):
        self.target = target

    def mortality(self, status):
        return self.target


class HockeyStick(ConstantEffort):
    def __init__(self, target, limit=0.1, trigger=0.4):
        super().__init__(target)
        self.limit, self.trigger = limit, trigger

    def mortality(self, status):
        return np.interp(status, [self.limit, self.trigger], [0.01, self.target])


def baranov(numbers, f):
    z = NATURAL + f * SELECTIVITY
    return np.dot(WEIGHT, numbers * f * SELECTIVITY / z * -np.expm1(-z))


def mortality_for(numbers, quota, ceiling=1.5):
    if baranov(numbers, ceiling) <= quota:
        return ceiling
    f = quota / np.dot(numbers, WEIGHT * SELECTIVITY)
    for _ in range(5):
        f *= quota / baranov(numbers, f)
    return f


def project(rule, recruits, steepness, years):
    numbers = recruits * np.exp(-NATURAL * (AGES - 1))
    numbers[-1] /= 1 - np.exp(-NATURAL)
    unfished = numbers @ (WEIGHT * MATURITY)
    deviation = 0
    history = {"catch": [], "status": []}
    for _ in range(years):
        status = numbers @ (WEIGHT * MATURITY) / unfished
        error = np.random.lognormal(sigma=0.25)
        f = mortality_for(numbers, baranov(numbers * error, rule.mortality(status * error)))
        history["catch"].append(baranov(numbers, f))
        history["status"].append(status)
        survivors = numbers * np.exp(-NATURAL - f * SELECTIVITY)
        numbers = np.roll(survivors, 1)
        numbers[-1] += survivors[-1]
        deviation = 0.5 * deviation + 0.45 * np.random.randn()
        expected = 4 * steepness * recruits * status / (1 - steepness + (5 * steepness - 1) * status)
        numbers[0] = expected * np.exp(deviation - 0.135)
    return history


def kernel(targets, recruits, steepness, years, trials, seed):
    scores = []
    for rule in [kind(f) for kind in (ConstantEffort, HockeyStick) for f in targets]:
        np.random.seed(seed)  # every rule faces the same futures
        runs = [project(rule, recruits, steepness, years) for _ in range(trials)]
        catch = np.array([run["catch"] for run in runs])[:, years // 3 :]
        status = np.array([run["status"] for run in runs])
        swing = np.abs(np.diff(catch)).sum(axis=1) / catch.sum(axis=1)
        scores.append([catch.mean(), np.median(swing), (status < 0.1).any(axis=1).mean()])
    return np.array(scores)


def inputs(size):
    targets, years, trials = ([0.3], 9, 2) if size == "small" else ([0.15, 0.25, 0.4], 45, 24)
    return targets, 2e5, 0.75, years, trials, 1992
