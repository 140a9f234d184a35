"""An excavation's Harris matrix from its context sheets: redundant links dropped, and layers dated by their coins."""

import random
from collections import defaultdict
from itertools import groupby


class Contradiction(Exception):
    pass


class Sequence:
    def __init__(self):
        self.below = defaultdict(set)

    def earlier_than(self, context):
        seen, stack = set(), [context]
        while stack:
            new = self.below[stack.pop()] - seen
            seen |= new
            stack.extend(new)
        return seen

    def add(self, later, earlier):
        if later == earlier or later in self.earlier_than(earlier):
            raise Contradiction(f"({later}) cannot be later than ({earlier})")
        self.below[later].add(earlier)

    def simplify(self):
        under = {c: self.earlier_than(c) for c in list(self.below)}
        dropped = 0
        for direct in self.below.values():
            implied = {c for c in direct if any(c in under[other] for other in direct)}
            direct -= implied
            dropped += len(implied)
        return dropped


def kernel(sheets):
    sequence, coins, queries = Sequence(), {}, []
    for number, line in enumerate(sheets, 1):
        try:
            match line.lower().split():
                case [a, "overlies" | "cuts" | "fills", *others]:
                    for b in others:
                        sequence.add(int(a), int(b))
                case [a, "cut", "by", b]:
                    sequence.add(int(b), int(a))
                case [a, "coin", year]:
                    coins[int(a)] = max(int(year), coins.get(int(a), 0))
                case _:
                    queries.append(f"sheet {number}: cannot read '{line}'")
        except Contradiction as problem:
            queries.append(f"sheet {number}: {problem}")
    dropped = sequence.simplify()
    level, not_before = {}, {}

    def place(context):
        if context not in level:
            lower = sequence.below[context]
            level[context] = 1 + max(map(place, lower), default=0)
            not_before[context] = max([coins.get(context, 0)] + [not_before[c] for c in lower])
        return level[context]

    ordered = sorted(sorted(sequence.below), key=place)
    rows = [" ".join(map(str, group)) for _, group in groupby(ordered, key=level.get)]
    residual = sorted(c for c, year in coins.items() if not_before.get(c, year) > year + 50)
    return rows, dropped, not_before, residual, queries


def inputs(size):
    n = 30 if size == "small" else 900
    rng = random.Random(14)
    sheets = []
    for i in range(1, n):
        lower = sorted({1000 + rng.randrange(max(i - 40, 0), i) for _ in range(rng.randint(1, 4))})
        sheets.append(f"{1000 + i} {rng.choice(['overlies', 'Cuts', 'fills'])} {' '.join(map(str, lower))}")
        if rng.random() < 0.2:
            sheets.append(f"{1000 + i} coin {int(120 + 300 * i / n - min(rng.expovariate(1 / 30), 100))}")
        if rng.random() < 0.06:
            sheets.append(rng.choice([f"{1000 + i} cut by {lower[0]}", f"{1000 + i} void"]))
    return (sheets,)
