"""Tooth counts for a two-stage reduction gearbox, ranked by ratio error and mass."""

import heapq
import math
from dataclasses import dataclass
from itertools import product

MODULES = (1.0, 1.25, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0)
PRESSURE_ANGLE = math.radians(20)


@dataclass(frozen=True)
class Mesh:
    pinion: int
    wheel: int

    def ratio(self):
        return self.wheel / self.pinion

    def contact_ratio(self):
        c, s = math.cos(PRESSURE_ANGLE), math.sin(PRESSURE_ANGLE)
        path = sum(math.sqrt((z / 2 + 1) ** 2 - (z * c / 2) ** 2) - z * s / 2 for z in (self.pinion, self.wheel))
        return path / (math.pi * c)

    def mass(self, torque, allowable):
        lewis = 0.484 - 2.87 / self.pinion
        for module in MODULES:
            if 2000 * torque / (10 * module**3 * self.pinion * lewis) <= allowable:
                return 7.85e-6 * math.pi / 4 * 10 * module**3 * (self.pinion**2 + self.wheel**2)
        raise ValueError(f"no module carries {torque:.0f} N m")


def kernel(target, torque, allowable, most_teeth):
    meshes = [Mesh(p, w) for p in range(17, 31) for w in range(p + 1, most_teeth) if math.gcd(p, w) == 1]
    meshes = list(filter(lambda m: m.contact_ratio() > 1.55, meshes))
    designs, overloaded = [], 0
    for first, second in product(meshes, repeat=2):
        error = abs(first.ratio() * second.ratio() / target - 1)
        if error > 0.03:
            continue
        try:
            mass = first.mass(torque, allowable) + second.mass(torque * first.ratio(), allowable)
        except ValueError:
            overloaded += 1
            continue
        label = f"{first.pinion}:{first.wheel} {second.pinion}:{second.wheel}"
        designs.append((round(mass * (1 + 50 * error), 6), label))
    return heapq.nsmallest(10, designs), len(designs), overloaded


def inputs(size):
    return (2.618, 220.0, 180.0, 38) if size == "small" else (13.737, 220.0, 180.0, 170)
