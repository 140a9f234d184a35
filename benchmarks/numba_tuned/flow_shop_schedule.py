"""Blocks of shops in parallel, one shop to a vector lane, in the narrowest safe type; heads fused with the trials."""

import numpy as np
from numba import njit, prange
from numba.core.compiler import Compiler

OPTIONS = {"error_model": "numpy"}
W = 64


class Restrict(Compiler):
    """Promises LLVM that a function's array arguments do not overlap."""

    def define_pipelines(self):
        self.state.flags.noalias = True
        return super().define_pipelines()


leaf = njit(pipeline_class=Restrict, _nrt=False, **OPTIONS)


@leaf
def try_position(placed, tail, new, head, state, best, where, position, cast):
    for k in range(3 * W):
        state[k] = 0
    for m in range(len(new)):
        for k in range(W):
            h = cast(max(head[m, k], state[k]) + placed[m, k])
            finish = cast(max(state[k + W], h) + new[m, k])
            head[m, k], state[k], state[k + W] = h, h, finish
            state[k + 2 * W] = max(state[k + 2 * W], cast(finish + tail[m, k]))
    for k in range(W):
        makespan, record, at = state[k + 2 * W], best[k], where[k]
        where[k] = position if makespan < record else at
        best[k] = min(makespan, record)


@leaf
def insert(row, before, new, below, out, state, where, position, cast):
    for k in range(W):
        state[k], state[k + W], state[k + 2 * W] = 0, -cast(position > where[k]), -cast(position == where[k])
    for m in range(len(new) - 1, -1, -1):
        t, shifted, fresh, later, tail = row[m], before[m], new[m], below[m], out[m]
        for k in range(W):
            time = cast(t[k] ^ ((t[k] ^ shifted[k]) & state[k + W]) ^ ((t[k] ^ fresh[k]) & state[k + 2 * W]))
            total = cast(max(later[k], state[k]) + time)
            t[k], tail[k], state[k] = time, total, total


@njit(**OPTIONS)
def schedule(times, narrow, orders, makespans):
    n, jobs, machines = times.shape
    cast = narrow.type
    ranking = np.empty((n, jobs), np.int64)
    for k in range(n):
        ranking[k] = np.argsort(-times[k].sum(axis=1), kind="mergesort")
    # Row i + 1 of `placed` holds the times of the job in position i; row 0 stays zero.
    placed, tail = np.zeros((jobs + 2, machines, W), narrow), np.zeros((jobs + 2, machines, W), narrow)
    new, head = np.zeros((machines, W), narrow), np.zeros((machines, W), narrow)
    state, best, where = np.zeros(3 * W, narrow), np.zeros(W, narrow), np.zeros(W, narrow)
    for count in range(jobs):
        for k in range(n):
            for m in range(machines):
                new[m, k] = times[k, ranking[k, count], m]
        head[:], best[:] = 0, np.iinfo(narrow).max
        for i in range(count + 1):
            try_position(placed[i], tail[i], new, head, state, best, where, cast(i), cast)
        for i in range(count, -1, -1):
            insert(placed[i + 1], placed[i], new, tail[i + 1], tail[i], state, where, cast(i), cast)
        for k in range(n):
            order = orders[k]
            for i in range(count, where[k], -1):
                order[np.uint64(i)] = order[np.uint64(i - 1)]
            order[where[k]] = ranking[k, count]
    for k in range(n):
        makespans[k] = best[k]


@njit(parallel=True, **OPTIONS)
def run(times, narrow, orders, makespans):
    for block in prange((len(times) + W - 1) // W):
        a, b = block * W, (block + 1) * W
        schedule(times[a:b], narrow, orders[a:b], makespans[a:b])


def kernel(times):
    shops, jobs, machines = times.shape
    longest = max(int(times.max()), 1) * (jobs + machines)
    narrow = np.dtype(np.int16 if longest < 2**15 else np.int32 if longest < 2**31 else np.int64)
    orders, makespans = np.zeros((shops, jobs), np.int64), np.zeros(shops, np.int64)
    run(times, narrow, orders, makespans)
    return orders, makespans
