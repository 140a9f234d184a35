"""An ice cap evolving under the shallow-ice approximation, with a mass balance that depends on altitude."""

import numpy as np

STYLE = "array"

GLEN = 3
SOFTNESS = 1e-16
ICE_WEIGHT = 910.0 * 9.81


def corner_mean(field):
    return 0.25 * (field[:-1, :-1] + field[:-1, 1:] + field[1:, :-1] + field[1:, 1:])


def diffusivity(thickness, surface, dx):
    slope_x = (surface[:-1, 1:] + surface[1:, 1:] - surface[:-1, :-1] - surface[1:, :-1]) / (2 * dx)
    slope_y = (surface[1:, :-1] + surface[1:, 1:] - surface[:-1, :-1] - surface[:-1, 1:]) / (2 * dx)
    factor = 2 * SOFTNESS * ICE_WEIGHT**GLEN / (GLEN + 2)
    return factor * corner_mean(thickness) ** (GLEN + 2) * (slope_x**2 + slope_y**2)


def kernel(thickness, bed, snowline, gradient, most_snow, dx, dt):
    volume = np.empty(len(snowline))
    for step in range(len(snowline)):
        surface = bed + thickness
        d = diffusivity(thickness, surface, dx)
        flux_x = -0.5 * (d[:-1, :] + d[1:, :]) * np.diff(surface[1:-1, :], axis=1) / dx
        flux_y = -0.5 * (d[:, :-1] + d[:, 1:]) * np.diff(surface[:, 1:-1], axis=0) / dx
        divergence = (np.diff(flux_x, axis=1) + np.diff(flux_y, axis=0)) / dx
        balance = np.minimum(gradient * (surface[1:-1, 1:-1] - snowline[step]), most_snow)
        thickness[1:-1, 1:-1] = np.maximum(thickness[1:-1, 1:-1] + dt * (balance - divergence), 0.0)
        volume[step] = thickness.sum() * dx**2
    return volume


def inputs(size):
    rows, columns, steps = (29, 37, 15) if size == "small" else (411, 533, 151)
    rng = np.random.default_rng(305)
    y, x = np.linspace(-1, 1, rows)[:, None], np.linspace(-1, 1, columns)
    radius = np.hypot(x, y)
    bed = 900 * np.exp(-2 * radius**2) + 90 * np.sin(11 * x) * np.cos(8 * y) + rng.normal(0, 1, radius.shape)
    thickness = 900 * np.sqrt(np.maximum(1 - (radius / 0.9) ** 2, 0))
    snowline = 900 + rng.normal(0, 60, steps)
    return thickness, bed, snowline, 0.004, 0.6, 400e3 / columns, 0.02
