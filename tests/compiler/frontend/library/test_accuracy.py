"""The elementary functions are within 1 ulp, right where people test them, and the same however they are computed."""

import functools
import math

import mpmath
import numpy as np
import pytest

import prong
from prong.compiler.ir import fold
from prong.compiler.ir.nodes import const
from prong.compiler.ir.types import SCALAR_OF_DTYPE

NAMES = "exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
UFUNCS = {op: getattr(np, op) for op in [*NAMES.split(), "pow", "hypot", "atan2", "fmod"]}
ONLY_IN_MATH = {"erf": math.erf, "erfc": math.erfc, "tgamma": math.gamma, "lgamma": math.lgamma}
IN_MPMATH = {
    "exp2": lambda x: 2**x,
    "log2": lambda x: mpmath.log(x, 2),
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    "fmod": lambda x, y: mpmath.sign(x) * mpmath.fmod(abs(x), abs(y)),
    "pow": mpmath.power,
    "tgamma": mpmath.gamma,
    "lgamma": lambda x: mpmath.loggamma(x).real,
}
EXPONENTS = (-2, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 5)
PLACE = {op: place for place, op in enumerate(UFUNCS)}
UNARY, BINARY = (tuple(f for f in UFUNCS.values() if f.nin == count) for count in (1, 2))

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
in_both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def numbers(dtype, seed=0, count=4096):
    """Special values, numbers near one and near multiples of pi/2, the whole domain of `exp`, and any bits at all."""
    rng, limits = np.random.default_rng(seed), np.finfo(dtype)
    special = np.array([0, 0.5, 1, 2, 3, 4, np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal], dtype)
    kinds = [
        rng.choice([*special, *-special], count),
        1 + rng.standard_normal(count) * 10 ** rng.uniform(-16, 0, count),
        *(rng.uniform(-size, size, count) for size in (1, 2, 8, 40, 180, limits.maxexp + limits.nmant + 3)),
        rng.choice([-1, 1], count) * 2 ** rng.uniform(-60, 60, count),
        np.rint(2 ** rng.uniform(0, limits.nmant - 4, count)) * (np.pi / 2),
        rng.uniform(-2, 2, count) * limits.tiny,
        np.frombuffer(rng.bytes(count * limits.bits // 8), dtype) * 1,  # the product quiets a signalling NaN
    ]
    return np.concatenate(kinds, dtype=dtype)


@functools.cache
def operands(dtype):
    """Shuffled, so that rare arguments share a vector with usual ones. The last make `pow` span its whole range."""
    rng, x, y = np.random.default_rng(2), numbers(dtype), numbers(dtype, seed=1)
    bases = rng.uniform(0.6, 1.5, 8192).astype(dtype)
    exponents = rng.uniform(-1.1, 1.1, len(bases)).astype(dtype) * np.finfo(dtype).maxexp / np.log2(bases)
    pairs = np.array([np.concatenate([x, x, bases]), np.concatenate([y, rng.permutation(y), exponents])])
    return tuple(np.ascontiguousarray(rng.permutation(pairs, axis=1)))


def every_ufunc(x, y):
    return [f(x) for f in UNARY] + [f(x, y) for f in BINARY]


@functools.cache
def compiled(**options):
    return prong.jit(every_ufunc, **options)


@functools.cache
def on_lanes(dtype):
    return compiled()(*operands(dtype))


def computed(op, dtype, x, y=0):
    """By the code that is compiled already."""
    arrays = [np.resize(np.asarray(own, dtype), operands(dtype)[0].shape) for own in (x, y)]
    return compiled()(*arrays)[PLACE[op]][: len(x)]


def folded(op, *arrays):
    type_ = SCALAR_OF_DTYPE[arrays[0].dtype]
    rows = zip(*arrays, strict=True)
    return np.array([fold.apply(op, *(const(value, type_) for value in row)).value for row in rows], type_.dtype)


def assert_same_bits(got, want, what=""):
    """But for which NaN it is."""
    got, want = np.asarray(got), np.asarray(want)
    np.testing.assert_array_equal(got, want, err_msg=what, strict=True)
    np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]), err_msg=what)


def assert_within_one_ulp_of_mpmath(op, got, *arrays):
    limits, function = np.finfo(got.dtype), IN_MPMATH.get(op) or getattr(mpmath, op)
    assert len(got) > 20
    with mpmath.workprec(2200 if op == "fmod" else 160):
        for value, *row in zip(got.tolist(), *(array.tolist() for array in arrays), strict=True):
            want = function(*map(mpmath.mpf, row))
            least = 0 if op == "lgamma" and row[0] < -2 else limits.minexp  # it has zeros there, by cancellation
            exponent = max(mpmath.frexp(want)[1] - 1, least) if want else least
            assert abs(value - want) < mpmath.ldexp(1, exponent - limits.nmant), (op, row)


