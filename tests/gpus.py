"""Fixtures for tests that need a GPU. They use one if there is one, and otherwise the emulator."""

import os

import pytest

from prong.runtime.cuda import driver, kernels, nvrtc


@pytest.fixture(scope="session")
def gpu():
    with pytest.MonkeyPatch.context() as patch:
        if not os.environ.get("PRONG_CUDA") and driver.describe().startswith("none"):
            patch.setenv("PRONG_CUDA", "emulate")
        yield driver.load()


@pytest.fixture
def emulated(gpu):
    if not gpu.is_emulated:
        pytest.skip("a GPU does not report this, or does not recover from it; set PRONG_CUDA=emulate")


@pytest.fixture
def through_nvrtc(gpu, monkeypatch):
    """Every module of kernels that the test loads is also compiled for two real architectures."""
    load = kernels._image

    def compile_and_load(device, source):
        for architecture in (80, 90):
            assert nvrtc.cubin(source, architecture).startswith(b"\x7fELF")
        return load(device, source)

    monkeypatch.setattr(kernels, "_image", compile_and_load)
