"""A hospital blood bank's platelets under order-up-to policies: shortages, outdating and substitution by group."""

import random
from collections import Counter, deque
from enum import Enum

SHELF_LIFE = 5


class Group(Enum):
    O = 0
    A = 1
    B = 2
    AB = 3


SHARE = {Group.O: 0.44, Group.A: 0.42, Group.B: 0.10, Group.AB: 0.04}
SUBSTITUTES = {Group.O: [Group.A, Group.B], Group.A: [Group.AB, Group.O], Group.B: [Group.AB, Group.O], Group.AB: []}


class Bank:
    def __init__(self):
        self.shelves = {group: deque() for group in Group}
        self.tally = Counter()

    def restock(self, day, target):
        for group, shelf in self.shelves.items():
            while shelf and shelf[0] <= day:
                shelf.popleft()
                self.tally["outdated"] += 1
            if day % 7 < 5:
                order = max(0, round(target * SHARE[group]) - len(shelf))
                shelf.extend([day + SHELF_LIFE] * order)
                self.tally["ordered"] += order

    def issue(self, patient):
        for group in [patient, *SUBSTITUTES[patient]]:
            try:
                self.shelves[group].popleft()
            except IndexError:
                continue
            return "matched" if group is patient else "substituted"
        return "short"


def kernel(targets, demand, days, costs):
    results = []
    for target in targets:
        rng, bank = random.Random(6), Bank()
        for day in range(days):
            bank.restock(day, target)
            hour = 0.0
            while (hour := hour + rng.expovariate(demand[day % 7] / 24)) < 24:
                (patient,) = rng.choices(list(SHARE), weights=SHARE.values())
                bank.tally[bank.issue(patient)] += 1
        cost = sum(price * bank.tally[event] for event, price in costs.items()) / days
        results.append((target, cost, dict(bank.tally)))
    return min(results, key=lambda row: row[1]), [cost for _, cost, _ in results]


def inputs(size):
    targets, days = ([30, 50], 14) if size == "small" else (list(range(25, 90, 5)), 730)
    return targets, [18, 16, 17, 16, 20, 9, 8], days, {"outdated": 500, "short": 2000, "substituted": 40}
