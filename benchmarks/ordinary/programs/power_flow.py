"""Newton-Raphson AC power flow on a meshed transmission grid, with single line outages screened for low voltage."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import spsolve


class NotConverged(Exception):
    pass


def admittance(n, lines):
    rows, cols, values = [], [], []
    for i, j, impedance, charging in lines:
        y = 1 / impedance
        rows += [i, j, i, j]
        cols += [i, j, j, i]
        values += [y + 0.5j * charging, y + 0.5j * charging, -y, -y]
    return sp.coo_matrix((values, (rows, cols)), shape=(n, n)).tocsr()


def solve(ybus, injection, pq, start, tol=1e-8, max_iter=10):
    """Bus 0 is the slack; the buses outside `pq` hold their voltage magnitude."""
    magnitude, angle = np.abs(start), np.angle(start)
    free = np.arange(1, len(start))
    for _ in range(max_iter):
        v = magnitude * np.exp(1j * angle)
        current = ybus @ v
        mismatch = v * current.conj() - injection
        f = np.r_[mismatch[free].real, mismatch[pq].imag]
        if np.abs(f).max() < tol:
            return v
        dv, di, unit = sp.diags(v), sp.diags(current), sp.diags(v / magnitude)
        by_angle = (1j * dv @ (di - ybus @ dv).conj()).tocsr()
        by_size = (dv @ (ybus @ unit).conj() + di.conj() @ unit).tocsr()
        jacobian = sp.bmat(
            [
                [by_angle[free][:, free].real, by_size[free][:, pq].real],
                [by_angle[pq][:, free].imag, by_size[pq][:, pq].imag],
            ],
            format="csc",
        )
        step = spsolve(jacobian, -f)
        angle[free] += step[: len(free)]
        magnitude[pq] += step[len(free) :]
    raise NotConverged(f"no solution in {max_iter} iterations")


def kernel(lines, injection, generators, outages):
    n = len(injection)
    pq = np.setdiff1d(np.arange(n), generators)
    base = solve(admittance(n, lines), injection, pq, np.ones(n, dtype=complex))
    ranking, collapsed = [], []
    for k in outages:
        try:
            v = solve(admittance(n, lines[:k] + lines[k + 1 :]), injection, pq, base)
        except NotConverged:
            collapsed.append(k)
            continue
        ranking.append((float(np.max(abs(base) - abs(v))), k))
    return np.abs(base), sorted(ranking, reverse=True)[:5], collapsed


def inputs(size):
    rng = np.random.default_rng(14)
    n, cases = (10, 2) if size == "small" else (120, 45)
    pairs = [(i, (i + 1) % n) for i in range(n)] + [(i, (i + 7) % n) for i in range(0, n, 2)]
    lines = [(i, j, complex(0.2, 1) * rng.uniform(0.04, 0.12), 0.02) for i, j in pairs]
    injection = -rng.uniform(0.1, 0.4, n) * (1 + 0.3j)
    generators = np.arange(0, n, 5)
    injection[generators] = 1.0
    return lines, injection, generators, range(cases)
