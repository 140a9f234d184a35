"""Python ints that pass 64 bits on the way to a result are exact. Where they cannot be, they raise."""

import itertools
import math
import random
from typing import NamedTuple

import numpy as np
import pytest

import prong
from conformance.oracle import outcome
from prong.compiler.frontend.request import Request
from prong.compiler.frontend.stager import stage
from prong.compiler.ir.queries import walk
from prong.compiler.ir.statements import If
from prong.target.host import host
from support import agrees

MASK = 2**64 - 1
rng = random.Random(0)
EDGES = [0, 1, -1, 2, 3, -7, 2**31, 2**53 + 1, -(2**53) - 3, 2**61 - 1, 2**62, 2**63 - 1, -(2**63), 1 - 2**63]
DRAWN = [rng.choice((1, -1)) * rng.getrandbits(rng.choice((20, 40, 55, 63))) for _ in range(600)]
TRIPLES = [*itertools.product(EDGES, repeat=3), *zip(DRAWN[::3], DRAWN[1::3], DRAWN[2::3], strict=True)]
SMALL = list(itertools.product([0, 1, 2, 3, 7, 20, 21, 25, 57, 62, 63, 64, 65, 70, 100, 170, 171, 177, 1100], repeat=2))
COUNTS = [(n, k, m) for (n, k), m in zip(SMALL, itertools.cycle([1_000_000_007, 2**61 - 1, -97, 2**63 - 1]))]


def check_everywhere(expression, points, **options):
    """The operands are read from an array, so that nothing is known of them, and one compilation serves."""
    text = f"def f(v):\n a, b, c = int(v[0]), int(v[1]), int(v[2])\n return {expression}"
    exec(text, names := {"math": math, "np": np, "MASK": MASK})
    compiled = prong.jit(names["f"], **options)
    for point in points:
        (want, error), (got, got_error) = (outcome(f, [np.array(point)]) for f in (names["f"], compiled))
        assert type(got_error) is type(error), f"{point}: wanted {want!r} or {error!r}, got {got_error!r}"
        assert repr(got) == repr(want), point


@pytest.mark.parametrize(
    "expression",
    [
        "a * b % c, (a + b) % c, (a * b * c - a) % (2**61 - 1)",
        "(a * b + c) % 2**32, a * b % 2**64, a * b % (2**64 - 59), (a * b - c) & MASK, a % 2**64, ~(a * b) & 255",
        "a * b >> 64, (a + b) >> 1, (a * b >> (c & 127)) & MASK, ((a << (c & 127)) ^ (a * b | c)) % 1009",
        "a * b > c, c >= a + b, a - b == c, a * b < b * c, a * a * a != b * b * c, abs(a * b - c) <= 2**70",
        "not a * b, a * b > float(c) * 1e9, float(a) * float(b) == a * b, a * b < math.inf, np.int64(c) < a * b",
        "float(a * b), float(a + b), (a * b * c + 1) * 0.5, math.sqrt(a * a + b * b), a**3 / 2**70",
        "a * b / c, (a + b) / c, c / (a * a + 1)",
        "(a & MASK) / (2**64 - 1), (a & MASK) // 10**9, divmod(a * b, c & 2**62 - 1)[1], max(a & MASK, b & MASK)",
        "np.uint64(a * b & MASK), np.float32(a * b), np.float64(2.5) * (a * b), pow(a, b & 1023, c)",
    ],
)
def test_ints_with_bounds(expression):
    check_everywhere(expression, TRIPLES)


