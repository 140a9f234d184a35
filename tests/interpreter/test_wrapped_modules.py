"""Code that was written with no thought of Prong passes its own tests with `prong.jit` on every function."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

STANDARD = ["base64", "calendar", "colorsys", "fractions", "graphlib", "shlex", "textwrap"]
SLOW = ["base64", "calendar", "graphlib", "textwrap", "scipy.optimize._numdiff"]


@pytest.mark.parametrize("module", [*STANDARD, "scipy.optimize._numdiff", "scipy.signal._waveforms"])
def test_a_wrapped_module_passes_its_own_tests(module, tmp_path):
    if module in SLOW and os.environ.get("PRONG_SAMPLES") != "all":
        pytest.skip("it compiles for a minute or more; PRONG_SAMPLES=all runs it")
    if module in STANDARD:
        pytest.importorskip(f"test.test_{module}", reason="this Python was installed without its tests")
    command = [sys.executable, Path(__file__).with_name("wrapping.py"), module]
    counts = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout)
    assert not counts["failures"], "\n".join(counts["failures"])
    assert counts["tests"] > 5 and counts["called"] > 2
