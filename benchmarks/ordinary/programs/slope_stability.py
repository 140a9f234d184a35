"""The critical slip circle of a layered embankment by Bishop's method of slices, for several water levels."""

import math
from dataclasses import dataclass

import numpy as np

WATER = 9.81  # kN/m3


@dataclass(slots=True)
class Layer:
    top: float
    bottom: float
    unit_weight: float
    cohesion: float
    friction: float


def slices(ground, layers, water_level, xc, yc, radius, count=40):
    edges = np.linspace(xc - radius, xc + radius, count + 1)
    xs, width = (edges[:-1] + edges[1:]) / 2, edges[1] - edges[0]
    result = []
    for x, surface in zip(xs, np.interp(xs, *ground)):
        base = yc - math.sqrt(radius**2 - (x - xc) ** 2)
        if base >= surface:
            continue
        weight, soil = 0.0, None
        for layer in layers:
            weight += width * layer.unit_weight * max(min(surface, layer.top) - max(base, layer.bottom), 0)
            if layer.bottom <= base < layer.top:
                soil = layer
        if soil is None:
            return []  # the circle cuts the bedrock
        uplift = WATER * width * max(min(water_level, surface) - base, 0)
        tan_phi = math.tan(math.radians(soil.friction))
        result.append(
            (weight, math.asin((x - xc) / radius), soil.cohesion * width + (weight - uplift) * tan_phi, tan_phi)
        )
    return result


def bishop(parts):
    driving = sum(weight * math.sin(alpha) for weight, alpha, *_ in parts)
    if len(parts) < 5 or driving < 1:
        return None
    factor = 1.5
    for _ in range(50):
        resisting = 0
        for _, alpha, strength, tan_phi in parts:
            resisting += strength / max(math.cos(alpha) + math.sin(alpha) * tan_phi / factor, 0.2)
        previous, factor = factor, resisting / driving
        if math.isclose(previous, factor, rel_tol=1e-6):
            return factor
    return None


def kernel(ground, layers, water_levels, n):
    xs, ys, depths = np.linspace(18, 36, n), np.linspace(12, 30, n), np.linspace(-7, 2, n)
    results = []
    for level in water_levels:
        safety = np.full((n, n, n), np.nan)
        for i, xc in enumerate(xs):
            for j, yc in enumerate(ys):
                for k, lowest in enumerate(depths):
                    factor = bishop(slices(ground, layers, level, xc, yc, yc - lowest))
                    if factor is not None:
                        safety[i, j, k] = factor
        i, j, k = np.unravel_index(np.nanargmin(safety), safety.shape)
        verdict = "adequate" if safety[i, j, k] >= 1.3 else "marginal" if safety[i, j, k] >= 1 else "fails"
        results.append((safety[i, j, k], (xs[i], ys[j], ys[j] - depths[k]), verdict, int(np.isnan(safety).sum())))
    return results


def inputs(size):
    ground = ([-30, 20, 40, 90], [0, 0, 10, 10])
    layers = [Layer(10, 3, 19, 8, 32), Layer(3, -2.5, 17.5, 12, 20), Layer(-2.5, -6.2, 20, 2, 35)]
    return (ground, layers, [0.0], 3) if size == "small" else (ground, layers, [-3.0, 2.0, 7.0], 8)
