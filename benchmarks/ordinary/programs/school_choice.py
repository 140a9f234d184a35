"""School places by deferred acceptance and by the Boston mechanism, compared over many tie-breaking lotteries."""

import heapq
import random
from collections import Counter, deque
from dataclasses import dataclass


@dataclass
class Pupil:
    choices: list
    catchment: int
    sibling_at: int | None = None
    lottery: float = 0.0

    def priority(self, school):
        return 2 * (self.sibling_at == school) + (self.catchment == school) + self.lottery


def deferred_acceptance(pupils, seats):
    held = [[] for _ in seats]
    remaining = [iter(p.choices) for p in pupils]
    free = deque(range(len(pupils)))
    while free:
        i = free.popleft()
        school = next(remaining[i], None)
        if school is None:
            continue
        heapq.heappush(held[school], (pupils[i].priority(school), i))
        if len(held[school]) > seats[school]:
            free.append(heapq.heappop(held[school])[1])
    return {i: school for school, offers in enumerate(held) for _, i in offers}


def boston(pupils, seats):
    left, placed = list(seats), {}
    for rank in range(max(len(p.choices) for p in pupils)):
        applicants = {}
        for i, p in enumerate(pupils):
            if i not in placed and rank < len(p.choices):
                applicants.setdefault(p.choices[rank], []).append(i)
        for school, queue in applicants.items():
            queue.sort(key=lambda i: pupils[i].priority(school), reverse=True)
            admitted = queue[: left[school]]
            placed.update((i, school) for i in admitted)
            left[school] -= len(admitted)
    return placed


def kernel(applications, seats, lotteries, seed):
    rng = random.Random(seed)
    pupils = [Pupil(*row) for row in applications]
    mechanisms = {"deferred": deferred_acceptance, "boston": boston}
    ranks = {name: Counter() for name in mechanisms}
    for _ in range(lotteries):
        for p in pupils:
            p.lottery = rng.random()
        for name, mechanism in mechanisms.items():
            placed = mechanism(pupils, seats)
            ranks[name].update(p.choices.index(placed[i]) + 1 if i in placed else 0 for i, p in enumerate(pupils))
    return [(name, [tally[r] / lotteries for r in range(7)]) for name, tally in ranks.items()]


def inputs(size):
    n, schools, lotteries = (60, 7, 2) if size == "small" else (4000, 40, 35)
    rng = random.Random(23)
    appeal = [rng.gauss(0, 1) for _ in range(schools)]
    applications = []
    for _ in range(n):
        home = rng.randrange(schools)
        order = sorted(range(schools), key=lambda s: -appeal[s] - 2 * (s == home) + rng.gauss(0, 1))
        applications.append((order[: rng.randint(3, 6)], home, order[0] if rng.random() < 0.2 else None))
    return applications, [n // schools + rng.randint(-2, 4) for _ in range(schools)], lotteries, 5
