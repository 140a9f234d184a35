"""A valley glacier in the shallow-ice approximation, forced by a degree-day mass balance in a warming climate."""

import math
from dataclasses import dataclass

import numpy as np

RHO_G = 917.0 * 9.81
GLEN_A = 7.5e-17  # Pa^-3 per year


@dataclass(frozen=True)
class Climate:
    sea_level_temperature: float = 13.0
    seasonal_range: float = 8.0
    lapse_rate: float = 0.0065
    precipitation: float = 1.8
    melt_factor: float = 0.005

    def balance(self, altitude, anomaly):
        total = 0.0
        for month in range(12):
            t = self.sea_level_temperature + anomaly - self.lapse_rate * altitude
            t -= self.seasonal_range * math.cos(2 * math.pi * month / 12)
            snow_fraction = min(1.0, max(0.0, (2.0 - t) / 2.0))
            total += snow_fraction * self.precipitation / 12 - 30.4 * self.melt_factor * max(t, 0.0)
        return total


def flow(thickness, bed, width, balance, dx, dt):
    n = len(bed)
    flux = np.zeros(n + 1)
    for i in range(1, n):
        h = 0.5 * (thickness[i - 1] + thickness[i])
        if h > 0:
            slope = (bed[i] + thickness[i] - bed[i - 1] - thickness[i - 1]) / dx
            flux[i] = -0.4 * GLEN_A * (RHO_G * slope) ** 3 * h**5 * 0.5 * (width[i - 1] + width[i])
    for i in range(n):
        change = balance[i] - (flux[i + 1] - flux[i]) / (width[i] * dx)
        thickness[i] = max(0.0, thickness[i] + dt * change)


def kernel(bed, width, anomalies, dx, substeps):
    climate = Climate()
    thickness = np.zeros_like(bed)
    history = []
    for year, anomaly in enumerate(anomalies):
        balance = [climate.balance(z, anomaly) for z in bed + thickness]
        for _ in range(substeps):
            flow(thickness, bed, width, balance, dx, 1 / substeps)
        length = dx * np.count_nonzero(thickness > 1.0)
        volume = np.sum(thickness * width) * dx / 1e9
        history.append((length, volume))
        if year % 50 == 0:
            print(f"year {year:4d}: {length / 1000:5.1f} km long, {volume:.2f} km3")
    return thickness, np.array(history)


def inputs(size):
    n, years, substeps = (20, 8, 8) if size == "small" else (70, 150, 40)
    x = np.linspace(0, 1, n)
    bed = 1400 + 2000 * np.exp(-1.8 * x) + 25 * np.sin(14 * x)
    anomalies = np.random.default_rng(4).normal(0, 0.5, years) + 1.5 * np.linspace(0, 1, years) ** 4
    return bed, 500 + 900 * np.exp(-6 * x), anomalies, 14000 / n, substeps
