"""Peak tables for liquid chromatograms: a clipped baseline, then tailing Gaussians fitted by Levenberg-Marquardt."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import erfc


def tailing_peak(t, area, centre, sigma, tau):
    x = t - centre
    return area / (2 * tau) * np.exp(0.5 * (sigma / tau) ** 2 - x / tau) * erfc((sigma / tau - x / sigma) / np.sqrt(2))


def baseline(signal, reach):
    floor = signal.copy()
    for k in range(reach, 0, -1):
        floor[k:-k] = np.minimum(floor[k:-k], (floor[: -2 * k] + floor[2 * k :]) / 2)
    return floor


def model(t, parameters):
    return np.sum([tailing_peak(t, *row) for row in np.exp(parameters).reshape(-1, 4)], axis=0)


def fit(t, y, guess, iterations=8, h=1e-4):
    p, damping = np.log(guess).ravel(), 0.1
    residual = y - model(t, p)
    for _ in range(iterations):
        jacobian = np.array([model(t, p + step) - model(t, p - step) for step in h * np.identity(p.size)]) / (2 * h)
        normal = jacobian @ jacobian.T
        trial = p + cho_solve(cho_factor(normal + damping * np.diag(np.diag(normal))), jacobian @ residual)
        new = y - model(t, trial)
        gain = 1 - (new @ new) / (residual @ residual)
        if abs(gain) < 1e-5:
            break
        if gain > 0:
            p, residual, damping = trial, new, damping / 5
        else:
            damping *= 10
    return np.exp(p).reshape(-1, 4)


def kernel(t, runs, compounds):
    dt, tables, lines = t[1] - t[0], [], []
    for number, signal in enumerate(runs, start=1):
        smooth = np.convolve(np.pad(signal, 2, mode="edge"), np.array([1, 4, 6, 4, 1]) / 16, mode="valid")
        floor = baseline(smooth, int(0.7 / dt))
        y = smooth - floor
        tops = [i for i in range(1, len(y) - 1) if y[i] > 8 and y[i - 1] < y[i] >= y[i + 1]]
        table = fit(t, signal - floor, [(0.2 * y[i], t[i] - 0.04, 0.06, 0.07) for i in tops])
        for area, centre, *_ in table:
            name = min(compounds, key=lambda c: abs(compounds[c] - centre))
            lines.append(f"{number:3d} {name:12s}{centre:6.2f}{100 * area / table[:, 0].sum():6.1f}")
        tables.append(table)
    return np.vstack(tables), lines


def inputs(size):
    count, points, n = (1, 250, 2) if size == "small" else (14, 600, 5)
    rng = np.random.default_rng(20)
    t = np.linspace(0, 8, points)
    names = ["uracil", "theobromine", "theophylline", "caffeine", "benzoate"]
    compounds = dict(zip(names[:n], [1.3, 2.9, 3.35, 5.1, 6.4]))
    peaks = [[(rng.uniform(8, 30), rng.normal(c, 0.02), 0.05, 0.08) for c in compounds.values()] for _ in range(count)]
    runs = np.array([model(t, np.log(rows)) for rows in peaks]) + 3 + 0.6 * t + rng.normal(0, 0.05, (count, points))
    return t, runs, compounds
