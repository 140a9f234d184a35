"""Class groups of imaginary quadratic fields by composing binary forms, against the Cohen-Lenstra predictions."""

import math
from collections import Counter
from dataclasses import dataclass


def bezout(a, b):
    if b == 0:
        return a, 1, 0
    q, r = divmod(a, b)
    g, u, v = bezout(b, r)
    return g, v, u - q * v


@dataclass(frozen=True)
class Form:
    a: int
    b: int
    c: int

    def reduced(self):
        a, b, c = self.a, self.b, self.c
        while True:
            k = (a - b) // (2 * a)
            b, c = b + 2 * k * a, c + k * (b + k * a)
            if a < c or (a == c and b >= 0):
                return Form(a, b, c)
            a, b, c = c, -b, a

    def __mul__(self, other):
        discriminant = self.b**2 - 4 * self.a * self.c
        s = (self.b + other.b) // 2
        d, y, _ = bezout(other.a, self.a)
        g, u, v = bezout(s, d)
        v1, v2 = self.a // g, other.a // g
        r = (-y * v * (other.b - s) - u * other.c) % v1
        a, b = v1 * v2, other.b + 2 * v2 * r
        return Form(a, b, (b * b - discriminant) // (4 * a)).reduced()


def reduced_forms(p):
    for b in range(1, math.isqrt(p // 3) + 1, 2):
        ac = (b * b + p) // 4
        for a in range(b, math.isqrt(ac) + 1):
            if ac % a == 0:
                yield Form(a, b, ac // a)
                if b < a < ac // a:
                    yield Form(a, -b, ac // a)


def exponent(forms):
    result, covered = 1, set()
    for f in forms:
        if f not in covered:
            powers = [f]
            while powers[-1].a != 1:
                powers.append(powers[-1] * f)
            covered.update(powers)
            result = math.lcm(result, len(powers))
    return result


def kernel(limit):
    sieve = [True] * limit
    for n in range(2, math.isqrt(limit) + 1):
        if sieve[n]:
            sieve[n * n :: n] = [False] * len(range(n * n, limit, n))
    numbers, not_cyclic = Counter(), []
    for p in filter(lambda n: sieve[n], range(3, limit, 4)):
        forms = list(reduced_forms(p))
        h, e = len(forms), exponent(forms)
        numbers[h] += 1
        if e < h:
            not_cyclic.append((-p, f"C{e} x C{h // e}"))
    observed = [sum(n for h, n in numbers.items() if h % q == 0) / numbers.total() for q in (3, 5, 7)]
    predicted = [1 - math.prod(1 - q**-k for k in range(1, 30)) for q in (3, 5, 7)]
    return observed, predicted, not_cyclic, numbers.most_common(5)


def inputs(size):
    return (500 if size == "small" else 30_000,)
