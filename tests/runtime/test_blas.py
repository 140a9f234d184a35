"""OpenBLAS: right answers, from many threads, with no trace in the rest of the process."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from ctypes import CFUNCTYPE, c_double, c_float, c_int, c_int64, c_void_p

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import prong
from prong.runtime import blas
from support import threads

ROW_MAJOR, AS_IS = 101, 111
KINDS = {"float32": ("s", c_float), "float64": ("d", c_double)}


def product(a, b):
    letter, real = KINDS[a.dtype.name]
    (m, k), n, out = a.shape, b[0].size, np.empty(a.shape[:1] + b.shape[1:], a.dtype)
    operands = (real, c_void_p, c_int, c_void_p, c_int, real, c_void_p, c_int)
    gemm = CFUNCTYPE(None, *[c_int] * 6, *operands)(blas.symbols()[f"prong_{letter}gemm"])
    gemm(ROW_MAJOR, AS_IS, AS_IS, m, n, k, 1, a.ctypes.data, k, b.ctypes.data, n, 0, out.ctypes.data, n)
    return out


def run_python(code, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "OPENBLAS_NUM_THREADS"} | variables
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120, env=environment)


@pytest.mark.parametrize("dtype", KINDS)
@pytest.mark.parametrize("shape", [(200,), (200, 170)])
def test_concurrent_products_are_exact(dtype, shape):
    def check(seed):
        rng = np.random.default_rng(seed)
        a, b = rng.integers(-9, 10, (190, 200)), rng.integers(-9, 10, shape)
        expected, a, b = a @ b, a.astype(dtype), b.astype(dtype)
        for _ in range(10):
            np.testing.assert_array_equal(product(a, b), expected)

    with ThreadPoolExecutor(8) as executor:
        list(executor.map(check, range(8)))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("variables", [{}, {"OPENBLAS_NUM_THREADS": "2"}])
def test_loading_leaves_no_trace(variables):
    code = """
import ctypes, os, sys, numpy
from prong.runtime import blas

process = ctypes.CDLL(None)
process.getenv.restype = ctypes.c_char_p

def state():
    return len(os.listdir("/proc/self/task")), process.getenv(b"OPENBLAS_NUM_THREADS"), dict(os.environ)

before = state()
blas.symbols()
assert state() == before
assert blas._library().scipy_openblas_get_num_threads() == 1
assert "scipy_openblas32" not in sys.modules
assert not hasattr(process, "scipy_cblas_dgemm")
"""
    run_python(code, **variables)


def test_threadpoolctl_changes_no_bits():
    a = np.random.default_rng(0).normal(size=(400, 400))
    compiled = prong.jit(solved)
    want = compiled(a)
    for limit in (1, 2, 5):
        with threadpool_limits(limit):
            assert blas._library().scipy_openblas_get_num_threads() == 1
            np.testing.assert_equal(compiled(a), want)


def solved(a):
    return np.linalg.solve(a, a @ a)


def test_a_call_waits_while_every_slot_is_taken():
    a = np.random.default_rng(0).normal(size=(100, 100))
    compiled = prong.jit(solved)
    want = compiled(a)
    acquire = CFUNCTYPE(c_void_p)(blas.wrappers()["prong_blas_acquire"])
    slots = [acquire() for _ in range(blas.MOST_CALLERS)]
    with ThreadPoolExecutor(1) as executor:
        try:
            call = executor.submit(compiled, a)
            assert len(set(slots)) == len(slots)
            assert wait([call], timeout=0.2).not_done
        finally:
            for slot in slots:
                c_int64.from_address(slot).value = 0
        np.testing.assert_equal(call.result(), want)


def test_more_threads_than_openblas_has_buffers(capfd):
    stack = np.random.default_rng(0).normal(size=(200, 120, 120))
    compiled = prong.jit(solved)
    with threads(1):
        want = compiled(stack)
    with threads(200):
        np.testing.assert_equal(compiled(stack), want)
    assert capfd.readouterr() == ("", "")


def test_missing_package_names_the_fix(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy_openblas32", None)
    with pytest.raises(ImportError, match="pip install scipy-openblas32"):
        blas.library_path()
