"""X-ray powder patterns of crystals from their cells and atoms, and the phase fractions of a measured mixture."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
from scipy.special import voigt_profile

WAVELENGTH = 1.5406  # angstrom
FACE_CENTRED = [(0, 0, 0), (0, 0.5, 0.5), (0.5, 0, 0.5), (0.5, 0.5, 0)]


@dataclass
class Crystal:
    name: str
    cell: tuple
    centring: list = field(default_factory=lambda: [(0, 0, 0)])
    atoms: list = field(default_factory=list)

    def add(self, electrons, *sites):
        for site, shift in product(sites, self.centring):
            self.atoms.append((electrons, np.add(site, shift) % 1))
        return self

    def reflections(self, max_angle):
        limit = 2 * np.sin(np.radians(max_angle / 2)) / WAVELENGTH
        peaks = {}
        for hkl in product(*(range(-int(a * limit), int(a * limit) + 1) for a in self.cell)):
            q = np.linalg.norm(np.divide(hkl, self.cell))
            if not 0 < q < limit:
                continue
            factor = sum(z * np.exp(-0.6 * q**2 + 2j * np.pi * np.dot(hkl, site)) for z, site in self.atoms)
            if abs(factor) > 1e-6:
                key = round(float(q), 6)
                peaks[key] = peaks.get(key, 0.0) + abs(factor) ** 2
        return sorted(peaks.items())


def pattern(crystal, two_theta, grain):
    total = np.zeros_like(two_theta)
    for q, intensity in crystal.reflections(two_theta[-1]):
        theta = np.arcsin(q * WAVELENGTH / 2)
        lorentz = (1 + np.cos(2 * theta) ** 2) / (np.sin(theta) ** 2 * np.cos(theta))
        scherrer = np.degrees(0.45 * WAVELENGTH / (grain * np.cos(theta)))
        total += intensity * lorentz * voigt_profile(two_theta - 2 * np.degrees(theta), 0.04, scherrer)
    return total / total.mean()


def kernel(crystals, two_theta, counts, grains):
    background = np.vander(two_theta / two_theta[-1], 3)
    weight = 1 / np.sqrt(counts)
    fits = []
    for grain in grains:
        basis = np.hstack([np.transpose([pattern(c, two_theta, grain) for c in crystals]), background])
        scale = np.linalg.lstsq(basis * weight[:, None], counts * weight, rcond=None)[0]
        fits.append((np.mean(((basis @ scale - counts) * weight) ** 2), grain, scale[: len(crystals)]))
    chi2, grain, scale = min(fits, key=lambda fit: fit[0])
    return chi2, grain, [(c.name, share) for c, share in zip(crystals, scale / scale.sum())]


def inputs(size):
    crystals = [
        Crystal("halite", (5.640,) * 3, FACE_CENTRED).add(10, (0, 0, 0)).add(18, (0.5, 0.5, 0.5)),
        Crystal("fluorite", (5.463,) * 3, FACE_CENTRED).add(18, (0, 0, 0)).add(10, (0.25,) * 3, (0.75,) * 3),
        Crystal("rutile", (4.594, 4.594, 2.959))
        .add(18, (0, 0, 0), (0.5, 0.5, 0.5))
        .add(10, (0.305, 0.305, 0), (0.695, 0.695, 0), (0.805, 0.195, 0.5), (0.195, 0.805, 0.5)),
    ]
    top, points, grains = (45, 200, [400]) if size == "small" else (120, 4000, [300, 400, 500])
    two_theta = np.linspace(20, top, points)
    mean = 200 + sum(share * pattern(c, two_theta, 400) for c, share in zip(crystals, (250, 150, 100)))
    return crystals, two_theta, np.random.default_rng(12).poisson(mean), grains
