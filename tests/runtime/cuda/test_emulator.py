"""The emulator exposes the mistakes that a GPU may hide or punish."""

import signal

import numpy as np
import pytest

from prong.errors import DeviceError
from prong.runtime.cuda import emulator, memory, session
from runtime.cuda.harness import BASICS, KERNEL, counted, fetch, header, in_new_process, launch, load, run, upload

pytestmark = pytest.mark.usefixtures("emulated")

X = np.arange(1.0, 9.0)
MISTAKES = {
    "if (threadIdx.x < 40) __syncthreads();": "divergent barrier: 40 threads wait at line \\d+, and 24 have returned",
    "if (threadIdx.x % 2) __syncthreads(); else __syncthreads();": "divergent barrier: thread 0 waits",
    "if (threadIdx.x != 3) __shfl_sync(~0u, 1, 0);": "deadlock: .*never arrives",
    "if (threadIdx.x == 3) __syncthreads(); else __syncwarp();": "deadlock",
    "if (threadIdx.x % 2) __syncwarp(); else __ballot_sync(~0u, 1);": "deadlock",
    "__syncwarp(1);": "leaves out the calling lane",
    "y[8] = 0;": "wrote past the end of a block",
    "y[-1] = y[0];": "wrote before the start of a block",
    "__syncthreads(); y[1LL << 30] = 0;": "illegal memory access",
    "*(volatile double*)zero = 0;": "illegal memory access",
}
SOURCE = f"""{BASICS}
{"".join(f"{KERNEL} mistake_{n}(double* y, long long zero) {{ {text} }}" for n, text in enumerate(MISTAKES))}
extern "C" __global__ void __launch_bounds__(1024) roomy() {{}}
{KERNEL} arrivals(long long* y) {{
  y[1 + atomicAdd((unsigned long long*)y, 1)] = blockIdx.x * blockDim.x + threadIdx.x;
}}
{KERNEL} unguarded(double* y) {{
  __shared__ double tile[64];
  tile[threadIdx.x] = 1;
  y[blockIdx.x * 64 + threadIdx.x] = tile[threadIdx.x ^ 1];
}}
{KERNEL} active(unsigned* y) {{
  if (threadIdx.x % 3 == 0) y[threadIdx.x] = __activemask();
  else if (threadIdx.x % 3 == 1) y[threadIdx.x] = __activemask();
}}
"""


@pytest.fixture(scope="module")
def kernels():
    return load(SOURCE)


def outcomes(program):
    """What `program` gives under several seeds."""
    found = set()
    for seed in range(12):
        with emulator.configured(seed=seed):
            found.add(tuple(np.nan_to_num(program(), nan=-1)))
    return found


def test_a_missing_transfer_reads_poison_even_where_the_last_call_left_the_answer():
    for is_sent in (True, False):
        with session.running(arena_bytes=X.nbytes) as s:
            for address in (header(s)[0], s.call("allocate", X.nbytes)):
                s.call("upload", 0, address, X.ctypes.data, X.nbytes * is_sent)
                assert np.isnan(fetch(s, address, 8)).all() != is_sent
                assert is_sent or np.isnan(fetch(s, address, 16, np.float32)).all()


@pytest.mark.parametrize("missing", [None, "upload", "kernel", "overwrite"])
def test_a_missing_wait_gives_a_wrong_answer(kernels, missing):
    def order(name, first, then):
        s.call("record", first, 0)
        if name != missing:
            s.call("wait", then, 0)

    def program():
        nonlocal s
        with session.running(kernels) as s:
            x, y = upload(s, X, stream=1), s.call("allocate", X.nbytes)
            order("upload", 1, 0)
            launch(s, kernels, "scale", y, x, 2.0, 8)
            order("overwrite", 0, 3)
            s.call("zero", 3, x, X.nbytes)
            order("kernel", 0, 2)
            return fetch(s, y, 8, stream=2)

    s = None
    assert (outcomes(program) == {tuple(2 * X)}) == (missing is None)


