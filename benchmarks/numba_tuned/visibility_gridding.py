"""A grid for each thread; phases from a vector polynomial, and rows of taps added as unrolled runs of reals."""

from functools import cache

import numpy as np
from numba import get_num_threads, njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}


@njit(inline="always", **OPTIONS)
def phasor(turns):
    x = (turns - np.floor(turns + 0.5)) * (np.pi / 2)
    q = x * x
    s = 1 / 362880 + q * (-1 / 39916800 + q * (1 / 6227020800))
    s = x * (1 + q * (-1 / 6 + q * (1 / 120 + q * (-1 / 5040 + q * s))))
    c = 1 / 40320 + q * (-1 / 3628800 + q * (1 / 479001600))
    c = 1 + q * (-1 / 2 + q * (1 / 24 + q * (-1 / 720 + q * c)))
    c, s = c * c - s * s, 2 * c * s
    return c * c - s * s, 2 * c * s


@cache
def specialised(support):
    run = (2 * support + 3) // 4 * 4

    @njit(**OPTIONS)
    def spread(flat, size, baselines, scales, visibilities, weights, taps, shift):
        oversampling, centre = len(taps), (size - support) / 2
        cos, sin, line = np.empty(len(scales)), np.empty(len(scales)), np.zeros(run)
        total, outside = 0.0, 0
        for row in range(len(baselines)):
            bu, bv = baselines[row, 0], baselines[row, 1]
            turns = bu * shift[0] + bv * shift[1]
            for c in range(len(scales)):
                cos[c], sin[c] = phasor(turns * scales[c])
            for c in range(len(scales)):
                weight = weights[row, c]
                if weight == 0:
                    continue
                u, v = bu * scales[c] + centre, bv * scales[c] + centre
                left, top = np.floor(u), np.floor(v)
                if min(left, top) < 0 or max(left, top) + support > size:
                    outside += 1
                    continue
                fine_u, fine_v = np.uint32((u - left) * oversampling), np.uint32((v - top) * oversampling)
                value = visibilities[row, c] * complex(weight * cos[c], weight * sin[c])
                for j in range(support):
                    line[2 * j], line[2 * j + 1] = value.real * taps[fine_u, j], value.imag * taps[fine_u, j]
                corner = 2 * (int(top) * size + int(left))
                for i in range(support):
                    tap, start = taps[fine_v, i], np.uint64(corner + 2 * size * i)
                    for j in range(run):
                        flat[start + np.uint64(j)] += tap * line[j]
                total += weight
        return total, outside

    @njit(parallel=True, **OPTIONS)
    def accumulate(grid, baselines, scales, visibilities, weights, taps, shift):
        size, rows, threads = len(grid), len(baselines), get_num_threads()
        private = np.empty((threads, 2 * size * size + run))
        total, outside = 0.0, 0
        for t in prange(threads):
            a, b = t * rows // threads, (t + 1) * rows // threads
            private[t] = 0.0
            w, n = spread(private[t], size, baselines[a:b], scales, visibilities[a:b], weights[a:b], taps, shift)
            total += w
            outside += n
        for i in prange(size):
            for t in range(threads):
                part = private[t, 2 * size * i :]
                for j in range(size):
                    grid[i, j] += complex(part[2 * j], part[2 * j + 1])
        return total, outside

    return accumulate


def kernel(grid, baselines, scales, visibilities, weights, taps, shift):
    return specialised(taps.shape[1])(grid, baselines, scales, visibilities, weights, taps, shift)
