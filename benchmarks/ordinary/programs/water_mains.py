"""Flows and pressures in a looped water distribution network over a day, balanced by the Hardy Cross method."""

from collections import defaultdict, deque

import numpy as np


class Pipe:
    def __init__(self, a, b, length, diameter, roughness=120.0):
        self.a, self.b = a, b
        self.resistance = 10.67 * length / (roughness**1.852 * diameter**4.87)
        self.flow = 0.0

    def head_loss(self):
        return self.resistance * self.flow * abs(self.flow) ** 0.852

    def slope(self):
        return 1.852 * self.resistance * abs(self.flow) ** 0.852


def spanning_tree(pipes, source):
    attached = defaultdict(list)
    for pipe in pipes:
        attached[pipe.a].append((pipe.b, pipe, 1))
        attached[pipe.b].append((pipe.a, pipe, -1))
    feeder, queue = {source: None}, deque([source])
    while queue:
        node = queue.popleft()
        for other, pipe, sign in attached[node]:
            if other not in feeder:
                feeder[other] = (node, pipe, sign)
                queue.append(other)
    return feeder


def supply_path(feeder, node):
    path = []
    while feeder[node] is not None:
        node, pipe, sign = feeder[node]
        path.append((pipe, sign))
    return path


def kernel(links, demand, pattern, tower, tolerance):
    pipes = [Pipe(*link) for link in links]
    feeder = spanning_tree(pipes, 0)
    tree = {entry[1] for entry in feeder.values() if entry}
    loops = []
    for pipe in pipes:
        if pipe not in tree:
            out, back = supply_path(feeder, pipe.a), supply_path(feeder, pipe.b)
            while out and back and out[-1][0] is back[-1][0]:
                out.pop()
                back.pop()
            loops.append([*out, (pipe, 1), *((p, -sign) for p, sign in back)])
    heads = np.empty((len(pattern), len(demand)))
    for hour, factors in enumerate(pattern):
        for pipe in pipes:
            pipe.flow = 0.0
        for node, q in enumerate(demand):
            for pipe, sign in supply_path(feeder, node):
                pipe.flow += sign * q * factors[node % len(factors)]
        for _ in range(500):
            worst = 0.0
            for loop in loops:
                correction = -sum(s * p.head_loss() for p, s in loop) / sum(p.slope() for p, _ in loop)
                for pipe, sign in loop:
                    pipe.flow += sign * correction
                worst = max(worst, abs(correction))
            if worst < tolerance:
                break
        for node in feeder:
            heads[hour, node] = tower - sum(s * p.head_loss() for p, s in supply_path(feeder, node))
    return heads, int(heads.min(axis=0).argmin())


def inputs(size):
    n, hours = (3, 4) if size == "small" else (8, 24)
    rng = np.random.default_rng(3)
    pairs = [(i, i + 1) for i in range(n * n) if (i + 1) % n] + [(i, i + n) for i in range(n * n - n)]
    links = [(a, b, rng.uniform(150, 400), float(rng.choice([0.15, 0.2, 0.25]))) for a, b in pairs]
    pattern = 1 + 0.5 * np.sin(np.arange(hours)[:, None] * np.pi / 12 + np.array([0.0, 1.0, 2.5]))
    return links, rng.uniform(5e-4, 2e-3, n * n).tolist(), pattern.tolist(), 60.0, 1e-6
