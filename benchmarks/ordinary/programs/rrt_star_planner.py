"""RRT* path planning for a disc-shaped robot among round pillars and rectangular shelves."""

from __future__ import annotations

import math
import random
from dataclasses import dataclass, field
from typing import NamedTuple


class Vec(NamedTuple):
    x: float
    y: float

    def towards(self, other, fraction):
        return Vec(self.x + fraction * (other.x - self.x), self.y + fraction * (other.y - self.y))


@dataclass
class Pillar:
    centre: Vec
    radius: float


@dataclass
class Shelf:
    low: Vec
    high: Vec


@dataclass(eq=False)
class Vertex:
    point: Vec
    parent: Vertex | None = None
    cost: float = 0.0
    children: list[Vertex] = field(default_factory=list)

    def attach(self, parent):
        if self.parent is not None:
            self.parent.children.remove(self)
        self.parent = parent
        parent.children.append(self)
        stack = [self]
        while stack:
            v = stack.pop()
            v.cost = v.parent.cost + math.dist(v.point, v.parent.point)
            stack.extend(v.children)


def clearance(p, obstacle):
    match obstacle:
        case Pillar(centre, radius):
            return math.dist(p, centre) - radius
        case Shelf(low, high):
            return math.hypot(max(low.x - p.x, 0, p.x - high.x), max(low.y - p.y, 0, p.y - high.y))
        case _:
            raise TypeError(f"unknown obstacle {obstacle!r}")


def is_free(a, b, obstacles, robot_radius):
    total, travelled = math.dist(a, b), 0.0
    while travelled < total:
        p = a.towards(b, travelled / total)
        gap = min(clearance(p, obstacle) for obstacle in obstacles) - robot_radius
        if gap < 0.01:
            return False
        travelled += gap
    return True


def kernel(start, goal, obstacles, side, samples, seed, step=1.5, robot_radius=0.3):
    rnd = random.Random(seed)
    tree = [Vertex(start)]
    rewired = 0
    for _ in range(samples):
        target = Vec(rnd.uniform(0, side), rnd.uniform(0, side))
        nearest = min(tree, key=lambda v: math.dist(v.point, target))
        point = nearest.point.towards(target, min(1.0, step / math.dist(nearest.point, target)))
        near = [(v, d) for v in tree if (d := math.dist(v.point, point)) < 1.2 * step]
        near.sort(key=lambda pair: pair[0].cost + pair[1])
        parent = next((v for v, _ in near if is_free(v.point, point, obstacles, robot_radius)), None)
        if parent is None:
            continue
        new = Vertex(point)
        new.attach(parent)
        tree.append(new)
        for v, d in near:
            if new.cost + d < v.cost - 1e-9 and is_free(point, v.point, obstacles, robot_radius):
                v.attach(new)
                rewired += 1
    end = min(tree, key=lambda v: v.cost + 5 * math.dist(v.point, goal))
    path, v = [], end
    while v:
        path.append(tuple(v.point))
        v = v.parent
    return path[::-1], end.cost, len(tree), rewired


def inputs(size):
    obstacles = [Shelf(Vec(x, y), Vec(x + 1.0, y + 6.0)) for x in (4.0, 9.0, 14.0) for y in (2.5, 11.5)]
    obstacles += [Pillar(Vec(x, y), 0.6) for x in (7.0, 12.0, 17.0) for y in (5.0, 10.0, 15.0)]
    return Vec(1.0, 1.0), Vec(19.0, 19.0), obstacles, 20.0, 50 if size == "small" else 2000, 11
