"""Gauges in parallel, in cached chunks; turning points and damaging cycles are compacted without branches."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
CHUNK = 2048
ONE, TWO, THREE = np.uint64(1), np.uint64(2), np.uint64(3)


@njit(inline="always", **OPTIONS)
def severity(a, b, ultimate, endurance):
    return abs(a - b) * ultimate / (endurance * (2.0 * ultimate - max(a + b, 0.0)))


@njit(**OPTIONS)
def count(stress, ultimate, endurance, exponent, cycles):
    n, bins = len(stress), len(cycles)
    stack, ratios, points = np.empty(n), np.empty(n), np.empty(CHUNK + 1)
    stack[0] = stress[0]
    top, total = ONE, 0.0
    for first in range(0, n - 1, CHUNK):
        part = stress[first : first + CHUNK + 2]
        found, harmful = np.uint64(0), np.uint64(0)
        for t in range(len(part) - 2):
            points[found] = part[t + 1]
            found += np.uint64((part[t + 1] - part[t]) * (part[t + 2] - part[t + 1]) < 0.0)
        if first + CHUNK >= n - 1:
            points[found] = stress[-1]
            found += ONE
        for k in range(found):
            point = points[k]
            while top >= THREE:
                a, b = stack[top - TWO], stack[top - ONE]
                span = abs(a - b)
                if span > min(abs(point - b), abs(a - stack[top - THREE])):
                    break
                ratio = severity(a, b, ultimate, endurance)
                ratios[harmful] = ratio
                harmful += np.uint64(ratio > 1.0)
                cycles[np.uint64(min(int(span * (bins / ultimate)), bins - 1))] += 1
                top -= TWO
            stack[top] = point
            top += ONE
        for k in range(harmful):
            total += ratios[k] ** exponent
    for k in range(np.int64(top) - 1):
        ratio = severity(stack[k], stack[k + 1], ultimate, endurance)
        if ratio > 1.0:
            total += 0.5 * ratio**exponent
    return total / 2e6


@njit(parallel=True, **OPTIONS)
def kernel(records, damage, ultimate, endurance, exponent, bins):
    cycles = np.zeros((len(records), bins), np.int64)
    for gauge in prange(len(records)):
        damage[gauge] += count(records[gauge], ultimate, endurance, exponent, cycles[gauge])
    return cycles
