"""Least-squares adjustment of a distance network on the GRS80 ellipsoid, rejecting blunders one at a time."""

from dataclasses import dataclass, replace
from itertools import combinations
from math import atan, atan2, cos, hypot, radians, sin, sqrt, tan

import numpy as np
from scipy.linalg import cho_factor, cho_solve

A, F = 6378137.0, 1 / 298.257222101
B, E2 = A * (1 - F), F * (2 - F)


@dataclass
class Station:
    lat: float
    lon: float
    fixed: bool = False

    def shift(self, north, east):
        w = sqrt(1 - E2 * sin(self.lat) ** 2)
        self.lon += east * w / (A * cos(self.lat))
        self.lat += north * w**3 / (A * (1 - E2))


def vincenty(p, q):
    """Geodesic distance, and the forward azimuths at both ends."""
    u1, u2 = atan((1 - F) * tan(p.lat)), atan((1 - F) * tan(q.lat))
    s1, c1, s2, c2 = sin(u1), cos(u1), sin(u2), cos(u2)
    lam = dlon = q.lon - p.lon
    for _ in range(100):
        sin_s = hypot(c2 * sin(lam), c1 * s2 - s1 * c2 * cos(lam))
        cos_s = s1 * s2 + c1 * c2 * cos(lam)
        sigma = atan2(sin_s, cos_s)
        sin_a = c1 * c2 * sin(lam) / sin_s
        cos2_a = 1 - sin_a**2
        try:
            cm = cos_s - 2 * s1 * s2 / cos2_a
        except ZeroDivisionError:  # along the equator
            cm = 0.0
        c = F / 16 * cos2_a * (4 + F * (4 - 3 * cos2_a))
        previous, lam = lam, dlon + (1 - c) * F * sin_a * (sigma + c * sin_s * (cm + c * cos_s * (2 * cm**2 - 1)))
        if abs(lam - previous) < 1e-14:
            break
    else:
        raise ValueError("nearly antipodal stations")
    t = cos2_a * (A**2 - B**2) / B**2
    a = 1 + t / 16384 * (4096 + t * (-768 + t * (320 - 175 * t)))
    b = t / 1024 * (256 + t * (-128 + t * (74 - 47 * t)))
    ds = b * sin_s * (cm + b / 4 * (cos_s * (2 * cm**2 - 1) - b / 6 * cm * (4 * sin_s**2 - 3) * (4 * cm**2 - 3)))
    az1 = atan2(c2 * sin(lam), c1 * s2 - s1 * c2 * cos(lam))
    az2 = atan2(c1 * sin(lam), c1 * s2 * cos(lam) - s1 * c2)
    return B * a * (sigma - ds), az1, az2


def adjust(stations, lines):
    column = {name: 2 * i for i, name in enumerate(n for n, s in stations.items() if not s.fixed)}
    for _ in range(8):
        normal, rhs = np.zeros((2 * len(column), 2 * len(column))), np.zeros(2 * len(column))
        residuals = []
        for start, end, observed, sd in lines:
            distance, az1, az2 = vincenty(stations[start], stations[end])
            residuals.append((observed - distance) / sd)
            row = []
            for name, azimuth, sign in (start, az1, -1), (end, az2, 1):
                if name in column:
                    row += [(column[name], sign * cos(azimuth) / sd), (column[name] + 1, sign * sin(azimuth) / sd)]
            for i, ai in row:
                rhs[i] += ai * residuals[-1]
                for j, aj in row:
                    normal[i, j] += ai * aj
        step = cho_solve(cho_factor(normal), rhs)
        for name, i in column.items():
            stations[name].shift(float(step[i]), float(step[i + 1]))
        if np.abs(step).max() < 1e-4:
            break
    return np.array(residuals), len(lines) - len(rhs)


def kernel(approximate, observations, critical):
    stations = {name: replace(s) for name, s in approximate.items()}
    lines, rejected = list(observations), []
    while True:
        residuals, redundancy = adjust(stations, lines)
        worst = int(np.argmax(np.abs(residuals)))
        if abs(residuals[worst]) < critical:
            break
        rejected.append("{}-{}".format(*lines.pop(worst)[:2]))
    coordinates = np.degrees([(s.lat, s.lon) for s in stations.values()])
    return coordinates, round(sqrt(residuals @ residuals / redundancy), 3), rejected


def inputs(size):
    n, blunders = (9, 1) if size == "small" else (60, 18)
    rng = np.random.default_rng(80)
    true = {f"TP{i:03d}": Station(radians(rng.uniform(46, 48)), radians(rng.uniform(7, 10)), i < 3) for i in range(n)}
    pairs = [(p, q) for p, q in combinations(true, 2) if rng.random() < 0.8]
    bad = rng.choice(len(pairs), blunders, replace=False).tolist()
    observations = []
    for k, (p, q) in enumerate(pairs):
        distance = vincenty(true[p], true[q])[0]
        sd = 0.005 + 2e-7 * distance
        observations.append((p, q, distance + rng.normal(0, sd) + (1.5 if k in bad else 0.0), sd))
    for station in true.values():
        if not station.fixed:
            station.shift(rng.normal(0, 20), rng.normal(0, 20))
    return true, observations, 4.5
