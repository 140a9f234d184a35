"""Fire arrival times across a fuel map with wind and slope, and the houses reached."""

import heapq
import math
from bisect import bisect_right
from collections import Counter
from itertools import product

import numpy as np

FUELS = {"g": ("grass", 6.0), "s": ("shrub", 2.5), "t": ("timber", 0.8), "r": ("rock", 0.0)}
MOVES = [move for move in product((-1, 0, 1), repeat=2) if move != (0, 0)]


def spread_rate(base, slope, heading, wind):
    speed, direction = wind
    wind_factor = math.exp(0.18 * speed * math.cos(heading - direction))
    return base * wind_factor * (1 + 5.3 * max(slope, 0.0) ** 2)


def kernel(fuel, height, cell, wind, houses):
    n = len(fuel)
    arrival = np.full((n, n), -1.0)
    front = [(0.0, n // 2, n // 2)]
    burnt = Counter()
    while front:
        minutes, r, c = heapq.heappop(front)
        if arrival[r, c] >= 0:
            continue
        arrival[r, c] = minutes
        burnt[FUELS[fuel[r][c]][0]] += 1
        for dr, dc in MOVES:
            y, x = r + dr, c + dc
            if not (0 <= y < n and 0 <= x < n) or arrival[y, x] >= 0 or fuel[y][x] == "r":
                continue
            run = cell * math.hypot(dr, dc)
            slope = (height[y, x] - height[r, c]) / run
            rate = spread_rate(FUELS[fuel[y][x]][1], slope, math.atan2(dr, dc), wind)
            heapq.heappush(front, (minutes + run / rate, y, x))
    reached = sorted(float(arrival[h]) for h in houses if arrival[h] >= 0)
    warnings = [f"{hours} h: {bisect_right(reached, 60 * hours)} houses" for hours in (1, 2, 4, 8)]
    return arrival, dict(sorted(burnt.items())), warnings


def inputs(size):
    n = 16 if size == "small" else 150
    rng = np.random.default_rng(5)
    fuel = ["".join("gggssttr"[k] for k in rng.integers(0, 8, n)) for _ in range(n)]
    axis = np.arange(n)
    height = 40 * np.outer(np.sin(axis / 9), np.cos(axis / 13)) + rng.normal(0, 1, (n, n))
    houses = [(int(r), int(c)) for r, c in rng.integers(0, n, (40, 2))]
    return fuel, height, 30.0, (5.0, 0.6), houses
