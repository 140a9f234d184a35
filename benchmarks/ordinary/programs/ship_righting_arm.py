"""A ship's righting arm from hull sections clipped at the heeled waterline, checked against intact stability rules."""

import math
from dataclasses import dataclass

import numpy as np

SEAWATER = 1.025


@dataclass
class Point:
    y: float
    z: float

    def heeled(self, angle):
        c, s = math.cos(angle), math.sin(angle)
        return Point(self.y * c + self.z * s, self.z * c - self.y * s)


def edges(polygon):
    return zip(polygon, polygon[1:] + polygon[:1])


def immersed(section, waterline):
    """The area below the waterline and its moment about the vertical through the keel."""
    wet = []
    for p, q in edges(section):
        if p.z <= waterline:
            wet.append(p)
        if (p.z <= waterline) != (q.z <= waterline):
            wet.append(Point(p.y + (q.y - p.y) * (waterline - p.z) / (q.z - p.z), waterline))
    area = moment = 0
    for p, q in edges(wet):
        cross = p.y * q.z - q.y * p.z
        area += cross / 2
        moment += (p.y + q.y) * cross / 6
    return area, moment


def lever(hull, weights, volume, angle):
    sections = [[p.heeled(angle) for p in section] for section in hull]
    heights = [p.z for section in sections for p in section]
    low, high = min(heights), max(heights)
    for _ in range(22):
        waterline = (low + high) / 2
        displaced, moment = weights @ np.array([immersed(section, waterline) for section in sections])
        if displaced < volume:
            low = waterline
        else:
            high = waterline
    return moment / displaced


def kernel(half_breadths, heights, spacing, loadings, degrees):
    hull = []
    for station in half_breadths.tolist():
        starboard = [Point(y, z) for y, z in zip(station, heights)]
        hull.append(starboard + [Point(-p.y, p.z) for p in reversed(starboard)])
    simpson = spacing / 3 * np.array([1] + [4, 2] * (len(hull) // 2 - 1) + [4, 1])
    angles = np.radians(degrees)
    curves, verdicts = [], {}
    for name, tonnes, kg in loadings:
        gz = np.array([lever(hull, simpson, tonnes / SEAWATER, a) for a in angles]) - kg * np.sin(angles)
        rules = {
            "area to 30": np.trapezoid(gz[degrees <= 30], angles[degrees <= 30]) >= 0.055,
            "arm beyond 30": gz[degrees >= 30].max() >= 0.2,
            "angle of peak": degrees[gz.argmax()] >= 25,
            "initial GM": gz[1] / math.sin(angles[1]) >= 0.15,
        }
        verdicts[name] = ", ".join(rule for rule, met in rules.items() if not met) or "passes"
        curves.append(gz)
    return np.vstack(curves), verdicts


def inputs(size):
    stations, levels, step = (5, 4, 30) if size == "small" else (41, 18, 5)
    x, z = np.linspace(-0.97, 0.97, stations)[:, None], np.linspace(0, 1, levels) ** 1.5
    half_breadths = 8 * (1 - np.abs(x) ** 3) * (1 - (1 - z) ** (9 - 7 * np.abs(x)))
    loadings = [("ballast", 3200, 5.4), ("laden", 6400, 6.0), ("deck cargo", 6900, 6.9)]
    return half_breadths, (9.5 * z).tolist(), 100 / (stations - 1), loadings, np.arange(0, 76, step)
