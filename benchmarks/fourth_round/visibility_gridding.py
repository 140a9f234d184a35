"""Adds the visibilities of a radio interferometer to a uv grid, with a phase shift and a convolution kernel."""

import cmath
import math

import numpy as np

STYLE = "loops"


def locate(position, oversampling):
    cell = math.floor(position)
    return cell, int((position - cell) * oversampling)


def kernel(grid, baselines, scales, visibilities, weights, taps, shift):
    size = len(grid)
    oversampling, support = taps.shape
    total_weight, outside = 0.0, 0
    for row in range(len(baselines)):
        for channel in range(len(scales)):
            weight = weights[row, channel]
            if weight == 0:
                continue
            u, v = baselines[row, 0] * scales[channel], baselines[row, 1] * scales[channel]
            left, fine_u = locate(u + (size - support) / 2, oversampling)
            top, fine_v = locate(v + (size - support) / 2, oversampling)
            if min(left, top) < 0 or max(left, top) + support > size:
                outside += 1
                continue
            value = weight * visibilities[row, channel] * cmath.exp(2j * math.pi * (u * shift[0] + v * shift[1]))
            for i in range(support):
                for j in range(support):
                    grid[top + i, left + j] += value * taps[fine_v, i] * taps[fine_u, j]
            total_weight += weight
    return total_weight, outside


def inputs(size):
    pairs, times, channels, cells = (11, 13, 7, 61) if size == "small" else (171, 103, 53, 523)
    rng = np.random.default_rng(409)
    hour = rng.uniform(0, 2 * np.pi, (pairs, 1)) + np.linspace(0, 1.9, times)
    length = cells * rng.uniform(0.02, 0.5, (pairs, 1))
    baselines = np.stack([length * np.cos(hour), 0.8 * length * np.sin(hour)], axis=-1).reshape(-1, 2)
    shape = (len(baselines), channels)
    visibilities = rng.normal(1, 0.5, shape) + 1j * rng.normal(0, 0.5, shape)
    weights = rng.uniform(0.5, 1.5, shape) * (rng.random(shape) > 0.07)
    taps = np.exp(-0.45 * (np.arange(7) - 2.5 - (np.arange(63)[:, None] + 0.5) / 63) ** 2)
    grid = np.zeros((cells, cells), dtype=np.complex128)
    return grid, baselines, np.linspace(0.87, 1.13, channels), visibilities, weights, taps, (0.031, -0.017)