def test_copies_happen_as_late_as_they_may():
    source, result = np.ones(1), np.zeros(1)
    with session.running() as s:
        s.call("download", 0, result.ctypes.data, upload(s, source), 8)
        s.call("record", 0, 0)
        s.call("record", 1, 0)  # replaces the first
        s.call("await", 0)
        assert result[0] == 0
        source[0] = 5
    assert result[0] == 5


def test_a_wait_is_for_what_the_event_held_at_the_time():
    with session.running() as s:
        x = upload(s, X, stream=1)
        s.call("record", 1, 0)
        s.call("wait", 0, 0)
        s.call("zero", 1, x, X.nbytes)
        s.call("record", 1, 0)
        result = np.zeros(8)
        s.call("download", 0, result.ctypes.data, x, X.nbytes)
        s.call("synchronize", 0)
        assert np.array_equal(result, X)


def test_a_full_queue_runs(kernels):
    result = np.zeros(8)
    with session.running(kernels) as s:
        s.call("download", 0, result.ctypes.data, upload(s, X), X.nbytes)
        for count in range(1023):
            assert not result.any(), count
            launch(s, kernels, "nothing", block=(1, 1))
        assert np.array_equal(result, X)


@pytest.mark.parametrize("sizes", [{"grid": (12, 1), "block": (1, 1)}, {"block": (12, 1)}])
def test_blocks_and_threads_run_once_each_in_a_seeded_order(kernels, sizes):
    def program():
        return run(kernels, "arrivals", np.zeros(13, np.int64), **sizes)[1:]

    orders = outcomes(program)
    assert len(orders) > 3 and {tuple(sorted(order)) for order in orders} == {tuple(range(12))}
    assert outcomes(program) == orders


def test_a_missing_barrier_reads_poison_in_every_block(kernels):
    found = run(kernels, "unguarded", np.zeros((3, 64)), grid=(3, 1), block=(64, 1))
    assert list(np.isnan(found).sum(axis=1)) == [32] * 3


def test_the_active_mask_is_of_one_call_site(kernels):
    assert list(run(kernels, "active", np.zeros(6, np.uint32), block=(6, 1))) == [0b1001, 0b10010, 0] * 2


@pytest.mark.parametrize(("number", "message"), list(enumerate(MISTAKES.values())))
def test_a_faulty_kernel_is_a_launch_failure(kernels, number, message):
    with pytest.raises(DeviceError, match=f"mistake_{number}.*{message}"), session.running(kernels, 64) as s:
        y = memory.allocate(64)
        assert not launch(s, kernels, f"mistake_{number}", y, 0, block=(64, 1))
    with session.running():
        memory.free(y)
    assert np.array_equal(run(kernels, "scale", np.zeros(8), X, 2.0, 8), 2 * X)


def test_a_fault_can_be_permanent_as_on_a_gpu(kernels, gpu):
    with emulator.configured(faults_are_permanent=True):
        with pytest.raises(DeviceError, match="LAUNCH_FAILED"):
            run(kernels, "mistake_0", X, 0)
        with pytest.raises(DeviceError, match="fix: restart the process"):
            run(kernels, "scale", np.zeros(8), X, 2.0, 8)
    with gpu.current():
        pass


@pytest.mark.parametrize(
    ("name", "parameters", "sizes", "message"),
    [
        ("roomy", (), {"block": (1025, 1)}, "a block cannot"),
        ("roomy", (), {"block": (64, 32)}, "a block cannot"),
        ("roomy", (), {"block": (0, 1)}, "a block cannot"),
        ("roomy", (), {"grid": (2**31, 1)}, "a grid cannot"),
        ("roomy", (), {"grid": (1, 65536)}, "a grid cannot"),
        ("nothing", (), {"block": (257, 1)}, "launch bounds of 256"),
        ("nothing", (1,), {}, "takes 0 bytes of parameters, not 8"),
        ("scale", (0, 0, 0), {}, "takes 32 bytes of parameters, not 24"),
        ("scale", (0, X.ctypes.data, 0, 0), {}, "parameter 1 points to host memory"),
    ],
)
def test_launch_limits(kernels, name, parameters, sizes, message):
    with pytest.raises(DeviceError, match=message), session.running(kernels) as s:
        launch(s, kernels, name, *parameters, **sizes)


