"""An age-structured SEIR epidemic with seasons and waning immunity, run for an ensemble of parameter draws."""

import numpy as np

STYLE = "array"


def leaving(rate, dt):
    return 1 - np.exp(-rate * dt)


def kernel(population, contacts, severity, beta, latent, infectious, immune, dt, steps):
    runs = len(beta)
    infected = np.outer(np.ones(runs), 1e-4 * population)
    susceptible = population - infected
    exposed, recovered = np.zeros_like(infected), np.zeros_like(infected)
    mean_admissions, peak = np.zeros(steps), np.zeros(runs)
    for step in range(steps):
        season = 1 + 0.25 * np.cos(2 * np.pi * step * dt / 365)
        force = season * beta[:, None] * ((infected / population) @ contacts.T)
        infections = susceptible * leaving(force, dt)
        onsets = exposed * leaving(1 / latent, dt)[:, None]
        recoveries = infected * leaving(1 / infectious, dt)[:, None]
        waned = recovered * leaving(1 / immune, dt)[:, None]
        susceptible += waned - infections
        exposed += infections - onsets
        infected += onsets - recoveries
        recovered += recoveries - waned
        admissions = (onsets * severity).sum(axis=1) / dt
        mean_admissions[step] = admissions.mean()
        peak = np.maximum(peak, admissions)
    return mean_admissions, peak, recovered / population


def inputs(size):
    runs, ages, steps = (13, 7, 91) if size == "small" else (1501, 17, 731)
    rng = np.random.default_rng(106)
    age = np.linspace(0, 1, ages)
    population = 1e6 * (1.2 - age**2) * rng.uniform(0.9, 1.1, ages)
    contacts = np.exp(-6 * np.abs(age[:, None] - age)) + rng.uniform(0.05, 0.2, (ages, ages))
    contacts *= 11 / contacts.sum(axis=1).mean()
    beta, latent = rng.uniform(0.03, 0.06, runs), rng.uniform(2, 5, runs)
    infectious, immune = rng.uniform(3.5, 7, runs), rng.uniform(150, 600, runs)
    return population, contacts, 0.002 * np.exp(4 * age), beta, latent, infectious, immune, 0.5, steps
