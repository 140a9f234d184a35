"""A run of the tests says whether it emulates the GPU, and never emulates in place of a broken driver."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import gpus


@pytest.fixture
def run(tmp_path):
    """The output of a quiet run of one GPU test, in which libraries are looked for in `tmp_path` first."""
    (tmp_path / "test_one.py").write_text("def test_one(gpu):\n    assert gpu.is_emulated\n")

    def run(setting, *options):
        path = os.pathsep.join([str(Path(gpus.__file__).parent), *sys.path])
        variables = {"PRONG_CUDA": setting, "LD_LIBRARY_PATH": str(tmp_path), "PYTHONPATH": path}
        variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        command = [sys.executable, "-m", "pytest", "-q", "-p", "gpus", *options]
        return subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True).stdout

    return run


def test_a_broken_driver_fails_the_run_unless_emulation_is_asked_for(run, tmp_path):
    (tmp_path / "libcuda.so.1").write_text("not a library")
    output = run("")
    assert "1 error" in output and "DeviceError" in output and "GPU tests: EMULATED" not in output
    assert run("emulate", "--collect-only").startswith("GPU tests: EMULATED on the CPU, because PRONG_CUDA=emulate")


def test_the_header_says_what_is_used(run):
    wanted = "run through the NVIDIA driver" if gpus.has_driver() else "EMULATED on the CPU, because no NVIDIA driver"
    assert run("", "--collect-only").startswith(f"GPU tests: {wanted}")
