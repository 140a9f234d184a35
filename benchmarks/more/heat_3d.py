"""Explicit steps of the heat equation in a box, in place, with a seven-point stencil."""

import numpy as np

STYLE = "array"


def kernel(u, alpha, steps):
    for _ in range(steps):
        centre = u[1:-1, 1:-1, 1:-1]
        neighbours = u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1] + u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1]
        neighbours += u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2]
        u[1:-1, 1:-1, 1:-1] = centre + alpha * (neighbours - 6 * centre)


def inputs(size):
    shape, steps = ((19, 21, 23), 3) if size == "small" else ((131, 141, 151), 20)
    return np.random.default_rng(24).random(shape), 0.1, steps