@in_both_types
@pytest.mark.parametrize("op", UFUNCS)
def test_a_ufunc_is_within_one_ulp(op, dtype):
    """mpmath judges a sample, and long double judges all, with the signs and the special values."""
    got, arrays = on_lanes(dtype)[PLACE[op]], operands(dtype)[: UFUNCS[op].nin]
    wide = UFUNCS[op](*(array.astype(np.longdouble) for array in arrays))
    want = wide.astype(dtype)
    is_special = ~np.isfinite(want) | (wide == 0)
    assert_same_bits(got[is_special], want[is_special])
    np.testing.assert_array_equal(np.signbit(got[~is_special]), np.signbit(want[~is_special]))
    assert np.all(
        np.where(got > wide, np.nextafter(got, -np.inf) < wide, np.nextafter(got, np.inf) > wide)[~is_special]
    )
    sample = np.flatnonzero(~is_special & np.all(np.isfinite(arrays) & (np.array(arrays) != 0), axis=0))[:200]
    assert_within_one_ulp_of_mpmath(op, got[sample], *(array[sample] for array in arrays))


@in_both_types
@pytest.mark.parametrize("op", UFUNCS)
def test_a_folded_constant_is_the_same_as_a_lane(op, dtype):
    arrays = [array[:100] for array in operands(dtype)[: UFUNCS[op].nin]]
    assert_same_bits(folded(op, *arrays), on_lanes(dtype)[PLACE[op]][:100])


@in_both_types
@pytest.mark.parametrize("options", [{"schedule": "none"}, {"fp": "fast"}], ids=str)
def test_options_change_no_bits(options, dtype):
    for op, got, want in zip(UFUNCS, compiled(**options)(*operands(dtype)), on_lanes(dtype), strict=True):
        assert_same_bits(got, want, op)


@in_both_types
def test_the_gpu_gives_the_same_bits(through_nvrtc, dtype):
    x, y = (array[:4000] for array in operands(dtype))
    for op, got, want in zip(UFUNCS, prong.jit(every_ufunc, device="cuda")(x, y), on_lanes(dtype), strict=True):
        is_own = ~(abs(x) > 2.0**40) | (op not in ("sin", "cos", "tan"))  # the rest is the device's library's
        assert_same_bits(got[is_own], want[:4000][is_own], op)


@pytest.mark.parametrize("where", [2, 32, "cuda"])
def test_tables_and_rare_branches_serve_any_width(where, request):
    def mapped(x):
        out = np.empty((4, len(x)))
        for i in range(len(x)):
            out[0, i], out[1, i] = math.erf(x[i]), math.erfc(x[i])
            out[2, i], out[3, i] = math.lgamma(x[i]), x[i] % 0.7
        return out

    if where == "cuda":
        request.getfixturevalue("through_nvrtc")
    options = {"device": where} if where == "cuda" else {"schedule": lambda s: s.vectorize(s.loop("i"), where)}
    x = operands(np.float64)[0][:2000]
    x = x[~(x % 1 == 0)]
    assert_same_bits(prong.jit(mapped, **options)(x), prong.jit(mapped, schedule="none")(x))


@pytest.mark.parametrize("op", ONLY_IN_MATH)
def test_a_function_that_only_math_has(op):
    function = ONLY_IN_MATH[op]

    def mapped(x):
        out = np.empty_like(x)
        for i in range(len(x)):
            out[i] = function(x[i])
        return out

    def in_python(value):
        try:
            return function(value)
        except (ValueError, OverflowError):
            return None

    x = np.array([value for value in numbers(np.float64, count=100) if in_python(value) is not None])
    got, python = prong.jit(mapped)(x), mapped(x)
    assert_same_bits(prong.jit(mapped, schedule="none")(x), got)
    assert_same_bits(folded(op, x[::8]), got[::8])
    is_usual = np.isfinite(x) & (abs(x) < 1e30) & (python != 0)
    np.testing.assert_allclose(got[~is_usual], python[~is_usual], rtol=1e-15)
    assert_within_one_ulp_of_mpmath(op, got[is_usual], x[is_usual])
    narrow = x[(abs(x) < 30) & (abs(x) > 1e-30) & (x.astype(np.float32) % 1 != 0)][::4].astype(np.float32)
    assert_within_one_ulp_of_mpmath(op, folded(op, narrow), narrow)


def test_gamma_gives_the_factorials():
    assert folded("tgamma", np.arange(1.0, 24)).tolist() == [math.factorial(n) for n in range(23)]
    assert_same_bits(folded("lgamma", np.array([1.0, 2.0])), [0.0, 0.0])


