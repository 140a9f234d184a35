"""A wind farm's annual energy under Gaussian wakes and a Weibull wind rose, improved by moving turbines one by one."""

import numpy as np
from scipy.special import gamma

DIAMETER, RATED_MW = 130.0, 3.4
SPEEDS = np.arange(3.5, 25, 1.0)


def power(u):
    return RATED_MW * np.clip((u - 3) / 7.5, 0, 1) ** 3


def thrust(u):
    return np.interp(u, [3, 9, 12, 16, 25], [0.85, 0.8, 0.45, 0.17, 0.05])


def waked_speeds(xy, bearing, growth=0.035):
    theta = np.radians(270 - bearing)
    along, across = np.array([[np.cos(theta), np.sin(theta)], [-np.sin(theta), np.cos(theta)]]) @ xy.T
    squared = np.zeros((len(xy), len(SPEEDS)))
    for i in np.argsort(along):
        ct = thrust(SPEEDS * (1 - np.sqrt(squared[i])))
        behind = along > along[i]
        sigma = growth * (along[behind] - along[i]) / DIAMETER + 8**-0.5
        offset = (across[behind] - across[i]) / DIAMETER
        centre = 1 - np.sqrt(1 - ct / (8 * sigma[:, None] ** 2))
        squared[behind] += (centre * np.exp(-0.5 * (offset / sigma) ** 2)[:, None]) ** 2
    return SPEEDS * (1 - np.sqrt(squared))


def speed_probabilities(mean, shape):
    scale = mean / gamma(1 + 1 / shape)
    return np.exp(-(((SPEEDS - 0.5) / scale) ** shape)) - np.exp(-(((SPEEDS + 0.5) / scale) ** shape))


def kernel(xy, rose, radius, moves, rng):
    hours = {bearing: 8766 * share * speed_probabilities(mean, shape) for bearing, share, mean, shape in rose}

    def energy(layout):
        return sum(power(waked_speeds(layout, bearing)) @ h for bearing, h in hours.items())

    ideal = power(SPEEDS) @ sum(hours.values())
    yields = energy(xy)
    progress = [yields.sum()]
    for _ in range(moves):
        i = rng.choice(np.argsort(yields)[:5])
        trial = xy.copy()
        trial[i] += rng.normal(scale=1.5 * DIAMETER, size=2)
        nearest = np.hypot(*(np.delete(xy, i, axis=0) - trial[i]).T).min()
        if nearest < 2.5 * DIAMETER or np.linalg.norm(trial[i]) > radius:
            continue
        if (new := energy(trial)).sum() > progress[-1]:
            xy, yields = trial, new
            progress.append(new.sum())
    return xy, 1 - yields / ideal, progress


def inputs(size):
    n, sectors, moves = (6, 4, 4) if size == "small" else (28, 16, 90)
    rng = np.random.default_rng(88)
    radius, k = 300 * np.sqrt(n), np.arange(n)
    xy = 0.9 * radius * np.sqrt((k + 0.5) / n)[:, None] * np.column_stack([np.cos(2.4 * k), np.sin(2.4 * k)])
    bearings = np.arange(sectors) * 360 / sectors
    share = np.exp(np.cos(np.radians(bearings - 240)))
    rose = np.column_stack([bearings, share / share.sum(), 7 + share, rng.uniform(1.9, 2.4, sectors)])
    return xy, rose, radius, moves, rng
