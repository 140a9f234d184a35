"""An outbreak in a town of households and workplaces, with and without tracing the contacts of confirmed cases."""

from collections import Counter, defaultdict, deque
from enum import Enum, auto

import numpy as np

TRANSMISSION = {"home": 0.08, "work": 0.025, "other": 0.02}


class State(Enum):
    SUSCEPTIBLE = auto()
    EXPOSED = auto()
    INFECTIOUS = auto()
    RECOVERED = auto()


class Person:
    def __init__(self, home, work):
        self.home, self.work = home, work
        self.state = State.SUSCEPTIBLE
        self.timer = 0
        self.isolated_until = -1
        self.infector = None
        self.diary = deque(maxlen=4)

    def expose(self, source, rng):
        self.state, self.infector = State.EXPOSED, source
        self.timer = 1 + int(rng.gamma(3.0, 1.0))

    def generation(self):
        return 0 if self.infector is None else 1 + self.infector.generation()


def outbreak(homes, works, days, coverage, rng):
    people = [Person(h, w) for h, w in zip(homes.tolist(), works.tolist())]
    members = defaultdict(list)
    for i, person in enumerate(people):
        members["home", person.home].append(i)
        members["work", person.work].append(i)
    for i in rng.choice(len(people), 10, replace=False):
        people[i].expose(None, rng)
    results_due, settings, prevalence = defaultdict(list), Counter(), []
    for day in range(days):
        for person in people:
            match person.state:
                case State.EXPOSED:
                    person.timer -= 1
                    if person.timer == 0:
                        person.state, person.timer = State.INFECTIOUS, 6
                        if rng.random() < 0.6:
                            results_due[day + 2 + rng.poisson(1.0)].append(person)
                case State.INFECTIOUS:
                    met = [(j, "home") for j in members["home", person.home]]
                    if day > person.isolated_until:
                        if day % 7 < 5:
                            met += [(j, "work") for j in members["work", person.work] if rng.random() < 0.5]
                        met += [(int(j), "other") for j in rng.integers(len(people), size=rng.poisson(5))]
                    for j, setting in met:
                        if people[j].state is State.SUSCEPTIBLE and rng.random() < TRANSMISSION[setting]:
                            people[j].expose(person, rng)
                            settings[setting] += 1
                    person.diary.append({j for j, setting in met if setting != "other"})
                    person.timer -= 1
                    if person.timer == 0:
                        person.state = State.RECOVERED
        for index_case in results_due.pop(day, []):
            index_case.isolated_until = day + 7
            for j in sorted(set().union(*index_case.diary)):
                if rng.random() < coverage:
                    people[j].isolated_until = max(people[j].isolated_until, day + 10)
        prevalence.append(sum(p.state is State.INFECTIOUS for p in people))
    cases = [p for p in people if p.state is not State.SUSCEPTIBLE]
    return {
        "attack_rate": len(cases) / len(people),
        "prevalence": np.array(prevalence),
        "generations": max(p.generation() for p in cases),
        "settings": settings.most_common(),
    }


def kernel(homes, works, days, coverages, rng):
    return {f"{coverage:.0%} traced": outbreak(homes, works, days, coverage, rng) for coverage in coverages}


def inputs(size):
    n, days = (60, 10) if size == "small" else (2000, 110)
    rng = np.random.default_rng(19)
    return rng.integers(n // 3, size=n), rng.integers(n // 20, size=n), days, (0.0, 0.4, 0.8), rng
