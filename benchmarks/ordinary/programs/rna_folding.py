"""Minimum-energy secondary structures of RNA sequences in a simple stacking model, in dot-bracket notation."""

import math
from functools import cache

import numpy as np

STRENGTH = {"GC": 16, "CG": 16, "AU": 7, "UA": 7, "GU": 4, "UG": 4}  # tenths of a kcal/mol
MAX_LOOP = 6
MULTILOOP = 46


def loop_penalty(size, base):
    return base + round(10.8 * math.log(size))


def fold(sequence):
    @cache
    def closed(i, j):
        outer = STRENGTH[sequence[i] + sequence[j]]
        best = (loop_penalty(j - i - 1, 38), ())
        for left in range(MAX_LOOP + 1):
            for right in range(MAX_LOOP + 1 - left):
                p, q = i + 1 + left, j - 1 - right
                if q - p > 3 and (inner := STRENGTH.get(sequence[p] + sequence[q])):
                    cost = loop_penalty(left + right, 20) if left or right else -(outer + inner)
                    if cost + closed(p, q)[0] < best[0]:
                        best = (cost + closed(p, q)[0], ((p, q),))
        energy, branches = table[i + 1][j - 1]
        if len(branches) > 1 and energy + MULTILOOP < best[0]:
            best = (energy + MULTILOOP, branches)
        return best

    n = len(sequence)
    table = [[(0, ())] * n for _ in range(n)]
    for span in range(4, n):
        for i in range(n - span):
            j = i + span
            best = table[i][j - 1]
            for k in range(i, j - 3):
                if sequence[k] + sequence[j] in STRENGTH:
                    before, branches = table[i][k - 1] if k > i else (0, ())
                    energy = before + closed(k, j)[0]
                    if energy < best[0]:
                        best = (energy, (*branches, (k, j)))
            table[i][j] = best
    energy, branches = table[0][n - 1]
    structure, stack = ["."] * n, list(branches)
    while stack:
        i, j = stack.pop()
        structure[i], structure[j] = "(", ")"
        stack.extend(closed(i, j)[1])
    return energy / 10, "".join(structure)


def kernel(transcripts):
    folds = [fold(t.replace("T", "U")) for t in transcripts]
    paired = [1 - structure.count(".") / len(structure) for _, structure in folds]
    return folds, sum(paired) / len(paired)


def inputs(size):
    count, length = (2, 30) if size == "small" else (6, 130)
    rng = np.random.default_rng(6)
    return (["".join(rng.choice(list("ACGT"), length)) for _ in range(count)],)
