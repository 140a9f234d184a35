import ctypes
import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from prong.errors import DeviceError
from prong.runtime import loader
from prong.runtime.cuda import emulator, memory, session
from prong.runtime.cuda.arrays import DeviceArray
from runtime.cuda.harness import BASICS, counted, fetch, header, launch, load, run, upload

X = np.arange(1000.0)


@pytest.fixture(scope="module")
def kernels():
    return load(BASICS, wants_blas=True)


def test_work_crosses_streams_through_events(kernels):
    with session.running(kernels, 2 * X.nbytes) as s:
        x = header(s)[0]
        y, result = x + X.nbytes, np.zeros_like(X)
        statuses = [
            s.call("upload", 1, x, X.ctypes.data, X.nbytes),
            s.call("record", 1, 0),
            s.call("wait", 0, 0),
            launch(s, kernels, "scale", y, x, 3.0, 1000, grid=(2, 2)),
            s.call("copy", 0, x, y, X.nbytes),
            s.call("zero", 0, x + 8, 16),
            s.call("record", 0, 500),
            s.call("wait", 2, 500),
            s.call("download", 2, result.ctypes.data, x, X.nbytes),
            s.call("record", 2, 0),
            s.call("await", 0),
        ]
        assert not any(statuses)
        assert np.array_equal(result, np.where(np.isin(X, (1, 2)), 0, 3 * X))


def test_compiled_code_links_against_the_symbols():
    text = """
    declare ptr @prong_cuda_allocate(ptr, i64)
    declare i32 @prong_cuda_zero(ptr, i64, ptr, i64)
    declare i32 @prong_cuda_download(ptr, i64, ptr, ptr, i64)
    define i32 @clear(ptr %s, ptr %host) {
      %device = call ptr @prong_cuda_allocate(ptr %s, i64 16)
      call i32 @prong_cuda_zero(ptr %s, i64 3, ptr %device, i64 16)
      %status = call i32 @prong_cuda_download(ptr %s, i64 3, ptr %host, ptr %device, i64 16)
      ret i32 %status
    }"""
    module, host = loader.NativeModule(text, session.symbols()), np.ones(3)
    clear = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p)(module.address("clear"))
    with session.running() as s:
        assert clear(s.address, host.ctypes.data) == 0
    assert list(host) == [0, 0, 1]


def test_empty_work_and_unrecorded_events_are_no_ops(kernels):
    with session.running(kernels) as s:
        statuses = [s.call(name, 0, 0, 0, size) for name in ("upload", "download", "copy") for size in (0, -8)]
        statuses += [s.call("zero", 0, 0, 0), s.call("wait", 1, 9999), s.call("await", 9999)]
        statuses += [launch(s, kernels, "scale", 0, 0, 0, 9, grid=grid) for grid in ((0, 1), (1, 0))]
        statuses += [launch(s, kernels, "nothing"), s.call("synchronize", 0), s.call("synchronize", -1)]
        assert not any(statuses)


def test_a_failed_check_comes_back_and_the_next_call_is_clean(kernels):
    for values, expected in ([1, 2, -5, 3], (2, -5)), ([1], None), ([-9], (0, -9)):
        x = np.array(values)
        with session.running(kernels) as s:
            device = upload(s, x)
            launch(s, kernels, "check", *header(s)[1:], device, len(x))
            assert bool(s.call("synchronize", 0)) == bool(expected)
            assert np.array_equal(fetch(s, device, x.shape, x.dtype), x)
            if expected is None:
                assert not s._record[0]
            else:
                site, *words = s._record
                assert (site, words[0], words[14], len(words)) == (7, *expected, 15)


def test_a_failed_driver_call_is_named_and_stops_later_work(kernels):
    host = np.ones(1)
    with pytest.raises(DeviceError, match="cuLaunchKernel failed with CUDA_ERROR_INVALID_VALUE"):  # noqa: SIM117
        with session.running(kernels, 8) as s:
            assert launch(s, kernels, "nothing", grid=(2**32 + 1, 1))
            assert s.call("download", 0, host.ctypes.data, header(s)[0], 8)
    assert host[0] == 1
    assert list(run(kernels, "scale", np.zeros(1), host, 2.0, 1)) == [2]


@pytest.mark.parametrize(
    "call", [("zero", 4, 0, 8), ("record", 0, -1), ("synchronize", -2), ("launch", 3, 0, 1, 1, 1, 1, 0, 0)]
)
def test_what_does_not_exist_is_refused(kernels, call):
    with session.running(kernels) as s:
        assert s.call(*call)
        with pytest.raises(DeviceError, match="does not exist"):
            s.finish()


