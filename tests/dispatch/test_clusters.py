"""Compiled functions under Dask, xarray, joblib and `multiprocessing`. Each script runs as a user's would."""

import os
import runpy
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import numpy as np
import xarray as xr

EXAMPLES = Path(__file__).parents[2] / "examples"

WORKERS = """
import multiprocessing
import joblib
import numpy as np
import prong

@prong.jit
def total(n):
    return np.sqrt(np.arange(n)).sum()

def total_and_threads(n):
    return total(n), prong.get_num_threads()

if __name__ == "__main__":
    prong.set_num_threads(3)
    sizes = [100_000, 200_000, 300_000]
    want = [total(n) for n in sizes]
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.map(total, sizes) == want
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)(joblib.delayed(total_and_threads)(n) for n in sizes) == [(t, 1) for t in want]
    print("same")
"""


def output_of(script, tmp_path):
    """With a cache, as users have, so that most workers need not compile."""
    environment = {name: value for name, value in os.environ.items() if name != "PRONG_NUM_THREADS"}
    environment |= {"PRONG_CACHE_MB": "64", "PRONG_CACHE_DIR": str(tmp_path / "cache")}
    done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_stencil_on_a_local_cluster(tmp_path):
    assert output_of(EXAMPLES / "dask_stencil.py", tmp_path) == "largest difference from NumPy: 0.0\n"


def test_multiprocessing_and_joblib(tmp_path):
    (script := tmp_path / "workers.py").write_text(WORKERS)
    assert output_of(script, tmp_path) == "same\n"


def test_dry_spells_in_memory_and_in_chunks():
    longest_dry_spell = runpy.run_path(str(EXAMPLES / "xarray_ufunc.py"))["longest_dry_spell"]
    rain = xr.DataArray(np.random.default_rng(0).gamma(0.4, 5.0, (60, 40, 20)), dims=("time", "lat", "lon"))
    want = np.apply_along_axis(lambda days: max(sum(run) for _, run in groupby(days < 1)), 0, rain.values)
    for result in (longest_dry_spell(rain), longest_dry_spell(rain.chunk(lat=20)).compute()):
        assert result.dims == ("lat", "lon") and np.array_equal(result, want)
