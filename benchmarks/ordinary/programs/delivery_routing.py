"""Capacitated vehicle routing: Clarke-Wright savings, then 2-opt within routes and relocation between them."""

import itertools

import numpy as np


def length(route, dist):
    return sum(dist[a][b] for a, b in itertools.pairwise([0, *route, 0]))


def clarke_wright(dist, demand, capacity, shape):
    customers = range(1, len(dist))
    route_of = {c: [c] for c in customers}
    savings = [(dist[0][i] + dist[0][j] - shape * dist[i][j], i, j) for i, j in itertools.combinations(customers, 2)]
    savings.sort(reverse=True)
    for saving, i, j in savings:
        if saving <= 0:
            break
        first, second = route_of[i], route_of[j]
        if first is second or i not in (first[0], first[-1]) or j not in (second[0], second[-1]):
            continue
        if sum(demand[c] for c in first + second) > capacity:
            continue
        if first[-1] != i:
            first.reverse()
        if second[0] != j:
            second.reverse()
        first.extend(second)
        for c in second:
            route_of[c] = first
    return [route for c, route in route_of.items() if route[0] == c]


def two_opt(route, dist):
    tour = [0] + route + [0]
    improved = True
    while improved:
        improved = False
        for i in range(1, len(tour) - 2):
            for j in range(i + 1, len(tour) - 1):
                a, b, c, d = tour[i - 1], tour[i], tour[j], tour[j + 1]
                if dist[a][c] + dist[b][d] < dist[a][b] + dist[c][d]:
                    tour[i : j + 1] = reversed(tour[i : j + 1])
                    improved = True
    return tour[1:-1]


def relocate(routes, dist, demand, capacity):
    moves = 0
    for source in routes:
        for c in source[:]:
            rest = [x for x in source if x != c]
            best_cost, best_place = length(source, dist) - length(rest, dist), None
            for target in routes:
                if target is source or sum(demand[x] for x in target) + demand[c] > capacity:
                    continue
                for k, (a, b) in enumerate(zip([0] + target, target + [0])):
                    cost = dist[a][c] + dist[c][b] - dist[a][b]
                    if cost < best_cost:
                        best_cost, best_place = cost, (target, k)
            if best_place is not None:
                target, k = best_place
                source.remove(c)
                target.insert(k, c)
                moves += 1
    return moves


def kernel(xy, demand, capacity, shapes):
    dist = np.rint(np.linalg.norm(xy[:, None] - xy[None, :], axis=-1)).astype(int).tolist()
    plans = []
    for shape in shapes:
        routes = clarke_wright(dist, demand, capacity, shape)
        while True:
            routes = [two_opt(route, dist) for route in routes if route]
            if not relocate(routes, dist, demand, capacity):
                break
        plans.append({"shape": shape, "metres": sum(length(r, dist) for r in routes), "routes": routes})
    return min(plans, key=lambda plan: plan["metres"]), [plan["metres"] for plan in plans]


def inputs(size):
    n, shapes = (30, [1.0, 1.4]) if size == "small" else (320, [0.4, 0.6, 0.8, 1.0, 1.2, 1.4, 1.6, 1.8])
    rng = np.random.default_rng(1964)
    towns = rng.uniform(-15_000, 15_000, (8, 2))
    xy = towns[rng.integers(8, size=n + 1)] + rng.normal(0, 2500, (n + 1, 2))
    xy[0] = 0
    return xy, [0] + rng.integers(1, 25, n).tolist(), 200, shapes
