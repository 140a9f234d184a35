"""Each thread groups its games by white player once; a sweep then has one gather and one private scatter a game."""

import numpy as np
from numba import get_num_threads, njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
PRIOR_GAMES = 2.0


@njit(**OPTIONS)
def group(white, black, result, start, opponent, points):
    """Points and expectations both leave out the one point a game that black starts from."""
    as_black = np.zeros(len(points))
    for g in range(len(white)):
        start[white[g] + 1] += 1
        points[white[g]] += result[g]
        points[black[g]] -= result[g]
        as_black[black[g]] += 1
    for p in range(len(points)):
        start[p + 1] += start[p]
    cursor = start.copy()
    for g in range(len(white)):
        opponent[cursor[white[g]]] = black[g]
        cursor[white[g]] += 1
    return as_black


@njit(**OPTIONS)
def sweep(start, opponent, strength, advantage, due):
    due[:] = 0.0
    total = 0.0
    for p in range(len(strength)):
        attack, own = advantage * strength[p], 0.0
        for g in range(np.uint64(start[p]), np.uint64(start[p + 1])):
            q = opponent[g]
            expected = attack / (attack + strength[q])
            own += expected
            due[q] -= expected
        due[p] += own
        total += own
    return total


@njit(**OPTIONS)
def update(strength, points, as_black, due):
    total = as_black + PRIOR_GAMES * strength / (strength + 1)
    for t in range(len(due)):
        for p in range(len(strength)):
            total[p] += due[t, p]
    for p in range(len(strength)):
        strength[p] *= points[p] / total[p]


@njit(parallel=True, **OPTIONS)
def fit(white, black, result, players, sweeps, threads):
    games = len(white)
    start, opponent = np.zeros((threads, players + 1), np.uint32), np.empty(games, np.uint32)
    due, counts = np.zeros((threads, players)), np.empty((threads, players))
    for t in prange(threads):
        a, b = t * games // threads, (t + 1) * games // threads
        counts[t] = group(white[a:b], black[a:b], result[a:b], start[t], opponent[a:b], due[t])
    as_black = counts.sum(axis=0)
    points = due.sum(axis=0) + as_black + PRIOR_GAMES / 2
    strength, advantage, scored = np.ones(players), 1.0, result.sum()
    for _ in range(sweeps):
        expected = 0.0
        for t in prange(threads):
            expected += sweep(start[t], opponent[t * games // threads :], strength, advantage, due[t])
        update(strength, points, as_black, due)
        advantage *= np.sqrt(scored / expected)
    return 1500 + 400 * np.log10(strength), 400 * np.log10(advantage)


def kernel(white, black, result, players, sweeps):
    return fit(white, black, result, players, sweeps, get_num_threads())
