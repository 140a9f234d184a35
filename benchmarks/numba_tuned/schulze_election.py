"""Ballots transposed in cache-sized chunks and counted in 16-bit lanes; widest paths in place, in 32-bit integers."""

import numpy as np
from numba import get_num_threads, njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
CHUNK = 512


@njit(**OPTIONS)
def tally(ballots, prefer):
    voters, n = ballots.shape
    places = np.zeros((n, CHUNK), ballots.dtype)
    for first in range(0, voters, CHUNK):
        part = ballots[first : first + CHUNK]
        for c in range(n):
            for v in range(len(part)):
                places[c, v] = part[v, c]
            places[c, len(part) :] = 0
        width = (len(part) + 63) // 64 * 64
        for a in range(n):
            for b in range(a):
                above, below = np.int16(0), np.int16(0)
                for v in range(width):
                    above = np.int16(above + (places[a, v] < places[b, v]))
                    below = np.int16(below + (places[b, v] < places[a, v]))
                prefer[a, b] += above
                prefer[b, a] += below


@njit(**OPTIONS)
def widest(prefer):
    n = len(prefer)
    width = (n + 31) // 32 * 32
    paths = np.zeros((n, width), np.int32)
    for a in range(n):
        for b in range(n):
            paths[a, b] = prefer[a, b] if prefer[a, b] > prefer[b, a] else 0
    for via in range(n):
        onward = paths[via].copy()
        for a in range(n):
            reach = paths[a, via]
            if reach > 0:
                for b in range(width):
                    paths[a, b] = max(paths[a, b], min(reach, onward[b]))
    strength, wins = np.empty((n, n), np.int64), np.zeros(n, np.int64)
    for a in range(n):
        for b in range(n):
            strength[a, b] = paths[a, b]
            wins[a] += paths[a, b] > paths[b, a]
        strength[a, a] = 0
    return strength, wins, np.argmax(wins)


@njit(parallel=True, **OPTIONS)
def kernel(ballots):
    voters, n = ballots.shape
    threads = get_num_threads()
    prefer = np.zeros((threads, n, n), np.int32)
    share = (voters + threads - 1) // threads
    for t in prange(threads):
        tally(ballots[t * share : (t + 1) * share], prefer[t])
    for a in prange(n):
        for t in range(1, threads):
            for b in range(n):
                prefer[0, a, b] += prefer[t, a, b]
    return widest(prefer[0])
