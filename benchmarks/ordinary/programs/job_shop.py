"""Job-shop scheduling by tabu search, swapping neighbouring operations on the critical path."""

import random
from collections import deque
from itertools import pairwise
from typing import NamedTuple


class Operation(NamedTuple):
    job: int
    machine: int
    minutes: int


def evaluate(ops, sequences):
    """The makespan and one critical path, given the order of work on each machine."""
    successors = [[] for _ in ops]
    waiting = [0] * len(ops)
    arcs = [(i, i + 1) for i in range(len(ops) - 1) if ops[i].job == ops[i + 1].job]
    for sequence in sequences.values():
        arcs.extend(pairwise(sequence))
    for a, b in arcs:
        successors[a].append(b)
        waiting[b] += 1
    start, cause = [0] * len(ops), [None] * len(ops)
    ready = deque(i for i, count in enumerate(waiting) if count == 0)
    while ready:
        a = ready.popleft()
        finish = start[a] + ops[a].minutes
        for b in successors[a]:
            if finish > start[b]:
                start[b], cause[b] = finish, a
            waiting[b] -= 1
            if not waiting[b]:
                ready.append(b)
    path = [max(range(len(ops)), key=lambda i: start[i] + ops[i].minutes)]
    while (previous := cause[path[0]]) is not None:
        path.insert(0, previous)
    return start[path[-1]] + ops[path[-1]].minutes, path


def swapped(sequences, machine, a, b):
    return {**sequences, machine: [b if i == a else a if i == b else i for i in sequences[machine]]}


def kernel(routes, iterations, tenure):
    ops = [Operation(job, *step) for job, route in enumerate(routes) for step in route]
    sequences = {}
    for i in sorted(range(len(ops)), key=lambda i: i % len(routes[0])):
        sequences.setdefault(ops[i].machine, []).append(i)
    best, path = evaluate(ops, sequences)
    best_sequences, history = sequences, [best]
    tabu = deque(maxlen=tenure)
    for _ in range(iterations):
        moves = []
        for a, b in pairwise(path):
            if ops[a].machine == ops[b].machine:
                trial = swapped(sequences, ops[a].machine, a, b)
                span, trial_path = evaluate(ops, trial)
                moves.append(((a, b) in tabu and span >= best, span, (b, a), trial, trial_path))
        if not moves:
            break
        _, span, undo, sequences, path = min(moves, key=lambda move: move[:2])
        tabu.append(undo)
        history.append(span)
        if span < best:
            best, best_sequences = span, sequences
    return best, history, [[ops[i].job for i in best_sequences[m]] for m in sorted(best_sequences)]


def inputs(size):
    rng = random.Random(6)
    jobs, machines, iterations = (4, 3, 10) if size == "small" else (12, 8, 600)
    routes = [[(m, rng.randint(5, 99)) for m in rng.sample(range(machines), machines)] for _ in range(jobs)]
    return routes, iterations, 9
