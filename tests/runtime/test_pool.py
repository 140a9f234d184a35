"""The thread pool. Cases that need a fresh process run this file as a script."""

import ctypes
import functools
import os
import platform
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from ctypes import CFUNCTYPE, c_int32, c_int64, c_void_p
from pathlib import Path

import numpy as np
import pytest

from prong.runtime import pool
from prong.runtime.loader import NativeModule
from systems import linux, posix, unemulated

Body = CFUNCTYPE(c_int32, c_void_p, c_int64, c_int64, c_int64)
Parallel = CFUNCTYPE(c_int32, c_void_p, c_void_p, c_int64, c_int64, c_int64, c_void_p, ctypes.c_bool)
PATIENCE = 60

# env is [threads, count of each worker's running ranges x 256, visits of each index...]. Fails on a misused worker.
COUNT_VISITS = """
define i32 @body(ptr %env, i64 %begin, i64 %end, i64 %worker) {
entry:
  %threads = load i64, ptr %env
  %outsider = icmp uge i64 %worker, %threads
  %running = getelementptr [1 x i64], ptr %env, i64 1, i64 %worker
  %others = atomicrmw add ptr %running, i64 1 seq_cst
  br label %loop
loop:
  %i = phi i64 [ %begin, %entry ], [ %next, %loop ]
  %cell = getelementptr [257 x i64], ptr %env, i64 1, i64 %i
  atomicrmw add ptr %cell, i64 1 monotonic
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %end
  br i1 %more, label %loop, label %done
done:
  atomicrmw sub ptr %running, i64 1 seq_cst
  %shared = icmp ne i64 %others, 0
  %bad = or i1 %outsider, %shared
  %status = zext i1 %bad to i32
  ret i32 %status
}"""


@functools.cache
def native():
    parallel = Parallel(pool.symbols()["prong_parallel"])
    return lambda *arguments: parallel(*arguments, ctypes.byref(c_int64()), False), NativeModule(COUNT_VISITS, {})


def run(body, count, grain, threads):
    """Run a Python `body(begin, end, worker)`, and raise here what it raises there."""
    errors = []

    def guarded(env, begin, end, worker):
        try:
            return body(begin, end, worker) or 0
        except Exception as error:
            errors.append(error)
            return -1

    status = native()[0](Body(guarded), None, count, grain, threads)
    if errors:
        raise errors[0]
    return status


def ranges(count, grain, threads):
    seen = []
    assert run(lambda *arguments: seen.append(arguments), count, grain, threads) == 0
    return sorted(seen)


def visit_all(count, grain, threads):
    parallel, module = native()
    env = np.zeros(257 + count + 1, np.int64)
    env[0] = threads
    assert parallel(module.address("body"), env.ctypes.data, count, grain, threads) == 0
    assert (env[257:-1] == 1).all()
    assert env[-1] == 0


def on_every_thread(threads, probe=threading.get_ident):
    """Hold each thread in its one piece until all have come; give what `probe` says on each worker."""
    barrier, seen = threading.Barrier(threads), {}

    def body(begin, end, worker):
        seen[worker] = probe()
        barrier.wait(PATIENCE)

    assert run(body, threads, 1, threads) == 0
    return [seen[worker] for worker in range(threads)]


def in_fresh_process(case):
    command = [sys.executable, "-W", "ignore", "-m", "runtime.test_pool", case.__name__]
    subprocess.run(command, check=True, timeout=2 * PATIENCE, cwd=Path(__file__).parents[1])


def tasks():
    """An older one may still be ending."""
    return set(os.listdir("/proc/self/task"))


@pytest.mark.parametrize("count", [0, -1, -(2**63)])
def test_empty_loop_calls_nothing(count):
    assert ranges(count, 1, 4) == []


@pytest.mark.parametrize(("count", "grain", "threads"), [(19, 10, 4), (99, 1, 1), (99, 1, -3), (99, 2**63 - 1, 4)])
def test_small_loop_is_one_call(count, grain, threads):
    assert ranges(count, grain, threads) == [(0, count, 0)]


@pytest.mark.parametrize("threads", [2, 3, 7])
@pytest.mark.parametrize(("count", "grain"), [(2, 1), (20, 10), (101, 7), (1000, 1), (2**63 - 1, 1)])
def test_ranges_tile_the_loop(count, grain, threads):
    begins, ends, workers = zip(*ranges(count, grain, threads), strict=True)
    assert (*begins, count) == (0, *ends)
    assert 2 <= len(begins) <= 16 * threads
    assert all(end - begin >= grain for begin, end in zip(begins, ends, strict=True))
    assert set(workers) <= set(range(threads))


def test_each_worker_is_its_own_thread_and_the_caller_is_first():
    idents = on_every_thread(7)
    assert idents[0] == threading.get_ident()
    assert len(set(idents)) == 7


