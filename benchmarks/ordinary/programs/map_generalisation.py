"""Visvalingam simplification of a projected coastline for a series of map scales."""

import heapq
import math
import random


class Vertex:
    def __init__(self, lon, lat):
        self.x = 6371 * math.radians(lon)
        self.y = 6371 * math.asinh(math.tan(math.radians(lat)))
        self.before = self.after = None
        self.version = 0
        self.importance = math.inf

    def area(self):
        a, b = self.before, self.after
        return abs((a.x - self.x) * (b.y - self.y) - (b.x - self.x) * (a.y - self.y)) / 2


def kernel(coast, scales):
    line = [Vertex(lon, lat) for lon, lat in coast]
    number = {vertex: i for i, vertex in enumerate(line)}
    for a, b in zip(line, line[1:]):
        a.after, b.before = b, a
    queue = [(v.area(), number[v], 0) for v in line[1:-1]]
    heapq.heapify(queue)
    floor = 0.0
    while queue:
        area, i, version = heapq.heappop(queue)
        vertex = line[i]
        if version != vertex.version:
            continue
        vertex.importance = floor = max(floor, area)
        vertex.before.after, vertex.after.before = vertex.after, vertex.before
        for other in (vertex.before, vertex.after):
            if other.before is not None and other.after is not None:
                other.version += 1
                heapq.heappush(queue, (other.area(), number[other], other.version))
    sheets = {}
    for scale in scales:
        kept = [(v.x, v.y) for v in line if v.importance > (0.5e-6 * scale) ** 2]
        sheets[f"1:{scale:,}"] = (len(kept), sum(map(math.dist, kept, kept[1:])))
    return sheets


def inputs(size):
    rng = random.Random(19)
    coast = [(5.0, 58.0)]
    for _ in range(400 if size == "small" else 32000):
        coast.append((coast[-1][0] + rng.gauss(0.0002, 0.002), coast[-1][1] + rng.gauss(0.0001, 0.001)))
    return coast, [50_000, 250_000, 1_000_000, 5_000_000]
