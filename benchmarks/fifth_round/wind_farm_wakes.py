"""The yearly energy of each turbine of a wind farm, with Gaussian wakes added in quadrature over a wind rose."""

import numpy as np

STYLE = "array"

THRUST = 0.78
EXPANSION = 0.035
HOURS = 8766.0


def speed_deficit(x, y, direction, diameter):
    """The fraction of the free wind that each turbine loses to those upwind of it."""
    along = (x * np.cos(direction) + y * np.sin(direction)) / diameter
    across = (y * np.cos(direction) - x * np.sin(direction)) / diameter
    behind = along[:, None] - along[None, :]
    aside = across[:, None] - across[None, :]
    sigma = EXPANSION * np.maximum(behind, 0) + 1 / np.sqrt(8)
    centre = 1 - np.sqrt(1 - THRUST / (8 * sigma**2))
    wakes = np.where(behind > 0, centre * np.exp(-0.5 * (aside / sigma) ** 2), 0.0)
    return np.sqrt(np.sum(wakes**2, axis=1))


def kernel(x, y, diameter, directions, speeds, frequency, curve_speed, curve_power):
    energy = np.zeros(len(x))
    for d, direction in enumerate(directions):
        local = np.outer(1 - speed_deficit(x, y, direction, diameter), speeds)
        energy += HOURS * np.interp(local, curve_speed, curve_power) @ frequency[d]
    unwaked = HOURS * np.sum(frequency * np.interp(speeds, curve_speed, curve_power))
    return energy, energy.mean() / unwaked


def inputs(size):
    turbines, sectors = (23, 13) if size == "small" else (347, 360)
    rng = np.random.default_rng(502)
    row, column = np.divmod(np.arange(turbines), int(np.sqrt(turbines)) + 1)
    x = 1150.0 * column + 310.0 * row + rng.uniform(-120, 120, turbines)
    y = 930.0 * row + rng.uniform(-120, 120, turbines)
    directions = np.linspace(0, 2 * np.pi, sectors, endpoint=False)
    speeds = np.arange(3.5, 26.0)
    scale = 9.5 + 1.5 * np.cos(directions[:, None] - 0.6)
    frequency = (1.3 + np.cos(directions[:, None] - 0.6)) * speeds / scale**2 * np.exp(-((speeds / scale) ** 2))
    curve_speed = np.linspace(3, 25, 45)
    curve_power = 8.0 * np.minimum((curve_speed**3 - 27) / (11.5**3 - 27), 1)
    return x, y, 164.0, directions, speeds, frequency / frequency.sum(), curve_speed, curve_power
