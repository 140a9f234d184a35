"""Hourly load flow of a radial distribution feeder by backward-forward sweeps: losses and voltage extremes."""

import numpy as np

STYLE = "loops"


def solve(parent, impedance, demand, source, sweeps):
    buses = len(parent)
    voltage = np.full(buses, source + 0j)
    current = np.zeros(buses, dtype=np.complex128)
    for _ in range(sweeps):
        for bus in range(buses):
            current[bus] = (demand[bus] / voltage[bus]).conjugate()
        for bus in range(buses - 1, 0, -1):
            current[parent[bus]] += current[bus]
        for bus in range(1, buses):
            voltage[bus] = voltage[parent[bus]] - impedance[bus] * current[bus]
    return voltage, current


def kernel(parent, impedance, peak_load, customer, profiles, solar, sunshine, source, sweeps):
    buses, hours = len(parent), len(sunshine)
    losses = np.zeros(hours)
    lowest, highest = np.full(buses, np.inf), np.zeros(buses)
    demand = np.empty(buses, dtype=np.complex128)
    for hour in range(hours):
        for bus in range(buses):
            demand[bus] = peak_load[bus] * profiles[hour, customer[bus]] - solar[bus] * sunshine[hour]
        voltage, current = solve(parent, impedance, demand, source, sweeps)
        for bus in range(buses):
            losses[hour] += impedance[bus].real * abs(current[bus]) ** 2
            lowest[bus] = min(lowest[bus], abs(voltage[bus]))
            highest[bus] = max(highest[bus], abs(voltage[bus]))
    return losses, lowest, highest


def inputs(size):
    buses, hours, sweeps = (33, 43, 5) if size == "small" else (617, 8760, 7)
    rng = np.random.default_rng(308)
    order = np.arange(buses)
    parent = np.where(rng.random(buses) < 0.75, order - 1, rng.random(buses) * order).astype(np.int64)
    parent[0] = 0
    impedance = rng.uniform(0.002, 0.008, buses) + 1j * rng.uniform(0.002, 0.01, buses)
    impedance[0] = 0
    peak_load = rng.uniform(0.2, 1.8, buses) * np.exp(1j * rng.uniform(0.1, 0.5, buses)) / buses
    clock = 2 * np.pi * np.arange(hours) / 24
    profiles = 0.6 + 0.3 * np.sin(clock[:, None] - rng.uniform(1, 4, 5)) + rng.normal(0, 0.04, (hours, 5))
    solar = (rng.random(buses) < 0.3) * rng.uniform(1, 5, buses) / buses
    sunshine = np.maximum(-np.cos(clock), 0) * rng.uniform(0.2, 1, hours)
    return parent, impedance, peak_load, rng.integers(0, 5, buses), profiles, solar, sunshine, 1.03, sweeps
