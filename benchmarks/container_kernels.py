"""The kernels of `benchmarks.containers`, in plain Python. Each builds its containers and returns a checksum."""

import heapq
import random

import numpy as np


def append_floats(values):
    squares = []
    for value in values:
        squares.append(value * value)
    return len(squares), sum(squares)


def append_filtered(values):
    kept = []
    for value in values:
        if value < 0.3:
            kept.append(value)
    return len(kept), sum(kept)


def append_tuples(values):
    pairs = []
    for i, value in enumerate(values):
        pairs.append((i, value))
    total = 0.0
    for i, value in pairs:
        total += i * value
    return len(pairs), total


def dict_ints(keys, probes):
    position = {}
    for i, key in enumerate(keys):
        position[key] = i
    total = 0
    for key in probes:
        if key in position:
            total += position[key]
    return len(position), total


def dict_tuples(rows, columns):
    cells = {}
    for i in range(len(rows)):
        cells[rows[i], columns[i]] = i
    total = 0
    for i in range(len(rows)):
        total += cells.get((columns[i], rows[i]), 0)
    return len(cells), total


def dict_counting(keys):
    counts = {0: 0}  # without an entry, Numba cannot type a `get` that comes before the first store
    for key in keys:
        counts[key] = counts.get(key, 0) + 1
    total = 0
    for key, count in counts.items():
        total += key * count * count
    return len(counts), total


def set_ints(keys, probes):
    seen = set()
    for key in keys:
        seen.add(key)
    hits = 0
    for key in probes:
        if key in seen:
            hits += 1
    return len(seen), hits


def heap_floats(values):
    heap = [values[0]]  # Numba cannot type an empty heap
    for i in range(1, len(values)):
        heapq.heappush(heap, values[i])
    total = 0.0
    while heap:
        total += heapq.heappop(heap) * len(heap)
    return total


def heap_tuples(values):
    heap = [(values[0], 0)]
    for i in range(1, len(values)):
        heapq.heappush(heap, (values[i], i))
    total = 0
    while heap:
        _, i = heapq.heappop(heap)
        total += i * len(heap)
    return total


class Particle:
    position: float
    velocity: float

    def __init__(self, position, velocity):
        self.position = position
        self.velocity = velocity

    def kick(self, dt):
        self.velocity -= self.position * dt

    def drift(self, dt):
        self.position += self.velocity * dt


def attribute_fields(steps):
    particle = Particle(1.0, 0.0)
    for _ in range(steps):
        particle.kick(0.01)
        particle.drift(0.01)
    return particle.position, particle.velocity


def attribute_objects(positions, steps):
    particles = []
    for position in positions:
        particles.append(Particle(position, 0.0))
    for _ in range(steps):
        for particle in particles:
            particle.kick(0.01)
            particle.drift(0.01)
    total = 0.0
    for particle in particles:
        total += particle.position
    return total


class Link:
    def __init__(self, value, rest):
        self.value = value
        self.rest = rest


def attribute_linked(table):
    total = 0.0
    for row in table:
        head = None
        for value in row:
            head = Link(value, head)
        while head is not None:
            total += head.value
            head = head.rest
    return total


def rng_random(rng, draws):
    total = 0.0
    for _ in range(draws):
        total += rng.random()
    return total


def rng_normal(rng, draws):
    total = 0.0
    for _ in range(draws):
        total += rng.normal()
    return total


def rng_integers(rng, draws, bound):
    total = 0
    for _ in range(draws):
        total += rng.integers(0, bound)
    return total


def rng_exponential(rng, draws):
    total = 0.0
    for _ in range(draws):
        total += rng.exponential()
    return total


def random_random(seed, draws):
    random.seed(seed)
    total = 0.0
    for _ in range(draws):
        total += random.random()
    return total


def np_random_rand(seed, draws):
    np.random.seed(seed)
    total = 0.0
    for _ in range(draws):
        total += np.random.rand()
    return total
