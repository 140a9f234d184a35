"""Nash-Sutcliffe efficiency of the GR4J daily rainfall-runoff model for many candidate parameter sets."""

import math

import numpy as np

STYLE = "loops"


def s_curves(t):
    t = min(t, 2.0)
    return (t**2.5, 0.5 * t**2.5) if t < 1 else (1.0, 1 - 0.5 * (2 - t) ** 2.5)


def simulate(rain, evaporation, x1, x2, x3, x4):
    n = math.ceil(2 * x4)
    ordinates, pending = np.zeros((2, n)), np.zeros((2, n + 1))
    for j in range(n):
        before, after = s_curves(j / x4), s_curves((j + 1) / x4)
        ordinates[0, j], ordinates[1, j] = after[0] - before[0], after[1] - before[1]
    soil, store = 0.3 * x1, 0.5 * x3
    flow = np.empty(len(rain))
    for day in range(len(rain)):
        net, wetness = rain[day] - evaporation[day], soil / x1
        t = math.tanh(abs(net) / x1)
        if net > 0:
            infiltration = x1 * (1 - wetness**2) * t / (1 + wetness * t)
            soil += infiltration
            runoff = net - infiltration
        else:
            soil -= soil * (2 - wetness) * t / (1 + (1 - wetness) * t)
            runoff = 0.0
        percolation = soil * (1 - (1 + (4 / 9 * soil / x1) ** 4) ** -0.25)
        soil -= percolation
        runoff += percolation
        for j in range(n):
            pending[0, j] = pending[0, j + 1] + 0.9 * runoff * ordinates[0, j]
            pending[1, j] = pending[1, j + 1] + 0.1 * runoff * ordinates[1, j]
        exchange = x2 * (store / x3) ** 3.5
        store = max(0.0, store + pending[0, 0] + exchange)
        release = store * (1 - (1 + (store / x3) ** 4) ** -0.25)
        store -= release
        flow[day] = release + max(0.0, pending[1, 0] + exchange)
    return flow


def kernel(rain, evaporation, observed, candidates, warmup):
    target = observed[warmup:]
    spread = np.sum((target - target.mean()) ** 2)
    efficiency = np.empty(len(candidates))
    for i in range(len(candidates)):
        x1, x2, x3, x4 = candidates[i]
        flow = simulate(rain, evaporation, x1, x2, x3, x4)
        efficiency[i] = 1 - np.sum((flow[warmup:] - target) ** 2) / spread
    return efficiency


def inputs(size):
    sets, days, warmup = (11, 401, 30) if size == "small" else (1501, 3653, 365)
    rng = np.random.default_rng(101)
    rain = rng.gamma(0.8, 9.0, days) * (rng.random(days) < 0.45)
    evaporation = 2.0 - 1.6 * np.cos(2 * np.pi * np.arange(days) / 365.25)
    observed = 0.5 * np.convolve(rain, 0.2 * 0.8 ** np.arange(40))[:days] * rng.lognormal(0, 0.1, days)
    return rain, evaporation, observed, rng.uniform((100, -4, 30, 1.1), (1200, 2, 300, 2.9), (sets, 4)), warmup