@pytest.mark.parametrize(
    "expression",
    [
        "1.5 / math.factorial(a)",
        "1 / math.factorial(a), math.factorial(a) / math.factorial(max(a - 2, 0))",
        "math.comb(a, b) / 2**a, math.comb(a, b) > 10**20",
        "a**b / math.factorial(b)",
        "float(3**b - 2**a), 1.0 / (1 << b)",
        "math.perm(a, b) % c, (a**b + 2**a) % c, (a << b) % c, a**b & 0xFFFF, math.factorial(a) % 2**64",
        "2**a > 3**b, (1 << a) - 1 >= c, a**b < 1e300",
        "0.5 + 2 ** (a - b), math.comb(a, b) % c, math.comb(a, b) % 360",
        "math.comb(min(a, 180), b) >> 130 & 255, (1 - a % 5) ** min(b, 111) >> 170, math.perm(a, b % 18) >> 140",
    ],
)
def test_powers_and_factorials(expression):
    check_everywhere(expression, COUNTS)


def test_fused_multiply_adds_do_not_change_a_quotient():
    check_everywhere("a * b / c", TRIPLES[-200:], fp="fast")


def test_a_tie_is_rounded_to_even_unless_a_far_bit_breaks_it():
    points = [(2**53 + odd, 2**k, bit) for odd in (1, 3) for k in (10, 11, 40, 62) for bit in (-1, 0, 1)]
    check_everywhere("float(a * b + c), float(c - a * b * b), (a * b + c) / b", points)


def congruential(state, n):
    total = 0.0
    for _ in range(n):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        total += (state >> 11) / 2**53
    return total, state


def xorshift(x, n):
    out = np.empty(n, np.uint64)
    for i in range(n):
        x ^= x << 13
        x &= MASK
        x ^= x >> 7
        x ^= (x << 17) & MASK
        out[i] = x
    return out


def splitmix(state):
    state += 0x9E3779B97F4A7C15
    z = state = state & MASK
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9 & MASK
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB & MASK
    return state, z ^ (z >> 31)


def draws(state, n):
    out = np.zeros(n)
    for i in range(n):
        state, z = splitmix(state)
        if z % 3 == 0:
            continue
        out[i] = z / 2**64
    return out


def rotated(x, k):
    return ((x << k) | (x >> (64 - k))) & MASK


class Generator(NamedTuple):
    first: int
    second: int

    def step(self):
        mixed = self.first ^ self[1]
        return Generator(rotated(self.first, 24) ^ mixed ^ (mixed << 16 & MASK), rotated(mixed, 37))


def search(seed, n):
    generator = Generator(seed & MASK, 0xDEADBEEFCAFEF00D)
    for i in range(n):
        generator = generator.step()
        if generator.first > MASK - MASK // 16:
            return i, generator.first
    return -1, generator.second


def checksum(seed, n):
    crc = 0xCBF29CE484222325
    for i in range(n):
        crc ^= (seed + i) & 255
        if crc >> 63:
            crc = (crc << 1) ^ 0xC96C5795D7870F42
        else:
            crc *= 1099511628211
        crc &= MASK
    return crc


def polynomial_hash(seed, n):
    h = 0
    for i in range(n):
        h *= 1_000_000_000_039
        h += seed - i
        h %= 2**61 - 1
    return h


def lehmer_128(state, n):
    total = 0
    while n > 0:
        state = state * 0xDA942042E4DD58B5 % 2**128
        total += state >> 64
        n -= 1
    return total % 1_000_003, total / 7


def with_bits(state, n):
    bits = n + 24
    mask = (1 << bits) - 1
    for _ in range(n):
        state = (state * 25214903917 + 11) & mask
    return state >> 8


def series(x, n):
    total, factorial, k = 0.0, 1, 0
    while k < n:
        total += (x % 5) ** k / factorial + 0.5**k / math.factorial(k) + 1 / 2**k
        k += 1
        factorial *= k
    return total


def product_up_to(n):
    product = 1
    for k in range(2, n + 1):
        product *= k
    return product


