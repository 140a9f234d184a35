"""Threads, `fork`, exit and long lives, with real compiled functions. Each case runs this file as a script."""

import faulthandler
import gc
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import prong

PATIENCE = 40
A = np.linspace(0.1, 0.9, 100_000)


@prong.jit
def smooth(a, steps):
    for _ in range(steps):
        a = np.sqrt(a + a[::-1])
    return a[a > 0.5]


@prong.jit
def powers(m, steps):
    for _ in range(steps):
        m = m @ m
    return m


def is_right(a=A):
    return np.array_equal(smooth(a, 3), smooth.py_func(a, 3))


def in_background(function, *args):
    threading.Thread(target=function, args=args, daemon=True).start()


def fork_and_use():
    if (child := os.fork()) == 0:
        signal.alarm(PATIENCE // 2)
        try:
            os._exit(not is_right())
        finally:
            os._exit(2)
    return child


def succeeds(child):
    return os.waitpid(child, 0)[1] == 0


def first_calls_from_many_threads():
    barrier, inputs = threading.Barrier(8), [A, A.astype(np.float32)] * 4

    def caller(a):
        barrier.wait()
        return all(is_right(a) for _ in range(30))

    sys.setswitchinterval(1e-4)
    with ThreadPoolExecutor(8) as executor:
        assert all(executor.map(caller, inputs))


def fork_after_use_and_during_a_call():
    assert is_right() and succeeds(fork_and_use())
    in_background(smooth, A, 2**30)
    for _ in range(5):
        time.sleep(0.01)
        assert succeeds(fork_and_use())
    # The forking thread is the child's main thread, so there it must hear signals.
    with ThreadPoolExecutor(1) as executor:
        assert succeeds(executor.submit(fork_and_interrupt).result())


def fork_during_the_first_compilation():
    in_background(is_right)
    while "prong.compiler.ir.nodes" not in sys.modules:  # so the other thread is among the compiler's imports
        time.sleep(0.001)
    assert succeeds(fork_and_use())


def fork_and_interrupt():
    if (child := os.fork()) == 0:
        resource.setrlimit(resource.RLIMIT_CPU, (PATIENCE, PATIENCE))
        signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        smooth(A, 2**30)
    return child


def exit_while_daemons_run():
    identity = np.eye(300)
    assert is_right() and np.array_equal(powers(identity, 2), identity)

    def again_and_again():
        while True:
            smooth(A[:1000], 1)

    in_background(smooth, A, 2**30)
    in_background(powers, identity, 2**30)
    in_background(again_and_again)
    time.sleep(0.1)


def exit_while_a_daemon_compiles():
    from prong.target import host, llvm

    texts = smooth.source(A, 1).split("; module\n")[1:]
    assert len(texts) > 1

    def again_and_again():
        while True:
            llvm.object_codes(texts, host.host(), threads=2)

    in_background(again_and_again)
    time.sleep(0.05)


def a_million_calls():
    @prong.jit
    def everything(a, i):
        return a[a > 0.2].sum(), a * a[i], a[1:]

    a = A[::3000].copy()

    def calls(count):
        for _ in range(count):
            everything(a, 1)
        for _ in range(count // 50):
            everything._dispatcher._call_in_python(a, 1)
        for call in [everything, everything._dispatcher._call_in_python] * (count // 100):
            with pytest.raises(IndexError):
                call(a, 99)
        gc.collect()
        sys._clear_type_cache()  # it keeps up to 4,096 names that C code has looked up
        with open("/proc/self/statm") as statm:
            resident = int(statm.read().split()[1]) * resource.getpagesize()
        return resident, sys.getallocatedblocks(), sys.getrefcount(a), sys.getrefcount(a.dtype)

    growth = -np.subtract(calls(50_000), calls(1_000_000))
    assert (growth <= [256 << 10, 200, 0, 0]).all(), growth


@pytest.mark.parametrize(
    "case",
    [
        first_calls_from_many_threads,
        fork_after_use_and_during_a_call,
        fork_during_the_first_compilation,
        exit_while_daemons_run,
        exit_while_a_daemon_compiles,
        pytest.param(a_million_calls, marks=pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")),
    ],
)
def test_in_a_fresh_process(case):
    command = [sys.executable, "-W", "ignore", __file__, case.__name__]
    done = subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE)
    assert (done.returncode, done.stderr) == (0, "")


if __name__ == "__main__":
    faulthandler.dump_traceback_later(PATIENCE, exit=True)
    prong.set_num_threads(3)
    globals()[sys.argv[1]]()
