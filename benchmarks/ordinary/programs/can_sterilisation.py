"""Retort times that give canned puree a safe botulinum cook, from the conduction series, and the thiamine left."""

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy import special


def bessel_zeros(count):
    x = (np.arange(1, count + 1) - 0.25) * np.pi
    for _ in range(6):
        x += special.j0(x) / special.j1(x)
    return x


def unaccomplished(r, z, t, can, terms=25):
    """The fraction of a step in wall temperature still to arrive, on the grid r by z by t (minutes)."""
    radius, half_height, diffusivity = can
    lam, mu = bessel_zeros(terms), (np.arange(terms) + 0.5) * np.pi
    age = 60 * diffusivity * np.maximum(t, 0)
    radial = 2 * special.j0(np.outer(r, lam)) / (lam * special.j1(lam))
    axial = 2 * (-1) ** np.arange(terms) * np.cos(np.outer(z, mu)) / mu
    cylinder = radial @ np.exp(-np.outer(lam**2, age) / radius**2)
    slab = axial @ np.exp(-np.outer(mu**2, age) / half_height**2)
    return np.where(t > 0, np.einsum("it,jt->ijt", cylinder, slab), 1.0)


def cook_value(r, z, can, retort, hold, reference, z_value, steps, initial=70.0, water=20.0):
    t = np.linspace(0, hold + 60, steps)
    heating, cooling = (1 - unaccomplished(r, z, t - start, can) for start in (0, hold))
    temperature = initial + (retort - initial) * heating + (water - retort) * cooling
    return np.trapezoid(10 ** ((temperature - reference) / z_value), t)


def solve_increasing(f, lo, hi, tolerance):
    assert f(lo) < 0 < f(hi), "the target is out of reach"
    while hi - lo > tolerance:
        middle = (lo + hi) / 2
        lo, hi = (middle, hi) if f(middle) < 0 else (lo, middle)
    return hi


def kernel(cans, retorts, target, steps, order):
    nodes, weights = leggauss(order)
    nodes, weights = (nodes + 1) / 2, weights / 2
    volume = np.outer(2 * nodes * weights, weights)
    holds, retained = np.empty((2, len(cans), len(retorts)))
    for i, (name, can) in enumerate(cans.items()):
        for j, retort in enumerate(retorts):

            def excess(hold):
                return cook_value([0.0], [0.0], can, retort, hold, 121.1, 10.0, steps).item() - target

            holds[i, j] = solve_increasing(excess, 2, 400, 0.05)
            loss = cook_value(nodes, nodes, can, retort, holds[i, j], 121.1, 26.0, steps) / 160
            retained[i, j] = np.sum(volume * 10**-loss)
        best = np.argmax(retained[i])
        print(f"{name:>8}: {holds[i, best]:5.1f} min at {retorts[best]:g} C keeps {retained[i, best]:.1%}")
    return holds, retained


def inputs(size):
    cans = {"picnic": (0.033, 0.049, 1.6e-7), "tuna": (0.042, 0.021, 1.5e-7), "A2.5": (0.05, 0.058, 1.6e-7)}
    if size == "small":
        return {"tuna": cans["tuna"]}, np.array([118.0, 124.0]), 6.0, 60, 4
    return cans, np.arange(112.0, 133.0, 1.5), 6.0, 400, 12
