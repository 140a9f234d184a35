"""Design of a broadband antireflection coating: characteristic matrices and a pattern search on layer thicknesses."""

import cmath
import math
from functools import cache

import numpy as np

# Cauchy coefficients A and B (um^2), and the extinction coefficient
MATERIALS = {
    "air": (1.0, 0.0, 0.0),
    "MgF2": (1.372, 0.0035, 0.0),
    "Al2O3": (1.615, 0.0055, 0.0),
    "Ta2O5": (2.04, 0.028, 2e-4),
    "glass": (1.5046, 0.0042, 0.0),
}


@cache
def refractive_index(material, wavelength):
    a, b, k = MATERIALS[material]
    return complex(a + b / (wavelength / 1000) ** 2, -k)


def matmul(p, q):
    (a, b), (c, d) = p
    (e, f), (g, h) = q
    return (a * e + b * g, a * f + b * h), (c * e + d * g, c * f + d * h)


def reflectance(stack, wavelength, angle, polarisation):
    invariant = math.sin(math.radians(angle))

    def medium(material):
        n = refractive_index(material, wavelength)
        cosine = cmath.sqrt(1 - (invariant / n) ** 2)
        return n * cosine, n * cosine if polarisation == "s" else n / cosine

    matrix = (1, 0), (0, 1)
    for material, thickness in stack:
        normal, eta = medium(material)
        phase = 2 * math.pi * normal * thickness / wavelength
        c, s = cmath.cos(phase), cmath.sin(phase)
        matrix = matmul(matrix, ((c, 1j * s / eta), (1j * s * eta, c)))
    outside, substrate = medium("air")[1], medium("glass")[1]
    b, c = (row[0] + row[1] * substrate for row in matrix)
    return abs((outside * b - c) / (outside * b + c)) ** 2


def pattern_search(merit, x, step, smallest, max_rounds):
    best = merit(x)
    for _ in range(max_rounds):
        moved = False
        for i in range(len(x)):
            for change in (step, -step):
                trial = [*x[:i], max(0.0, x[i] + change), *x[i + 1 :]]
                value = merit(trial)
                if value < best * (1 - 1e-9):
                    x, best, moved = trial, value, True
                    break
        if not moved:
            step /= 2
            if step < smallest:
                break
    return x, best


def kernel(start, wavelengths, angles, max_rounds):
    materials, thicknesses = zip(*start)
    evaluations = 0

    def merit(x):
        nonlocal evaluations
        evaluations += 1
        stack = list(zip(materials, x))
        values = [reflectance(stack, w, angle, pol) for w in wavelengths for angle in angles for pol in "sp"]
        return math.sqrt(sum(r * r for r in values) / len(values))

    x, rms = pattern_search(merit, list(thicknesses), step=8.0, smallest=0.1, max_rounds=max_rounds)
    design = [(m, d) for m, d in zip(materials, x) if d > 1.0]
    curve = np.array([reflectance(design, w, 0.0, "s") for w in range(400, 751, 10)])
    return " | ".join(f"{m} {d:.1f} nm" for m, d in design), rms, evaluations, curve


def inputs(size):
    start = [("MgF2", 95.0), ("Ta2O5", 60.0), ("Al2O3", 20.0), ("Ta2O5", 35.0), ("MgF2", 30.0), ("Ta2O5", 15.0)]
    if size == "small":
        return start[:3], [450.0, 550.0, 650.0], [0.0], 4
    return start, np.linspace(420, 700, 36).tolist(), [0.0, 20.0, 35.0], 50