@in_both_types
def test_results_that_a_float_holds_are_exact(dtype):
    limits, whole = np.finfo(dtype), np.arange(1, 256)
    twos, tens = np.arange(limits.minexp - limits.nmant, limits.maxexp), np.arange(23 if dtype is np.float64 else 11)
    decades = np.arange(-(span := int(np.log10(limits.max)) - 1), span)
    powers = [(b, k, b**k) for b in range(-40, 41) for k in range(54) if abs(b**k) < 2**limits.nmant]
    a, b = np.triu_indices(60, 1)
    for op, arguments, want in [
        ("exp2", [twos], np.ldexp(1.0, twos)),
        ("log2", [np.ldexp(1.0, twos)], twos),
        ("pow", [np.full(len(twos), 2), twos], np.ldexp(1.0, twos)),
        ("pow", [np.full(len(tens), 10), tens], [float(10 ** int(k)) for k in tens]),
        ("log10", [[float(f"1e{k}") for k in decades]], decades),
        ("pow", np.transpose(powers)[:2], np.transpose(powers)[2]),
        *(("pow", [whole**2, k / 2], whole**k) for k in (1, 3)),
        *(("cbrt", [sign * whole**3], sign * whole) for sign in (1, -1)),
        ("hypot", [b * b - a * a, 2 * a * b], a * a + b * b),
        *((op, [[0]], [1]) for op in ("exp", "cos", "cosh")),
        *((op, [[1]], [0]) for op in ("log", "acos", "acosh")),
        ("sin", [[np.pi / 2]], [1]),
        ("cos", [[np.pi]], [-1]),
        ("acos", [[-1, 0]], [np.pi, np.pi / 2]),
        ("atan2", [[1, 1, 0], [1, 0, -1]], [np.pi / 4, np.pi / 2, np.pi]),
    ]:
        assert_same_bits(computed(op, dtype, *arguments), np.array(want, dtype), op)


def test_logarithms_to_a_base_round_as_pythons_do():
    def logs(numbers, bases):
        return np.array([math.log(numbers[i], bases[i]) for i in range(len(numbers))])

    arguments = np.array([(b**k, b) for b in range(2, 17) for k in range(1, 14)]).T.copy()
    assert_same_bits(prong.jit(logs)(*arguments), logs(*arguments))


@in_both_types
def test_functions_stay_in_their_ranges(dtype):
    near = np.linspace(-1, 1, 20_001) * np.sqrt(np.finfo(dtype).eps) * 8
    x = np.concatenate([near, near + np.pi / 2, near + np.pi, np.linspace(-25, 25, 20_001)])
    assert all(abs(computed(op, dtype, x)).max() == 1 for op in ("sin", "cos", "tanh"))
    assert computed("cosh", dtype, x).min() == 1
    assert computed("expm1", dtype, -abs(x) * 3).min() == -1
    for op, bound in {"asin": np.pi / 2, "atan": np.pi / 2, "acos": np.pi, "atan2": np.pi}.items():
        assert np.nanmax(abs(on_lanes(dtype)[PLACE[op]])) == dtype(bound)


@in_both_types
def test_a_constant_exponent_gives_the_bits_of_one_that_is_passed(dtype):
    def powers(x, exponents):
        return [x**exponent for exponent in exponents]

    x = numbers(dtype, count=512)
    passed = prong.jit(lambda x, y: x**y)
    for exponent, got in zip(EXPONENTS, prong.jit(lambda x: powers(x, EXPONENTS))(x), strict=True):
        assert_same_bits(got, passed(x, float(exponent)), str(exponent))
        if exponent in (-1, 0, 0.5, 1, 2):
            assert_same_bits(got, x**exponent, str(exponent))


def test_python_numbers_give_the_same_as_constants_and_as_arguments():
    def powers(x, z):
        return x**2, x**3, x**-1, x**0.5, x**1.7, 10**x, abs(z), z**7, z**-5, z**x, (-x) ** 0.3

    def of_constants():
        return [powers(*pair) for pair in pairs]

    # Python's own `pow` does not give the nearest float for the first of these.
    bases = np.random.default_rng(0).uniform(0, 9, 20_000).tolist()
    pairs = tuple((x, complex(x, 1.1)) for x in [x for x in bases if x**2 != x * x][:3] + bases[:3])
    passed = prong.jit(powers)
    assert prong.jit(of_constants)() == [passed(*pair) for pair in pairs]


def test_many_calls_share_one_definition():
    source = prong.jit(lambda x: [x ** (k + 0.25) for k in range(20)]).source(np.ones(100))
    definitions = [line for line in source.splitlines() if line.startswith("define") and "@prong.pow." in line]
    assert 0 < len(definitions) <= 3 and any("noinline" in line for line in definitions)


@in_both_types
@pytest.mark.parametrize("fp", ["reorder", "fast"])
def test_ldexp_rounds_once_however_far_it_scales(fp, dtype):
    def scaled(x, counts):
        return np.ldexp(x, counts), np.ldexp(x, far), np.ldexp(x, -far)

    x, far = numbers(dtype), np.finfo(dtype).maxexp * 3 // 2
    counts = np.random.default_rng(0).integers(-2 * far, 2 * far, len(x))
    counts[::11], counts[::13] = np.iinfo(np.int64).min, np.iinfo(np.int64).max
    np.testing.assert_array_equal(prong.jit(scaled, fp=fp)(x, counts), scaled(x, counts))
