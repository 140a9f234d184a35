"""Plates in parallel; strips of rows are sheared so that a wavefront is one vector of 16-bit pixels, with no branch."""

import numpy as np
from numba import njit, prange

LANES = 64
STRIDE = LANES + 32
NEW, ONE_BACK, TWO_BACK, THREE_BACK = (k * STRIDE for k in range(4))
TILE = 192
OFF_PAGE = -1


@njit
def wavefronts(tone, above, sheared):
    """Cell 0 of each error vector belongs to the row above the strip."""
    w = np.zeros(4 * STRIDE, np.int16)
    w[ONE_BACK] = above[0]
    for t in range(len(tone)):
        w[NEW] = above[t + 1]
        for r in range(LANES):
            w[THREE_BACK + r] = w[TWO_BACK + r]
        for r in range(LANES):
            w[TWO_BACK + r] = w[ONE_BACK + r]
        for r in range(LANES):
            w[ONE_BACK + r] = w[NEW + r]
        for r in range(LANES):
            overhead = 3 * w[ONE_BACK + r] + 5 * w[TWO_BACK + r] + w[THREE_BACK + r]
            value = np.int16(tone[t, r] + (np.int16(7 * w[NEW + r + 1] + overhead + 8) >> 4))
            sheared[t, r] = value >= 128
            w[NEW + r + 1] = (value - 255 * (value >= 128)) * (tone[t, r] != OFF_PAGE)
        if t >= 2 * (LANES - 1):
            above[t - 2 * (LANES - 1)] = w[NEW + LANES]


@njit
def diffuse(plate, curve, dots):
    height, width = plate.shape
    fronts = width + 2 * LANES
    tone, sheared = np.full((fronts, LANES), OFF_PAGE, np.int16), np.empty((fronts, LANES), np.uint8)
    flat_tone, flat_dots, above = tone.ravel(), sheared.ravel(), np.zeros(fronts + 2, np.int16)
    count = 0
    for top in range(0, height, LANES):
        rows = min(LANES, height - top)
        # Tiles keep the transposes within the first-level cache.
        for left in range(0, width, TILE):
            for r in range(rows):
                for x in range(min(TILE, width - left)):
                    flat_tone[np.uint64((left + x + 2 * r) * LANES + r)] = curve[plate[top + r, np.uint64(left + x)]]
        wavefronts(tone, above, sheared)
        for left in range(0, width, TILE):
            for r in range(rows):
                for x in range(min(TILE, width - left)):
                    dots[top + r, np.uint64(left + x)] = flat_dots[np.uint64((left + x + 2 * r) * LANES + r)]
        for r in range(rows):
            for x in range(width):
                count += np.int64(dots[top + r, x])
    return count


@njit(parallel=True)
def screen(plates, curves, dots, drops):
    for ink in prange(len(plates)):
        drops[ink] = diffuse(plates[ink], curves[ink], dots[ink])


def kernel(plates, curves):
    dots, drops = np.empty(plates.shape, np.uint8), np.empty(len(plates), np.int64)
    screen(plates, curves, dots, drops)
    return dots, drops
