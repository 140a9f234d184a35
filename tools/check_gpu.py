"""Run the GPU's tests, `compute-sanitizer` and the benchmark, within ten minutes and with no network.

It installs nothing, and needs pytest, pytest-xdist, CuPy and the CUDA toolkit. It fails without a real GPU.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
SECONDS = 580
KERNELS = "tests/compiler/codegen/cuda"
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
# Some tests make faults on purpose, and a sanitized kernel is slow. These have every kind of kernel, at small sizes.
KINDS = "kernels", "scatters", "widening", "atomics", "scans", "sorts", "stencils"
SANITIZED = [f"{KERNELS}/test_{name}.py" for name in KINDS]


def sanitizer(tool: str) -> list[str]:
    return ["compute-sanitizer", f"--tool={tool}", "--error-exitcode=1", *PYTEST, *SANITIZED]


# The commands of a stage run at once. The benchmark has the machine to itself.
STAGES = [
    {
        "tests": [*PYTEST, "-n", "logical", "--maxprocesses=8", KERNELS, "tests/runtime/cuda"],
        **{tool: sanitizer(tool) for tool in ("memcheck", "racecheck", "synccheck")},
    },
    {"benchmark": [sys.executable, "-u", "-m", "benchmarks.gpu", "--rounds", "1"]},
]


def verdict_of(process: subprocess.Popen, deadline: float) -> str:
    try:
        return "failed" if process.wait(max(deadline - time.monotonic(), 0)) else "passed"
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        return "ran out of time"


def main() -> str | int:
    os.environ.pop("PRONG_CUDA", None)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT / "src"), os.environ.get("PYTHONPATH")]))
    probe = "from prong.runtime.cuda import driver; print(text := driver.describe()); exit(text.startswith('none'))"
    if subprocess.run([sys.executable, "-c", probe], check=False).returncode:
        return "there is no real GPU to check"
    if not shutil.which("compute-sanitizer"):
        return "compute-sanitizer is not on the PATH; it comes with the CUDA toolkit"
    deadline, verdicts = time.monotonic() + SECONDS, {}
    for stage in STAGES:
        started = {name: subprocess.Popen(line, cwd=ROOT, start_new_session=True) for name, line in stage.items()}
        verdicts |= {name: verdict_of(process, deadline) for name, process in started.items()}
    print(*(f"{name}: {verdict}" for name, verdict in verdicts.items()), sep="\n")
    return int(set(verdicts.values()) != {"passed"})


if __name__ == "__main__":
    sys.exit(main())
