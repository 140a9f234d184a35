"""The elementary functions keep their 4 ulp and their special values on lanes, over the whole range of each type."""

import numpy as np
import pytest

import prong

INLINE = (np.exp, np.log)
LIBRARY = "sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh cbrt exp2 expm1 log2 log10 log1p"
BINARY = (np.arctan2, np.hypot, np.power)

pytestmark = [
    pytest.mark.parametrize("dtype", [np.float32, np.float64]),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def numbers(dtype, seed=0, count=4096):
    """Special values in every lane, numbers near one, the whole domain of `exp`, and any bits at all."""
    rng, limits = np.random.default_rng(seed), np.finfo(dtype)
    special = np.array([0, 0.5, 1, 2, 3, np.inf, np.nan, limits.max, limits.tiny, limits.smallest_subnormal], dtype)
    return np.concatenate(
        [
            rng.choice([*special, *-special], count),
            1 + rng.standard_normal(count) * 10 ** rng.uniform(-9, 0, count),
            rng.standard_normal(count),
            rng.uniform(-0.76, 0.76, count) * (limits.maxexp + limits.nmant),
            np.linspace(-1, 1, 50_001) * {32: 110, 64: 760}[limits.bits],
            rng.random(count) * limits.tiny,
            np.frombuffer(rng.bytes(count * limits.bits // 8), dtype) * 1,  # the product quiets a signalling NaN
        ],
        dtype=dtype,
    )


def assert_within(ulp, got, ufunc, *args):
    want = ufunc(*(arg.astype(np.longdouble) for arg in args)).astype(got.dtype)
    is_finite = np.isfinite(want)
    np.testing.assert_array_equal(got[~is_finite], want[~is_finite], err_msg=ufunc.__name__)
    np.testing.assert_array_equal(np.signbit(got[is_finite]), np.signbit(want[is_finite]), err_msg=ufunc.__name__)
    np.testing.assert_array_max_ulp(got[is_finite], want[is_finite], ulp)


@pytest.mark.parametrize("fp", ["reorder", "fast"])
@pytest.mark.parametrize("ufunc", INLINE)
def test_inline_functions_call_nothing_and_are_within_one_ulp(ufunc, fp, dtype):
    x, compiled = numbers(dtype), prong.jit(lambda x: ufunc(x), fp=fp)
    assert_within(1, compiled(x), ufunc, x)
    assert "_ZGV" not in compiled.source(x)


def test_library_functions_are_within_four_ulp(dtype):
    x, y, unary = numbers(dtype), numbers(dtype, seed=1), tuple(getattr(np, name) for name in LIBRARY.split())
    for ufunc, got in zip(unary, prong.jit(lambda x: [f(x) for f in unary])(x), strict=True):
        assert_within(4, got, ufunc, x)
    for ufunc, got in zip(BINARY, prong.jit(lambda x, y: [f(x, y) for f in BINARY])(x, y), strict=True):
        assert_within(4, got, ufunc, x, y)


@pytest.mark.parametrize("fp", ["reorder", "fast"])
def test_ldexp_rounds_once_however_far_it_scales(fp, dtype):
    def scaled(x, counts):
        return np.ldexp(x, counts), np.ldexp(x, far), np.ldexp(x, -far)

    x, far = numbers(dtype), np.finfo(dtype).maxexp * 3 // 2
    counts = np.random.default_rng(0).integers(-2 * far, 2 * far, len(x))
    counts[::11], counts[::13] = np.iinfo(np.int64).min, np.iinfo(np.int64).max
    np.testing.assert_array_equal(prong.jit(scaled, fp=fp)(x, counts), scaled(x, counts))
