"""A string of unequal lithium cells through repeated drive and charge cycles, with heating, ageing and balancing."""

import math
from collections import deque
from enum import Enum

import numpy as np
from numpy.polynomial import Polynomial, polynomial


class Mode(Enum):
    DRIVE = "drive"
    CHARGE = "charge"
    REST = "rest"


class Cell:
    HEAT_CAPACITY = 70.0  # J/K
    COOLING = 0.08  # W/K

    def __init__(self, capacity, resistance, curve):
        self.capacity, self.resistance, self.curve = capacity, resistance, curve
        self.soc, self.polarisation, self.temperature = 0.8, 0.0, 298.15

    def step(self, current, ambient, dt):
        arrhenius = math.exp(2500 * (1 / 298.15 - 1 / self.temperature))
        r = self.resistance / arrhenius
        self.polarisation += (0.6 * r * current - self.polarisation) * (1 - math.exp(-dt / 40))
        self.soc -= current * dt / (3600 * self.capacity)
        drop = r * current + self.polarisation
        self.temperature += dt * (current * drop - self.COOLING * (self.temperature - ambient)) / self.HEAT_CAPACITY
        self.capacity -= 2e-8 * arrhenius * abs(current) * dt
        return polynomial.polyval(self.soc, self.curve) - drop


def kernel(test_soc, test_voltage, capacities, resistances, load, cycles, dt):
    curve = Polynomial.fit(test_soc, test_voltage, 6).convert().coef
    cells = [Cell(q, r, curve) for q, r in zip(capacities.tolist(), resistances.tolist())]
    mode, tick, energy = Mode.DRIVE, 0, 0.0
    voltages = [3.9] * len(cells)
    recent = deque(maxlen=5)
    log = []
    while len(log) < cycles:
        bleed_above = math.inf
        match mode:
            case Mode.DRIVE:
                current = float(load[tick % len(load)])
                energy += current * sum(voltages) * dt / 3600
                recent.append(min(voltages))
                if sum(recent) / len(recent) < 3.25:
                    mode = Mode.CHARGE
            case Mode.CHARGE:
                current = -min(3.0, 12 * (4.2 - max(voltages)))
                if current > -0.4:
                    mode, tick = Mode.REST, 0
            case Mode.REST:
                current, bleed_above = 0.0, min(cell.soc for cell in cells) + 0.005
                if tick * dt >= 900:
                    log.append((energy, np.ptp([c.soc for c in cells]), min(c.capacity for c in cells)))
                    mode, energy = Mode.DRIVE, 0.0
                    recent.clear()
        voltages = [
            cell.step(current + 0.1 * (cell.soc > bleed_above), 295.0 + 0.4 * i, dt) for i, cell in enumerate(cells)
        ]
        tick += 1
    return np.array(log), [cell.temperature for cell in cells]


def inputs(size):
    n, cycles, dt = (2, 1, 30.0) if size == "small" else (12, 8, 5.0)
    rng = np.random.default_rng(20)
    soc = np.linspace(0, 1, 41)
    voltage = 3.45 + 0.45 * soc + 0.3 * soc**2 - 0.45 * np.exp(-14 * soc) + rng.normal(0, 0.002, soc.size)
    return soc, voltage, rng.normal(3.0, 0.06, n), rng.normal(0.03, 0.002, n), rng.gamma(3, 1.0, 300) - 0.5, cycles, dt
