"""Weighted Lomb-Scargle periodogram of an unevenly sampled light curve, and the period of its highest peak."""

import numpy as np

STYLE = "array"


def power_at(omega, times, signal, weights):
    doubled = 2 * omega * times
    offset = np.arctan2(weights @ np.sin(doubled), weights @ np.cos(doubled)) / (2 * omega)
    phase = omega * (times - offset)
    cos, sin = np.cos(phase), np.sin(phase)
    even = np.sum(weights * signal * cos) ** 2 / np.sum(weights * cos**2)
    odd = np.sum(weights * signal * sin) ** 2 / np.sum(weights * sin**2)
    return even + odd


def kernel(times, magnitudes, errors, periods):
    weights = 1 / errors**2
    weights /= weights.sum()
    signal = magnitudes - weights @ magnitudes
    power = np.empty(len(periods))
    for i, period in enumerate(periods):
        power[i] = power_at(2 * np.pi / period, times, signal, weights)
    power /= weights @ signal**2
    return power, periods[np.argmax(power)]


def inputs(size):
    samples, trials = (83, 401) if size == "small" else (1403, 24001)
    rng = np.random.default_rng(103)
    times = np.sort(rng.integers(0, 180, samples) + rng.uniform(0.05, 0.45, samples))
    errors = rng.uniform(0.02, 0.09, samples)
    phase = 2 * np.pi * times / 5.366
    magnitudes = 14.2 + 0.35 * np.sin(phase) + 0.11 * np.sin(2 * phase + 0.8) + rng.normal(0, errors)
    return times, magnitudes, errors, np.geomspace(0.3, 60, trials)
