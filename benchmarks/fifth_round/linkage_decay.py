"""Linkage disequilibrium between nearby markers of a chromosome: each marker's score, and the decay with distance."""

import numpy as np

STYLE = "array"


def r_squared(first, second):
    """The squared correlation of allele counts, row by row, over the people who were called at both markers."""
    called = (first >= 0) & (second >= 0)
    a, b = first * called, second * called
    n, sum_a, sum_b = called.sum(axis=1), a.sum(axis=1), b.sum(axis=1)
    covariance = n * (a * b).sum(axis=1) - sum_a * sum_b
    spread = (n * (a * a).sum(axis=1) - sum_a**2) * (n * (b * b).sum(axis=1) - sum_b**2)
    return covariance**2 / np.maximum(spread, 1)


def kernel(genotypes, positions, window, bin_width, bins):
    score = np.ones(len(positions))
    total, pairs = np.zeros(bins), np.zeros(bins, dtype=np.int64)
    for lag in range(1, window + 1):
        r2 = r_squared(genotypes[:-lag], genotypes[lag:])
        score[:-lag] += r2
        score[lag:] += r2
        which = np.minimum((positions[lag:] - positions[:-lag]) // bin_width, bins - 1)
        total += np.bincount(which, weights=r2, minlength=bins)
        pairs += np.bincount(which, minlength=bins)
    return score, total / np.maximum(pairs, 1), pairs


def inputs(size):
    markers, people, window = (131, 75, 9) if size == "small" else (17_011, 1_483, 75)
    rng = np.random.default_rng(503)
    founders = rng.random((markers, 11)) < rng.uniform(0.1, 0.6, (markers, 1))
    ancestor = rng.integers(0, 11, (2, people))
    genotypes = np.empty((markers, people), dtype=np.int8)
    for m in range(markers):
        recombined = rng.random((2, people)) < 0.03
        ancestor[recombined] = rng.integers(0, 11, recombined.sum())
        genotypes[m] = np.where(rng.random(people) < 0.02, -1, founders[m, ancestor].sum(axis=0))
    return genotypes, np.cumsum(rng.integers(50, 4000, markers)), window, 2500, 61
