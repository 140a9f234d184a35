"""No GPU, and too little memory on it."""

import numpy as np
import pytest

import prong
from fuzz import campaign
from prong.runtime.cuda import emulator, memory
from runtime.cuda.harness import in_new_process

WITHOUT_A_GPU = """
import numpy as np, prong
def double(a):
    return 2 * a
compiled, a = prong.jit(double, device="cuda"), np.ones(900)
assert compiled.explain(a).to_dict()["loops"][0]["device"] == "cuda"
assert "__global__" in compiled.source(a, kind="cuda") and ".entry" in compiled.source(a, kind="ptx")
try:
    compiled(a)
except prong.DeviceError as error:
    print(error)
"""


def test_without_a_gpu_it_explains_and_refuses_to_run():
    done = in_new_process(WITHOUT_A_GPU, PRONG_CUDA="", CUDA_VISIBLE_DEVICES="")
    assert done.returncode == 0, done.stderr
    assert "fix:" in done.stdout


def test_cpu_code_has_no_cuda_source():
    with pytest.raises(prong.DeviceError, match='device="cuda"'):
        prong.jit(lambda a: a + 1).source(np.ones(9), kind="cuda")


def test_only_an_array_that_is_really_made_can_exhaust_memory(emulated, gpu):
    def rarely_large(a, n):
        if a[0] > 0:
            t = np.arange(n) * a[1]
            t[::2] = 0
            return t.sum()
        return (a * a).sum()

    compiled = prong.jit(rarely_large, device="cuda")
    with gpu.current():
        memory.relieve()  # or a block that an earlier call left would do
    with emulator.configured(memory_bytes=2**26):
        assert compiled(-np.ones(900), 2**24) == 900
        with pytest.raises(MemoryError, match="GPU"):
            compiled(np.ones(900), 2**24)
        assert compiled(np.ones(900), 100) == rarely_large(np.ones(900), 100)


def test_random_programs_with_random_placements():
    (tally,) = campaign.run(40, seed=0, uses_gpu=True)
    assert not tally.failures, tally.failures[0]
    assert tally.statuses["agreed"] + tally.statuses["raised"] > 35 and tally.statuses["agreed"] > 25
    assert tally.accepted["place"] > 10


def test_the_host_waits_for_the_kernel_that_checks_its_indices():
    def scatter(target, places, values):
        target[places] = values

    whole = np.zeros(200)
    compiled = prong.jit(scatter, lambda s: s.place(s.loop("target", axis=0), "cpu"), device="cuda")
    with pytest.raises(IndexError):
        compiled(whole[:100], np.arange(60, 160), np.ones(100))
    assert not whole.any()