def test_an_exception_still_waits_for_all_streams():
    host = np.ones(4)
    with pytest.raises(KeyError), session.running(arena_bytes=32) as s:
        for stream in range(4):
            s.call("zero", stream, header(s)[0] + 8 * stream, 8)
            s.call("download", stream, host[stream:].ctypes.data, header(s)[0] + 8 * stream, 8)
        raise KeyError
    assert not host.any()


def test_concurrent_callers_have_their_own_sessions(kernels):
    def scaled(factor):
        return run(kernels, "scale", np.zeros_like(X), X, float(factor), 1000, grid=(4, 1))

    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(scaled, range(60))), np.outer(range(60), X))
    with session.running() as outer, session.running() as inner:
        assert header(outer)[1] != header(inner)[1]


def test_the_heap_frees_what_is_newer_than_a_mark_and_not_kept():
    with session.running() as s:
        old = s.call("allocate", 0)
        mark = s.call("mark")
        dropped, kept = s.call("allocate", 256), s.call("allocate", 256)
        assert len({old, dropped, kept}) == 3 and not (old | dropped | kept) % 256
        ends = np.array([1, kept + 256])
        s.call("release", mark, ends.ctypes.data, 2)
        assert [s.block_at(at) for at in (old, dropped, kept + 256, kept + 257)] == [(old, 0), None, (kept, 256), None]
        assert s.call("allocate", 250) == dropped
    with session.running() as s:
        assert s.block_at(kept) is None


def test_a_steady_loop_neither_allocates_nor_waits(emulated, kernels):
    def steps(count):
        for _ in range(count):
            mark = s.call("mark")
            blocks = [s.call("allocate", 80 * size) for size in range(1, 100)]
            launch(s, kernels, "scale", blocks[0], blocks[1], 1.0, 10, block=(32, 1))
            s.call("release", mark, 0, 0)

    with session.running(kernels) as s:
        steps(3)
        assert counted(lambda: steps(20)) == {"launches": 20, "threads": 640}
        assert counted(s.finish) == {"synchronizations": 1}


def test_a_lack_of_memory_is_explained(gpu):
    size = gpu.memory()[1] + 1
    message = f"out of memory: {size:,} bytes were asked for.*\n  fix: "
    with pytest.raises(MemoryError, match=message), session.running(arena_bytes=size):
        pass
    with pytest.raises(MemoryError, match=message), session.running() as s:
        assert s.call("allocate", size) == 0
    with pytest.raises(MemoryError), session.running(arena_bytes=2**70):
        pass
    with session.running(arena_bytes=8) as s:
        assert header(s)[0] and s.call("allocate", 8)


def test_idle_memory_is_given_up_before_a_lack_is_reported(emulated, gpu):
    with gpu.current():
        memory.relieve()
    free, total = gpu.memory()
    size = 2**20
    with emulator.configured(memory_bytes=total - free + size + 4096):
        with session.running() as s:
            with session.running(arena_bytes=size):
                pass
            assert s.call("allocate", size)
        DeviceArray.empty(size, np.uint8)
        with session.running() as s:
            block = s.call("allocate", size // 4)
            s.call("zero", 0, block, size // 4)
            s.call("release", 0, 0, 0)
            assert s.call("allocate", size)  # the smaller block is freed, but not before it has been filled


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("m", "n", "k"), [(5, 7, 3), (1, 4, 1), (3, 1, 6), (4, 2, 0), (0, 2, 2)])
def test_products(kernels, dtype, m, n, k):
    random = np.random.default_rng(0)
    with session.running(kernels) as s:
        if not s.call("has_blas"):
            pytest.skip("cuBLAS is not installed")
        for stream, flips in enumerate(itertools.product((0, 1), repeat=2)):
            # Integers of 12 bits, which TF32 would round.
            a, b = random.integers(2049, 4096, (m, k)).astype(dtype), random.integers(-9, 9, (k, n)).astype(dtype)
            operands = [x.T if flip else x for x, flip in zip((a, b), flips, strict=True)]
            stored = [
                np.pad(x, ((0, 0), (0, 2)), constant_values=7).copy() for x in (np.ones((m, n), dtype), *operands)
            ]
            addresses = [upload(s, x, stream) for x in stored]
            leading = [x.shape[1] if len(x) > 1 else 0 for x in stored]
            assert not s.call("gemm", stream, dtype is np.float64, *addresses, m, n, k, *leading, *flips)
            found = fetch(s, addresses[0], (m, n + 2), dtype, stream)
            assert np.array_equal(found[:, :n], a @ b) and (found[:, n:] == 7).all()


def test_blas_is_there_only_if_wanted_and_installed(emulated, kernels):
    with session.running(load(BASICS)) as s:
        assert not s.call("has_blas")
    with emulator.configured(has_blas=False), session.running(kernels) as s:
        assert not s.call("has_blas")
        assert s.call("gemm", 0, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1, 0, 0)
        with pytest.raises(DeviceError, match="cuBLAS"):
            s.finish()
