"""Overlapping bands in parallel; all iterations sweep down as one wavefront through a ring of rows held in cache."""

import numpy as np
from numba import get_num_threads, njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
ROWS = 8
f32, u64 = np.float32, np.uint64


@njit(inline="always", **OPTIONS)
def potential(p, q, f, u, row, above, width):
    for j in range(width):
        u[j] = p[row, j] - p[above, j] + q[row, j + 1] - q[row, j] - f[row, j]
    u[width] = u[width - 1]


@njit(**OPTIONS)
def band(noisy, weight, tau, iterations, first, stop, out):
    height, width = noisy.shape
    top, bottom = max(0, first - iterations - 1), min(height, stop + iterations + 1)
    ring, pitch = iterations + ROWS + 2, (width + 16) // 16 * 16
    p, q, f = np.zeros((ring + 1, pitch), f32), np.zeros((ring, pitch), f32), np.empty((ring, pitch), f32)
    u, saved = np.empty(pitch, f32), np.empty((iterations, pitch), f32)
    scale = f32(1) / weight
    for front in range(top, stop + iterations + 1, ROWS):
        for i in range(front, min(front + ROWS, bottom)):
            row = u64(i % ring)
            for j in range(width):
                p[row, j], q[row, j + 1], f[row, j] = 0, 0, noisy[i, j] * scale
        for level in range(iterations):
            # Forming the potential of row i lets the dual field of row i - 1 move on by one iteration.
            reach = iterations - level + 1
            for i in range(max(front - level, top, first - reach), min(front - level + ROWS, bottom + 1, stop + reach)):
                row, above = u64(i % ring), u64((i - 1) % ring if i > top else ring)
                if i < bottom:
                    potential(p, q, f, u, row, above, width)
                else:
                    u[:] = saved[level]
                if i > max(top, first - reach):
                    for j in range(width):
                        down, right = tau * (u[j] - saved[level, j]), tau * (saved[level, j + 1] - saved[level, j])
                        shrink = f32(1) / (f32(1) + np.sqrt(down * down + right * right))
                        p[above, j] = (p[above, j] + down) * shrink
                        q[above, j + 1] = (q[above, j + 1] + right) * shrink
                for j in range(width + 1):
                    saved[level, j] = u[j]
        for i in range(max(front - iterations, first), min(front - iterations + ROWS, stop)):
            row, above = u64(i % ring), u64((i - 1) % ring if i > top else ring)
            for j in range(width):
                out[i, j] = noisy[i, j] - weight * (p[row, j] - p[above, j] + q[row, j + 1] - q[row, j])


@njit(parallel=True, **OPTIONS)
def run(noisy, weight, tau, iterations, threads):
    out, height = np.empty_like(noisy), len(noisy)
    for t in prange(threads):
        band(noisy, weight, tau, iterations, height * t // threads, height * (t + 1) // threads, out)
    return out


def kernel(noisy, weight, tau, iterations):
    return run(noisy, f32(weight), f32(tau), iterations, get_num_threads())
