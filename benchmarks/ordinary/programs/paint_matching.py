"""Recipes of three pigments in white that match a paint sample, by Kubelka-Munk theory and Gauss-Newton in CIELAB."""

from itertools import combinations

import numpy as np

WAVELENGTHS = np.arange(400, 701, 10)


def band(centre, width):
    return np.exp(-0.5 * ((WAVELENGTHS - centre) / width) ** 2)


OBSERVER = np.array([1.06 * band(598, 34) + 0.36 * band(444, 20), band(558, 43), 1.8 * band(449, 23)])


def lab(reflectance, light):
    ratio = OBSERVER @ (light * reflectance) / (OBSERVER @ light)
    fx, fy, fz = np.where(ratio > 0.008856, np.cbrt(ratio), 7.787 * ratio + 16 / 116)
    return np.array([116 * fy - 16, 500 * (fx - fy), 200 * (fy - fz)])


def mix(amounts, absorption):
    ks = 0.01 + amounts @ absorption
    return 1 + ks - np.sqrt(ks**2 + 2 * ks)


def formulate(target, absorption, light, h=1e-4):
    amounts = np.full(len(absorption), 0.05)
    for _ in range(12):
        colour = lab(mix(amounts, absorption), light)
        if np.linalg.norm(target - colour) < 0.01:
            return amounts
        jacobian = np.column_stack([lab(mix(amounts + h * e, absorption), light) - colour for e in np.eye(3)]) / h
        step = np.linalg.solve(jacobian.T @ jacobian + 0.1 * np.eye(3), jacobian.T @ (target - colour))
        amounts = np.clip(amounts + step, amounts / 4, 2 * amounts)
    return None


def kernel(samples, pigments, daylight, tungsten):
    recipes, metamerism = [], []
    for sample in samples:
        candidates = []
        for names in combinations(pigments, 3):
            absorption = np.array([pigments[name] for name in names])
            amounts = formulate(lab(sample, daylight), absorption, daylight)
            if amounts is not None:
                shift = np.linalg.norm(lab(mix(amounts, absorption), tungsten) - lab(sample, tungsten))
                candidates.append((shift, ", ".join(f"{n} {a:.1%}" for n, a in zip(names, amounts))))
        shift, recipe = min(candidates, default=(-1.0, "out of gamut"))
        recipes.append(recipe)
        metamerism.append(shift)
    return recipes, np.array(metamerism)


def inputs(size):
    count, stocked = (1, 4) if size == "small" else (16, 7)
    peaks = {"yellow": 430, "magenta": 540, "cyan": 640, "ochre": 460, "red": 505, "violet": 570, "blue": 605}
    pigments = {name: 0.2 + 9 * band(peak, 42) for name, peak in list(peaks.items())[:stocked]}
    samples = mix(np.random.default_rng(7).uniform(0, 0.08, (count, stocked)), np.array(list(pigments.values())))
    return samples, pigments, 0.8 + 0.3 * band(470, 90), (WAVELENGTHS / 560) ** 3.5
