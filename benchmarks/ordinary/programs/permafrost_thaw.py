"""Active layer depth in a layered permafrost column under a warming climate."""

import math
from enum import Enum

import numpy as np


class Soil(Enum):
    PEAT = 1
    SILT = 2
    GRAVEL = 3


def properties(soil):
    match soil:
        case Soil.PEAT:
            return 1.1, 0.45, 0.6
        case Soil.SILT:
            return 1.9, 1.3, 0.35
        case _:
            return 2.4, 1.9, 0.15


def temperature(enthalpy, latent):
    return np.minimum(enthalpy, 0) / 2.0e6 + np.maximum(enthalpy - latent, 0) / 2.8e6


def kernel(layers, dz, years, warming):
    cells = [properties(Soil[name]) for name, count in layers for _ in range(count)]
    frozen, thawed, water = np.array(cells).T
    latent = 3.34e8 * water
    enthalpy = np.full(len(cells), -4 * 2.0e6)
    flux = np.zeros(len(cells) + 1)
    flux[-1] = -0.06
    depths = []
    for year in range(years):
        deepest = 0.0
        for day in range(365):
            air = -6 + warming * year - 16 * math.cos(2 * math.pi * day / 365)
            surface = air if air > 0 else 0.6 * air
            liquid = np.clip(enthalpy / latent, 0, 1)
            k = frozen + (thawed - frozen) * liquid
            t = temperature(enthalpy, latent)
            flux[0] = 2 * k[0] * (surface - t[0]) / dz
            flux[1:-1] = -2 * k[1:] * k[:-1] / (k[1:] + k[:-1]) * np.diff(t) / dz
            enthalpy -= 86400 * np.diff(flux) / dz
            deepest = max(deepest, float(liquid.sum()) * dz)
        depths.append(deepest)
    return depths, temperature(enthalpy, latent)


def inputs(size):
    return [("PEAT", 1), ("SILT", 10), ("GRAVEL", 19)], 0.5, 1 if size == "small" else 35, 0.06
