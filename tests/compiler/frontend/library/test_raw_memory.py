"""`.view(dtype)`, `.strides`, `.flags` and `as_strided` see the bytes that NumPy's would."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import prong
from support import agrees

GRID = np.random.default_rng(8).uniform(1, 2, (6, 40))
ROW = GRID.ravel()
LAYOUTS = {"C": GRID, "F": np.asfortranarray(GRID), "strided": GRID[::-2, 4:]}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_views_and_strides(layout):
    def look(a):
        new = a * 2
        flags = a.flags.c_contiguous, new.flags.f_contiguous, a.flags.writeable
        strides = a.strides, new.strides, new.T[::2, ::-1].strides, (a + 1j).imag.strides, a[0, 0].strides
        return flags, strides, a.view(np.int64), new.view("u8") >> 52, (a + 1).view(np.uint64), new.view(dtype="c8")

    agrees(look, LAYOUTS[layout])


@pytest.mark.parametrize("a", [*LAYOUTS.values(), GRID[:, :3], GRID.T[:, :1], GRID[:0], np.array(1.0)])
def test_another_item_size(a):
    agrees(lambda a: (a.view(np.uint8), a.copy().view(np.int16) + 1), a)
    agrees(lambda a: a.view(np.complex128) * 2, a)


def test_unaligned_and_boolean():
    def look(data):
        return data[1:-3].view(np.uint32) + 1, (data > 9).view(np.uint8).sum(), (data & 1).view(bool), data.view("i1")

    agrees(look, np.arange(256, dtype=np.uint8))


def test_scalars():
    def bits(x, z, h):
        guess = (np.int32(0x5F3759DF) - (x.view(np.int32) >> 1)).view(np.float32)
        return guess, z.view(np.uint64), h.view(np.uint16), x.view(), np.uint64(1 << 62).view(np.float64)

    agrees(bits, np.float32(2.5), np.complex64(1 - 2j), np.float16(-0.3))
    agrees(lambda x: x.view(np.int32), np.float64(1))


def through_the_view(a):
    a.view(np.uint64)[1:] ^= np.uint64(1 << 63)


def through_either(a):
    new = a + 1
    words = new.view(np.uint32)
    words[::2] = 0
    total = new.sum()
    new[3] = 7
    return total, words[7], words, new


def after_its_last_use(a):
    exponents = a.view(np.int64) >> 52
    a *= 8
    return exponents


def in_turns(a):
    a, total = a.copy(), 0
    for k in range(5):
        total += a.view(np.uint16)[4 * k + 3]
        a[k + 1] = total
    return total, a


def while_it_is_read(a):
    a[1:] = a.view(np.int64)[:-1] & 255


def overlapping(a):
    new = a.copy()
    as_strided(new, (len(a) - 2, 3), (8, 8))[...] = as_strided(a, (len(a) - 2, 3), (8, 8)) * 2
    as_strided(a, (4,), (0,))[2] = 5
    return new


def on_the_diagonal(a):
    square = np.zeros((5, 5))
    diagonal = as_strided(square, (5,), (sum(square.strides),))
    diagonal += a[:5]
    return square


@pytest.mark.parametrize(
    "function",
    [through_the_view, through_either, after_its_last_use, in_turns, while_it_is_read, overlapping, on_the_diagonal],
)
def test_writes_are_seen_through_both(function):
    agrees(function, ROW.round(1) // 0.25)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_windows(layout):
    def pooled(a, k):
        rows, columns = a.strides
        shape = (a.shape[0] - 1, (a.shape[1] - k) // 2 + 1, 2, k)
        windows = as_strided(a, shape, (rows, 2 * columns, rows, columns), writeable=False)
        return windows.max((2, 3)), windows

    agrees(pooled, LAYOUTS[layout], 3)


def test_strides_may_go_back_into_the_base():
    def toeplitz(a, n):
        values = np.concatenate((a[n - 1 :: -1], a[1:n]))
        return as_strided(values[n - 1 :], (n, n), (-values.itemsize, values.itemsize)).copy(), as_strided(a, (2, 3))

    agrees(toeplitz, ROW, 7)


def test_a_view_stays_inside_its_array():
    beyond = prong.jit(lambda a, n: as_strided(a, (n,), (8,)) + 1)
    assert len(beyond(ROW[:9], 9)) == 9
    for arguments in ((ROW[:9], 10), (ROW[::2], 2), (ROW, 2**61 + 1)):
        with pytest.raises(prong.CompileError, match="reaches outside"):
            beyond(*arguments)
    with pytest.raises(ValueError, match="reaches outside"):
        prong.jit(lambda a: as_strided(a, (int(a[0]) + len(a),)).sum())(ROW)


def freezing(a):
    a.flags.writeable = False


@pytest.mark.parametrize(
    "function",
    [
        lambda a: np.nonzero(a)[0].strides,
        lambda a: np.zeros(3, [("x", "f8"), ("y", "f8")])["x"].view(np.uint8),
        lambda a: a.view([("x", "f8")]),
        lambda a: a.flags["C"],
        lambda a: a.flags.owndata,
        lambda a: a.flags,
        lambda a: a.flags == a.flags,
        freezing,
    ],
)
def test_refusals(function):
    with pytest.raises(prong.CompileError):
        prong.jit(function)(GRID.copy())
