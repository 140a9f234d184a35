"""Drawdown around a pumped well in a patchy confined aquifer, by implicit finite volumes, compared with Theis."""

import numpy as np
from scipy import sparse
from scipy.special import exp1


def conductance_matrix(transmissivity):
    ny, nx = transmissivity.shape
    rows, columns, values = [], [], []
    for i in range(ny):
        for j in range(nx):
            here, total = transmissivity[i, j], 0.0
            for p, q in ((i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)):
                if 0 <= p < ny and 0 <= q < nx:
                    link = 2 / (1 / here + 1 / transmissivity[p, q])
                    rows.append(i * nx + j)
                    columns.append(p * nx + q)
                    values.append(-link)
                    total += link
                elif q < 0:  # a river holds the head along the west side
                    total += 2 * here
            rows.append(i * nx + j)
            columns.append(i * nx + j)
            values.append(total)
    return sparse.csr_matrix((values, (rows, columns)), shape=(nx * ny, nx * ny))


def conjugate_gradients(matrix, shift, b, x, tolerance=1e-12):
    diagonal = matrix.diagonal() + shift
    r = b - matrix @ x - shift * x
    p = z = r / diagonal
    rz, limit = r @ z, tolerance * np.linalg.norm(b)
    while np.linalg.norm(r) > limit:
        ap = matrix @ p + shift * p
        alpha = rz / (p @ ap)
        x = x + alpha * p
        r -= alpha * ap
        z = r / diagonal
        rz, previous = r @ z, rz
        p = z + rz / previous * p
    return x


def kernel(transmissivity, storativity, dx, rate, times, offsets):
    matrix = conductance_matrix(transmissivity)
    ny, nx = transmissivity.shape
    well = ny // 2 * nx + nx // 2
    drawdown = np.zeros(nx * ny)
    observed = []
    for dt in np.diff(times, prepend=0.0):
        storage = storativity * dx**2 / dt
        source = storage * drawdown
        source[well] += rate
        drawdown = conjugate_gradients(matrix, storage, source, drawdown)
        observed.append([drawdown[well + k] for k in offsets])
    effective = np.exp(np.log(transmissivity).mean())
    u = (dx * np.array(offsets)) ** 2 * storativity / (4 * effective * times[:, None])
    theis = rate / (4 * np.pi * effective) * exp1(u)
    return np.array(observed), np.sqrt(np.mean((observed - theis) ** 2, axis=0))


def inputs(size):
    n, steps = (10, 4) if size == "small" else (100, 30)
    patches = np.random.default_rng(17).lognormal(np.log(2e-3), 0.7, (n // 5, n // 5))
    return np.kron(patches, np.ones((5, 5))), 2e-4, 20.0, 0.01, np.geomspace(10, 1e5, steps), [1, 2, 4]
