"""Threads own ranges of rows; element matrices in closed form, using symmetry, vectorised over batches of elements."""

import numpy as np
from numba import get_num_threads, njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
GAUSS = 3**-0.5
B = 32
u64 = np.uint64


@njit(inline="always", **OPTIONS)
def gradients(w, g, xi, eta):
    """Shape-function gradients at Gauss point g, each scaled by the root of the point's weight."""
    for i in range(B):
        x0, x1, x2, x3 = w[i], w[B + i], w[2 * B + i], w[3 * B + i]
        y0, y1, y2, y3 = w[4 * B + i], w[5 * B + i], w[6 * B + i], w[7 * B + i]
        south, north, west, east = (1 - eta) / 4, (1 + eta) / 4, (1 - xi) / 4, (1 + xi) / 4
        a, b = south * (x1 - x0) + north * (x2 - x3), south * (y1 - y0) + north * (y2 - y3)
        c, d = west * (x3 - x0) + east * (x2 - x1), west * (y3 - y0) + east * (y2 - y1)
        scale = np.sqrt(w[8 * B + i] / (a * d - b * c))
        a, b, c, d = a * scale, b * scale, c * scale, d * scale
        at = (9 + g) * B + i
        w[at], w[at + 4 * B] = b * west - d * south, c * south - a * west
        w[at + 8 * B], w[at + 12 * B] = d * south + b * east, -a * east - c * south
        w[at + 16 * B], w[at + 20 * B] = d * north - b * east, a * east - c * north
        w[at + 24 * B], w[at + 28 * B] = -d * north - b * west, a * west + c * north


@njit(**OPTIONS)
def integrate(w, k, poisson):
    gradients(w, 0, -GAUSS, -GAUSS)
    gradients(w, 1, -GAUSS, GAUSS)
    gradients(w, 2, GAUSS, -GAUSS)
    gradients(w, 3, GAUSS, GAUSS)
    shear = (1 - poisson) / 2
    for a in range(4):
        for b in range(a, 4):
            p, q, out = (9 + 8 * a) * B, (9 + 8 * b) * B, (4 * a + b) * 4 * B
            for i in range(B):
                xx = xy = yx = yy = 0.0
                for g in range(4):
                    ax, ay = w[u64(p + g * B + i)], w[u64(p + (g + 4) * B + i)]
                    bx, by = w[u64(q + g * B + i)], w[u64(q + (g + 4) * B + i)]
                    xx, xy, yx, yy = xx + ax * bx, xy + ax * by, yx + ay * bx, yy + ay * by
                k[u64(out + i)], k[u64(out + B + i)] = xx + shear * yy, poisson * xy + shear * yx
                k[u64(out + 2 * B + i)], k[u64(out + 3 * B + i)] = poisson * yx + shear * xy, yy + shear * xx


@njit(**OPTIONS)
def assemble(nodes, elements, young, poisson, starts, neighbours, values, first, stop):
    w, k, batch = np.ones(41 * B), np.empty(64 * B), np.empty((B, 4), np.int64)
    e = 0
    while e < len(elements):
        count = 0
        while count < B and e < len(elements):
            mine = False
            for a in range(4):
                mine |= u64(elements[u64(e), a] - first) < u64(stop - first)
            if mine:
                for a in range(4):
                    node = elements[u64(e), a]
                    batch[u64(count), a] = node
                    w[u64(a * B + count)], w[u64((a + 4) * B + count)] = nodes[u64(node), 0], nodes[u64(node), 1]
                w[u64(8 * B + count)] = young[u64(e)] / (1 - poisson**2)
                count += 1
            e += 1
        integrate(w, k, poisson)
        for i in range(count):
            for a in range(4):
                if first <= batch[i, a] < stop:
                    start = u64(starts[u64(batch[i, a])])
                    for b in range(4):
                        slot = start
                        while neighbours[slot] != batch[i, b]:
                            slot += u64(1)
                        at = (4 * min(a, b) + max(a, b)) * 4 * B + i
                        xx, yy = k[u64(at)], k[u64(at + 3 * B)]
                        xy, yx = k[u64(at + (B if a <= b else 2 * B))], k[u64(at + (2 * B if a <= b else B))]
                        slot *= u64(4)
                        values[slot] += xx
                        values[slot + u64(1)] += xy
                        values[slot + u64(2)] += yx
                        values[slot + u64(3)] += yy


@njit(parallel=True, **OPTIONS)
def run(nodes, elements, young, poisson, starts, neighbours, values, threads):
    for t in prange(threads):
        first, stop = len(nodes) * t // threads, len(nodes) * (t + 1) // threads
        assemble(nodes, elements, young, poisson, starts, neighbours, values, first, stop)


def kernel(nodes, elements, young, poisson, starts, neighbours, blocks):
    run(nodes, elements, young, poisson, starts, neighbours, blocks.reshape(-1), get_num_threads())
