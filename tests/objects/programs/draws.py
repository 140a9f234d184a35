"""Random numbers. The states that are left are compared too."""

import random

import numpy as np

from likeness import example

P = np.array([0.1, 0.2, 0.7])


@example((np.random.default_rng(1), 30), (np.random.Generator(np.random.MT19937(2)), 3))
def numbers_of_a_generator(rng, n):
    return [
        (rng.random(), rng.normal(1, 2), rng.exponential(k + 1), rng.gamma(0.5), rng.poisson(3.0 * k),
         rng.integers(k + 1), rng.uniform(-1, k), rng.binomial(9 * k, 0.3),
         rng.choice(3, p=P), rng.beta(1, 2), rng.choice(P))
        for k in range(n)
    ]  # fmt: skip


@example((np.random.default_rng(2), 6))
def arrays_of_a_generator(rng, n):
    order = np.arange(n)
    rng.shuffle(order)
    return (
        rng.standard_normal((2, n)), rng.normal(P, 0.5), rng.integers(-3, 2**40, n), rng.permutation(n), order,
        rng.choice(n, 3, replace=False), rng.choice(P, (2, 2), p=P), rng.multinomial(n, P), rng.random(2, np.float32),
    )  # fmt: skip


@example((np.random.default_rng(3), -1.0))
def bad_parameter(rng, scale):
    return rng.random(), rng.normal(0, scale)


@example((7, 3))
def made_inside_and_spawned(seed, n):
    rng = np.random.default_rng(seed)
    return (
        [child.random() for child in rng.spawn(n)],
        [np.random.default_rng([seed, k]).normal() for k in range(n)],
        rng,
    )


@example((5,))
def legacy_functions(n):
    first = np.random.randn(n), np.random.rand(), np.random.randint(0, 100, n), np.random.exponential(2.0)
    np.random.seed(n)
    return (
        first,
        np.random.normal(1, 2),
        np.random.choice(n, 2, replace=False),
        np.random.poisson(4),
        np.random.gamma(2.0),
    )


@example((700,))
def standard_module(n):
    deck = list(range(9))
    random.shuffle(deck)
    return deck, [(random.random(), random.randint(1, 6), random.gauss(0, 2), random.choice("abc")) for _ in range(n)]


@example((3, 9))
def standard_distributions(seed, n):
    own = random.Random(seed)
    return [
        (own.uniform(1, 2), own.expovariate(2.0), own.normalvariate(0, 1), own.gauss(0, 1), random.gauss(0, 1),
         own.gammavariate(2.0, 1.0), own.sample(range(n), 2), own.choices([1, 2, 3], weights=[1, 1, k + 1], k=2))
        for k in range(n)
    ], own  # fmt: skip


@example((np.random.default_rng(1), 20000), (np.random.Generator(np.random.MT19937(2)), 3000))
def enough_for_every_layer_of_a_ziggurat(rng, n):
    return rng.standard_normal(n), rng.exponential(2.0, n)


def walk(rng, steps):
    position = 0.0
    for _ in range(steps):
        position += rng.normal() + rng.binomial(3, 0.5)
    return position


_SHARED = np.random.default_rng(5)


@example(([np.random.default_rng(k) for k in range(40)], 3000), ([_SHARED, np.random.default_rng(6)] * 20, 3000))
def a_generator_for_each_iteration(generators, steps):
    ends = np.zeros(len(generators))
    for k, rng in enumerate(generators):
        ends[k] = walk(rng, steps)
    return ends


@example((np.random.default_rng(1), np.empty(5000), 30))
def draws_that_feed_costly_work(rng, out, steps):
    for i in range(len(out)):
        x, y = rng.normal(), rng.random()
        for _ in range(steps):
            x = x / (1 + x * x) + y
        out[i] = x


@example((np.array([(k, k / 2) for k in range(8)], "i4, f8"), np.array([5, 9, 20])))
def records_and_narrow_draws(records, high):
    rng = np.random.default_rng(1)
    rng.shuffle(records)
    return records["f0"].copy(), rng.random(dtype=np.float32), rng.integers(0, high, dtype=np.int32)


@example((3,))
def legacy_counts_are_longs(n):
    rng = np.random.RandomState(n)
    drawn = rng.randint(5, size=n), rng.poisson(2, n), rng.binomial(5, 0.5, n), rng.permutation(n), rng.choice(5, n)
    return drawn, rng.multinomial(n, [0.5, 0.5]), rng.choice(3, 2, False, [0.2, 0.3, 0.5]), rng.zipf(2.0)


@example(*((way, -2) for way in range(5)), (3, 9))
def empty_ranges(way, stop):
    rng = random.Random(1)
    if way == 0:
        return rng.randrange(stop)
    if way == 1:
        return rng.randrange(1, stop)
    return rng.randint(1, stop) if way == 2 else rng.randrange(1, stop, 2 * (way == 3))
