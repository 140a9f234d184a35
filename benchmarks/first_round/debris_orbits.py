"""A cloud of debris in low Earth orbit under J2 gravity and atmospheric drag, by fourth-order Runge-Kutta."""

import numpy as np

STYLE = "array"
MU, RADIUS, J2, SPIN = 398600.4418, 6378.137, 1.08263e-3, 7.292115e-5  # kilometres and seconds
DENSITY, BASE_ALTITUDE, SCALE_HEIGHT = 3.7e-9, 400.0, 58.5


def acceleration(position, velocity, ballistic):
    x, y, z = position[:, 0], position[:, 1], position[:, 2]
    r = np.sqrt(np.sum(position**2, axis=1))
    polar = 5 * (z / r) ** 2
    gravity = -MU * position / r[:, None] ** 3
    bulge = np.stack((x * (polar - 1), y * (polar - 1), z * (polar - 3)), axis=1)
    oblateness = (1.5 * J2 * MU * RADIUS**2 / r**5)[:, None] * bulge
    relative = velocity - SPIN * np.stack((-y, x, np.zeros_like(z)), axis=1)
    speed = np.sqrt(np.sum(relative**2, axis=1))
    density = DENSITY * np.exp(-(r - RADIUS - BASE_ALTITUDE) / SCALE_HEIGHT)
    return gravity + oblateness - (0.5 * density * ballistic * speed)[:, None] * relative


def kernel(position, velocity, ballistic, dt, steps):
    lowest = np.full(len(position), np.inf)
    for _ in range(steps):
        a1 = acceleration(position, velocity, ballistic)
        v2 = velocity + 0.5 * dt * a1
        a2 = acceleration(position + 0.5 * dt * velocity, v2, ballistic)
        v3 = velocity + 0.5 * dt * a2
        a3 = acceleration(position + 0.5 * dt * v2, v3, ballistic)
        v4 = velocity + dt * a3
        a4 = acceleration(position + dt * v3, v4, ballistic)
        position += dt / 6 * (velocity + 2 * v2 + 2 * v3 + v4)
        velocity += dt / 6 * (a1 + 2 * a2 + 2 * a3 + a4)
        lowest = np.minimum(lowest, np.sqrt(np.sum(position**2, axis=1)) - RADIUS)
    return lowest


def inputs(size):
    n, steps = (37, 45) if size == "small" else (11003, 371)
    rng = np.random.default_rng(103)
    up = rng.standard_normal((n, 3))
    along = np.cross(up, rng.standard_normal((n, 3)))
    r = RADIUS + rng.uniform(350, 900, (n, 1))
    speed = np.sqrt(MU / r) * rng.uniform(0.999, 1.02, (n, 1))
    position = r * up / np.linalg.norm(up, axis=1, keepdims=True)
    velocity = speed * along / np.linalg.norm(along, axis=1, keepdims=True)
    return position, velocity, rng.uniform(0.005, 0.2, n), 20.0, steps
