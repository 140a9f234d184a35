"""Molar mass averages and the gel point of a step-growth resin by random end linking."""

import random
from collections import Counter


class Molecules:
    def __init__(self, count):
        self.parent = list(range(count))
        self.size = [1] * count
        self.largest = 1
        self.loops = 0

    def find(self, unit):
        while self.parent[unit] != unit:
            self.parent[unit] = self.parent[self.parent[unit]]
            unit = self.parent[unit]
        return unit

    def bond(self, a, b):
        a, b = self.find(a), self.find(b)
        if a == b:
            self.loops += 1
            return
        if self.size[a] < self.size[b]:
            a, b = b, a
        self.parent[b] = a
        self.size[a] += self.size[b]
        self.largest = max(self.largest, self.size[a])

    def sol_distribution(self):
        counts = Counter(self.size[i] for i, p in enumerate(self.parent) if i == p)
        counts[self.largest] -= 1
        return counts


def kernel(triols, diacids, seed):
    rng = random.Random(seed)
    hydroxyls = [i for i in range(triols) for _ in range(3)]
    acids = [triols + i for i in range(diacids) for _ in range(2)]
    rng.shuffle(hydroxyls)
    rng.shuffle(acids)
    resin = Molecules(triols + diacids)
    history = []
    for step, (a, b) in enumerate(zip(hydroxyls, acids), 1):
        resin.bond(a, b)
        if step % (len(acids) // 20) == 0 and step < 0.96 * len(acids):
            counts = resin.sol_distribution()
            m0, m1, m2 = (sum(n * s**k for s, n in counts.items()) for k in range(3))
            history.append((step / len(acids), m1 / m0, m2 / m1, resin.largest / (triols + diacids)))
    return max(history, key=lambda row: row[2])[0], resin.loops, history


def inputs(size):
    return (300, 450, 2) if size == "small" else (30000, 45000, 2)
