"""Joint torques of a serial robot arm along a sampled trajectory, by the recursive Newton-Euler method."""

import numpy as np

STYLE = "array"


def to_child(v, angle, twist):
    y = np.cos(twist) * v[:, 1] + np.sin(twist) * v[:, 2]
    z = np.cos(twist) * v[:, 2] - np.sin(twist) * v[:, 1]
    c, s = np.cos(angle), np.sin(angle)
    return np.stack((c * v[:, 0] + s * y, c * y - s * v[:, 0], z), axis=1)


def to_parent(v, angle, twist):
    c, s = np.cos(angle), np.sin(angle)
    x, y = c * v[:, 0] - s * v[:, 1], s * v[:, 0] + c * v[:, 1]
    ct, st = np.cos(twist), np.sin(twist)
    return np.stack((x, ct * y - st * v[:, 2], st * y + ct * v[:, 2]), axis=1)


def point_acceleration(linear, omega, alpha, point):
    return linear + np.cross(alpha, point) + np.cross(omega, np.cross(omega, point))


def kernel(q, speed, acceleration, twist, origin, mass, centre, inertia, gravity):
    samples, joints = q.shape
    axis = np.array([0.0, 0.0, 1.0])
    omega, alpha = np.zeros((samples, 3)), np.zeros((samples, 3))
    linear = np.zeros((samples, 3)) + gravity * axis
    forces, moments = np.empty((joints, samples, 3)), np.empty((joints, samples, 3))
    for j in range(joints):
        linear = to_child(point_acceleration(linear, omega, alpha, origin[j]), q[:, j], twist[j])
        carried, spin = to_child(omega, q[:, j], twist[j]), speed[:, j, None] * axis
        alpha = to_child(alpha, q[:, j], twist[j]) + np.cross(carried, spin) + acceleration[:, j, None] * axis
        omega = carried + spin
        forces[j] = mass[j] * point_acceleration(linear, omega, alpha, centre[j])
        moments[j] = alpha * inertia[j] + np.cross(omega, omega * inertia[j]) + np.cross(centre[j], forces[j])
    for j in range(joints - 1, 0, -1):
        force = to_parent(forces[j], q[:, j], twist[j])
        forces[j - 1] += force
        moments[j - 1] += to_parent(moments[j], q[:, j], twist[j]) + np.cross(origin[j], force)
    return moments[:, :, 2].T.copy()


def inputs(size):
    samples, joints = (211, 6) if size == "small" else (550_007, 7)
    rng = np.random.default_rng(302)
    reach, rate = rng.uniform(0.5, 2.5, joints), rng.uniform(0.4, 2.0, joints)
    phase = np.linspace(0, 400, samples)[:, None] * rate + rng.uniform(0, 6, joints)
    q = reach * np.sin(phase)
    twist, mass = rng.uniform(-1.6, 1.6, joints), np.linspace(6.0, 0.8, joints)
    origin, centre = rng.uniform(-0.3, 0.3, (joints, 3)), rng.uniform(-0.1, 0.1, (joints, 3))
    inertia = mass[:, None] * rng.uniform(0.005, 0.01, (joints, 3))
    return q, reach * rate * np.cos(phase), -(rate**2) * q, twist, origin, mass, centre, inertia, 9.81
