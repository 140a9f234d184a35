"""Anti-kt clustering of collider events into jets, and the invariant mass spectrum of the two hardest jets."""

import math
from operator import attrgetter

import numpy as np


class FourVector:
    __slots__ = ("e", "phi", "pt", "px", "py", "pz", "rapidity")

    def __init__(self, px, py, pz, e):
        self.px, self.py, self.pz, self.e = px, py, pz, e
        self.pt = math.hypot(px, py)
        self.phi = math.atan2(py, px)
        self.rapidity = 0.5 * math.log((e + pz) / (e - pz))

    @classmethod
    def massless(cls, pt, eta, phi):
        return cls(pt * math.cos(phi), pt * math.sin(phi), pt * math.sinh(eta), pt * math.cosh(eta))

    def __add__(self, other):
        return FourVector(self.px + other.px, self.py + other.py, self.pz + other.pz, self.e + other.e)

    @property
    def mass(self):
        return math.sqrt(max(0.0, self.e**2 - self.pt**2 - self.pz**2))

    def separation2(self, other):
        dphi = (self.phi - other.phi + math.pi) % math.tau - math.pi
        return (self.rapidity - other.rapidity) ** 2 + dphi**2


def anti_kt(particles, radius):
    active = list(particles)
    while active:
        smallest, first, second = math.inf, None, None
        for i, a in enumerate(active):
            if a.pt**-2 < smallest:
                smallest, first, second = a.pt**-2, i, None
            for j in range(i):
                distance = a.separation2(active[j]) / (radius * max(a.pt, active[j].pt)) ** 2
                if distance < smallest:
                    smallest, first, second = distance, i, j
        chosen = active.pop(first)
        if second is None:
            yield chosen
        else:
            active[second] += chosen


def kernel(events, radius, pt_min):
    masses, multiplicity = [], []
    for event in events:
        particles = [FourVector.massless(*row) for row in event.tolist()]
        jets = [jet for jet in anti_kt(particles, radius) if jet.pt > pt_min and abs(jet.rapidity) < 2.5]
        jets.sort(key=attrgetter("pt"), reverse=True)
        multiplicity.append(len(jets))
        if len(jets) >= 2:
            masses.append((jets[0] + jets[1]).mass)
    histogram, _ = np.histogram(masses, bins=20, range=(0, 600))
    return histogram, np.bincount(multiplicity), np.median(masses)


def inputs(size):
    count, soft = (3, 5) if size == "small" else (70, 32)
    rng = np.random.default_rng(7)
    events = []
    for _ in range(count):
        parts = [np.column_stack([0.3 + rng.exponential(1, soft), rng.uniform(-3, 3, (soft, 2))])]
        phi = rng.uniform(0, np.pi)
        for axis in (phi, phi - np.pi):
            n = 4 + rng.poisson(4)
            parts.append(np.column_stack([rng.gamma(2, 6, n), rng.normal([rng.normal(0, 0.8), axis], 0.12, (n, 2))]))
        events.append(np.vstack(parts))
    return events, 0.4, 20.0
