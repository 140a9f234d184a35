"""Sight lines are tabulated once and followed for 64 sites at a time, as vectors; groups of sites in parallel."""

import numpy as np
from numba import get_num_threads, njit, prange

LANES = 64


@njit
def sight_lines(radius):
    side = 2 * radius + 1
    ends, cells = np.empty((side * side, 2), np.int64), np.empty(side * side * radius, np.uint32)
    lines, used = 0, 0
    for down in range(-radius, radius + 1):
        for right in range(-radius, radius + 1):
            if down * down + right * right <= radius * radius:
                ends[lines, 0], ends[lines, 1] = down, right
                lines += 1
                steps = max(abs(down), abs(right))
                for k in range(1, steps):
                    i, j = (2 * k * down + steps) // (2 * steps), (2 * k * right + steps) // (2 * steps)
                    cells[used] = (i + radius) * side + j + radius
                    used += 1
    return ends[:lines], cells[:used]


@njit(fastmath=True, error_model="numpy")
def group(terrain, sites, tower_height, smoke_height, radius, ends, cells, patch, seen, watchers, area):
    """Heights are small integers, so that their products are exact in single precision."""
    rows, columns = terrain.shape
    side, lanes = 2 * radius + 1, patch.shape[1]
    for i in range(side):
        for s in range(len(sites)):
            row, left = sites[s, 0] + i - radius, sites[s, 1] - radius
            if 0 <= row < rows:
                eye = terrain[sites[s, 0], sites[s, 1]] + tower_height
                for j in range(max(0, -left), min(side, columns - left)):
                    patch[np.uint64(i * side + j), s] = terrain[row, np.uint64(left + j)] - eye
    rise, hidden = np.empty(lanes, np.float32), np.empty(lanes, np.int32)
    used = 0
    for line in range(len(ends)):
        down, right = ends[line, 0], ends[line, 1]
        steps, end = max(abs(down), abs(right)), (down + radius) * side + right + radius
        n, last = np.float32(steps), steps - 1
        for s in range(lanes):
            rise[s], hidden[s] = patch[end, s] + np.float32(smoke_height), 0
        # Four steps share a pass; the last step is repeated where they do not divide evenly.
        for k in range(1, steps, 4):
            k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
            a, b, c, d = cells[used + k - 1], cells[used + k1 - 1], cells[used + k2 - 1], cells[used + k3 - 1]
            fa, fb, fc, fd = np.float32(k), np.float32(k1), np.float32(k2), np.float32(k3)
            for s in range(lanes):
                r = rise[s]
                near = (np.float32(patch[a, s]) * n > r * fa) | (np.float32(patch[b, s]) * n > r * fb)
                far = (np.float32(patch[c, s]) * n > r * fc) | (np.float32(patch[d, s]) * n > r * fd)
                hidden[s] |= near | far
        used += max(last, 0)
        for s in range(lanes):
            seen[end, s] = hidden[s] == 0
    for i in range(side):
        for s in range(len(sites)):
            row, left, total = sites[s, 0] + i - radius, sites[s, 1] - radius, 0
            if 0 <= row < rows:
                for j in range(max(0, -left), min(side, columns - left)):
                    visible = seen[np.uint64(i * side + j), s]
                    watchers[row, np.uint64(left + j)] += visible
                    total += visible
            area[s] += total


@njit(parallel=True)
def survey(terrain, sites, tower_height, smoke_height, radius, watchers, area):
    ends, cells = sight_lines(radius)
    threads, shape = len(watchers), ((2 * radius + 1) ** 2, LANES)
    for t in prange(threads):
        patch, seen = np.zeros(shape, np.int16), np.zeros(shape, np.int8)
        for a in range(t * LANES, len(sites), threads * LANES):
            own, sums = sites[a : a + LANES], area[a : a + LANES]
            group(terrain, own, tower_height, smoke_height, radius, ends, cells, patch, seen, watchers[t], sums)


def kernel(terrain, sites, tower_height, smoke_height, radius):
    watchers, area = np.zeros((get_num_threads(), *terrain.shape), np.int32), np.zeros(len(sites), np.int64)
    survey(terrain, sites, tower_height, smoke_height, radius, watchers, area)
    return watchers.sum(axis=0, dtype=np.int32), area
