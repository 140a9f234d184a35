"""The magnetic field of a set of stellarator coils, each a closed polygon of wire, by the Biot-Savart law."""

import numpy as np

STYLE = "array"

MU0 = 4e-7 * np.pi


def segment_field(start, end, points):
    """The field of a straight wire that carries one ampere."""
    a, b = points - start, points - end
    la, lb = np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1)
    factor = (la + lb) / (la * lb * (la * lb + np.sum(a * b, axis=1)))
    return MU0 / (4 * np.pi) * factor[:, None] * np.cross(a, b)


def kernel(coils, currents, points):
    field = np.zeros_like(points)
    for coil, current in zip(coils, currents):
        for start, end in zip(coil, np.roll(coil, -1, axis=0)):
            field += current * segment_field(start, end, points)
    strength = np.linalg.norm(field, axis=1)
    return field, (strength.max() - strength.min()) / (strength.max() + strength.min())


def torus(minor, theta, phi):
    radius = 5.5 + minor * np.cos(theta)
    return np.stack([radius * np.cos(phi), radius * np.sin(phi), minor * np.sin(theta)], axis=-1)


def inputs(size):
    count, vertices, probes = (7, 19, 157) if size == "small" else (35, 97, 11_213)
    rng = np.random.default_rng(402)
    theta = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    phi = np.linspace(0, 2 * np.pi, count, endpoint=False)[:, None]
    coils = torus(1.4 + 0.2 * np.cos(2 * theta - 5 * phi), theta, phi + 0.04 * np.sin(3 * theta + 5 * phi))
    points = torus(rng.uniform(0, 0.7, probes), rng.uniform(0, 2 * np.pi, probes), rng.uniform(0, 2 * np.pi, probes))
    return coils, rng.uniform(1.2e6, 1.6e6, count), points
