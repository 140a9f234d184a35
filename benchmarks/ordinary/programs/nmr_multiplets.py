"""Second-order proton NMR spectra from the coupled spin Hamiltonian at several fields."""

from collections import defaultdict
from itertools import combinations

import numpy as np
from scipy.linalg import eigh


def hamiltonian(states, offsets, couplings):
    position = {s: k for k, s in enumerate(states)}
    h = np.zeros((len(states), len(states)))
    for k, state in enumerate(states):
        m = [(state >> i & 1) - 0.5 for i in range(len(offsets))]
        h[k, k] = sum(v * mi for v, mi in zip(offsets, m))
        for (i, j), coupling in couplings.items():
            h[k, k] += coupling * m[i] * m[j]
            if m[i] != m[j]:
                h[k, position[state ^ (1 << i) ^ (1 << j)]] = coupling / 2
    return h


def transitions(offsets, couplings):
    n = len(offsets)
    blocks = defaultdict(list)
    for state in range(2**n):
        blocks[bin(state).count("1")].append(state)
    solved = [eigh(hamiltonian(blocks[k], offsets, couplings)) for k in range(n + 1)]
    for k in range(n):
        raising = np.array([[float(a & b == b) for b in blocks[k]] for a in blocks[k + 1]])
        (e0, v0), (e1, v1) = solved[k], solved[k + 1]
        strength = (v1.T @ raising @ v0) ** 2
        for a, b in zip(*np.nonzero(strength > 1e-4)):
            yield e1[a] - e0[b], strength[a, b]


def kernel(shifts, couplings, fields, width):
    ppm = np.linspace(0, 5, 800)
    spectra = {}
    for field in fields:
        signal = np.zeros_like(ppm)
        for frequency, strength in transitions([s * field for s in shifts], couplings):
            signal += strength * width / (width**2 + (ppm * field - frequency) ** 2)
        spectra[f"{field} MHz"] = signal / signal.max()
    return spectra


def inputs(size):
    n = 4 if size == "small" else 9
    rng = np.random.default_rng(6)
    couplings = {(i, j): float(rng.uniform(5, 9)) / (j - i) ** 2 for i, j in combinations(range(n), 2) if j - i < 3}
    return rng.uniform(1, 4, n).tolist(), couplings, [60, 80, 90, 100, 200, 300, 400], 1.5
