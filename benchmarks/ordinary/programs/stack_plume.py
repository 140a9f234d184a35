"""Ground-level sulphur dioxide around industrial stacks, hour by hour, from a Gaussian plume with Briggs's rise."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

# Pasquill class: lateral and vertical spread per metre, and the exponent of the wind profile.
SPREAD = {"B": (0.16, 0.12, 0.07), "C": (0.11, 0.08, 0.1), "D": (0.08, 0.06, 0.15), "F": (0.04, 0.016, 0.55)}


class Stack(NamedTuple):
    x: float
    y: float
    height: float
    buoyancy: float
    emission: float


def stability(wind, sunshine):
    if sunshine <= 0:
        return "F" if wind < 3 else "D"
    return "BCD"[min(2, int(wind // 3) + (sunshine < 300))]


def concentration(stack, east, north, wind, bearing, category, lid):
    ay, az, exponent = SPREAD[category]
    u = max(wind, 1.0) * (stack.height / 10) ** exponent
    rise = 2.6 * (stack.buoyancy / (u * 1.2e-3)) ** (1 / 3) if category == "F" else 21.4 * stack.buoyancy**0.75 / u
    height = stack.height + rise
    result = np.zeros(east.shape)
    if height > lid:
        return result
    sin, cos = math.sin(math.radians(bearing)), math.cos(math.radians(bearing))
    along = -(east - stack.x) * sin - (north - stack.y) * cos
    across = (east - stack.x) * cos - (north - stack.y) * sin
    downwind = along > 50
    x, y = along[downwind], across[downwind]
    sy, sz = ay * x / np.sqrt(1 + 1e-4 * x), az * x / np.sqrt(1 + 3e-4 * x)
    vertical = sum(np.exp(-0.5 * ((height + 2 * n * lid) / sz) ** 2) for n in range(-2, 3))
    result[downwind] = 1e6 * stack.emission / (np.pi * u * sy * sz) * np.exp(-0.5 * (y / sy) ** 2) * vertical
    return result


def kernel(sources, weather, axis, limit):
    stacks = [Stack(*source) for source in sources]
    east, north = np.meshgrid(axis, axis)
    hourly, classes = np.zeros((len(weather), *east.shape)), Counter()
    for hour, (wind, bearing, sunshine) in enumerate(weather):
        category = stability(wind, sunshine)
        classes[category] += 1
        for stack in stacks:
            hourly[hour] += concentration(stack, east, north, wind, bearing, category, 400 + 1.2 * sunshine)
    daily = hourly.reshape(-1, 24, *east.shape).mean(axis=1)
    return hourly.mean(axis=0), daily.max(axis=0), np.count_nonzero(hourly > limit, axis=0), dict(classes)


def inputs(size):
    n, points = (24, 6) if size == "small" else (24 * 60, 36)
    rng = np.random.default_rng(17)
    sunshine = np.maximum(0, -850 * np.cos(np.arange(n) * np.pi / 12)) * rng.uniform(0.3, 1, n)
    weather = np.column_stack([5 * rng.weibull(2, n), rng.normal(240, 60, n) % 360, sunshine])
    sources = [(0, 0, 80, 45, 220), (420, -150, 45, 12, 60), (-300, 610, 30, 5, 25)]
    return sources, weather, np.linspace(-4000, 4000, points), 350