def own_factorial(x, n):
    return sum((x % 7) / product_up_to(k) for k in range(n)), product_up_to(n // 2)


def hashes_of_keys(seed, n):
    keys = np.arange(n).astype(np.uint64) * np.uint64(2**61 + 12345)
    out = np.empty(n, np.int64)
    for i in range(n):
        out[i] = (int(keys[i]) * seed + i) % 1_000_003
    return out


@pytest.mark.parametrize(
    "function",
    [
        *(congruential, xorshift, draws, search, checksum, polynomial_hash, lehmer_128, with_bits, hashes_of_keys),
        *(series, own_factorial),
    ],
)
def test_programs(function):
    compiled = agrees(function, 2**62 + 12345, 40)
    for arguments in ((-(2**62) - 77, 40), (2**62, 0)):
        np.testing.assert_equal(compiled(*arguments), function(*arguments))


def grows(a, n):
    for _ in range(n):
        a = a * 0x9E3779B97F4A7C15 + 1
    return a % 7


@pytest.mark.parametrize(
    "function",
    [
        grows,
        lambda a, n: a * a,
        lambda a, n: (a & MASK) * 4,
        lambda a, n: np.zeros(3)[a * a - 1],
        lambda a, n: math.comb(8 * n, 4 * n) >> 300,
        lambda a, n: math.factorial(2 * n) == 2 * n * math.factorial(2 * n - 1),
    ],
)
def test_what_cannot_be_exact_raises(function):
    with pytest.raises(OverflowError):
        prong.jit(function)(2**62 + 1, 40)


def counts(a, n):
    total = position = steps = 0
    for i in range(len(a)):
        position = (position + 1) % n
        cell = int(a[i])
        total += cell * position
        steps += 1
        a[(cell + 1) % n] += steps * steps > total
    return total, steps


def test_counters_and_indices_get_no_branch():
    staged = stage(Request(counts, {"a": np.ones(9), "n": 4}, host()))
    assert not any(isinstance(statement, If) for statement in walk(staged.function.body))
    agrees(counts, np.arange(9.0), 4)


LEAVES = ["a", "b", "c", "x", "x", "3", "(-5)", "MASK", "(2**64)", "(-(2**70))", "0x9E3779B97F4A7C15", "(2**61 - 1)"]
FORMS = [
    *(f"({{}} {op} {{}})" for op in ("+", "-", "*", "*", "&", "|", "^", "%", "%", "//")),
    *("({} << ({} & 127))", "({} >> ({} & 127))", "({} ** ({} & 7))", "abs({})", "(-{})", "(~{})", "({} & MASK)"),
    *("({} if a > {} else {})", "max({}, {})", "math.perm({} & 63, {} & 31)"),
]
ENDS = ["{} % 1000003", "{} & MASK", "float({})", "{} < {}", "{} == {}", "{} / {}", "{} >> 70", "{}", "{} > c * 1e5"]


def random_program(rng):
    def filled(form, depth):
        parts = (
            filled(rng.choice(FORMS), depth - 1) if rng.random() < depth / 3 else rng.choice(LEAVES) for _ in "123"
        )
        return form.format(*parts)

    return f"""def f(v):
        a, b, c = int(v[0]), int(v[1]), int(v[2])
        x = a
        for _ in range(c & 3):
            x = {filled(rng.choice(FORMS), 1)} {rng.choice(["% 2**64", "% (2**89 - 1)", "% 1009", ""])}
        x = {filled(rng.choice(FORMS), 1)}
        return {filled(rng.choice(ENDS), 2)}"""


@pytest.mark.parametrize("seed", range(6))
def test_a_random_program_is_exact_or_overflows(seed):
    text = random_program(random.Random(seed))
    exec(text, names := {"math": math, "MASK": MASK})
    compiled = prong.jit(names["f"])
    for point in TRIPLES[::7]:
        (want, error), (got, got_error) = (outcome(f, [np.array(point)]) for f in (names["f"], compiled))
        if type(got_error) is not OverflowError:
            assert (repr(got), type(got_error)) == (repr(want), type(error)), f"{text}\n{point}: {got_error!r}"
