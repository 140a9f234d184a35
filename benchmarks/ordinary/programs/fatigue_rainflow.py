"""Fatigue life of a welded wind-turbine tower: rainflow counts of simulated stress records and Miner's rule."""

import bisect
import math
from functools import reduce
from itertools import pairwise

import numpy as np


class SNCurve:
    """Two-slope curve of a weld detail, with a cut-off below which cycles do no harm."""

    def __init__(self, detail_category):
        self.knee = detail_category * (2 / 5) ** (1 / 3)
        self.cutoff = self.knee * (5 / 100) ** (1 / 5)

    def __call__(self, stress_range):
        if stress_range < self.cutoff:
            return math.inf
        return 5e6 * (self.knee / stress_range) ** (3 if stress_range >= self.knee else 5)


def stress_record(wind, n, dt, rng):
    f = np.fft.rfftfreq(n, dt)
    turbulence = (0.14 * (0.75 * wind + 5.6)) ** 2 * 4 * 340 / wind / (1 + 6 * f * 340 / wind) ** (5 / 3)
    tower = 1 / (1 - (f / 0.32) ** 2 + 2j * 0.04 * f / 0.32)
    spectrum = np.sqrt(2 * turbulence / (n * dt)) * tower * np.exp(2j * np.pi * rng.random(f.size))
    spectrum[0] = 0
    return 5.0 * min(wind, 12) + 5.5 * np.fft.irfft(spectrum, n) * n / 2 + rng.normal(0, 0.5, n)


def reversals(series, gate):
    extreme, direction = series[0], 1
    for x in series[1:]:
        if direction * (x - extreme) > 0:
            extreme = x
        elif abs(x - extreme) > gate:
            yield extreme
            extreme, direction = x, -direction
    yield extreme


def rainflow(points):
    stack, cycles = [], []
    for point in points:
        stack.append(point)
        while len(stack) >= 4:
            a, b, c, d = stack[-4:]
            if abs(b - c) > min(abs(a - b), abs(c - d)):
                break
            cycles.append((abs(b - c), (b + c) / 2, 1.0))
            del stack[-3:-1]
    cycles.extend((abs(a - b), (a + b) / 2, 0.5) for a, b in pairwise(stack))
    return cycles


def weibull_share(low, high, scale=9.5, shape=2.0):
    return math.exp(-((low / scale) ** shape)) - math.exp(-((high / scale) ** shape))


def kernel(winds, records, samples, dt, detail_category, rng, ultimate=510.0):
    curve = SNCurve(detail_category)
    edges = [2.0 * 1.4**k for k in range(13)]
    histograms, damage = [], {}
    for wind in winds:
        per_year = weibull_share(wind - 1, wind + 1) * 365.25 * 86400 / (records * samples * dt)
        histogram = [0.0] * (len(edges) + 1)
        damage[wind] = 0.0
        for _ in range(records):
            for stress_range, mean, count in rainflow(reversals(stress_record(wind, samples, dt, rng), gate=0.5)):
                goodman = stress_range / (1 - max(mean, 0.0) / ultimate)
                histogram[bisect.bisect(edges, goodman)] += count * per_year
                damage[wind] += count * per_year / curve(goodman)
        histograms.append(histogram)
    spectrum = reduce(lambda total, h: [a + b for a, b in zip(total, h)], histograms)
    life = 1 / math.fsum(damage.values())
    print(f"life {life:.1f} years, most damage at {max(damage, key=damage.get)} m/s")
    return life, damage, spectrum


def inputs(size):
    rng = np.random.default_rng(1968)
    if size == "small":
        return [10, 18], 1, 1500, 0.1, 80.0, rng
    return list(range(4, 26, 2)), 26, 6000, 0.1, 80.0, rng
