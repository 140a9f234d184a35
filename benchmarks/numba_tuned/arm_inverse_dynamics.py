"""Blocks of samples in parallel, one sample to a vector lane; vectors in registers; one polynomial sincos a joint."""

import math

import numpy as np
from numba import get_num_threads, njit, prange
from numba.core.compiler import Compiler

OPTIONS = {"fastmath": True, "error_model": "numpy"}
SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(9, -1, -1))
COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(9, -1, -1))
W = 32


class Restrict(Compiler):
    """Promises LLVM that a function's array arguments do not overlap."""

    def define_pipelines(self):
        self.state.flags.noalias = True
        return super().define_pipelines()


leaf = njit(pipeline_class=Restrict, _nrt=False, **OPTIONS)


@njit(inline="always", **OPTIONS)
def sincos(x):
    turns = np.rint(x * (0.5 / np.pi))
    h = 0.5 * x - turns * np.pi
    u = h * h
    s, c = SINE[0], COSINE[0]
    for n in range(1, 10):
        s, c = s * u + SINE[n], c * u + COSINE[n]
    s *= h
    return 2 * s * c, 1 - 2 * s * s


@njit(**OPTIONS)
def load(f, k):
    return f[k], f[k + W], f[k + 2 * W]


@njit(**OPTIONS)
def store(f, k, v):
    f[k], f[k + W], f[k + 2 * W] = v


@njit(**OPTIONS)
def add(a, b):
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@njit(**OPTIONS)
def times(a, b):
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@njit(**OPTIONS)
def cross(a, b):
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@njit(**OPTIONS)
def to_child(v, s, c, st, ct):
    y = ct * v[1] + st * v[2]
    return c * v[0] + s * y, c * y - s * v[0], ct * v[2] - st * v[1]


@njit(**OPTIONS)
def to_parent(v, s, c, st, ct):
    y = s * v[0] + c * v[1]
    return c * v[0] - s * v[1], ct * y - st * v[2], st * y + ct * v[2]


@njit(**OPTIONS)
def point_acceleration(linear, omega, alpha, point):
    return add(add(linear, cross(alpha, point)), cross(omega, cross(omega, point)))


@leaf
def outward(link, state, st, ct, m, p, g, tensor):
    for k in range(W):
        link[k], link[k + W] = sincos(link[k])
    for k in range(W):
        s, c, rate = load(link, k)
        omega, alpha = load(state, k), load(state, k + 3 * W)
        linear = to_child(point_acceleration(load(state, k + 6 * W), omega, alpha, p), s, c, st, ct)
        x, y, z = to_child(omega, s, c, st, ct)
        alpha = add(to_child(alpha, s, c, st, ct), (y * rate, -x * rate, link[k + 3 * W]))
        omega = x, y, z + rate
        force = times((m, m, m), point_acceleration(linear, omega, alpha, g))
        moment = add(add(times(alpha, tensor), cross(omega, times(omega, tensor))), cross(g, force))
        store(state, k, omega)
        store(state, k + 3 * W, alpha)
        store(state, k + 6 * W, linear)
        store(link, k + 4 * W, force)
        store(link, k + 7 * W, moment)


@leaf
def inward(link, state, st, ct, p):
    for k in range(W):
        s, c = link[k], link[k + W]
        force = to_parent(add(load(link, k + 4 * W), load(state, k)), s, c, st, ct)
        moment = add(load(link, k + 7 * W), load(state, k + 3 * W))
        link[k + 9 * W] = moment[2]
        store(state, k, force)
        store(state, k + 3 * W, add(to_parent(moment, s, c, st, ct), cross(p, force)))


@njit(**OPTIONS)
def sweep(q, speed, acceleration, twist, origin, mass, centre, inertia, gravity, torque):
    samples, joints = q.shape
    sines, cosines = np.sin(twist), np.cos(twist)
    # Rows of a link: sine, cosine, speed, acceleration, force (3), moment (3). Rows of the state: three vectors.
    links, state = np.zeros((joints, 10 * W)), np.empty(9 * W)
    for first in range(0, samples, W):
        count = min(W, samples - first)
        qs, vs, accs, out = q[first:], speed[first:], acceleration[first:], torque[first:]
        for k in range(count):
            for j in range(joints):
                links[j, k], links[j, k + 2 * W], links[j, k + 3 * W] = qs[k, j], vs[k, j], accs[k, j]
        for k in range(9 * W):
            state[k] = gravity if k >= 8 * W else 0.0
        for j in range(joints):
            link, st, ct, m = links[j], sines[j], cosines[j], mass[j]
            p, g = (origin[j, 0], origin[j, 1], origin[j, 2]), (centre[j, 0], centre[j, 1], centre[j, 2])
            tensor = inertia[j, 0], inertia[j, 1], inertia[j, 2]
            outward(link, state, st, ct, m, p, g, tensor)
        for k in range(6 * W):
            state[k] = 0.0
        for j in range(joints - 1, -1, -1):
            link, st, ct = links[j], sines[j], cosines[j]
            p = origin[j, 0], origin[j, 1], origin[j, 2]
            inward(link, state, st, ct, p)
        for k in range(count):
            for j in range(joints):
                out[k, j] = links[j, k + 9 * W]


@njit(parallel=True, **OPTIONS)
def run(q, speed, acceleration, twist, origin, mass, centre, inertia, gravity, torque):
    threads = get_num_threads()
    for t in prange(threads):
        a, b = len(q) * t // threads, len(q) * (t + 1) // threads
        sweep(q[a:b], speed[a:b], acceleration[a:b], twist, origin, mass, centre, inertia, gravity, torque[a:b])


def kernel(q, speed, acceleration, twist, origin, mass, centre, inertia, gravity):
    torque = np.empty(q.shape)
    run(q, speed, acceleration, twist, origin, mass, centre, inertia, gravity, torque)
    return torque
