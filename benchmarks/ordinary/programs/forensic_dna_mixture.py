"""Likelihood ratios for a suspect in two-person STR mixtures with allele drop-out."""

import math
import random
from collections import Counter
from functools import reduce
from itertools import combinations_with_replacement
from operator import mul


def genotype_priors(frequencies, theta):
    priors = {}
    for a, b in combinations_with_replacement(sorted(frequencies), 2):
        p, q = frequencies[a], frequencies[b]
        priors[a, b] = p * p + theta * p * (1 - p) if a == b else 2 * p * q * (1 - theta)
    return priors


def evidence_probability(seen, alleles, frequencies, dropout):
    copies = Counter(alleles)
    terms = [1 - dropout**n if a in seen else dropout**n for a, n in copies.items()]
    strays = [0.05 * frequencies[a] for a in sorted(seen - set(copies))]
    return reduce(mul, terms + (strays or [0.95]))


def locus_ratio(locus, dropout):
    frequencies, seen = locus["frequencies"], set(locus["peaks"])
    priors = genotype_priors(frequencies, 0.01)

    def given(first):
        return sum(p * evidence_probability(seen, first + g, frequencies, dropout) for g, p in priors.items())

    return given(locus["suspect"]) / sum(p * given(g) for g, p in priors.items())


def kernel(loci, dropouts):
    weights = {d: [math.log10(locus_ratio(locus, d)) for locus in loci] for d in dropouts}
    cautious = min(map(sum, weights.values()))
    return list(weights.values()), f"log10 LR at least {cautious:.2f} over {len(loci)} loci"


def inputs(size):
    count, alleles, dropouts = (2, 5, [0.1]) if size == "small" else (13, 9, [0.05, 0.15, 0.3])
    rng = random.Random(13)
    loci = []
    for _ in range(count):
        raw = [rng.uniform(0.2, 2) for _ in range(alleles)]
        frequencies = {8 + k: w / sum(raw) for k, w in enumerate(raw)}
        drawn = rng.choices(list(frequencies), raw, k=4)
        peaks = sorted({a for a in drawn if rng.random() > 0.1})
        loci.append({"frequencies": frequencies, "suspect": tuple(drawn[:2]), "peaks": peaks})
    return loci, dropouts
