"""Seismic velocity analysis: semblance of common-midpoint gathers along trial normal-moveout hyperbolas."""

import math

import numpy as np

STYLE = "loops"


def stack_along_moveout(gather, offsets, velocity, dt):
    traces, samples = gather.shape
    stack, energy = np.zeros(samples), np.zeros(samples)
    for t in range(samples):
        for x in range(traces):
            arrival = math.sqrt((t * dt) ** 2 + (offsets[x] / velocity) ** 2) / dt
            i = int(arrival)
            if i < samples - 1:
                fraction = arrival - i
                amplitude = (1 - fraction) * gather[x, i] + fraction * gather[x, i + 1]
                stack[t] += amplitude
                energy[t] += amplitude**2
    return stack, energy


def kernel(gathers, offsets, velocities, dt, half_window):
    midpoints, traces, samples = gathers.shape
    semblance = np.zeros((midpoints, len(velocities), samples))
    for m in range(midpoints):
        for v in range(len(velocities)):
            stack, energy = stack_along_moveout(gathers[m], offsets, velocities[v], dt)
            for t in range(samples):
                coherent = total = 0.0
                for s in range(max(0, t - half_window), min(samples, t + half_window + 1)):
                    coherent += stack[s] ** 2
                    total += energy[s]
                semblance[m, v, t] = coherent / (traces * total + 1e-9)
    return semblance


def inputs(size):
    midpoints, traces, samples, trials = (3, 11, 151, 7) if size == "small" else (13, 59, 1001, 91)
    rng = np.random.default_rng(102)
    dt = 0.004
    time = np.arange(samples) * dt
    offsets = np.linspace(0.03, 0.9, traces) * 700 * time[-1] + rng.uniform(0, 5, traces)
    gathers = rng.normal(0, 0.2, (midpoints, traces, samples))
    for t0 in rng.uniform(0.1, 0.9, 6) * time[-1]:
        phase = (np.pi * 25 * (time - np.hypot(t0, offsets / (1600 + 500 * t0))[:, None])) ** 2
        gathers += rng.normal(1, 0.3, (midpoints, 1, 1)) * (1 - 2 * phase) * np.exp(-phase)
    return gathers, offsets, np.linspace(1450, 4100, trials), dt, 5
