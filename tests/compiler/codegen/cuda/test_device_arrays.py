"""Arrays that are on the GPU already are used in place, and results stay there."""

import numpy as np
import pytest

import prong
from prong.runtime.cuda import emulator
from prong.runtime.cuda.arrays import DeviceArray

X = np.arange(1200.0).reshape(40, 30) % 23


class Foreign:
    """As CuPy shows an array."""

    def __init__(self, array, view=np.s_[:]):
        self.whole, part = DeviceArray.from_numpy(array), array[view]
        address = self.whole.address + part.ctypes.data - array.ctypes.data
        layout = {"shape": part.shape, "strides": part.strides, "typestr": part.dtype.str}
        self.__cuda_array_interface__ = {"version": 3, "data": (address, False), "stream": 1, **layout}


def on_gpu(function):
    return prong.jit(function, device="cuda")


def test_nothing_crosses(emulated):
    def smooth(a):
        a += 1
        return a[1:] + a[:-1]

    compiled, a = on_gpu(smooth), Foreign(X)
    assert compiled.explain(a).to_dict()["transfers"] == []
    before = emulator.counters()
    result = compiled(a)
    assert all(emulator.counters()[name] == before[name] for name in ("uploads", "downloads"))
    compiled(Foreign(-X))  # the first result must not be in memory that a call reuses
    np.testing.assert_array_equal(result.to_numpy(), X[1:] + X[:-1] + 2)
    np.testing.assert_array_equal(a.whole.to_numpy(), X + 1)


def test_results_are_views_of_what_numpy_would_give():
    def views(a):
        t = a * 2
        return a, a[3:, ::2], t, t.T, t[:0], t.sum()

    same, part, t, flipped, empty, total = on_gpu(views)(a := DeviceArray.from_numpy(X))
    assert same is a
    assert (part.address, flipped.address, empty.shape, total) == (
        a.address + 3 * 30 * 8,
        t.address,
        (0, 30),
        2 * X.sum(),
    )
    np.testing.assert_array_equal(part.to_numpy(), X[3:, ::2])
    np.testing.assert_array_equal(flipped.to_numpy(), 2 * X.T)


def test_host_arrays_globals_and_tuples_mix_with_them():
    table = DeviceArray.from_numpy(np.arange(30))

    def mixed(pair, out):
        out[:] = pair[0] + pair[1] + table
        return out, out * 2

    out, doubled = on_gpu(mixed)((Foreign(X), X), given := np.empty_like(X))
    assert out is given
    np.testing.assert_array_equal(out, 2 * X + np.arange(30))
    np.testing.assert_array_equal(doubled.to_numpy(), 2 * out)


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::3, 1::2], np.s_[::-1, 4]])
def test_work_that_only_the_host_can_do_reaches_them(view):
    def in_order(a):
        a[:] = np.sort(a, axis=0)
        return np.sort(a + 1)

    want = X.copy()
    result = on_gpu(in_order)(a := Foreign(X, view))
    np.testing.assert_array_equal(result.to_numpy(), in_order(want[view]))
    np.testing.assert_array_equal(a.whole.to_numpy(), want)


def test_an_overlap_is_refused_before_anything_is_written():
    def shift(a, b):
        a[1:] = b[:-1]

    a = DeviceArray.from_numpy(X)
    with pytest.raises(prong.CompileError, match="is on the GPU, and may overlap"):
        on_gpu(shift)(a, a)
    np.testing.assert_array_equal(a.to_numpy(), X)


def test_new_records_are_refused():
    def records(a):
        made = np.zeros(len(a), np.dtype([("x", "f8")]))
        made["x"] = a[:, 0]
        return made

    with pytest.raises(prong.CompileError, match="structured array"):
        on_gpu(records)(Foreign(X))


@pytest.mark.parametrize("k", [0, 1])
def test_the_host_writes_through_a_view_of_either(k):
    def sort_one(x, y, k):
        x *= -1
        chosen = x[1:, ::2] if k else y[:-1, 1::2]
        chosen.sort()
        chosen += 1

    x, y, want = DeviceArray.from_numpy(X), X + 5, (X.copy(), X + 5)
    on_gpu(sort_one)(x, y, k)
    sort_one(*want, k)
    np.testing.assert_array_equal((x.to_numpy(), y), want)
