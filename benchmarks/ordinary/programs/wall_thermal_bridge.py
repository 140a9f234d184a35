"""Heat loss through a wall with a balcony slab, by finite volumes and conjugate gradients, and the risk of mould."""

import numpy as np
from scipy import sparse


def conjugate_gradients(matrix, rhs, diagonal, tolerance=1e-11):
    x = np.zeros_like(rhs)
    r = rhs.copy()
    p = z = r / diagonal
    rz = r @ z
    for _ in range(10 * len(rhs)):
        q = matrix @ p
        alpha = rz / (p @ q)
        x += alpha * p
        r -= alpha * q
        if np.linalg.norm(r) < tolerance * np.linalg.norm(rhs):
            return x
        z = r / diagonal
        rz, previous = r @ z, rz
        p = z + rz / previous * p
    raise RuntimeError("the temperatures did not converge")


def dew_point(t, humidity):
    g = np.log(humidity) + 17.62 * t / (243.12 + t)
    return 243.12 * g / (17.62 - g)


def kernel(designs, inside, outside, humidity):
    losses, coldest, verdicts = [], [], []
    for name, matrix, diagonal, inner, outer in designs:
        rhs = np.zeros((len(inner), len(diagonal) // len(inner)))
        rhs[:, 0], rhs[:, -1] = inner * inside, outer * outside
        t = conjugate_gradients(matrix, rhs.ravel(), diagonal).reshape(rhs.shape)
        flow = inner * (inside - t[:, 0])
        surface = inside - 0.13 * flow * len(inner)
        losses.append((flow.sum() - flow[0] * len(flow)) / (inside - outside))
        coldest.append(surface.min())
        verdicts.append(f"{name}: {'mould' if surface.min() < dew_point(inside, humidity / 0.8) else 'dry'}")
    return np.array(losses), np.array(coldest), verdicts


def inputs(size):
    rows = 20 if size == "small" else 240
    columns, h = 2 * rows // 5, 1 / rows
    ids = np.arange(rows * columns).reshape(rows, columns)
    a, b = np.r_[ids[:, :-1].ravel(), ids[:-1].ravel()], np.r_[ids[:, 1:].ravel(), ids[1:].ravel()]
    designs = []
    for name, joint in [("concrete", 2.3), ("lightweight", 0.7), ("steel ties", 0.25), ("thermal break", 0.08)]:
        k = np.full(ids.shape, 0.8)
        k[:, columns // 2 : -columns // 8] = 0.035
        k[2 * rows // 5 : 3 * rows // 5] = np.where(k[0] < 0.1, joint, 2.3)
        inner, outer = h / (0.13 + h / (2 * k[:, 0])), h / (0.04 + h / (2 * k[:, -1]))
        links = sparse.coo_matrix((2 / (1 / k.flat[a] + 1 / k.flat[b]), (a, b)), shape=(k.size, k.size))
        diagonal = np.asarray((links + links.T).sum(axis=1)).ravel()
        diagonal[ids[:, 0]] += inner
        diagonal[ids[:, -1]] += outer
        designs.append((name, (sparse.diags(diagonal) - links - links.T).tocsr(), diagonal, inner, outer))
    return designs, 20.0, -8.0, 0.55
