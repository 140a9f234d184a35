"""A Lee-Carter model of death rates, projected as a random walk, and the fan of life expectancies that follows."""

import numpy as np


def fit(deaths, exposure, sweeps=30):
    log_rates = np.log((deaths + 0.5) / exposure)
    a = log_rates.mean(axis=1)
    u, s, vt = np.linalg.svd(log_rates - a[:, None], full_matrices=False)
    b = u[:, 0] / u[:, 0].sum()
    k = s[0] * vt[0] * u[:, 0].sum()
    # Adjust the index so that the model gives each year's observed number of deaths.
    for _ in range(sweeps):
        expected = exposure * np.exp(a[:, None] + np.outer(b, k))
        step = (expected - deaths).sum(axis=0) / (b @ expected)
        k -= step
        if np.abs(step).max() < 1e-9:
            break
    return a, b, k


def life_expectancy(rates, age=0):
    q = rates / (1 + 0.5 * rates)
    survivors = np.concatenate(([1.0], np.cumprod(1 - q[:-1])))
    years = survivors * (1 - q / 2)
    years[-1] = survivors[-1] / rates[-1]
    return years[age:].sum() / survivors[age]


def kernel(deaths, exposure, horizon, runs):
    np.random.seed(1992)
    a, b, k = fit(deaths, exposure)
    changes = np.diff(k)
    drift, sigma = changes.mean(), changes.std(ddof=1)
    at_birth, at_65 = np.empty((runs, horizon)), np.empty((runs, horizon))
    for run in range(runs):
        trend = np.random.normal(drift, sigma / np.sqrt(changes.size))
        path = k[-1] + np.cumsum(trend + sigma * np.random.randn(horizon))
        for year, level in enumerate(path):
            rates = np.exp(a + b * level)
            at_birth[run, year] = life_expectancy(rates)
            at_65[run, year] = life_expectancy(rates, age=65)
    return drift, np.percentile(at_birth, [5, 50, 95], axis=0), np.median(at_65, axis=0)


def inputs(size):
    years, horizon, runs = (15, 5, 8) if size == "small" else (70, 40, 500)
    rng = np.random.default_rng(1)
    age = np.arange(100)[:, None]
    base = 0.02 * np.exp(-1.5 * age) + 4e-4 + 4e-5 * np.exp(0.095 * age)
    index = np.cumsum(rng.normal(-1, 1.2, years))
    exposure = 4e5 * np.exp(-((age / 75) ** 4)) * rng.uniform(0.95, 1.05, (100, years))
    return rng.poisson(exposure * base * np.exp((0.025 - 2e-4 * age) * index)), exposure, horizon, runs
