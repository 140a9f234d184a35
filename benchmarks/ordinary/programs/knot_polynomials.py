"""Jones polynomials of closed braids by Kauffman's state sum, and a census of the knots that random words make."""

from collections import Counter
from functools import reduce
from itertools import product

LOOP = {2: -1, -2: -1}


def multiply(p, q):
    result = Counter()
    for (i, a), (j, b) in product(p.items(), q.items()):
        result[i + j] += a * b
    return {power: c for power, c in result.items() if c}


def count_loops(word, strands, state):
    parent = list(range(strands * len(word)))
    loops = len(parent)

    def join(a, b):
        nonlocal loops
        while parent[a] != a:
            a = parent[a]
        while parent[b] != b:
            b = parent[b]
        if a != b:
            parent[b] = a
            loops -= 1

    for level, (letter, smoothing) in enumerate(zip(word, state)):
        above, below = level * strands, (level + 1) % len(word) * strands
        left = abs(letter) - 1
        capped = letter * smoothing < 0
        if capped:
            join(above + left, above + left + 1)
            join(below + left, below + left + 1)
        for s in range(strands):
            if not capped or s not in (left, left + 1):
                join(above + s, below + s)
    return loops


def jones(word, strands):
    states = Counter((sum(s), count_loops(word, strands, s)) for s in product((1, -1), repeat=len(word)))
    writhe = sum(1 if letter > 0 else -1 for letter in word)
    total = Counter()
    for (power, loops), count in states.items():
        total.update(reduce(multiply, [LOOP] * (loops - 1), {power - 3 * writhe: -count if writhe % 2 else count}))
    return " ".join(f"{c:+d}t^{-power / 4:g}" for power, c in sorted(total.items(), reverse=True) if c)


def kernel(words, strands):
    census = Counter(jones(word, strands) for word in words)
    return len(census), census["+1t^0"], census.most_common(8)


def inputs(size):
    import random

    rng = random.Random(4)
    count, length = (5, 5) if size == "small" else (100, 9)
    return [rng.choices([1, -1, 2, -2, 3, -3], k=length) for _ in range(count)], 4
