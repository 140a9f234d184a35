"""float16 has NumPy's bits, as a number and on lanes, or is refused."""

import dataclasses

import numpy as np
import pytest

import prong
from conformance.oracle import mismatch
from prong.compiler.ir.parser import parse_function
from prong.compiler.ir.printer import print_function
from prong.debug import first_broken_pass
from prong.target.host import host
from support import agrees

RNG = np.random.default_rng(16)
EVERY = np.arange(2**16, dtype=np.uint16).view(np.float16)
SHUFFLED = RNG.permutation(EVERY)
GRID = RNG.uniform(-3, 3, (70, 37)).astype(np.float16)


def same_bits(function, *args, **options):
    """But for those of a NaN."""
    compiled = prong.jit(function, **options)
    with np.errstate(all="ignore"):
        wanted = function(*args)
    for _ in range(2):
        for number, (want, got) in enumerate(zip(wanted, compiled(*args), strict=True)):
            assert (type(got), got.dtype, got.shape) == (type(want), want.dtype, want.shape), number
            bits = f"u{want.itemsize}"
            assert ((want.view(bits) == got.view(bits)) | ((want != want) & (got != got))).all(), number


def near_ties(dtype):
    """Halfway between each two float16s, and a step to either side."""
    steps = np.append(EVERY[:0x7C00].astype(dtype), dtype(2**16))
    ties = (steps[1:] + steps[:-1]) / 2
    extremes = np.array([0, np.inf, np.nan, 2**16, np.finfo(dtype).max, np.finfo(dtype).smallest_subnormal], dtype)
    positive = np.concatenate([ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), extremes])
    return np.concatenate([positive, -positive])


@pytest.fixture(params=["this processor", "no F16C"])
def processor(request, monkeypatch):
    if request.param == "no F16C":
        if not host().triple.startswith("x86"):
            pytest.skip("other processors always convert")
        plain = dataclasses.replace(host(), cpu="x86-64", features="")
        monkeypatch.setattr("prong.target.host.host", lambda: plain)


@pytest.mark.parametrize("schedule", [None, "none"])
def test_casts_round_once(processor, schedule):
    def casts(h, single, double, whole, x, y):
        widened = h.astype(np.float32), h.astype(np.float64), h.astype(bool), h[:0x7C00].astype(np.int32)
        return *widened, single.astype("f2"), double.astype("f2"), whole.astype("f2"), np.float16(x), y * y

    arguments = EVERY, near_ties(np.float32), near_ties(np.float64), np.arange(-70_000, 70_000)
    same_bits(casts, *arguments, 1 + 2.0**-11 + 2.0**-40, np.float16(0.1), schedule=schedule)


def test_arithmetic():
    def arithmetic(a, b):
        return a + b, a * b - a, a / b, a // b, a % b, np.sqrt(a), a * 0.1 + 3, a**2, -abs(a), a < b, a == 0.1

    same_bits(arithmetic, EVERY, SHUFFLED)
    same_bits(arithmetic, np.float16(0.1), np.float16(-7.3))


def test_other_exact_ufuncs():
    def ufuncs(a, b, k):
        extremes = np.maximum(a, b), np.minimum(a, -a), np.fmax(a, -a), np.fmin(a, b), np.clip(a, -1, 0.3)
        neighbours = np.nextafter(a, b), np.nextafter(a, -a), np.spacing(a), np.ldexp(a, k), *np.frexp(a), *np.modf(a)
        return *extremes, *neighbours, np.rint(a), np.round(a, 1), np.sign(a), np.rad2deg(a), np.where(a > b, a, 2)

    same_bits(ufuncs, EVERY, SHUFFLED, RNG.integers(-45, 45, 2**16, np.int32))


def test_elementary_functions_are_within_one_step():
    def elementary(a):
        return np.exp(a), np.log(a), np.tanh(a), np.logaddexp(a, 1), np.power(a, 0.5)

    with np.errstate(all="ignore"):
        for want, got in zip(elementary(EVERY), prong.jit(elementary)(EVERY), strict=True):
            assert got.dtype == np.float16 and np.array_equal(np.isnan(want), np.isnan(got))
            assert np.abs(want.view(np.int16).astype(int) - got.view(np.int16))[~np.isnan(want)].max() <= 1


def test_small_integers_give_float16():
    agrees(lambda image: ((np.sqrt(image) * 16).astype(np.uint8), np.sqrt(image[3])), np.arange(256, dtype=np.uint8))


@pytest.mark.parametrize("a", [GRID, np.asfortranarray(GRID), GRID[:, :1].copy()], ids=["C", "F", "column"])
def test_totals_round_where_numpys_do(a):
    def totals(a):
        sums = a.sum(), a.sum(0), a.sum(1), a[a > 0].sum(), a.prod(0), a.prod(1), np.cumsum(a, 0)
        return *sums, a.mean(), a.mean(0), a.std(0), a.max(0), a.argmin()

    same_bits(totals, a)


def test_a_written_loop_rounds_at_each_step():
    def loops(a, out):
        total, best = 0, a[0]
        for k in range(len(a)):
            total += a[k]
            if a[k] > best:
                best = a[k]
        for k in range(len(a)):
            if a[k] > 0:
                out[k] = a[k] * 0.3
        return total, best, float(total)

    a = GRID.ravel()
    agrees(loops, a, np.zeros_like(a))
    agrees(loops, a[::-3], np.zeros_like(a))


def test_every_stage_is_interpreted_and_printed():
    def function(a, x):
        return (a * x + 0.1).sum(0), np.nextafter(a, 0)

    def build():
        return GRID[:3, :5].copy(), np.float16(0.3)

    def is_right(got, error, got_args):
        return not error and not mismatch(function(*build()), build(), got, got_args, False)

    assert first_broken_pass(function, build, is_right) is None
    text = prong.jit(function).ir(*build(), after="mem-sep")
    assert print_function(parse_function(text)) == text


def test_it_stays_off_the_gpu(gpu):
    agrees(lambda a, h: (a * 2, (a + 1).astype(np.float16) + h), GRID.astype(float), GRID, device="cuda")


def raising(a):
    with np.errstate(over="raise"):
        return a * a


@pytest.mark.parametrize(
    ("function", "dtype", "text"),
    [
        (lambda a: np.linalg.norm(a), "f2", "in `np.linalg.norm`"),
        (lambda a: np.linspace(0, 1, 5, dtype=a.dtype), "f2", "in `np.linspace`"),
        (lambda a: np.angle(a), "u1", "in `np.angle`"),
        (lambda a: np.subtract.reduce(a), "f2", "in `np.subtract.reduce`"),
        (raising, "f2", "where `np.errstate` raises"),
    ],
)
def test_refusals(function, dtype, text):
    with pytest.raises(prong.CompileError, match=f"float16 is not supported {text}"):
        prong.jit(function)(np.ones(4, dtype))
