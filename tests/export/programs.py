"""Functions to export. Prong is never imported here."""

import collections

import numpy as np

WEIGHTS = np.linspace(0, 1, 40)[::-2]
SETTINGS = {"scale": 2.5}
TOTALS = np.zeros(3)
Summary = collections.namedtuple("Summary", "middle ranks")


class Unstable(ArithmeticError):
    pass


def relax(u, v, steps=2, mode="edge"):
    """Average the neighbours. /* Not a comment. */"""
    total = 0
    for step in range(steps):
        v[1:] = 0.5 * (u[1:] + u[:-1]) * SETTINGS["scale"] + WEIGHTS[step]
        u, v = v, u
        total += u[0, 0]
    if total > 1e6:
        raise Unstable(f"{total} after {steps} steps: 100% {mode}")
    return u, v[::2, 0], total, np.exp(u)


def summary(a, b, z):
    rows = [np.sort(a[k] @ b) for k in range(len(a)) if k != 1]
    if len(rows) == 0:
        return None
    return Summary(np.median(rows[-1]) * z, np.argsort(b[0], kind="stable"))


def tally(a):
    TOTALS[0] += a.sum()


def spectrum(a):
    b = a * 2
    return np.fft.rfft(b)


def chatty(a):
    print(a[0])


def noisy(a):
    return a + np.random.random()


def table(a):
    b = a + 1
    return {"b": b}
