"""These tests use the GPU if there is one, and otherwise the emulator."""

import os

import pytest

from prong.runtime.cuda import driver


@pytest.fixture(scope="session", autouse=True)
def gpu():
    with pytest.MonkeyPatch.context() as patch:
        if not os.environ.get("PRONG_CUDA") and driver.describe().startswith("none"):
            patch.setenv("PRONG_CUDA", "emulate")
        return driver.load()


@pytest.fixture
def emulated(gpu):
    if not gpu.is_emulated:
        pytest.skip("a GPU does not report this, or does not recover from it; set PRONG_CUDA=emulate")
