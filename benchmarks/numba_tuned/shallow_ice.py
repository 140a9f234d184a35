"""Bands of rows in parallel, updated in place from rolling rows; several steps a pass on private overlapping bands."""

import numpy as np
from numba import get_num_threads, njit, prange
from numba.core.compiler import Compiler

OPTIONS = {"fastmath": True, "error_model": "numpy"}
FACTOR = 2 * 1e-16 * (910.0 * 9.81) ** 3 / 5
DEPTH = 12


class Restrict(Compiler):
    """Promises LLVM that a function's array arguments do not overlap."""

    def define_pipelines(self):
        self.state.flags.noalias = True
        return super().define_pipelines()


leaf = njit(pipeline_class=Restrict, _nrt=False, **OPTIONS)


@leaf
def corners(h0, h1, bed, s0, s1, d, factor):
    """The surface of the next row, and the diffusivity between it and this one."""
    for j in range(len(s1)):
        s1[j] = h1[j] + bed[j]
    for j in range(len(s1) - 1):
        rising, falling = s1[j + 1] - s0[j], s0[j + 1] - s1[j]
        total = h0[j] + h0[j + 1] + h1[j] + h1[j + 1]
        square = total * total
        d[j] = factor * total * square * square * (rising * rising + falling * falling)


@leaf
def update(row, above, here, below, upper, lower, gain, snowline, cap):
    total = row[0] + row[-1]
    for j in range(len(row) - 2):
        s, nw, ne, sw, se = here[j + 1], upper[j], upper[j + 1], lower[j], lower[j + 1]
        flow = (ne + se) * (here[j + 2] - s) + (nw + sw) * (here[j] - s)
        flow += (sw + se) * (below[j + 1] - s) + (nw + ne) * (above[j + 1] - s)
        new = max(row[j + 1] + flow + min(gain * (s - snowline), cap), 0.0)
        row[j + 1] = new
        total += new
    return total


@leaf
def step(h, bed, own, end, snowline, gradient, most_snow, dx, dt, work):
    factor = FACTOR / 4**5 / (2 * dx * dx) * 0.5 * dt / (dx * dx)
    above, here, below, upper, lower = work[0], work[1], work[2], work[3], work[4]
    for j in range(len(above)):
        above[j] = h[0, j] + bed[0, j]
    corners(h[0], h[1], bed[1], above, here, upper, factor)
    volume = 0.0
    for i in range(1, len(bed) - 1):
        corners(h[i], h[i + 1], bed[i + 1], here, below, lower, factor)
        total = update(h[i], above, here, below, upper, lower, gradient * dt, snowline, most_snow * dt)
        if own <= i < end:
            volume += total
        above, here, below, upper, lower = here, below, above, lower, upper
    return volume


@njit(**OPTIONS)
def copy(source, target):
    for i in range(len(source)):
        for j in range(source.shape[1]):
            target[i, j] = source[i, j]


@njit(parallel=True, **OPTIONS)
def run(thickness, bed, snowline, gradient, most_snow, dx, dt, bands, sums):
    rows, columns = thickness.shape
    threads, steps = sums.shape
    for first in range(0, steps, DEPTH):
        for t in range(threads):
            own, end = rows * t // threads, rows * (t + 1) // threads
            top, bottom = max(own - DEPTH, 0), min(end + DEPTH, rows)
            if first == 0:
                copy(thickness[top:bottom], bands[t])
            else:
                copy(thickness[top:own], bands[t])
                copy(thickness[end:bottom], bands[t, end - top :])
        for t in prange(threads):
            own, end = rows * t // threads, rows * (t + 1) // threads
            top, bottom = max(own - DEPTH, 0), min(end + DEPTH, rows)
            h, base, work = bands[t], bed[top:bottom], np.empty((5, columns))
            for n in range(first, min(first + DEPTH, steps)):
                sums[t, n] = step(h, base, own - top, end - top, snowline[n], gradient, most_snow, dx, dt, work)
            edge = end - own if first + DEPTH >= steps else min(DEPTH, end - own)
            copy(h[own - top : own - top + edge], thickness[own:])
            copy(h[end - top - edge : end - top], thickness[end - edge :])


def kernel(thickness, bed, snowline, gradient, most_snow, dx, dt):
    rows, columns = thickness.shape
    threads = get_num_threads()
    bands, sums = np.empty((threads, rows // threads + 1 + 2 * DEPTH, columns)), np.empty((threads, len(snowline)))
    run(thickness, bed, snowline, gradient, most_snow, dx, dt, bands, sums)
    return (sums.sum(axis=0) + thickness[0].sum() + thickness[-1].sum()) * dx**2
