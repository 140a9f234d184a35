"""The work that each program cannot avoid, and so the least time that it could take on a machine.

Operations are counted from the program as it is written, without those that a loop merely repeats. Every `+ - * /`,
comparison, `sqrt`, `exp` and `log` is one, which makes the limit generous where the last four abound.

Bytes are the arguments read once, and the results and changed arguments written once. Each later pass of a time loop
reads again as much of the arguments as does not fit in the last-level cache. Temporaries are free.
"""

from typing import NamedTuple

import numpy as np

from tests.conformance.oracle import leaves


class Work(NamedTuple):
    precision: str
    flops: int
    passes: int = 1


def attention(result, q, k, v):
    """For each score, two dot products, and six operations to scale it and for the softmax."""
    heads, queries, depth = q.shape
    return Work("f32", heads * queries * k.shape[1] * (4 * depth + 6))


def backprop(result, samples, targets, w1, w2, *_):
    """For each weight, two operations forwards and four to adjust it; two more backwards in the second layer."""
    return Work("f32", len(samples) * (6 * w1.size + 8 * w2.size), len(samples))


def bfs(result, *_):
    return Work("f32", 0)


def black_scholes(result, spot, *_):
    """20 for each of the two distributions, and 19 for the rest."""
    return Work("f64", 59 * spot.size)


def camera_pipeline(result, raw, matrix, points, *_):
    """For each pixel: 9 to scale and demosaic, 3 * 36 comparisons, 21 to transform, the gamut map, 24 for the tone."""
    return Work("f32", raw.size * (9 + 108 + 21 + (18 + 15 * len(points)) + 24))


def cfd_euler(result, state, neighbours, normals, areas, far_field, cfl, iterations):
    """For each cell, 20 for the time step, and three stages of 21 with 73 for each face."""
    return Work("f64", iterations * len(state) * (20 + 3 * (21 + 73 * neighbours.shape[1])), 3 * iterations)


def edge_detection(result, image, gaussian, theta):
    """For each pixel: the smoothing, 21 for the Laplacian, 20 for the crossings, 40 for the gradient, 3 comparisons."""
    return Work("f32", image.size * (2 * gaussian.size + 84))


def harris_corners(result, image, k):
    """For each pixel: 8 for the grey, 14 for the derivatives, 15 for the tensor, 7 for the response."""
    return Work("f32", 44 * result.size)


def kmeans(result, points, k, iterations):
    n, dimensions = points.shape
    return Work("f64", iterations * n * (k * (3 * dimensions + 1) + dimensions), iterations)


def lattice_boltzmann(result, f, solid, omega, steps):
    """For each cell, 48 for the moments and 14 for each direction."""
    return Work("f64", steps * solid.size * (48 + 14 * len(f)), steps)


def lennard_jones(result, positions, velocities, box, cutoff, dt, steps):
    """24 for each pair's distance. The few pairs within the cutoff are not counted again."""
    n = len(positions)
    return Work("f64", (steps + 1) * n * (n - 1) // 2 * 24, steps)


def logistic_regression(result, x, y, rate, penalty, iterations):
    return Work("f64", iterations * (4 * x.size + 7 * len(x)), iterations)


def mandelbrot_escape(result, *_):
    return Work("f64", 9 * int(result.sum()))


def matmul_loops(result, a, b):
    return Work("f32", 2 * a.size * b.shape[1])


def needleman_wunsch(result, a, b, *_):
    """Five operations on 32-bit integers for each cell, held to the limit for 32-bit floats."""
    return Work("f32", 5 * a.size * b.size)


def pairwise_distances(result, a, b):
    return Work("f64", 3 * a.shape[1] * result.size)


def sparse_cg(result, indptr, indices, data, b, iterations):
    return Work("f64", iterations * (2 * data.size + 10 * b.size), iterations)


def srad(result, image, region, rate, iterations):
    """For each pixel, 30 for the coefficient and 8 for the update."""
    return Work("f32", iterations * 38 * image.size, iterations)


def tridiagonal_batch(result, *_):
    return Work("f64", 8 * result.size)


def wave_2d(result, initial, speed, dt, dx, depth, steps):
    return Work("f64", steps * 9 * initial.size, steps)


def count(name, args, output):
    """The work of a call of the program `name`. `output` is its result and the arguments that it changed."""
    work = globals()[name](output[0], *args)
    return work._asdict() | {"bytes_read": _bytes(args), "bytes_written": _bytes(output)}


def compulsory_bytes(work, limits):
    again = (work["passes"] - 1) * max(0, work["bytes_read"] - limits["cache_bytes"])
    return work["bytes_read"] + work["bytes_written"] + again


def least_seconds(work, limits):
    """The time that the work needs of each resource alone."""
    return {
        "memory": compulsory_bytes(work, limits) / limits["bytes_per_second"],
        "arithmetic": work["flops"] / limits["flops_per_second"][work["precision"]],
    }


def _bytes(values):
    return sum(leaf.nbytes for leaf in leaves(values) if isinstance(leaf, np.ndarray))
