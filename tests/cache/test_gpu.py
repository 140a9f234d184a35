"""Code for the GPU goes through the same cache, under the same controls."""

import os
import shutil
from types import SimpleNamespace

import pytest

from prong.cache import policy, store
from prong.runtime.cuda import emulator, kernels, nvrtc

pytestmark = pytest.mark.usefixtures("gpu")

SCRIPT = """
    import os, subprocess, sys
    import numpy as np
    import prong

    K, builds, run = int(os.environ.get("K", 2)), [], subprocess.run
    subprocess.run = lambda *args, **options: builds.append(args) or run(*args, **options)

    @prong.jit(device="cuda", cache="NO_CACHE" not in os.environ)
    def total(a):
        return (a * K).sum()

    result = total(np.ones(100_000))
    from prong.runtime.cuda import emulator
    assert emulator.counters()["launches"]
    imported = "prong.compiler" in sys.modules
    print(result, "compiled" if imported else "loaded", len(builds))
"""


@pytest.fixture(scope="module")
def with_the_emulator():
    """The folder of the other tests, which holds only the emulator's library."""
    emulator.library_image()
    return os.environ["PRONG_CACHE_DIR"]


@pytest.fixture
def run(with_the_emulator, start, folder):
    shutil.copytree(with_the_emulator, folder)

    def run(**environment):
        process = start(SCRIPT, PRONG_CUDA="emulate", **environment)
        out, errors = process.communicate(timeout=200)
        assert (process.returncode, errors) == (0, "")
        return out.strip()

    return run


def test_a_hit_needs_neither_compiler_and_a_rebound_global_is_a_miss(run):
    assert [run(), run(), run(K="3")] == ["200000.0 compiled 1", "200000.0 loaded 0", "300000.0 compiled 1"]


@pytest.mark.parametrize("control", [{"NO_CACHE": "1"}, {"PRONG_CACHE_MB": "0"}])
def test_with_the_cache_off_only_the_emulators_library_is_kept(control, run, folder):
    before = sorted(folder.rglob("*"))
    assert run(**control) == "200000.0 compiled 1"
    assert sorted(folder.rglob("*")) == before


def test_storing_with_the_cache_off_evicts_nothing(folder, monkeypatch):
    names = [f"cuda/{letter * 40}" for letter in "ab"]
    store.write(names[0], b"code")
    monkeypatch.setenv("PRONG_CACHE_MB", "0")
    monkeypatch.setattr(store, "_allowances", {})
    assert [store.obtain(names[1], lambda text=text: text) for text in (b"first", b"second")] == [b"first"] * 2
    assert store.read(names[0]) == b"code"


def test_a_cubin_is_kept_for_each_architecture(folder, monkeypatch):
    def image(architecture):
        with policy.wanting(True):
            gpu = SimpleNamespace(is_emulated=False, architecture=architecture, require=lambda _: None)
            return kernels._image(gpu, source)

    source = 'extern "C" __global__ void fill(double* a) { a[0] = 1; }'
    first = image(80)
    assert first != image(90)
    monkeypatch.setattr(nvrtc, "image", None)
    assert image(80) == first
