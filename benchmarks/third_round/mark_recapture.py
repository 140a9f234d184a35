"""Log-likelihood of each ringed bird's sighting history under a multi-site capture-recapture model."""

import math

import numpy as np

STYLE = "loops"


def logistic(x):
    return 1 / (1 + math.exp(-x))


def history_likelihood(history, first, condition, site_effect, year_effect, movement, detection):
    sites = len(site_effect)
    alive = np.zeros(sites)
    alive[history[first] - 1] = 1.0
    dead, log_likelihood = 0.0, 0.0
    for year in range(first + 1, len(history)):
        moved = np.zeros(sites)
        for here in range(sites):
            survival = logistic(site_effect[here] + year_effect[year] + condition)
            dead += alive[here] * (1 - survival)
            for there in range(sites):
                moved[there] += alive[here] * survival * movement[here, there]
        seen = history[year]
        for site in range(sites):
            if seen == 0:
                moved[site] *= 1 - detection[year, site]
            elif seen == site + 1:
                moved[site] *= detection[year, site]
            else:
                moved[site] = 0.0
        if seen > 0:
            dead = 0.0
        scale = moved.sum() + dead
        log_likelihood += math.log(scale)
        alive, dead = moved / scale, dead / scale
    return log_likelihood


def kernel(histories, ringed, body_mass, mass_effect, site_effect, year_effect, movement, detection):
    result = np.empty(len(histories))
    for bird in range(len(histories)):
        condition = mass_effect * body_mass[bird]
        result[bird] = history_likelihood(
            histories[bird], ringed[bird], condition, site_effect, year_effect, movement, detection
        )
    return result


def inputs(size):
    birds, years, sites = (101, 13, 5) if size == "small" else (110_017, 37, 11)
    rng = np.random.default_rng(307)
    ringed, home = rng.integers(0, years - 1, birds), rng.integers(0, sites, (birds, 1))
    age = np.arange(years) - ringed[:, None]
    place = (home + np.cumsum((rng.random(age.shape) < 0.15) * rng.integers(1, sites, age.shape), axis=1)) % sites
    seen = (age == 0) | ((age > 0) & (age < rng.geometric(0.1, (birds, 1))) & (rng.random(age.shape) < 0.45))
    histories = np.where(seen, place + 1, 0).astype(np.int8)
    movement = 0.8 * np.eye(sites) + 0.2 * rng.dirichlet(np.ones(sites), sites)
    effects = rng.normal(2, 0.3, sites), rng.normal(0, 0.4, years)
    return histories, ringed, rng.normal(0, 1, birds), 0.35, *effects, movement, rng.uniform(0.3, 0.6, (years, sites))
