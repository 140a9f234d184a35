"""Running times and traction energy of a stopping train over a graded line, for a range of coasting points."""

import math
from array import array
from bisect import bisect_right
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise


class Mode(Enum):
    POWER = auto()
    COAST = auto()


@dataclass
class Train:
    mass: float
    power: float
    max_effort: float
    braking: float = 0.7

    def effort(self, v):
        return min(self.max_effort, self.power / max(v, 0.1))

    def resistance(self, v, gradient):
        return 2400 + 45 * v + 6.2 * v * v + 9.81 * self.mass * gradient


def run(train, posts, sections, start, end, coast_from, ds):
    n = int((end - start) / ds)
    track = [sections[bisect_right(posts, start + i * ds) - 1] for i in range(n)]
    ceiling = array("d", [0.0]) * (n + 1)
    for i in reversed(range(n)):
        ceiling[i] = min(track[i][0] / 3.6, math.sqrt(ceiling[i + 1] ** 2 + 2 * train.braking * ds))
    v = time = energy = 0.0
    for i, (_, gradient) in enumerate(track):
        drag = train.resistance(v, gradient)
        match Mode.COAST if i > coast_from * n and v > 12 else Mode.POWER:
            case Mode.POWER:
                force = train.effort(v)
            case Mode.COAST:
                force = 0
        new = min(math.sqrt(v * v + 2 * ds * (force - drag) / train.mass), ceiling[i + 1])
        work = train.mass * (new**2 - v**2) / 2 + drag * ds
        energy += work / 0.85 if work > 0 else 0.6 * work
        time += 2 * ds / (v + new)
        v = new
    return time, energy / 3.6e6


def kernel(stock, posts, sections, stations, coasting, ds):
    train, table = Train(**stock), []
    for fraction in coasting:
        times, energies = zip(*(run(train, posts, sections, a, b, fraction, ds) for a, b in pairwise(stations)))
        minutes, seconds = divmod(round(sum(times) + 40 * (len(stations) - 2)), 60)
        table.append((f"{minutes}:{seconds:02d}", max(times), math.fsum(energies)))
    return table


def inputs(size):
    stops, ds = (3, 50.0) if size == "small" else (16, 1.0)
    sections = [((80, 120, 140, 100, 140)[i % 5], 0.012 * math.sin(0.9 * i)) for i in range(80)]
    stock, stations = dict(mass=2.1e5, power=2.4e6, max_effort=1.9e5), [3800 * i + 500 * (i % 3) for i in range(stops)]
    return stock, [900.0 * i for i in range(80)], sections, stations, [0.3, 0.45, 0.6, 0.8, 1.0], ds
