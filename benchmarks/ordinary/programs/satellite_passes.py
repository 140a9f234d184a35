"""Passes of low satellites over ground stations, from Kepler orbits with J2 drift, and the longest gap in contact."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from math import asin, cos, degrees, dist, pi, radians, sin, sqrt

MU, RADIUS, J2, SPIN = 398600.4418, 6378.137, 1.08263e-3, 7.2921159e-5
EPOCH = datetime(2024, 3, 20, 12)


@dataclass
class Orbit:
    name: str
    a: float
    e: float
    inclination: float
    node: float
    anomaly: float = 0.0

    def __post_init__(self):
        self.motion = sqrt(MU / self.a**3)
        drift = 1.5 * J2 * self.motion * (RADIUS / (self.a * (1 - self.e**2))) ** 2
        self.node_rate = -drift * cos(self.inclination)
        self.perigee_rate = drift * (2 - 2.5 * sin(self.inclination) ** 2)

    def position(self, t):
        """Earth-fixed coordinates in km."""
        mean = ecc = (self.anomaly + self.motion * t) % (2 * pi)
        while abs(error := ecc - self.e * sin(ecc) - mean) > 1e-11:
            ecc -= error / (1 - self.e * cos(ecc))
        x, y = rotate(self.a * (cos(ecc) - self.e), self.a * sqrt(1 - self.e**2) * sin(ecc), self.perigee_rate * t)
        y, z = rotate(y, 0.0, self.inclination)
        return *rotate(x, y, self.node + (self.node_rate - SPIN) * t), z


def rotate(x, y, angle):
    return x * cos(angle) - y * sin(angle), x * sin(angle) + y * cos(angle)


def passes(orbit, latitude, longitude, seconds, *, mask=10.0, step=60):
    up = (*rotate(cos(radians(latitude)), 0.0, radians(longitude)), sin(radians(latitude)))
    site = [RADIUS * u for u in up]

    def visible(t):
        r = orbit.position(t)
        return degrees(asin(sum((p - s) * u for p, s, u in zip(r, site, up)) / dist(r, site))) > mask

    rise = 0 if visible(0) else None
    for t in range(step, seconds, step):
        now = visible(t)
        if now == (rise is not None):
            continue
        low, high = t - step, t
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if visible(middle) == now else (middle, high)
        if now:
            rise = high
        else:
            yield rise, high
            rise = None


def kernel(orbits, stations, hours):
    contacts = sorted(
        (rise, end, orbit.name, station)
        for orbit in orbits
        for station, place in stations.items()
        for rise, end in passes(orbit, *place, hours * 3600)
    )
    schedule, covered, gap = [], 0, 0
    for rise, end, name, station in contacts:
        gap, covered = max(gap, rise - covered), max(covered, end)
        minutes, seconds = divmod(end - rise, 60)
        schedule.append(f"{EPOCH + timedelta(seconds=rise):%d %b %H:%M:%S} {name} {station} {minutes}m{seconds:02d}s")
    return schedule, gap / 60


def inputs(size):
    count, hours = (1, 5) if size == "small" else (6, 96)
    orbits = [
        Orbit(f"SAT-{k + 1}", 6950.0 + 40 * k, 0.002 + 0.003 * k, radians(97.6 - 6 * k), 1.1 * k, 0.7 * k)
        for k in range(count)
    ]
    return orbits, {"Svalbard": (78.2, 15.4), "Hobart": (-42.8, 147.4), "Santiago": (-33.1, -70.7)}, hours
