"""Target attainment of antibiotic infusion regimens in a virtual population, by a two-compartment model."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import expm


@dataclass(frozen=True)
class Patient:
    clearance: float = 4.5  # L/h
    central: float = 30.0  # L
    peripheral: float = 40.0  # L
    exchange: float = 7.0  # L/h

    def propagator(self, dt):
        """Advances the amounts in both compartments, with the infusion rate as a third, constant state."""
        k10, k12, k21 = self.clearance / self.central, self.exchange / self.central, self.exchange / self.peripheral
        return expm(dt * np.array([[-k10 - k12, k21, 1], [k12, -k21, 0], [0, 0, 0]]))


@dataclass
class Regimen:
    dose: int
    interval: int
    duration: float = 1.0

    def __str__(self):
        return f"{self.dose} mg q{self.interval}h"

    def rate(self, t):
        return self.dose / self.duration if t % self.interval < self.duration else 0.0


def population(n, rng):
    typical = Patient()
    for eta_cl, eta_v in rng.multivariate_normal([0, 0], [[0.09, 0.02], [0.02, 0.05]], size=n):
        size = rng.lognormal(0, 0.18)
        yield replace(
            typical,
            clearance=typical.clearance * size**0.75 * np.exp(eta_cl),
            central=typical.central * size * np.exp(eta_v),
        )


def kernel(regimens, n, days, rng, dt=0.5):
    per_day = round(24 / dt)
    exposure = {str(regimen): [] for regimen in regimens}
    for patient in population(n, rng):
        step = patient.propagator(dt)
        for regimen in regimens:
            state, levels = np.zeros(3), [0.0]
            for i in range(days * per_day):
                state[2] = regimen.rate(i * dt)
                state = step @ state
                levels.append(state[0] / patient.central)
            last_day = levels[-per_day - 1 :]
            exposure[str(regimen)].append((np.trapezoid(last_day, dx=dt), min(last_day)))
    summary = []
    for label, rows in exposure.items():
        auc, trough = np.array(rows).T
        summary.append((label, np.mean((auc >= 400) & (auc <= 600)), np.quantile(trough, [0.05, 0.5, 0.95])))
    return max(summary, key=lambda row: row[1])[0], summary


def inputs(size):
    regimens = [Regimen(750, 8), Regimen(1000, 12), Regimen(1500, 12, 1.5), Regimen(2000, 24, duration=2.0)]
    n, days = (4, 2) if size == "small" else (300, 5)
    return regimens, n, days, np.random.default_rng(21)
