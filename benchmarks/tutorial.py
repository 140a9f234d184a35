"""The matrix product of docs/schedules.md, beside OpenBLAS on the same threads: `python -m benchmarks.tutorial`."""

import statistics
import time

import numpy as np
from threadpoolctl import threadpool_limits

import prong

SIZE = 1000
MODES = (None, "reorder")
ROUNDS = 3  # a figure is the best round's median


def matmul(a, b):
    c = np.zeros((a.shape[0], b.shape[1]), np.float32)
    for i in range(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


def rows(s):
    i, j, k = s.loop("i"), s.loop("j"), s.loop("k")
    s.interchange(j, k)
    s.parallel(i)
    s.vectorize(j)


def blocked(s):
    i, j, k = s.loop("i"), s.loop("j"), s.loop("k")
    band, i = s.tile(i, 252)
    block, row = s.tile(i, 6)
    panel, column = s.tile(j, 16)
    slab, k = s.tile(k, 256)
    s.reorder(band, slab, panel, block, column, k, row)
    s.vectorize(s.pack("b", at=panel), 16)
    s.parallel(band)
    s.vectorize(column, 16)
    s.unroll(row)


def median_seconds(function, *args):
    function(*args)
    times = []
    while len(times) < 3 or (sum(times) < 1 and len(times) < 31):
        start = time.perf_counter()
        function(*args)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main():
    a, b = np.random.default_rng(0).random((2, SIZE, SIZE), np.float32)
    schedules = {'"none"': "none", "automatic": None, "rows": rows, "blocked": blocked}
    compiled = {
        (name, fp): prong.jit(matmul, schedule=schedule, fp=fp, strict=True)
        for name, schedule in schedules.items()
        for fp in MODES
    }
    assert [key for key, function in compiled.items() if "gemm" in function.source(a, b)] == [("automatic", "reorder")]
    seconds = {}
    with threadpool_limits(prong.get_num_threads()):
        for _ in range(ROUNDS):
            for key, function in {**compiled, ("OpenBLAS", None): np.matmul}.items():
                seconds[key] = min(median_seconds(function, a, b), seconds.get(key, float("inf")))
            time.sleep(0.5)  # OpenBLAS's threads keep spinning after a call
    for function in compiled.values():
        np.testing.assert_allclose(function(a, b), a @ b, rtol=1e-4)
    print(f"{SIZE} x {SIZE} float32, {prong.get_num_threads()} threads")
    for (name, fp), taken in seconds.items():
        print(f"{name:10} fp={fp!r:10} {taken * 1e3:8.1f} ms {seconds['OpenBLAS', None] / taken:6.0%} of OpenBLAS")


if __name__ == "__main__":
    main()
