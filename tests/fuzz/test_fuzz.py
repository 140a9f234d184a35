"""A brief seeded run of the fuzzer, and proof that it notices what it is meant to."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from fuzz import campaign
from fuzz.case import Case
from fuzz.latitude import Latitude
from fuzz.sabotage import SABOTAGES
from fuzz.worker import Worker

SHIFT = Case(
    "def f(x, y):\n    for i in range(len(y)):\n        y[i] = i + 1\n"
    "    x[1:] = x[:0:-1] + 2 * y[1:]\n    return y[0]",
    {"n": "67", "x": "np.arange(n)", "y": "np.zeros(n, int)"},
    ("s.parallel(s.loop('i'))", "s.tile(s.loop('i'), 0)"),
)


def test_random_programs_agree_with_numpy():
    (tally,) = campaign.run(programs=60, seed=0)
    assert not tally.failures, "\n".join(tally.failures)
    assert tally.statuses["agreed"] >= 0.9 * tally.statuses.total(), str(tally)
    assert tally.accepted.total() >= 0.3 * tally.tried.total() > 0, str(tally)


def test_a_seed_decides_the_programs():
    assert campaign.generate(5, seed=1) == campaign.generate(5, seed=1) != campaign.generate(5, seed=2)


@pytest.mark.parametrize("sabotage", SABOTAGES)
def test_a_sabotaged_compiler_is_noticed(sabotage):
    with Worker(sabotage) as worker:
        case = next(case for case in campaign.generate(150, seed=0) if worker.judge(case).status == "wrong answer")
    with Worker() as worker:
        assert worker.judge(case).status == "agreed"


def test_a_failure_shrinks_to_a_script_that_names_the_pass(tmp_path):
    with Worker("clones") as worker:
        script = campaign.report(SHIFT, worker.judge(SHIFT), worker)
    assert "# first broken pass: gcm" in script
    assert "def f(x):\n    x[1:] = x[:0:-1]\n\n" in script
    (path := tmp_path / "shrunk.py").write_text(script)
    subprocess.run([sys.executable, path], check=True, env={**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])})


@pytest.mark.parametrize(("blow", "status"), [(signal.SIGSEGV, "crash"), (signal.SIGSTOP, "hang")])
def test_the_run_survives_its_worker(blow, status):
    with Worker() as worker:
        os.kill(worker.pid, blow)
        assert worker.judge(SHIFT, patience=1).status == status
        verdict = worker.judge(SHIFT)
    assert verdict.status == "agreed"
    assert [is_accepted for _, is_accepted in verdict.steps] == [True, False]


def test_only_a_rounded_sum_may_differ():
    exact = Case("def f(x):\n    return x.sum()", {"x": "np.arange(50, dtype='f4')"}, None)
    assert not Latitude(exact).rounds
    assert Latitude(replace(exact, source="def f(x):\n    return (x / 3).sum()")).rounds
    assert not Latitude(replace(exact, source="def f(x):\n    return x / 3")).rounds
