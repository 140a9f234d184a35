"""The thread count: its default, its limits and its cost to import."""

import os
import subprocess
import sys

import numpy as np
import pytest

from prong.runtime import threads
from prong.target.systems import SYSTEM, linux
from systems import posix


@pytest.fixture(autouse=True)
def unset(monkeypatch):
    before, threads.COUNT.value = threads.get_num_threads(), 0
    monkeypatch.delenv("PRONG_NUM_THREADS", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(SYSTEM, "usable_cores", lambda: 16)
    yield
    threads.set_num_threads(before)


@pytest.mark.parametrize(("cores", "expected"), [(3, 3), (1000, 256)])
def test_default_is_the_usable_cores(monkeypatch, cores, expected):
    monkeypatch.setattr(SYSTEM, "usable_cores", lambda: cores)
    assert threads.get_num_threads() == expected


@pytest.mark.parametrize(("text", "expected"), [("1", 1), ("4,2", 4), ("64", 16), ("0", 16), ("many", 16), ("", 16)])
def test_openmp_variable_lowers_the_default(monkeypatch, text, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", text)
    assert threads.get_num_threads() == expected


@posix
@pytest.mark.parametrize(
    ("own", "files", "expected"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/a/b", {"a/cpu.max": "200000 100000", "a/b/cpu.max": "800000 100000"}, 2),
        ("0::/not/mounted/here", {"cpu.max": "50000 100000"}, 1),
        ("5:memory:/\n4:cpu,x:/a", {"cpu,x/a/cpu.cfs_quota_us": "400", "cpu,x/a/cpu.cfs_period_us": "100"}, 4),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
        ("nonsense", {"cpu.max": "1 0"}, 16),
    ],
)
def test_a_containers_quota_lowers_the_default(monkeypatch, tmp_path, own, files, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(16)), raising=False)
    monkeypatch.setattr(linux, "_OWN_GROUPS", str(tmp_path / "own"))
    monkeypatch.setattr(linux, "_GROUPS", str(tmp_path))
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert linux.Linux().usable_cores() == expected


def test_environment_sets_the_default(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("PRONG_NUM_THREADS", " 7 ")
    assert threads.get_num_threads() == 7


@pytest.mark.parametrize("text", ["0", "-1", "257", "two", "1.5"])
def test_bad_environment_is_named_and_can_be_overridden(monkeypatch, text):
    monkeypatch.setenv("PRONG_NUM_THREADS", text)
    with pytest.raises(ValueError, match=f"PRONG_NUM_THREADS .* 1 to 256, not '{text}'"):
        threads.get_num_threads()
    threads.set_num_threads(2)
    assert threads.get_num_threads() == 2


@pytest.mark.parametrize("n", [1, 256, np.int32(5)])
def test_set(n):
    threads.set_num_threads(n)
    assert threads.get_num_threads() == n
    assert type(threads.get_num_threads()) is int


@pytest.mark.parametrize(
    ("n", "error"), [(0, ValueError), (257, ValueError), (2.0, TypeError), ("2", TypeError), (True, TypeError)]
)
def test_bad_count_is_named_and_changes_nothing(n, error):
    threads.set_num_threads(3)
    with pytest.raises(error, match=f"1 to 256, not {n!r}"):
        threads.set_num_threads(n)
    assert threads.get_num_threads() == 3


def test_import_is_light():
    code = "import sys, prong.runtime.threads; assert not {'llvmlite', 'prong.compiler.pipeline'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)


@pytest.mark.parametrize("first", ["prong", "threadpoolctl"])
def test_threadpoolctl_sets_the_count_for_a_while(first):
    code = f"""
import sys, {first}
assert ("threadpoolctl" in sys.modules) != ("prong" in sys.modules)
import prong, threadpoolctl
from prong.runtime.threads import COUNT  # what native entries read

with threadpoolctl.threadpool_limits(2):
    assert COUNT.value == 2
    with threadpoolctl.threadpool_limits(1000, "prong"):
        assert COUNT.value == 256
    with threadpoolctl.threadpool_limits(1, "blas"):
        assert COUNT.value == 2
assert COUNT.value == prong.get_num_threads() == 5
assert [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "prong"] == [5]
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120, env=os.environ | {"PRONG_NUM_THREADS": "5"})