def test_launches_at_the_limits_are_accepted(kernels):
    with session.running(kernels, 8) as s:
        assert not launch(s, kernels, "roomy", block=(32, 32))
        assert not launch(s, kernels, "roomy", grid=(1, 65535), block=(1, 1))
        assert not launch(s, kernels, "scale", 0, header(s)[0] - 2**30, X.ctypes.data, 0)


def test_shared_memory_is_limited_for_each_kernel():
    def kernel(name, extra):
        arrays = f"__shared__ double a[3072], b[{3072 + extra}]; a[*y] = b[*y] = 1; __syncthreads(); *y = a[0] + b[0];"
        return f"{KERNEL} {name}(long long* y) {{ {arrays} }}\n"

    assert run(load(kernel("one", 0) + kernel("two", 0)), "two", np.zeros(1, np.int64), block=(1, 1)) == 2
    with pytest.raises(DeviceError, match="49160 bytes of static shared memory"):
        load(kernel("one", 1))


def test_parameters_are_limited():
    with pytest.raises(DeviceError, match="must have 8 bytes"):
        load(f"{KERNEL} narrow(int n) {{}}")
    with pytest.raises(DeviceError, match="more than 32764 bytes of parameters"):
        load(f"{KERNEL} many({', '.join(['double'] * 4096)}) {{}}")


@pytest.mark.parametrize(
    ("name", "to", "source", "size", "message"),
    [
        ("upload", "host", "host", 8, "destination.*is not device memory"),
        ("upload", "device", "device", 8, "source.*is not host memory"),
        ("upload", "device", "host", 65, "not within one block"),
        ("download", "device", "device", 8, "destination.*is not host memory"),
        ("download", "null", "device", 8, "destination.*is not host memory"),
        ("download", "host", "host", 8, "source.*is not device memory"),
        ("copy", "device", "host", 8, "source.*is not device memory"),
        ("copy", "device", "device", 8, "overlap"),
    ],
)
def test_copies_check_both_sides(name, to, source, size, message):
    host = np.zeros(16)
    with session.running() as s:
        places = {"host": host.ctypes.data, "device": memory.allocate(64), "null": 0}
        s.call(name, 0, places[to], places[source], size)
        memory.free(places["device"])
        with pytest.raises(DeviceError, match=message):
            s.finish()


def test_freed_memory_is_poisoned_and_cannot_be_copied(kernels):
    with session.running(kernels) as s:
        y, x = s.call("allocate", 64), memory.allocate(64)
        s.call("zero", 0, x, 64)
        s.finish()
        launch(s, kernels, "scale", y, x, 1.0, 8)
        memory.free(x)
        assert np.isnan(fetch(s, y, 8)).all()
        x = memory.allocate(64)
        s.call("zero", 0, x, 64)
        memory.free(x)
        with pytest.raises(DeviceError, match="ILLEGAL_ADDRESS"):
            s.finish()


def test_host_code_cannot_touch_device_memory():
    code = """
import ctypes, resource
from prong.runtime.cuda.arrays import DeviceArray
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
array = DeviceArray.from_numpy([1])
print(ctypes.c_int64.from_address(array.address).value)
"""
    done = in_new_process(code, PRONG_CUDA="emulate")
    assert (done.returncode, done.stdout) == (-signal.SIGSEGV, "")
    assert "host code touched device memory" in done.stderr


def test_counters(kernels):
    def program():
        run(kernels, "scale", np.zeros(2), X, 2.0, 2)

    program()
    expected = {"launches": 1, "uploads": 2, "downloads": 1, "bytes_up": 80, "bytes_down": 16, "synchronizations": 1}
    assert counted(program) == expected | {"threads": 256}
