"""Extended Kalman filters that track many constant-velocity tags in 3-D from their ranges to fixed beacons."""

import numpy as np

STYLE = "array"


def motion_model(dt, acceleration_noise):
    transition, noise = np.eye(6), np.zeros((6, 6))
    transition[:3, 3:] = dt * np.eye(3)
    noise[:3, :3] = dt**3 / 3 * np.eye(3)
    noise[:3, 3:] = noise[3:, :3] = dt**2 / 2 * np.eye(3)
    noise[3:, 3:] = dt * np.eye(3)
    return transition, acceleration_noise * noise


def update(x, p, beacon, measured, variance):
    offset = x[:, :3] - beacon
    predicted = np.linalg.norm(offset, axis=1)
    jacobian = np.zeros_like(x)
    jacobian[:, :3] = offset / predicted[:, None]
    cross = np.sum(p * jacobian[:, None, :], axis=2)
    spread = np.sum(jacobian * cross, axis=1) + variance
    gain = cross / spread[:, None]
    innovation = measured - predicted
    return x + gain * innovation[:, None], p - gain[:, :, None] * cross[:, None, :], innovation**2 / spread


def kernel(start, covariance, ranges, beacons, dt, acceleration_noise, variance):
    transition, noise = motion_model(dt, acceleration_noise)
    x, p = start, covariance
    misfit = np.zeros(len(x))
    for epoch in ranges:
        x = x @ transition.T
        p = transition @ p @ transition.T + noise
        for b in range(len(beacons)):
            x, p, surprise = update(x, p, beacons[b], epoch[b], variance)
            misfit += surprise
        p = (p + p.transpose(0, 2, 1)) / 2
    return x, p, misfit / (len(ranges) * len(beacons))


def inputs(size):
    tags, epochs = (13, 41) if size == "small" else (3001, 401)
    rng = np.random.default_rng(105)
    beacons = np.array([[-60, -55, -30], [65, -50, 35], [55, 60, -40], [-50, 65, 30], [5, -5, 80]], dtype=np.float64)
    position, velocity = rng.uniform(-15, 15, (tags, 3)), rng.normal(0, 0.3, (tags, 3))
    start = np.hstack([position + rng.normal(0, 1, (tags, 3)), np.zeros((tags, 3))])
    ranges = rng.normal(0, 0.2, (epochs, len(beacons), tags))
    for epoch in ranges:
        velocity += rng.normal(0, 0.03, (tags, 3))
        position += 0.05 * velocity
        epoch += np.linalg.norm(position - beacons[:, None, :], axis=2)
    return start, np.tile(np.eye(6), (tags, 1, 1)), ranges, beacons, 0.05, 0.02, 0.04
