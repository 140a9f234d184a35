"""Identify tandem mass spectra against a tryptic digest of a protein database, with reversed decoys for the FDR."""

import random
from bisect import bisect_left, bisect_right
from collections import Counter, namedtuple
from itertools import accumulate

RESIDUE = {
    "G": 57.02146,
    "A": 71.03711,
    "S": 87.03203,
    "P": 97.05276,
    "V": 99.06841,
    "T": 101.04768,
    "C": 103.00919,
    "L": 113.08406,
    "N": 114.04293,
    "D": 115.02694,
    "Q": 128.05858,
    "K": 128.09496,
    "E": 129.04259,
    "M": 131.04049,
    "H": 137.05891,
    "F": 147.06841,
    "R": 156.10111,
    "Y": 163.06333,
    "W": 186.07931,
}
WATER, PROTON = 18.01056, 1.00728
Peptide = namedtuple("Peptide", "mass sequence protein")


def digest(sequence, missed=1):
    sites = [i + 1 for i, aa in enumerate(sequence[:-1]) if aa in "KR" and sequence[i + 1] != "P"]
    cuts = [0, *sites, len(sequence)]
    for i, start in enumerate(cuts):
        for stop in cuts[i + 1 : i + 2 + missed]:
            if 7 <= stop - start <= 25:
                yield sequence[start:stop]


def mass(sequence):
    return round(WATER + sum(RESIDUE[aa] for aa in sequence), 5)


def fragments(sequence):
    *prefixes, total = accumulate(RESIDUE[aa] for aa in sequence)
    return [m + PROTON for m in prefixes] + [total - m + WATER + PROTON for m in prefixes]


def score(peptide, peaks, tolerance):
    ions = fragments(peptide.sequence)
    matched = 0
    for mz in ions:
        i = bisect_left(peaks, mz - tolerance)
        if i < len(peaks) and peaks[i] <= mz + tolerance:
            matched += 1
    return matched * matched / len(ions)


def kernel(proteins, spectra, window, tolerance, fdr):
    database = dict(proteins)
    database.update({f"DECOY_{name}": sequence[::-1] for name, sequence in proteins.items()})
    index = sorted(Peptide(mass(p), p, name) for name, sequence in database.items() for p in digest(sequence))
    masses = [p.mass for p in index]
    hits = []
    for precursor, peaks in spectra:
        candidates = index[bisect_left(masses, precursor - window) : bisect_right(masses, precursor + window)]
        if candidates:
            hits.append(max((score(p, peaks, tolerance), p) for p in candidates))
    hits.sort(key=lambda hit: -hit[0])
    decoys = accepted = 0
    for rank, (_, peptide) in enumerate(hits, 1):
        decoys += peptide.protein.startswith("DECOY")
        if decoys <= fdr * (rank - decoys):
            accepted = rank
    counts = Counter(p.protein for _, p in hits[:accepted])
    return accepted, counts.most_common(10), [s for s, _ in hits[:20]]


def inputs(size):
    n, scans = (8, 40) if size == "small" else (400, 2200)
    rng = random.Random(1)
    proteins = {f"P{i:05d}": "".join(rng.choices(list(RESIDUE), k=rng.randint(150, 500))) for i in range(n)}
    spectra = []
    for p in rng.choices([p for sequence in proteins.values() for p in digest(sequence)], k=scans):
        quality = rng.random()
        peaks = [mz + rng.gauss(0, 0.05) for mz in fragments(p) if rng.random() < quality]
        spectra.append((mass(p) + rng.gauss(0, 0.2), sorted(peaks + [rng.uniform(100, 2000) for _ in range(60)])))
    return proteins, spectra, 1.5, 0.2, 0.01
