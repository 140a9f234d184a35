"""Job orders for a set of permutation flow shops, by the NEH insertion heuristic with heads and tails."""

import numpy as np

STYLE = "loops"


def best_insertion(times, order, placed, job):
    machines = times.shape[1]
    head = np.zeros((placed + 1, machines + 1), dtype=np.int64)
    tail = np.zeros((placed + 1, machines + 1), dtype=np.int64)
    for i in range(placed):
        for m in range(machines):
            head[i + 1, m + 1] = max(head[i, m + 1], head[i + 1, m]) + times[order[i], m]
    for i in range(placed - 1, -1, -1):
        for m in range(machines - 1, -1, -1):
            tail[i, m] = max(tail[i + 1, m], tail[i, m + 1]) + times[order[i], m]
    best_position, best_makespan = 0, 0
    for position in range(placed + 1):
        finish, makespan = 0, 0
        for m in range(machines):
            finish = max(finish, head[position, m + 1]) + times[job, m]
            makespan = max(makespan, finish + tail[position, m])
        if position == 0 or makespan < best_makespan:
            best_position, best_makespan = position, makespan
    return best_position, best_makespan


def kernel(times):
    shops, jobs, _ = times.shape
    orders = np.zeros((shops, jobs), dtype=np.int64)
    makespans = np.zeros(shops, dtype=np.int64)
    for shop in range(shops):
        order = orders[shop]
        longest_first = np.argsort(-times[shop].sum(axis=1), kind="mergesort")
        for placed in range(jobs):
            job = longest_first[placed]
            position, makespan = best_insertion(times[shop], order, placed, job)
            for i in range(placed, position, -1):
                order[i] = order[i - 1]
            order[position] = job
            makespans[shop] = makespan
    return orders, makespans


def inputs(size):
    shape = (5, 19, 6) if size == "small" else (375, 223, 19)
    return (np.random.default_rng(310).integers(1, 100, shape),)
