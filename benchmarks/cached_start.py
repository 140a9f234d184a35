"""The time from starting a second process to its first result, with a full cache: Prong's against Numba's.

python -m benchmarks.cached_start
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 7
TARGET = 0.5

PROGRAM = """
import numpy as np
{heading}
def smooth(u, steps):
    v = u.copy()
    for _ in range(steps):
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                v[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
        u, v = v, u
    return u

print(float(smooth(np.arange(4096.0).reshape(64, 64) % 7, 4)[30, 30]), flush=True)
"""
HEADINGS = {"numpy": "", "prong": "import prong\n@prong.jit", "numba": "import numba\n@numba.njit(cache=True)"}


def first_result(script, environment):
    """What the script prints, and the seconds until then. The time that it takes to exit is left out."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, script], env=environment, stdout=subprocess.PIPE, text=True) as process:
        line, seconds = process.stdout.readline(), time.perf_counter() - start
    return float(line), seconds


def measure(rounds=ROUNDS):
    """The median seconds of each. They take turns, so that a busy machine slows them alike."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        places = {"PRONG_CACHE_DIR": "prong", "NUMBA_CACHE_DIR": "numba", "PYTHONPYCACHEPREFIX": "bytecode"}
        environment = os.environ | {variable: str(folder / place) for variable, place in places.items()}
        environment |= {"PRONG_CACHE_MB": "", "PYTHONDONTWRITEBYTECODE": ""}  # installed packages have bytecode
        scripts = {who: folder / f"with_{who}.py" for who in HEADINGS}
        for who, script in scripts.items():
            script.write_text(PROGRAM.format(heading=HEADINGS[who]))
            first_result(script, environment)
        runs = [{who: first_result(script, environment) for who, script in scripts.items()} for _ in range(rounds)]
    if len({result for run in runs for result, _ in run.values()}) != 1:
        raise SystemExit(f"the results differ: {runs}")
    return {who: statistics.median(run[who][1] for run in runs) for who in HEADINGS}


if __name__ == "__main__":
    seconds = measure()
    for who, median in seconds.items():
        print(f"{who:6} {median * 1000:5.0f} ms" + "  (uncompiled)" * (who == "numpy"))
    print(f"prong / numba = {seconds['prong'] / seconds['numba']:.2f}; the target is at most {TARGET}")
