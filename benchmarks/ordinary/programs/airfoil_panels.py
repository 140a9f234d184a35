"""Lift and suction peak of NACA four-digit airfoils by the Hess-Smith panel method."""

import math

import numpy as np
from scipy.linalg import lu_factor, lu_solve


class Panel:
    def __init__(self, start, end):
        self.xa, self.ya = start
        self.xb, self.yb = end
        self.length = math.hypot(self.xb - self.xa, self.yb - self.ya)
        self.angle = math.atan2(self.yb - self.ya, self.xb - self.xa)

    @property
    def centre(self):
        return (self.xa + self.xb) / 2, (self.ya + self.yb) / 2

    def influence(self, other):
        """Normal and tangential velocity at the centre of `other` from a unit source on this panel."""
        if other is self:
            return 0.5, 0.0
        x, y = other.centre
        ax, ay, bx, by = x - self.xa, y - self.ya, x - self.xb, y - self.yb
        u = math.log(math.hypot(ax, ay) / math.hypot(bx, by)) / math.tau
        v = math.atan2(ax * by - ay * bx, ax * bx + ay * by) / math.tau
        turn = other.angle - self.angle
        return v * math.cos(turn) - u * math.sin(turn), u * math.cos(turn) + v * math.sin(turn)


def naca(code, n):
    m, p, t = int(code[0]) / 100, int(code[1]) / 10, int(code[2:]) / 100
    x = (1 - np.cos(np.linspace(0, np.pi, n + 1))) / 2
    half = 5 * t * (0.2969 * np.sqrt(x) + np.polyval([-0.1036, 0.2843, -0.3516, -0.1260, 0], x))
    camber = np.zeros_like(x)
    if m:
        camber = m * np.where(x < p, (2 * p * x - x**2) / p**2, (1 - 2 * p + 2 * p * x - x**2) / (1 - p) ** 2)
    points = list(zip(x, camber - half))[::-1] + list(zip(x, camber + half))[1:]
    return [Panel(a, b) for a, b in zip(points, points[1:])]


def kernel(codes, alphas, n):
    lift, suction = np.zeros((2, len(codes), len(alphas)))
    for k, code in enumerate(codes):
        panels = naca(code, n)
        normal, tangent = np.array([[p.influence(q) for p in panels] for q in panels]).transpose(2, 0, 1)
        along = np.column_stack([tangent, normal.sum(axis=1)])
        across = np.column_stack([normal, -tangent.sum(axis=1)])
        factors = lu_factor(np.vstack([across, along[0] + along[-1]]))
        angle = np.array([p.angle for p in panels])
        perimeter = sum(p.length for p in panels)
        for j, alpha in enumerate(np.radians(alphas)):
            stream = np.cos(angle - alpha)
            strength = lu_solve(factors, np.append(np.sin(angle - alpha), -stream[0] - stream[-1]))
            lift[k, j] = 2 * strength[-1] * perimeter
            suction[k, j] = np.min(1 - (along @ strength + stream) ** 2)
    return lift, suction


def inputs(size):
    if size == "small":
        return ["0012", "2412"], np.array([0.0, 4.0]), 10
    return ["0009", "0012", "2412", "2415", "4412", "4418", "6309", "6412"], np.arange(-4.0, 13.0), 80
