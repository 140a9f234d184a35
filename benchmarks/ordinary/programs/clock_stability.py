"""Overlapping and modified Allan deviations of three atomic clocks, separated by the three-cornered hat."""

import numpy as np
from numpy.polynomial import polynomial as P
from scipy import fft

NOISE = {-3: "white phase", -2: "flicker phase", -1: "white frequency", 0: "flicker frequency", 1: "random walk"}


def power_law_phase(n, levels, rng):
    f = fft.rfftfreq(2 * n)
    spectrum = np.zeros(len(f), dtype=complex)
    for alpha, h in levels.items():
        amplitude = np.sqrt(n * h * f[1:] ** (alpha - 2)) / (2 * np.pi)
        spectrum[1:] += amplitude * np.exp(2j * np.pi * rng.random(len(f) - 1))
    return fft.irfft(spectrum)[:n]


def remove_drift(phase):
    t = np.linspace(-1, 1, len(phase))
    return phase - P.polyval(t, P.polyfit(t, phase, 2))


def variances(phase, m):
    second = phase[2 * m :] - 2 * phase[m:-m] + phase[: -2 * m]
    running = np.cumsum(np.r_[0, second])
    averaged = (running[m:] - running[:-m]) / m
    return np.mean(second**2) / (2 * m**2), np.mean(averaged**2) / (2 * m**2)


def kernel(clocks, n, rng):
    phases = [power_law_phase(n, levels, rng) for levels in clocks.values()]
    taus = 2 ** np.arange(int(np.log2(n)) - 4)
    pairs = []
    for i in range(3):
        difference = remove_drift(phases[i] - phases[(i + 1) % 3])
        pairs.append([variances(difference, m) for m in taus])
    ab, bc, ca = np.array(pairs)
    single = np.stack([ab + ca - bc, ab + bc - ca, bc + ca - ab]) / 2
    deviation = np.sqrt(np.abs(single))
    report = []
    for name, (allan, modified) in zip(clocks, deviation.transpose(0, 2, 1)):
        slopes = np.rint(2 * np.gradient(np.log2(modified))).astype(int).clip(-3, 1)
        floor = allan.argmin()
        report.append(f"{name:<10} {allan[floor]:.2e} ps/s at {taus[floor]} s, {NOISE[slopes[floor]]}")
    return taus, deviation, report


def inputs(size):
    clocks = {
        "caesium": {0: 8.0, -1: 1e-3},
        "rubidium": {0: 2.0, -1: 4e-3, -2: 1e-6},
        "maser": {2: 300.0, 0: 1.0, -2: 2e-7},
    }
    return clocks, 1024 if size == "small" else 2**19, np.random.default_rng(5)
