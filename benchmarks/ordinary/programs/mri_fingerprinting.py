"""T1 and T2 maps by magnetic resonance fingerprinting: an extended phase graph dictionary, compressed and matched."""

import numpy as np


def rotation(flip):
    c2, s2, s = np.cos(flip / 2) ** 2, np.sin(flip / 2) ** 2, np.sin(flip)
    return np.array([[c2, s2, -1j * s], [s2, c2, 1j * s], [-0.5j * s, 0.5j * s, np.cos(flip)]])


def relax(states, t1, t2, dt):
    e1 = np.exp(-dt / t1)
    states[:, :2] *= np.exp(-dt / t2)[:, None, None]
    states[:, 2] *= e1[:, np.newaxis]
    states[:, 2, 0] += 1 - e1


def dephase(states):
    states[..., 0, 1:] = states[..., 0, :-1]
    states[..., 1, :-1] = states[..., 1, 1:]
    states[..., 1, -1] = 0
    states[..., 0, 0] = np.conj(states[..., 1, 0])


def fingerprints(t1, t2, flips, repetitions, echo=2.5, orders=16):
    states = np.zeros((t1.size, 3, orders), dtype=complex)
    states[:, 2, 0] = -1
    relax(states, t1, t2, 20.0)
    signal = []
    for flip, tr in zip(np.deg2rad(flips), repetitions):
        states = rotation(flip) @ states
        signal.append(states[:, 0, 0] * np.exp(-echo / t2))
        relax(states, t1, t2, tr)
        dephase(states)
    return np.stack(signal, axis=-1)


def kernel(images, flips, repetitions, t1_values, t2_values, rank):
    t1, t2 = np.meshgrid(t1_values, t2_values, indexing="ij")
    physical = t2 < t1
    t1, t2 = t1[physical], t2[physical]
    atoms = fingerprints(t1, t2, flips, repetitions)
    norms = np.linalg.norm(atoms, axis=1)
    atoms /= norms[:, None]
    _, singular, vh = np.linalg.svd(atoms, full_matrices=False)
    basis = vh[:rank].conj().T
    compressed = atoms @ basis
    power = np.linalg.norm(images, axis=-1)
    head = power > 0.25 * power.max()
    maps = np.zeros((3, *head.shape))
    for row, inside in enumerate(head):
        if not inside.any():
            continue
        overlap = np.abs(images[row, inside] @ basis @ compressed.conj().T)
        best = overlap.argmax(axis=1)
        maps[:, row, inside] = t1[best], t2[best], overlap.max(axis=1) / norms[best]
    return maps, np.sum(singular[:rank] ** 2) / np.sum(singular**2)


def inputs(size):
    n, pulses, grid = (8, 30, 6) if size == "small" else (96, 260, 38)
    rng = np.random.default_rng(52)
    flips = 8 + 55 * np.abs(np.sin(np.linspace(0, 3 * np.pi, pulses)))
    repetitions = rng.uniform(11, 15, pulses)
    tissues = fingerprints(np.array([3500.0, 800, 1300]), np.array([500.0, 65, 100]), flips, repetitions)
    y, x = np.ogrid[-1 : 1 : n * 1j, -1 : 1 : n * 1j]
    images = np.vstack([tissues, np.zeros(pulses)])[np.digitize(np.hypot(x / 0.8, y), [0.25, 0.7, 0.95])]
    images = images * np.exp(1j * (x + y))[..., None] + rng.normal(0, 0.008, (n, n, pulses, 2)) @ [1, 1j]
    return images, flips, repetitions, np.geomspace(200, 4000, grid), np.geomspace(20, 800, grid), 8
