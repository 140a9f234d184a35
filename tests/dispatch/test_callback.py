"""`f.callback`: SciPy and C call compiled code with no Python between."""

import ctypes
import math
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import LowLevelCallable, integrate, ndimage

import prong

KNOTS = np.linspace(1, 2, 50)
IMAGE = np.random.default_rng(0).random((20, 30))


def wave(x, damping=0.5):
    return math.exp(-damping * x) * math.cos(x) + np.sum(KNOTS * x) if x > 1 else 0


def test_quad_runs_no_python():
    callable_, ran = LowLevelCallable(prong.jit(wave).callback("f64(f64)")), []
    sys.setprofile(lambda frame, event, _: event == "call" and ran.append(frame.f_code.co_name))
    got = integrate.quad(callable_, 0, 3, points=[1])
    sys.setprofile(None)
    assert got[0] == pytest.approx(integrate.quad(wave, 0, 3, points=[1])[0], rel=1e-14) and len(ran) < 20


def saddle(x, y, a):
    return a * x * y - y


def test_several_numbers_come_as_scipy_passes_them():
    pointer = prong.jit(saddle).callback("f64(*f64)")
    assert integrate.nquad(LowLevelCallable(pointer), [(0, 1), (0, 2)], args=(5.0,))[0] == pytest.approx(3)
    assert prong.jit(saddle).callback("f32(i8, f32, bool)")(-3, 0.5, True) == -2


def spread(window):
    ordered = np.sort(window)
    return ordered[-2] - np.median(window[window > 0.1] if window.max() > 0.1 else window)


def differences(line, out):
    out[:] = line[2:] - line[:-2]


def test_the_filters_of_ndimage():
    for signature in ("f64(f64[:])", "f64(f64[9])"):
        got = ndimage.generic_filter(IMAGE, LowLevelCallable(prong.jit(spread).callback(signature)), 3)
        np.testing.assert_array_equal(got, ndimage.generic_filter(IMAGE, spread, 3))
    got = ndimage.generic_filter1d(IMAGE, LowLevelCallable(prong.jit(differences).callback("void(f64[:], f64[:])")), 3)
    np.testing.assert_array_equal(got, ndimage.generic_filter1d(IMAGE, differences, 3))


def into_pointer(values, count, out, _):
    out[0] = values[:count].max()
    return 1


def test_bare_pointers():
    pointer = prong.jit(into_pointer).callback("i32(f64*, i64, f64*, void*)")
    values, out = (ctypes.c_double * 3)(1, 5, 9), ctypes.c_double()
    assert (pointer(values, 2, out, None), out.value) == (1, 5)


def test_an_error_in_a_filter_is_raised():
    with pytest.raises(IndexError, match="index 9 is out of bounds"):
        ndimage.generic_filter(IMAGE, LowLevelCallable(prong.jit(lambda w: w[9]).callback("f64(f64[:])")), 3)
    with pytest.raises(ValueError, match="another number of values"):
        ndimage.generic_filter(IMAGE, LowLevelCallable(prong.jit(lambda w: w[0]).callback("f64(f64[4])")), 3)


def test_an_error_that_nobody_can_catch_is_reported_and_gives_nan(monkeypatch):
    monkeypatch.setattr(sys, "unraisablehook", lambda event: seen.append(event.exc_type))
    pointer, seen = prong.jit(lambda x: 1 / x).callback("f64(f64)"), []
    assert math.isnan(pointer(0)) and pointer(4) == 0.25 and seen == [ZeroDivisionError]


def with_scratch(n):
    squares = [k * k for k in range(n) if k % 3]
    table = np.cumsum(np.arange(n) * 2)
    return squares[-1] + table[n // 2] + table[::-1].argmin()


def test_threads_call_it_at_once():
    pointer, sizes = prong.jit(with_scratch).callback("i64(i64)"), [5, 100, 5000, 20000] * 5
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(pointer, sizes)) == list(map(with_scratch, sizes))


@pytest.mark.parametrize(
    ("signature", "error", "message"),
    [
        ("double(double)", ValueError, "`double` .* is no type"),
        ("f64", ValueError, "is no signature"),
        ("f64(f64, *f64)", ValueError, "the only one"),
        ("f64(f64, f64, f64)", TypeError, "does not fit `wave`"),
        (float, TypeError, "is a string"),
    ],
)
def test_a_wrong_signature_is_named(signature, error, message):
    with pytest.raises(error, match=message):
        prong.jit(wave).callback(signature)


def test_a_result_that_does_not_fit_is_an_error(monkeypatch):
    monkeypatch.setattr(sys, "unraisablehook", lambda event: seen.append(event.exc_type))
    power, seen = prong.jit(lambda x: x**1.5), []
    pointer = power.callback("f64(f64)")
    assert pointer(4) == 8 and math.isnan(pointer(-4)) and seen == [TypeError]
    assert prong.jit(lambda x: 2 if x > 0 else 0).callback("bool(f64)")(1) is True
    with pytest.raises(prong.CompileError, match="does not fit"):
        power.callback("i64(f64)")


LEDGER = np.zeros(100_000)


def carried(out, n):
    for i in range(n):
        out[i] = LEDGER[i] + 1


def test_a_pointer_may_point_into_a_global():
    prong.jit(carried).callback("void(f64*, i64)")(LEDGER[1:].ctypes.data_as(ctypes.POINTER(ctypes.c_double)), 99)
    np.testing.assert_array_equal(LEDGER[:100], np.arange(100))


def test_python_can_try_an_array_callback():
    pointer, out = prong.jit(lambda w: w[1]).callback("f64(f64[:])"), ctypes.c_double()
    assert (pointer((ctypes.c_double * 2)(3, 4), 2, out, None), out.value) == (1, 4)
    with pytest.raises(IndexError):
        pointer(out, 1, out, None)
