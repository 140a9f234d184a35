"""Aggregate loss distributions of insurance portfolios by Panjer's recursion, and their stop-loss premiums."""

import numpy as np

STYLE = "loops"


def compound_negative_binomial(severity, mean, dispersion, points):
    beta = mean / dispersion
    a = beta / (1 + beta)
    b = (dispersion - 1) * a
    total = np.zeros(points)
    total[0] = (1 + beta * (1 - severity[0])) ** -dispersion
    for k in range(1, points):
        s = 0.0
        for j in range(1, min(k, len(severity) - 1) + 1):
            s += (a + b * j / k) * severity[j] * total[k - j]
        total[k] = s / (1 - a * severity[0])
    return total


def layer_premium(total, retention, limit):
    premium = 0.0
    for k in range(retention + 1, len(total)):
        premium += min(k - retention, limit) * total[k]
    return premium


def kernel(severities, means, dispersions, retentions, limit, points):
    distributions = np.empty((len(means), points))
    premiums = np.empty((len(means), len(retentions)))
    for p in range(len(means)):
        distributions[p] = compound_negative_binomial(severities[p], means[p], dispersions[p], points)
        for r in range(len(retentions)):
            premiums[p, r] = layer_premium(distributions[p], retentions[r], limit)
    return distributions, premiums


def inputs(size):
    portfolios, largest, points = (5, 37, 203) if size == "small" else (134, 701, 5003)
    rng = np.random.default_rng(306)
    scale, shape = rng.uniform(0.03, 0.08, (portfolios, 1)) * largest, rng.uniform(1.6, 2.8, (portfolios, 1))
    survival = (1 + (np.arange(largest) + 0.5) / scale) ** -shape
    severities = -np.diff(survival, axis=1, prepend=1.0, append=0.0)
    retentions = (np.linspace(0.1, 0.6, 7) * points).astype(np.int64)
    means, dispersions = rng.uniform(12, 30, portfolios), rng.uniform(4, 15, portfolios)
    return severities, means, dispersions, retentions, points // 5, points
