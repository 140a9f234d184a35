"""Portfolios in parallel; the division taken out of the sum; four points a pass over reversed, padded severities."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
PAD = 4


@njit(**OPTIONS)
def compound(severity, mean, dispersion, total):
    beta = mean / dispersion
    a = beta / (1 + beta)
    b = (dispersion - 1) * a
    norm = 1 / (1 - a * severity[0])
    points, largest = len(total), len(severity) - 1
    span = (largest + 15) // 16 * 16
    plain, weighted = np.zeros(span + PAD), np.zeros(span + PAD)
    for j in range(1, largest + 1):
        plain[span - j + PAD] = a * norm * severity[j]
        weighted[span - j + PAD] = b * norm * j * severity[j]
    g = np.zeros(span + points + PAD)
    g[span] = (1 + beta * (1 - severity[0])) ** -dispersion
    for k in range(1, points, 4):
        skip = max(span - k, 0) // 16 * 16
        f, w, past = plain[skip:], weighted[skip:], g[k + skip : k + span]
        r0, r1, r2, r3 = 1 / k, 1 / (k + 1), 1 / (k + 2), 1 / (k + 3)
        s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = 0.0
        for i in range(len(past)):
            x = past[i]
            s0 += f[i + 4] * x
            s1 += f[i + 3] * x
            s2 += f[i + 2] * x
            s3 += f[i + 1] * x
            t0 += w[i + 4] * x
            t1 += w[i + 3] * x
            t2 += w[i + 2] * x
            t3 += w[i + 1] * x
        f1, f2, f3, w1, w2, w3 = plain[-1], plain[-2], plain[-3], weighted[-1], weighted[-2], weighted[-3]
        g0 = s0 + t0 * r0
        g1 = s1 + f1 * g0 + (t1 + w1 * g0) * r1
        g2 = s2 + f1 * g1 + f2 * g0 + (t2 + w1 * g1 + w2 * g0) * r2
        g3 = s3 + f1 * g2 + f2 * g1 + f3 * g0 + (t3 + w1 * g2 + w2 * g1 + w3 * g0) * r3
        g[span + k], g[span + k + 1], g[span + k + 2], g[span + k + 3] = g0, g1, g2, g3
    for k in range(points):
        total[k] = g[span + k]


@njit(**OPTIONS)
def layer_premium(beyond, limit):
    premium = 0.0
    for k in range(len(beyond)):
        premium += min(k, limit) * beyond[k]
    return premium


@njit(parallel=True, **OPTIONS)
def kernel(severities, means, dispersions, retentions, limit, points):
    distributions = np.empty((len(means), points))
    premiums = np.empty((len(means), len(retentions)))
    for p in prange(len(means)):
        compound(severities[p], means[p], dispersions[p], distributions[p])
        for r in range(len(retentions)):
            premiums[p, r] = layer_premium(distributions[p, retentions[r] :], limit)
    return distributions, premiums
