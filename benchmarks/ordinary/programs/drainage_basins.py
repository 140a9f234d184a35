"""River networks from an elevation model: fill the pits, route the flow downhill, order the streams, find basins."""

import heapq
from collections import deque

import numpy as np

STEPS = [(-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)]


def neighbours(cell, shape):
    row, col = cell
    for dr, dc in STEPS:
        if 0 <= row + dr < shape[0] and 0 <= col + dc < shape[1]:
            yield (row + dr, col + dc), 2**0.5 if dr and dc else 1.0


def fill_pits(dem, epsilon=1e-4):
    filled = dem.astype(np.float64)
    closed = np.ones(dem.shape, dtype=bool)
    closed[1:-1, 1:-1] = False
    front = [(filled[r, c], (int(r), int(c))) for r, c in zip(*np.nonzero(closed))]
    heapq.heapify(front)
    while front:
        level, cell = heapq.heappop(front)
        for other, _ in neighbours(cell, dem.shape):
            if not closed[other]:
                closed[other] = True
                filled[other] = max(filled[other], level + epsilon)
                heapq.heappush(front, (filled[other], other))
    return filled


def steepest_descent(surface):
    receiver = {}
    for cell in np.ndindex(surface.shape):
        steepest = 0.0
        for other, distance in neighbours(cell, surface.shape):
            slope = (surface[cell] - surface[other]) / distance
            if slope > steepest:
                steepest, receiver[cell] = slope, other
    return receiver


def kernel(dem, cell_size, channel_cells):
    filled = fill_pits(dem)
    receiver = steepest_descent(filled)
    donors = np.zeros(dem.shape, dtype=np.int8)
    for target in receiver.values():
        donors[target] += 1
    area = np.ones(dem.shape, dtype=np.int32)
    strahler = np.zeros(dem.shape, dtype=np.uint8)
    ready = deque(cell for cell in np.ndindex(dem.shape) if donors[cell] == 0)
    tributaries, streams, outlets = {}, {}, []
    while ready:
        cell = ready.popleft()
        if area[cell] >= channel_cells:
            orders = sorted(tributaries.get(cell, []), reverse=True)
            order = orders[0] if orders else 0
            if not orders or orders[1:2] == [order]:
                order += 1
                streams[order] = streams.get(order, 0) + 1
            strahler[cell] = order
        below = receiver.get(cell)
        if below is None:
            outlets.append(cell)
            continue
        area[below] += area[cell]
        if strahler[cell]:
            tributaries.setdefault(below, []).append(int(strahler[cell]))
        donors[below] -= 1
        if donors[below] == 0:
            ready.append(below)
    basins = [(cell, area[cell] * cell_size**2 / 1e6) for cell in heapq.nlargest(5, outlets, key=lambda c: area[c])]
    storage = float(np.sum(filled - dem)) * cell_size**2
    return strahler, streams, basins, storage


def inputs(size):
    n = 16 if size == "small" else 270
    rng = np.random.default_rng(1957)
    k = np.hypot(*np.meshgrid(np.fft.fftfreq(n), np.fft.fftfreq(n)))
    k[0, 0] = np.inf
    relief = np.fft.ifft2(np.fft.fft2(rng.normal(size=(n, n))) / k**1.7).real
    dem = 400 + 30 * relief / relief.std() + np.linspace(0, 200, n)[:, None]
    return dem.astype(np.float32), 30.0, 5 if size == "small" else 40
