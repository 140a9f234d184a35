"""Classical laminate theory: the symmetric carbon-epoxy layups with the best margin against first-ply failure."""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve


@dataclass(frozen=True)
class Ply:
    e1: float
    e2: float
    g12: float
    nu12: float
    strengths: tuple
    thickness: float = 0.125

    def stiffness(self):
        d = 1 - self.nu12**2 * self.e2 / self.e1
        q12 = self.nu12 * self.e2 / d
        return np.array([[self.e1 / d, q12, 0], [q12, self.e2 / d, 0], [0, 0, self.g12]])

    def reserve_factor(self, stress):
        """The multiple of this stress that meets the Tsai-Wu surface."""
        xt, xc, yt, yc, shear = self.strengths
        s1, s2, t = stress
        a = s1**2 / (xt * xc) + s2**2 / (yt * yc) + (t / shear) ** 2 - s1 * s2 / math.sqrt(xt * xc * yt * yc)
        b = s1 * (1 / xt - 1 / xc) + s2 * (1 / yt - 1 / yc)
        return (-b + math.sqrt(b * b + 4 * a)) / (2 * a)


def strain_rotation(degrees):
    c, s = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[c * c, s * s, c * s], [s * s, c * c, -c * s], [-2 * c * s, 2 * c * s, c * c - s * s]])


def first_ply_failure(ply, angles, loads):
    q = ply.stiffness()
    z = ply.thickness * (np.arange(len(angles) + 1) - len(angles) / 2)
    rotations = [strain_rotation(angle) for angle in angles]
    a, b, d = (sum(t.T @ q @ t * (z[i + 1] ** n - z[i] ** n) / n for i, t in enumerate(rotations)) for n in (1, 2, 3))
    response = solve(np.block([[a, b], [b, d]]), loads.T, assume_a="pos")
    worst = math.inf
    for column in response.T:
        for t, bottom, top in zip(rotations, z, z[1:]):
            for height in (bottom, top):
                worst = min(worst, ply.reserve_factor(q @ t @ (column[:3] + height * column[3:])))
    return worst


def kernel(constants, strengths, angles, half, loads):
    ply = Ply(*constants, strengths=strengths)
    margins = {}
    for stack in itertools.product(angles, repeat=half):
        if all(len(list(run)) <= 2 for _, run in itertools.groupby(stack)):
            margins[stack] = first_ply_failure(ply, stack + stack[::-1], loads)
    best = sorted(margins, key=lambda stack: round(margins[stack], 8), reverse=True)[:5]
    return ["[" + "/".join(map(str, stack)) + "]s" for stack in best], [margins[stack] for stack in best]


def inputs(size):
    loads = np.random.default_rng(2).normal(size=(5, 6)) * [150, 60, 50, 20, 10, 5]
    return (181e3, 10300, 7170, 0.28), (1500, 1500, 40, 246, 68), (0, 45, -45, 90), 2 if size == "small" else 5, loads
