"""OpenBLAS: right answers, from many threads, with no trace in the rest of the process."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import CFUNCTYPE, c_double, c_float, c_int, c_void_p

import numpy as np
import pytest

from prong.runtime import blas

ROW_MAJOR, AS_IS = 101, 111
KINDS = {"float32": ("s", c_float), "float64": ("d", c_double)}


def product(a, b):
    letter, real = KINDS[a.dtype.name]
    (m, k), out = a.shape, np.empty(a.shape[:1] + b.shape[1:], a.dtype)
    operands = (real, c_void_p, c_int, c_void_p, c_int, real, c_void_p, c_int)
    if b.ndim == 1:
        gemv = CFUNCTYPE(None, *[c_int] * 4, *operands)(blas.symbols()[f"prong_{letter}gemv"])
        gemv(ROW_MAJOR, AS_IS, m, k, 1, a.ctypes.data, k, b.ctypes.data, 1, 0, out.ctypes.data, 1)
    else:
        n = b.shape[1]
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


def test_missing_package_names_the_fix(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy_openblas32", None)
    with pytest.raises(ImportError, match="pip install scipy-openblas32"):
        blas._library_path()
