"""A population of Hodgkin-Huxley neurons under steady currents, stepped by exponential Euler, with spike counts."""

import numpy as np

STYLE = "array"

G_NA, G_K, G_LEAK = 120.0, 36.0, 0.3
E_NA, E_K, E_LEAK = 50.0, -77.0, -54.387


def linoid(x):
    return x / -np.expm1(-x)


def relax(gate, alpha, beta, dt):
    steady = alpha / (alpha + beta)
    return steady + (gate - steady) * np.exp(-dt * (alpha + beta))


def kernel(v, m, h, n, current, dt, steps):
    spikes = np.zeros(len(v), dtype=np.int64)
    mean_voltage = np.empty(steps)
    for step in range(steps):
        m[:] = relax(m, linoid((v + 40) / 10), 4 * np.exp(-(v + 65) / 18), dt)
        h[:] = relax(h, 0.07 * np.exp(-(v + 65) / 20), 1 / (1 + np.exp(-(v + 35) / 10)), dt)
        n[:] = relax(n, 0.1 * linoid((v + 55) / 10), 0.125 * np.exp(-(v + 65) / 80), dt)
        sodium, potassium = G_NA * m**3 * h, G_K * n**4
        conductance = sodium + potassium + G_LEAK
        steady = (sodium * E_NA + potassium * E_K + G_LEAK * E_LEAK + current) / conductance
        following = steady + (v - steady) * np.exp(-dt * conductance)
        spikes += (v < 0) & (following >= 0)
        v[:] = following
        mean_voltage[step] = v.mean()
    return spikes, mean_voltage


def inputs(size):
    cells, steps = (37, 701) if size == "small" else (3001, 1501)
    rng = np.random.default_rng(102)
    gates = [rest * rng.uniform(0.95, 1.05, cells) for rest in (0.053, 0.596, 0.318)]
    return rng.uniform(-67, -63, cells), *gates, rng.uniform(10, 35, cells), 0.025, steps
