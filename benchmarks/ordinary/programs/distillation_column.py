"""Tray temperatures and product purities of a benzene-toluene-xylene column by the bubble-point method."""

import math
from typing import NamedTuple

import numpy as np


class Component(NamedTuple):
    name: str
    a: float
    b: float
    c: float

    def vapour_pressure(self, celsius):
        return 10 ** (self.a - self.b / (celsius + self.c))


MIXTURE = [
    Component("benzene", 6.90565, 1211.033, 220.79),
    Component("toluene", 6.95464, 1344.8, 219.482),
    Component("p-xylene", 6.99052, 1453.43, 215.307),
]


def secant(f, x0, x1, tolerance=1e-10):
    f0, f1 = f(x0), f(x1)
    for _ in range(50):
        if abs(f1) < tolerance:
            return x1
        x0, x1 = x1, x1 - f1 * (x1 - x0) / (f1 - f0)
        f0, f1 = f1, f(x1)
    raise RuntimeError(f"no bubble point near {x1:.1f} C")


def bubble_point(x, pressure, guess):
    def excess(t):
        return math.log(sum(xi * c.vapour_pressure(t) for xi, c in zip(x, MIXTURE)) / pressure)

    return secant(excess, guess + 1.0, guess)


def thomas(lower, diagonal, upper, rhs):
    diagonal, x = diagonal[:], rhs[:]
    for j in range(1, len(x)):
        w = lower[j - 1] / diagonal[j - 1]
        diagonal[j] -= w * upper[j - 1]
        x[j] -= w * x[j - 1]
    x[-1] /= diagonal[-1]
    for j in reversed(range(len(x) - 1)):
        x[j] = (x[j] - upper[j] * x[j + 1]) / diagonal[j]
    return x


def solve(feed, stages, feed_stage, reflux, distillate, pressure):
    liquid = [reflux * distillate + (j >= feed_stage) for j in range(stages - 1)] + [1 - distillate]
    vapour = (reflux + 1) * distillate
    temperatures = np.linspace(80, 125, stages).tolist()
    for _ in range(200):
        profiles = []
        for z, component in zip(feed, MIXTURE):
            stripped = [vapour * component.vapour_pressure(t) / pressure for t in temperatures[1:]]
            diagonal = [-(down + up) for down, up in zip(liquid, [distillate] + stripped)]
            profiles.append(thomas(liquid, diagonal, stripped, [-z * (j == feed_stage) for j in range(stages)]))
        x = [[xi / sum(tray) for xi in tray] for tray in zip(*profiles)]
        updated = [bubble_point(tray, pressure, t) for tray, t in zip(x, temperatures)]
        change = max(abs(new - old) for new, old in zip(updated, temperatures))
        temperatures = [0.5 * (new + old) for new, old in zip(updated, temperatures)]
        if change < 1e-4:
            break
    return x[0][0], temperatures


def kernel(feed, stages, feed_stages, refluxes, distillate, pressure=760.0):
    cases = {(f, r): solve(feed, stages, f, r, distillate, pressure) for f in feed_stages for r in refluxes}
    best = max(cases, key=lambda case: cases[case][0])
    return best, np.array([purity for purity, _ in cases.values()]), cases[best][1]


def inputs(size):
    if size == "small":
        return [0.4, 0.35, 0.25], 6, [3], [2.0], 0.42
    return [0.4, 0.35, 0.25], 20, list(range(4, 16, 2)), [1.0, 1.5, 2.0, 2.5, 3.0, 4.0], 0.42
