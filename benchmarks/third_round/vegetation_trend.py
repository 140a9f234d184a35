"""Greening trend of each pixel in a stack of yearly satellite images: Sen's slope and the Mann-Kendall score."""

import numpy as np

STYLE = "array"


def vegetation_index(red, infrared):
    red, infrared = red.astype(np.float32), infrared.astype(np.float32)
    return (infrared - red) / (infrared + red)


def kernel(red, infrared, years):
    n = len(years)
    ndvi = vegetation_index(red, infrared)
    earlier, later = np.triu_indices(n, 1)
    change = ndvi[later] - ndvi[earlier]
    elapsed = (years[later] - years[earlier]).astype(np.float32)
    slope = np.median(change / elapsed[:, None, None], axis=0)
    score = (change > 0).sum(axis=0) - (change < 0).sum(axis=0)
    z = (score - np.sign(score)) / np.sqrt(n * (n - 1) * (2 * n + 5) / 18)
    return slope, z


def inputs(size):
    n, rows, columns = (9, 13, 19) if size == "small" else (21, 331, 419)
    rng = np.random.default_rng(303)
    years = 1995 + np.sort(rng.choice(n + 6, n, replace=False))
    cover = rng.uniform(0.3, 0.7, (rows, columns))
    cover = cover + rng.normal(0.002, 0.003, cover.shape) * (years - years[0])[:, None, None]
    cover = np.clip(cover + rng.normal(0, 0.04, cover.shape), 0, 1)
    red = 1900 - 1500 * cover + rng.uniform(-60, 60, cover.shape)
    infrared = 2300 + 2400 * cover + rng.uniform(-90, 90, cover.shape)
    return red.astype(np.uint16), infrared.astype(np.uint16), years
