"""Fully stressed design of a Pratt truss bridge under a moving axle load, with an Euler buckling check on struts."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

YOUNG, ALLOWABLE, DENSITY = 210e9, 160e6, 7850.0


@dataclass
class Bar:
    start: int
    end: int
    area: float = 5e-3

    def geometry(self, nodes):
        (x0, y0), (x1, y1) = nodes[self.start], nodes[self.end]
        length = math.hypot(x1 - x0, y1 - y0)
        c, s = (x1 - x0) / length, (y1 - y0) / length
        return length, np.array([-c, -s, c, s])

    @property
    def dofs(self):
        return [2 * self.start, 2 * self.start + 1, 2 * self.end, 2 * self.end + 1]


def pratt(panels, width, height):
    nodes = [(i * width, y) for i in range(panels + 1) for y in (0.0, height)]
    bars = [Bar(2 * i, 2 * i + 1) for i in range(panels + 1)]
    for i in range(0, 2 * panels, 2):
        bars += [Bar(i, i + 2), Bar(i + 1, i + 3), Bar(i + 1, i + 2) if i < panels else Bar(i, i + 3)]
    return nodes, bars


def design(panels, width, height, axle, sweeps):
    nodes, bars = pratt(panels, width, height)
    n = 2 * len(nodes)
    free = [d for d in range(n) if d not in (0, 1, 4 * panels + 1)]
    for _ in range(sweeps):
        stiffness, dead = np.zeros((n, n)), np.zeros(n)
        for bar in bars:
            length, b = bar.geometry(nodes)
            stiffness[np.ix_(bar.dofs, bar.dofs)] += YOUNG * bar.area / length * np.outer(b, b)
            dead[bar.dofs[1::2]] -= 0.5 * 9.81 * DENSITY * bar.area * length
        factor = cho_factor(stiffness[np.ix_(free, free)])
        needed = [2e-4] * len(bars)
        for panel in range(1, panels):
            load, u = dead.copy(), np.zeros(n)
            load[4 * panel + 1] -= axle
            u[free] = cho_solve(factor, load[free])
            for k, bar in enumerate(bars):
                length, b = bar.geometry(nodes)
                force = YOUNG * bar.area / length * (b @ u[bar.dofs])
                buckling = length / math.pi * math.sqrt(-2 * force / YOUNG) if force < 0 else 0.0
                needed[k] = max(needed[k], abs(force) / ALLOWABLE, buckling)
        for bar, area in zip(bars, needed):
            bar.area = area
    return sum(DENSITY * bar.area * bar.geometry(nodes)[0] for bar in bars), np.array(needed)


def kernel(panels, width, heights, axle, sweeps):
    designs = [design(panels, width, height, axle, sweeps) for height in heights]
    best = min(range(len(designs)), key=lambda i: designs[i][0])
    return heights[best], [mass for mass, _ in designs], designs[best][1]


def inputs(size):
    panels, count, sweeps = (4, 2, 3) if size == "small" else (20, 9, 8)
    return panels, 3.0, np.linspace(2.0, 7.0, count), 3e5, sweeps
