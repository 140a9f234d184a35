"""Dwell times and dose-volume statistics for a high dose rate brachytherapy implant."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyfit, polyval


class Organ(NamedTuple):
    name: str
    points: np.ndarray
    goal: float
    weight: float


def dose_rates(points, dwells, radial):
    rates = np.empty((len(points), len(dwells)))
    for i, (x, y, z) in enumerate(points):
        for j, (u, v, w) in enumerate(dwells):
            r = max(math.sqrt((x - u) ** 2 + (y - v) ** 2 + (z - w) ** 2), 0.25)
            rates[i, j] = 0.11 * polyval(r, radial) * (1 - 0.3 * ((z - w) / r) ** 4) / r**2
    return rates


def kernel(structures, dwells, radii, measured, rounds):
    radial = polyfit(radii, measured, 3)
    organs = [Organ(*row) for row in structures]
    rates = {organ.name: dose_rates(organ.points, dwells, radial) for organ in organs}
    times = np.ones(len(dwells))
    for _ in range(rounds):
        wanted, given = np.zeros(len(dwells)), np.zeros(len(dwells))
        for organ in organs:
            dose = rates[organ.name] @ times
            aim = np.full_like(dose, organ.goal) if organ.name == "target" else np.minimum(dose, organ.goal)
            wanted += organ.weight * (aim @ rates[organ.name])
            given += organ.weight * (dose @ rates[organ.name])
        times *= wanted / given
    report = {}
    for name, matrix in rates.items():
        dose = np.sort(matrix @ times)[::-1]
        report[name] = {f"D{p}": float(dose[len(dose) * p // 100]) for p in (10, 50, 90)}
    return times, report


def inputs(size):
    n, stops, rounds = (12, 2, 10) if size == "small" else (420, 9, 300)
    rng = np.random.default_rng(10)
    layout = [("target", 0.0, 0.8, 10.0, 1.0), ("rectum", -2.5, 0.4, 5.0, 2.0), ("bladder", 2.8, 0.5, 6.0, 1.5)]
    structures = [(name, rng.normal((0, y, 0), s, (n, 3)), goal, w) for name, y, s, goal, w in layout]
    dwells = [(x, y, float(z)) for x in (-1.0, 0.0, 1.0) for y in (-1.0, 0.0, 1.0) for z in np.linspace(-1, 1, stops)]
    return structures, dwells, [0.5, 1, 2, 4, 6, 8], [0.995, 1.0, 1.008, 1.004, 0.985, 0.95], rounds
