"""Birds grouped by ringing year, one to a vector lane; exponentials factorised; rescaling only every 16 years."""

import numpy as np
from numba import get_num_threads, njit, prange
from numba.core.compiler import Compiler

OPTIONS = {"fastmath": True, "error_model": "numpy"}
W = 64


class Restrict(Compiler):
    """Promises LLVM that a function's array arguments do not overlap."""

    def define_pipelines(self):
        self.state.flags.noalias = True
        return super().define_pipelines()


leaf = njit(pipeline_class=Restrict, _nrt=False, **OPTIONS)


@leaf
def survive(alive, dead, frailty, odds):
    for k in range(W):
        risk = odds * frailty[k]
        survivors = alive[k] / (1 + risk)
        dead[k] += survivors * risk
        alive[k] = survivors


@leaf
def move(alive, p, q, u, v, keep):
    """Add the arrivals from six sites to two."""
    for k in range(W):
        x, y = keep * u[k], keep * v[k]
        for h in range(6):
            x += p[h] * alive[h * W + k]
            y += q[h] * alive[h * W + k]
        u[k], v[k] = x, y


@leaf
def observe(alive, moved, code, label, chance):
    for k in range(W):
        found = chance if code[k] == label else 0.0
        alive[k] = moved[k] * (1 - chance if code[k] == 0 else found)


@leaf
def one_year(flat, moved, dead, frailty, seen, code, odds, movement, detection):
    sites = len(odds)
    for s in range(sites):
        survive(flat[s * W :], dead, frailty, odds[s])
    for s in range(0, sites, 2):
        for h in range(0, len(movement), 6):
            move(flat[h * W :], movement[s, h:], movement[s + 1, h:], moved[s], moved[s + 1], 1.0 if h else 0.0)
    for k in range(W):
        code[k] = seen[k]
        dead[k] *= seen[k] == 0
    for s in range(sites):
        observe(flat[s * W :], moved[s], code, s + 1.0, detection[s])


@njit(**OPTIONS)
def block(histories, birds, first, body_mass, mass_effect, odds, movement, detection, result):
    years, sites = odds.shape
    alive, moved = np.zeros((len(movement), W)), np.zeros((len(movement), W))
    flat, seen = alive.reshape(-1), np.empty((years, W), np.int8)
    frailty, dead, logs, scale = np.empty(W), np.zeros(W), np.zeros(W), np.empty(W)
    for k in range(W):
        bird = birds[min(k, len(birds) - 1)]
        for year in range(np.uint64(first), np.uint64(years)):
            seen[year, k] = histories[bird, year]
        alive[histories[bird, first] - 1, k] = 1.0
        frailty[k] = np.exp(-mass_effect * body_mass[bird])
    for year in range(first + 1, years):
        one_year(flat, moved, dead, frailty, seen[year], scale, odds[year], movement, detection[year])
        if (years - 1 - year) % 16 == 0:
            for k in range(W):
                scale[k] = dead[k]
            for s in range(sites):
                for k in range(W):
                    scale[k] += alive[s, k]
            for k in range(W):
                logs[k] += np.log(scale[k])
            for k in range(W):
                scale[k] = 1 / scale[k]
                dead[k] *= scale[k]
            for s in range(sites):
                for k in range(W):
                    alive[s, k] *= scale[k]
    for k in range(len(birds)):
        result[birds[k]] = logs[k]


@njit(**OPTIONS)
def group(ringed, years):
    starts = np.zeros(years + 1, np.int64)
    for year in ringed:
        starts[year + 1] += 1
    starts = np.cumsum(starts)
    cursor, order = starts.copy(), np.empty(len(ringed), np.uint32)
    for bird, year in enumerate(ringed):
        order[cursor[year]] = bird
        cursor[year] += 1
    return starts, order


@njit(parallel=True, **OPTIONS)
def run(histories, ringed, body_mass, mass_effect, odds, movement, detection):
    starts, order = group(ringed, len(odds))
    result = np.empty(len(histories))
    threads = get_num_threads()
    for t in prange(threads):
        for year in range(len(odds)):
            for at in range(starts[year] + (t + year) % threads * W, starts[year + 1], threads * W):
                birds = order[at : min(at + W, starts[year + 1])]
                block(histories, birds, year, body_mass, mass_effect, odds, movement, detection, result)
    return result


def kernel(histories, ringed, body_mass, mass_effect, site_effect, year_effect, movement, detection):
    odds = np.exp(-year_effect[:, None] - site_effect)
    arrivals = np.ascontiguousarray(np.pad(movement.T, (0, -len(movement) % 6)))
    return run(histories, ringed, body_mass, mass_effect, odds, arrivals, detection)
