"""Incomes in parallel, debts in vector lanes; four choices are compared as fractions and share one division."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}


@njit(inline="always", **OPTIONS)
def better(cash, raised0, expected0, raised1, expected1):
    c0, c1 = max(cash + raised0, 1e-6), max(cash + raised1, 1e-6)
    return max((expected0 * c0 - 1) * c1, (expected1 * c1 - 1) * c0), c0 * c1


@njit(**OPTIONS)
def maximise(cash, raised, expected, best):
    last = len(raised) - 1
    best[:] = -1e300
    for j in range(0, last + 1, 4):
        j1, j2, j3 = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        r0, r1, r2, r3 = raised[j], raised[j1], raised[j2], raised[j3]
        e0, e1, e2, e3 = expected[j], expected[j1], expected[j2], expected[j3]
        for b in range(len(cash)):
            top0, under0 = better(cash[b], r0, e0, r1, e1)
            top1, under1 = better(cash[b], r2, e2, r3, e3)
            best[b] = max(best[b], max(top0 * under1, top1 * under0) / (under0 * under1))


@njit(**OPTIONS)
def choose(cash, raised, expected, best, policy):
    best[:] = -1e300
    for j in range(len(raised)):
        r, e = raised[j], expected[j]
        for b in range(len(policy)):
            objective = e - 1 / max(cash[b] + r, 1e-6)
            policy[b] = j if objective > best[b] else policy[b]
            best[b] = max(best[b], objective)


@njit(**OPTIONS)
def average(chances, table, scale, out):
    out[:] = 0.0
    for z in range(len(chances)):
        weight = scale * chances[z]
        for b in range(len(out)):
            out[b] += weight * table[z, b]


@njit(**OPTIONS)
def state(y, cash, chances, debt, flow, beta, rate, reentry, shock, old, new, policy, final):
    value, repaid, excluded = old
    points = len(debt)
    expected, raised, best = np.empty(points), np.empty(points), np.empty(len(cash))
    average(chances, value, beta, expected)
    average(chances, repaid, 1 / (1 + rate), raised)
    raised *= debt
    out = flow + reentry * expected[0]
    for z in range(len(chances)):
        out += (1 - reentry) * beta * chances[z] * excluded[z]
    if final:
        choose(cash, raised, expected, best, policy)
    else:
        maximise(cash, raised, expected, best)
    new[2][y] = out
    for b in range(points):
        odds = np.exp(-abs(best[b] - out) / shock)
        new[0][y, b] = max(best[b], out) + shock * np.log(1 + odds)
        new[1][y, b] = (1.0 if best[b] > out else odds) / (1 + odds)


@njit(parallel=True, **OPTIONS)
def sweep(cash, transition, debt, flow, beta, rate, reentry, shock, old, new, policy, final):
    v0, r0, e0 = old
    v1, r1, e1 = new
    for y in prange(len(cash)):
        before, after = (v0, r0, e0), (v1, r1, e1)
        state(y, cash[y], transition[y], debt, flow[y], beta, rate, reentry, shock, before, after, policy[y], final)


def kernel(income, transition, debt, beta, rate, reentry, shock, iterations):
    shape = len(income), len(debt)
    flow = -1 / np.maximum(np.minimum(income, 0.97 * income.mean()), 1e-6)
    cash = income[:, None] - np.pad(debt, (0, -len(debt) % 16))
    old, new = ((np.zeros(shape), np.ones(shape), np.zeros(len(income))) for _ in range(2))
    policy = np.zeros(shape, np.int64)
    for i in range(iterations):
        sweep(cash, transition, debt, flow, beta, rate, reentry, shock, old, new, policy, i == iterations - 1)
        old, new = new, old
    return old[0], transition @ old[1] / (1 + rate), policy
