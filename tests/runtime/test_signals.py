"""Signal handlers run during a call, and stop it if they raise. Each call here would otherwise never end."""

import contextlib
import faulthandler
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
import weakref

import numpy as np
import pytest

import prong
from prong.runtime import result_pool
from support import threads
from systems import posix, unemulated, windows

FOR_EVER = 2**46


@pytest.fixture(autouse=True)
def no_hang():
    faulthandler.dump_traceback_later(60, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()


@contextlib.contextmanager
def alarm(handler, every=0.0):
    """As Ctrl-C: once, or again and again."""
    is_over = threading.Event()

    def ring(seconds=0.03):
        while seconds and not is_over.wait(seconds):
            signal.raise_signal(signal.SIGINT)
            seconds = every

    before = signal.signal(signal.SIGINT, handler)
    (ringer := threading.Thread(target=ring)).start()
    try:
        yield
    finally:
        is_over.set()
        ringer.join()
        signal.signal(signal.SIGINT, before)


def interrupt(call, *args):
    with pytest.raises(KeyboardInterrupt), alarm(signal.default_int_handler):
        call(*args)


def scalar_while(a, n):
    x, k = a[0], 0.0
    while k < n:
        x, k = 3.9 * x * (1 - x), k + 1 + x
    return x


def while_on_lanes(a, n):
    out = np.empty_like(a)
    for i in range(len(a)):
        x, k = a[i], 0.0
        while k < n:
            x, k = 3.9 * x * (1 - x), k + 1 + x
        out[i] = x
    return out


def only_the_last_is_long(a, n):
    out = np.empty_like(a)
    for i in range(len(a)):
        x = a[i]
        for _ in range(n if i == len(a) - 1 else 2000):
            x = 3.9 * x * (1 - x)
        out[i] = x
    return out


def counted(a, n):
    x = a[0]
    for _ in range(n):
        x = 3.9 * x * (1 - x)
    return x


def reduction(a, n):
    total = 0
    for i in range(n):
        total += (i ^ (i >> 3)) & 1
    return total


def time_steps(a, n):
    for _ in range(n):
        a = np.sqrt(a + a[::-1])
    return a


def growing_arrays(a, n):
    for _ in range(n):
        a = np.concatenate((a, a[a > 0.5]))[-100:]
    return a


def products(a, n):
    m = a[:1024].reshape(32, 32) / 1024
    for _ in range(n):
        m = np.linalg.inv(m @ m.T + np.eye(32))
    return m


def selections(a, n):
    for _ in range(n):
        a = np.sort(np.partition(a, 7)[::-1])
    return a


def seldom_long(a, n):
    x = 0.5
    for i in range(n):
        if i % 1000 == 0:
            for _ in range(100_000):
                x = 3.9 * x * (1 - x)
    return x


def circling(a, n):
    i, total = 0, 0.0
    while total < n:
        total += a[i % len(a)]
        i += 1
    return total


def stuck_scan(a, n):
    i, total = 0, 0.0
    while total < n:
        total += a[i]
        if a[i] > 1:
            i += 1
    return total


def branches(depth, x):
    return x if depth == 0 else branches(depth - 1, x + 1) ^ branches(depth - 1, x * 3 % 1001)


def recursion(a, n):
    return branches(min(n, 500), len(a))


def on_threads(s):
    s.parallel(s.loop("i"))


def on_lanes(s):
    s.serial(s.loop("i"))
    s.vectorize(s.loop("i"))


@pytest.mark.parametrize(
    ("function", "schedule"),
    [
        *((function, None) for function in (scalar_while, while_on_lanes, counted, reduction, only_the_last_is_long)),
        *((function, None) for function in (time_steps, growing_arrays, products, recursion)),
        *((function, None) for function in (selections, seldom_long, circling, stuck_scan)),
        (while_on_lanes, on_lanes),
        (only_the_last_is_long, on_lanes),
        (only_the_last_is_long, on_threads),
    ],
)
def test_an_endless_call_stops_and_the_next_works(function, schedule):
    compiled, a = prong.jit(function, schedule=schedule), np.linspace(0.1, 0.9, 1024)
    with threads(3):
        compiled(a, 5)
        compiled.explain(a, FOR_EVER)  # which may need another variant
        for call in (compiled._dispatcher._call_in_python, compiled):
            interrupt(call, a, FOR_EVER)
        time.sleep(0.11)  # so that the next call is sure to stop for the alarm, and must keep its values
        np.testing.assert_allclose(compiled(a, 5), function(a, 5), atol=1e-12)


def total(a):
    s = 0.0
    for i in range(len(a)):
        s += a[i]
    return s


def last_below(a):
    j = len(a) - 1
    while j > 0 and a[j] > a[0]:
        j -= 1
    return j


@pytest.mark.parametrize("function", [total, last_below])
def test_a_light_pass_over_an_array_does_not_poll(function):
    assert "prong_attend" not in prong.jit(function, schedule="none").source(np.ones(100))


@pytest.mark.parametrize("n", [-1, 0, 2**14 - 1, 2**14, 2**14 + 1, 3 * 2**14 + 7])
def test_strips_cover_a_loop(n):
    a = np.full(1, 0.3)
    assert (COUNTED(a, n), REDUCTION(a, n)) == (counted(a, n), reduction(a, n))


COUNTED, REDUCTION, LANES = map(prong.jit, (counted, reduction, while_on_lanes))
A = np.linspace(0.1, 0.9, 4096)


def test_the_host_loop_of_a_gpu_function_stops(gpu):
    compiled = prong.jit(time_steps, device="cuda")
    compiled(A, 1)
    compiled.explain(A, FOR_EVER)
    interrupt(compiled, A, FOR_EVER)
    np.testing.assert_allclose(compiled(A, 3), time_steps(A, 3))


class Timeout(Exception):
    pass


def time_out(*_):
    raise Timeout("too slow")


@pytest.mark.parametrize("call", [COUNTED, COUNTED._dispatcher._call_in_python])
def test_a_handlers_own_exception_arrives_with_its_traceback_and_is_freed(call):
    COUNTED.explain(A, FOR_EVER)
    with pytest.raises(Timeout, match="too slow") as caught, alarm(time_out):
        call(A, FOR_EVER)
    assert traceback.extract_tb(caught.tb)[-1].name == "time_out"
    exception = weakref.ref(caught.value)
    del caught
    assert exception() is None


def test_a_handler_that_returns_leaves_the_answer_alone_and_may_call_compiled_code():
    with threads(2):
        n, start = 20_000, time.monotonic()
        want, small = LANES(A, n), LANES(A, 5)
        while time.monotonic() - start < 0.3:  # long enough for the alarm to go off twice
            n, start = 2 * n, time.monotonic()
            want = LANES(A, n)
        seen = []
        with alarm(lambda *_: seen.append(LANES(A, 5)), every=0.03):
            got = LANES(A, n)
    assert np.array_equal(got, want)
    assert seen and all(np.array_equal(inner, small) for inner in seen)


def test_handlers_run_again_and_again_in_one_call():
    seen = []

    def third_time_raises(*_):
        seen.append(None)
        if len(seen) == 3:
            raise Timeout

    compiled = prong.jit(recursion)
    compiled.explain(A, FOR_EVER)
    with pytest.raises(Timeout), alarm(third_time_raises, every=0.03):
        compiled(A, FOR_EVER)


def test_a_handler_that_raises_while_a_result_is_made(monkeypatch):
    LANES(A, 1)
    monkeypatch.setattr(result_pool, "new_array", time_out)
    with pytest.raises(Timeout):
        LANES._dispatcher._call_in_python(A, 1)


def test_other_threads_go_on():
    want, stop, results = LANES(A, 3000), threading.Event(), []
    COUNTED.explain(A, FOR_EVER), LANES.explain(A, FOR_EVER)

    def work():
        while not stop.is_set():
            results.append(LANES(A, 3000))
        results.append("finished")

    (other := threading.Thread(target=work)).start()
    try:
        interrupt(COUNTED, A, FOR_EVER)
        interrupt(LANES, A, FOR_EVER)
    finally:
        stop.set()
        other.join()
    assert isinstance(results.pop(), str) and results and all(np.array_equal(got, want) for got in results)


def test_one_threads_failure_stops_the_endless_loops_of_the_others():
    def checked(a, n):
        out = np.empty(len(a))
        for i in range(len(a)):
            x = a[i]
            for _ in range(2000 if i == 0 else n):
                x = 3.9 * x * (1 - x)
            assert i > 0 or x > 1
            out[i] = x
        return out

    # Whichever end each of the two threads starts from, one of them has the first element.
    with threads(2), pytest.raises(AssertionError):
        prong.jit(checked, schedule=on_threads)(A[:2].copy(), FOR_EVER)


@posix
@unemulated
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_handler_that_forks_ends_the_call_in_the_child():
    children = []

    def fork(*_):
        if child := os.fork():
            children.append(child)
            raise Timeout

    LANES.explain(A, FOR_EVER)
    try:
        with threads(2), pytest.raises(Timeout), alarm(fork):
            LANES(A, FOR_EVER)
    except RuntimeError as error:
        os._exit(not ("forked" in str(error) and np.array_equal(LANES(A, 2), while_on_lanes(A, 2))))
    assert os.waitpid(children[0], 0)[1] == 0


NOTEBOOK = """
import signal
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
shell.run_cell('''
import prong
@prong.jit
def orbit(x):
    while x < 2:
        x = 3.9 * x * (1 - x)
    return x
orbit(3.0)
''').raise_error()
for _ in range(2):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # as a kernel does round each cell
    result = shell.run_cell("print('running', flush=True); orbit(0.3)")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    assert isinstance(result.error_in_exec, KeyboardInterrupt)
"""


@posix
def test_ctrl_c_in_ipython(tmp_path):
    pytest.importorskip("IPython")
    environment = os.environ | {"IPYTHONDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", NOTEBOOK], stdout=subprocess.PIPE, env=environment) as child:
        try:
            for line in child.stdout:
                if line == b"running\n":
                    time.sleep(0.1)
                    child.send_signal(signal.SIGINT)
            assert child.wait() == 0
        finally:
            child.kill()


CONSOLE = """
import ctypes, threading, prong

@prong.jit
def orbit(x):
    while x < 2:
        x = 3.9 * x * (1 - x)
    return x

orbit(3.0)
kernel = ctypes.WinDLL("kernel32")
kernel.SetConsoleCtrlHandler(None, False)  # a parent may have turned Ctrl-C off
threading.Timer(0.2, kernel.GenerateConsoleCtrlEvent, (0, 0)).start()
try:
    orbit(0.3)
except KeyboardInterrupt:
    print("stopped")
"""


@windows
def test_ctrl_c_in_a_console():
    done = subprocess.run(
        [sys.executable, "-c", CONSOLE], capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW
    )
    assert done.stdout.strip() == b"stopped", done.stderr
