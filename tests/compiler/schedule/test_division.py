"""Lanes divide without the divider, and compute in narrow integers, to the same bits."""

import numpy as np
import pytest

import prong
from support import agrees

RNG = np.random.default_rng(0)


def test_floats_over_a_shared_divisor_are_correctly_rounded():
    compiled = prong.jit(lambda a, b: a / b)
    any_bits = RNG.integers(0, 2**64, 20_000, np.uint64).view(np.float64)
    a = np.concatenate([RNG.normal(size=50_000), [0.0, -0.0, np.inf, 5e-324] * 8, any_bits[~np.isnan(any_bits)]])
    hardest = [np.nextafter(2, 0), np.nextafter(1, 2), 3.0, -7.0, 2.0**100, 2.0**-100, 1e300, 1e-310, np.inf]
    for b in [*hardest, *RNG.normal(size=200)]:
        with np.errstate(all="ignore"):
            want, got = a / b, compiled(a, np.float64(b))
        assert (want.view(np.int64) == got.view(np.int64))[~np.isnan(want)].all() and np.isnan(
            got[np.isnan(want)]
        ).all()


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integers_over_a_shared_divisor(dtype):
    info, compiled = np.iinfo(dtype), prong.jit(lambda a, b: (a // b, a % b))
    wide = RNG.integers(info.min, info.max, 2000, dtype, endpoint=True)
    a = np.concatenate([np.array([info.min, info.max, 0, 1] * 16, dtype), wide, wide >> info.bits // 3])
    for b in np.array([info.min, info.max, 0, 1, 3, 7, 49, -1 * (info.min < 0), -7 * (info.min < 0)], dtype):
        with np.errstate(all="ignore"):
            assert np.array_equal(compiled(a, b), (a // b, a % b))


def test_differences_of_bytes_keep_their_sign_and_size():
    def costs(a, b):
        out = np.zeros(len(a), np.int64)
        for i in range(len(a)):
            d = int(a[i]) - int(b[i])
            out[i] = abs(d) * 200 + d * d * d - min(d, 3)
        return out

    a, b = (side.ravel().astype(np.uint8) for side in np.mgrid[0:256:5, 0:256:5])
    agrees(costs, a, b, schedule=lambda s: s.vectorize(s.loop("i"), 32))
