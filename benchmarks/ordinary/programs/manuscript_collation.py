"""Copies of a medieval text collated word by word against a base, giving an apparatus and counts of shared errors."""

from collections import Counter, defaultdict
from itertools import combinations

import numpy as np

SPELLING = str.maketrans("vjy", "uii", ".,;")


def words_of(text):
    return text.lower().translate(SPELLING).replace("ae", "e").split()


def variants(base, copy):
    cost = [[i + j if i * j == 0 else 0 for j in range(len(copy) + 1)] for i in range(len(base) + 1)]
    for i, a in enumerate(base, 1):
        for j, b in enumerate(copy, 1):
            cost[i][j] = min(cost[i - 1][j - 1] + (a != b), cost[i - 1][j] + 1, cost[i][j - 1] + 1)
    i, j, found = len(base), len(copy), []
    while i or j:
        if i and j and cost[i][j] == cost[i - 1][j - 1] + (base[i - 1] != copy[j - 1]):
            i, j = i - 1, j - 1
            if base[i] != copy[j]:
                found.append((i, copy[j]))
        elif i and cost[i][j] == cost[i - 1][j] + 1:
            i -= 1
            found.append((i, "om."))
        else:
            j -= 1
            found.append((max(i - 1, 0), "add. " + copy[j]))
    return reversed(found)


def kernel(text, witnesses):
    base = words_of(text)
    readings = defaultdict(lambda: defaultdict(set))
    for siglum, copy in witnesses.items():
        for place, reading in variants(base, words_of(copy)):
            readings[place][reading].add(siglum)
    apparatus, shared = [], Counter()
    for place in sorted(readings):
        entries = [f"{reading} {''.join(sorted(sigla))}" for reading, sigla in readings[place].items()]
        apparatus.append(f"{place + 1} {base[place]}] " + "; ".join(entries))
        for sigla in readings[place].values():
            shared.update(a + b for a, b in combinations(sorted(sigla), 2))
    print(f"{len(apparatus)} places of variation in {len(base)} words")
    return "\n".join(apparatus), shared.most_common(10)


def inputs(size):
    length, sigla = (40, "ABCD") if size == "small" else (420, "ABCDEFGHKL")
    rng = np.random.default_rng(12)
    stems = "terr aqu vit caus glori sapienti ecclesi justiti anim histori litter grati".split()
    lexicon = [stem + ending for stem in stems for ending in ("a", "ae", "am", "arum", "is", "as.")]
    copies = [rng.choice(lexicon, length).tolist()]
    for _ in sigla:
        copy = []
        for word in copies[rng.integers(len(copies))]:
            copy += [word] if rng.random() > 0.06 else rng.choice(lexicon, rng.integers(3)).tolist()
        copies.append(copy)
    return " ".join(copies[0]), {s: " ".join(copy) for s, copy in zip(sigla, copies[1:])}