def test_workers_start_on_their_own_share_and_steal_from_a_stuck_one():
    barrier, rest_done, seen = threading.Barrier(2), threading.Event(), ([], [])

    def body(begin, end, worker):
        seen[worker].append(begin)
        if len(seen[worker]) == 1:
            barrier.wait(PATIENCE)
        if worker == 1:
            assert rest_done.wait(PATIENCE)
        elif len(seen[0]) == 14:
            rest_done.set()

    assert run(body, 16, 1, 2) == 0
    # From one job to the next, the ends swap. The owner keeps its last piece.
    assert seen in (([*range(8), *range(15, 9, -1)], [8, 9]), ([*range(7, -1, -1), *range(8, 14)], [15, 14]))


def test_failure_skips_later_ranges_and_waits_for_running_ranges():
    begun, ended = [], []

    def body(begin, end, worker):
        begun.append((worker, begin))
        time.sleep(0.01 * (1 + worker))
        ended.append((worker, begin))
        return 7

    assert run(body, 1000, 1, 3) == 7
    assert sorted(ended) == sorted(begun) and min(begin for _, begin in begun) == 0
    for worker in range(3):
        begins = [begin for other, begin in begun if other == worker]
        assert begins == sorted(begins, reverse=True)
    assert run(lambda *_: 9, 1, 1, 3) == 9
    visit_all(1000, 1, 3)


def test_busy_pool_leaves_a_caller_alone():
    def body(begin, end, worker):
        assert ranges(100, 1, 4) == [(0, 100, 0)]

    assert run(body, 4, 1, 2) == 0


def test_jobs_of_changing_shape_from_concurrent_callers():
    def caller(seed):
        for count, grain, threads in np.random.default_rng(seed).integers(1, [3000, 40, 10], (1000, 3)).tolist():
            visit_all(count, grain, threads)

    native()
    with ThreadPoolExecutor(3) as executor:
        list(executor.map(caller, range(3)))


@posix
def test_workers_block_signals_and_the_caller_does_not():
    masks = on_every_thread(3, lambda: signal.pthread_sigmask(signal.SIG_BLOCK, []))
    assert [signal.SIGINT in mask for mask in masks] == [False, True, True]


def lazy_and_capped():
    native()
    before = tasks()
    visit_all(10, 10, 8)
    assert not tasks() - before
    visit_all(100, 1, 3)
    visit_all(100, 1, 2)
    assert len(tasks() - before) == 2
    visit_all(10_000, 1, 1000)
    assert len(tasks() - before) == 255


def threads_refused():
    import resource

    native()
    before = tasks()
    with open("/proc/self/statm") as statm:
        mapped = int(statm.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + (4 << 20), resource.getrlimit(resource.RLIMIT_AS)[1]))
    for _ in range(3):
        visit_all(1000, 1, 64)
    assert len(tasks() - before) < 63


def rounding_is_not_inherited():
    libm, upward = ctypes.CDLL(None), 0x800
    native()
    assert libm.fesetround(upward) == 0
    assert on_every_thread(2, libm.fegetround) == [upward, 0]


def fork_and_use():
    if (child := os.fork()) == 0:
        status = 1
        try:
            signal.alarm(PATIENCE)
            assert len(set(on_every_thread(3))) == 3
            visit_all(1000, 1, 4)
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


def fork_after_use():
    visit_all(1000, 1, 4)
    fork_and_use()
    assert len(set(on_every_thread(4))) == 4


def fork_during_a_job():
    inside, forked = threading.Semaphore(0), threading.Event()

    def body(begin, end, worker):
        inside.release()
        assert forked.wait(PATIENCE)

    with ThreadPoolExecutor(1) as executor:
        job = executor.submit(run, body, 100, 1, 4)
        # Wait for all four. One that is entering Python holds CPython's lock on its list of threads, and under
        # Python 3.11 a child that is forked at that moment waits for the lock for ever.
        assert all(inside.acquire(timeout=PATIENCE) for _ in range(4))
        fork_and_use()
        forked.set()
        assert job.result() == 0


def exit_with_workers_asleep():
    visit_all(1000, 1, 4)
    time.sleep(0.05)


def exit_with_workers_busy():
    parallel, module = native()
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(module))
    env = np.zeros(257 + 1000, np.int64)
    env[0] = 4

    def forever():
        while True:
            parallel(module.address("body"), env.ctypes.data, 1000, 1, 4)

    threading.Thread(target=forever, daemon=True).start()
    while not env[-1]:
        time.sleep(0.001)


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(lazy_and_capped, marks=linux),
        pytest.param(threads_refused, marks=[linux, unemulated]),
        pytest.param(rounding_is_not_inherited, marks=pytest.mark.skipif(platform.machine() != "x86_64", reason="x86")),
        pytest.param(fork_after_use, marks=[posix, unemulated]),
        pytest.param(fork_during_a_job, marks=[posix, unemulated]),
        exit_with_workers_asleep,
        exit_with_workers_busy,
    ],
)
def test_in_a_fresh_process(case):
    in_fresh_process(case)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
