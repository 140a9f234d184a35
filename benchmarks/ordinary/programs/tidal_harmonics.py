"""Harmonic analysis of tide gauge records with gaps and spikes, and the storm surges left in the residual."""

import numpy as np
from scipy import linalg

# Degrees per hour, in order of importance.
SPEEDS = {
    "M2": 28.9841042,
    "K1": 15.0410686,
    "S2": 30.0,
    "O1": 13.9430356,
    "N2": 28.4397295,
    "M4": 57.9682084,
    "P1": 14.9589314,
    "K2": 30.0821373,
    "Q1": 13.3986609,
}


def resolvable(duration):
    """The constituents that the Rayleigh criterion separates in a record of this many hours."""
    chosen = []
    for name, speed in SPEEDS.items():
        if all(abs(speed - SPEEDS[other]) * duration >= 360 for other in chosen):
            chosen.append(name)
    return chosen


def design_matrix(hours, names):
    phase = np.outer(hours, np.deg2rad([SPEEDS[name] for name in names]))
    return np.column_stack([np.ones_like(hours), np.cos(phase), np.sin(phase)])


def robust_fit(a, level, passes=5):
    keep = ~np.isnan(level)
    for _ in range(passes):
        coef, *_ = linalg.lstsq(a[keep], level[keep])
        residual = level - a @ coef
        keep &= np.abs(residual) < 4 * 1.4826 * np.nanmedian(np.abs(residual))
    return coef, residual


def kernel(hours, gauges, threshold):
    names = resolvable(hours[-1] - hours[0])
    a = design_matrix(hours, names)
    amplitudes, phases, surges = [], [], []
    for level in gauges:
        coef, residual = robust_fit(a, level)
        c, s = coef[1:].reshape(2, -1)
        amplitudes.append(np.hypot(c, s))
        phases.append(np.degrees(np.arctan2(s, c)) % 360)
        smooth = np.convolve(np.nan_to_num(residual), np.ones(13) / 13, mode="same")
        surges.append(np.count_nonzero(np.diff((smooth > threshold).astype(int)) == 1))
    return names, np.array(amplitudes), np.array(phases), surges


def inputs(size):
    rng = np.random.default_rng(11)
    days, stations = (20, 2) if size == "small" else (365, 24)
    hours = np.arange(24.0 * days)
    gauges = rng.normal(2.0, 0.05, (stations, hours.size))
    for level in gauges:
        for rank, speed in enumerate(SPEEDS.values(), 1):
            level += rng.uniform(0.8, 1.4) / rank * np.cos(np.deg2rad(speed * hours - rng.uniform(10, 350)))
        for peak in rng.choice(hours, days // 20):
            level += 0.6 * np.exp(-(((hours - peak) / 10) ** 2))
    gauges[rng.random(gauges.shape) < 0.002] += 1.5
    gauges[rng.random(gauges.shape) < 0.03] = np.nan
    return hours, gauges, 0.3
