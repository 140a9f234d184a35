"""Trace skew rays through a cemented doublet at several fields and colours to find spot sizes and vignetting."""

import math
from itertools import product

import numpy as np

CAUCHY = {"air": (1.0, 0.0), "crown": (1.5046, 0.00420), "flint": (1.6378, 0.01210)}


class RayLost(Exception):
    pass


class Surface:
    def __init__(self, z, aperture):
        self.z, self.aperture = z, aperture

    def distance(self, point, direction):
        return (self.z - point[2]) / direction[2]

    def bend(self, point, direction, index, wavelength):
        return direction, index

    def trace(self, point, direction, index, wavelength):
        point = point + self.distance(point, direction) * direction
        if math.hypot(point[0], point[1]) > self.aperture:
            raise RayLost(f"clipped at z = {self.z}")
        return point, *self.bend(point, direction, index, wavelength)


class Sphere(Surface):
    def __init__(self, z, aperture, radius, glass):
        super().__init__(z, aperture)
        self.radius, self.glass = radius, glass
        self.centre = np.array([0.0, 0.0, z + radius])

    def distance(self, point, direction):
        offset = point - self.centre
        b = offset @ direction
        discriminant = b * b - offset @ offset + self.radius**2
        if discriminant < 0:
            raise RayLost("missed the surface")
        return -b - math.copysign(math.sqrt(discriminant), self.radius)

    def bend(self, point, direction, index, wavelength):
        a, b = CAUCHY[self.glass]
        after = a + b / wavelength**2
        normal = (self.centre - point) / self.radius
        ratio, cosine = index / after, np.dot(normal, direction)
        k = 1 - ratio**2 * (1 - cosine**2)
        if k < 0:
            raise RayLost("total internal reflection")
        return ratio * direction + (math.sqrt(k) - ratio * cosine) * normal, after


def kernel(prescription, image_z, fields, wavelengths, samples):
    system = [Surface(-5.0, 12.0), *(Sphere(*row) for row in prescription), Surface(image_z, math.inf)]
    pupil = np.linspace(-12.5, 12.5, samples)
    results, losses = [], {}
    for field, wavelength in product(np.radians(fields), wavelengths):
        spots = []
        for x, y in product(pupil, repeat=2):
            point, direction, index = np.array([x, y, -10.0]), np.array([0, math.sin(field), math.cos(field)]), 1.0
            try:
                for surface in system:
                    point, direction, index = surface.trace(point, direction, index, wavelength)
            except RayLost as reason:
                losses[str(reason)] = losses.get(str(reason), 0) + 1
            else:
                spots.append(point[:2])
        results.append((np.sqrt(np.var(spots, axis=0).sum()), len(spots) / samples**2))
    return np.array(results).reshape(len(fields), len(wavelengths), 2), losses


def inputs(size):
    doublet = [(0.0, 12.5, 62.8, "crown"), (4.0, 12.5, -45.7, "flint"), (6.5, 11.8, -128.2, "air")]
    fields, samples = ([0.0], 6) if size == "small" else ([0.0, 1.0, 2.5, 4.0], 46)
    return doublet, 103.6, fields, [0.4861, 0.5876, 0.6563], samples
