"""Complex products, powers and moduli have NumPy's bits in arrays and in scalars, and CPython's in its own numbers."""

import numpy as np
import pytest

import prong

pytestmark = [
    pytest.mark.parametrize("dtype", [np.complex64, np.complex128]),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def numbers(dtype, seed):
    rng = np.random.default_rng(seed)
    parts = rng.standard_normal((2, 203))
    parts[:, :40] = rng.choice([0.0, -0.0, 1.5, np.inf, -np.inf, np.nan], (2, 40))
    z = np.empty(203, dtype)
    z.real, z.imag = parts
    return z


def assert_same(function, *args, **options):
    for k, (got, want) in enumerate(zip(prong.jit(function, **options)(*args), function(*args), strict=True)):
        for part in (np.real, np.imag):
            np.testing.assert_array_equal(part(got), part(want), err_msg=f"result {k}", strict=True)


@pytest.mark.parametrize("options", [{}, {"schedule": "none"}], ids=str)
def test_arrays(dtype, options):
    def products(z, w):
        own = z.copy()
        own *= w
        broadcast = z * w[50], w[50] * z, z * (0.3 + 0.7j), z * 0.3, z[40:47, None] * w, np.multiply.outer(z[40:47], w)
        return z * w, w * z, z[::2] * w[::2], own, *broadcast, z * z.conj(), np.square(z), abs(z), np.abs(z[::3])

    assert_same(products, numbers(dtype, 0), numbers(dtype, 1), **options)


def test_scalars(dtype):
    def products(z, w):
        out = np.empty((6, len(z)), z.dtype)
        for i in range(len(z)):
            out[0, i], out[1, i], out[2, i] = z[i] * w[i], np.multiply(z[i], w[i]), np.square(z[i])
            out[3, i], out[4, i], out[5, i] = z[i] ** 2, np.abs(z[i]), complex(z[i]) * complex(w[i])
        return out, np.cumprod(z), np.prod(z[:9])

    assert_same(products, numbers(dtype, 0)[40:], numbers(dtype, 1)[40:])


def test_whole_powers_that_are_constant_or_passed(dtype):
    def powers(z, n, x):
        return z**2, z**2.0, np.power(z, 2), z**-1, z**-1.0, z**3, z**7, z**-6, z**n, z**x

    z = np.append(numbers(dtype, 0)[40:], dtype(0))
    for n in (2, -1, 7):
        assert_same(powers, z, n, float(n))
