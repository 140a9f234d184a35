"""Minimum utility targets and pinch temperatures for a plant's heat exchanger network."""

import random
from dataclasses import dataclass
from itertools import accumulate


@dataclass
class Stream:
    name: str
    supply: float
    target: float
    capacity: float

    @property
    def hot(self):
        return self.supply > self.target

    def shifted(self, approach):
        shift = -approach / 2 if self.hot else approach / 2
        return tuple(sorted((self.supply + shift, self.target + shift)))


def problem_table(streams, approach):
    spans = [s.shifted(approach) for s in streams]
    levels = sorted({t for span in spans for t in span}, reverse=True)
    surplus = []
    for upper, lower in zip(levels, levels[1:]):
        net = 0.0
        for stream, (low, high) in zip(streams, spans):
            if low <= lower and high >= upper:
                net += stream.capacity if stream.hot else -stream.capacity
        surplus.append(net * (upper - lower))
    cascade = [0.0] + list(accumulate(surplus))
    pinch = min(range(len(cascade)), key=lambda i: round(cascade[i], 6))
    return -cascade[pinch], cascade[-1] - cascade[pinch], levels[pinch]


def kernel(rows, approaches):
    streams = [Stream(*row) for row in rows]
    available = sum(s.capacity * (s.supply - s.target) for s in streams if s.hot)
    table = []
    for approach in approaches:
        heating, cooling, pinch = problem_table(streams, approach)
        cost = 120 * heating + 10 * cooling + 400 * (available - cooling) / approach
        table.append({"approach": approach, "heating": heating, "cooling": cooling, "pinch": pinch, "cost": cost})
    best = min(table, key=lambda row: row["cost"])
    return table, f"best approach {best['approach']:.1f} K, pinch at {best['pinch']:.1f} C"


def inputs(size):
    n, steps = (25, 8) if size == "small" else (220, 50)
    rng = random.Random(1)
    rows = [(f"S{i}", *map(float, rng.sample(range(20, 400), 2)), rng.uniform(1, 9)) for i in range(n)]
    return rows, [4.0 + 0.5 * k for k in range(steps)]
