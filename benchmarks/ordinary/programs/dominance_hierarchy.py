"""Rank order, steepness and linearity of a baboon troop from observed contests."""

import random
from collections import Counter
from itertools import combinations


def davids_scores(names, wins):
    share = {}
    for a, b in combinations(names, 2):
        total = wins[a, b] + wins[b, a]
        share[a, b] = (wins[a, b] + 0.5) / (total + 1) if total else 0.0
        share[b, a] = 1 - share[a, b] if total else 0.0
    won = {a: sum(share[a, b] for b in names if b != a) for a in names}
    lost = {a: sum(share[b, a] for b in names if b != a) for a in names}
    return {
        a: won[a] - lost[a] + sum(share[a, b] * won[b] - share[b, a] * lost[b] for b in names if b != a) for a in names
    }


def landau_index(names, wins, rng, null):
    beaten = dict.fromkeys(names, 0)
    for a, b in combinations(names, 2):
        lead = 0 if null else wins[a, b] - wins[b, a]
        if lead == 0:
            lead = rng.choice((-1, 1))
        beaten[a if lead > 0 else b] += 1
    n = len(names)
    return 12 / (n**3 - n) * sum((v - (n - 1) / 2) ** 2 for v in beaten.values())


def kernel(notes, trials):
    wins = Counter(tuple(line.split(" > ")) for line in notes)
    names = sorted({name for pair in wins for name in pair})
    scores = davids_scores(names, wins)
    order = sorted(names, key=lambda name: (-round(scores[name], 8), name))
    n = len(names)
    steepness = sum(((n - 1) / 2 - i) * scores[a] / n for i, a in enumerate(order)) * 12 / (n**3 - n)
    rng = random.Random(9)
    pairs = [(landau_index(names, wins, rng, False), landau_index(names, wins, rng, True)) for _ in range(trials)]
    return order, steepness, sum(h for h, _ in pairs) / trials, sum(h0 >= h for h, h0 in pairs) / trials


def inputs(size):
    n, trials = (10, 30) if size == "small" else (36, 450)
    rng = random.Random(8)
    notes = []
    for _ in range(n * n):
        a, b = sorted(rng.sample(range(n), 2), reverse=rng.random() < 0.15)
        notes.append(f"B{a:02d} > B{b:02d}")
    return notes, trials
