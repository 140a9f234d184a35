"""`f.tune` keeps a schedule only if it is measured to be faster, and leaves the arguments alone."""

from unittest.mock import patch

import numpy as np
import pytest

import prong
from prong.dispatch.tuning import Tuner

CALLS = np.zeros(1)


def smooth(a, b):
    CALLS[0] += 1
    for i in range(len(a)):
        for j in range(a.shape[1]):
            b[i, j] += a[i, j] * 2


def timed_as(seconds):
    """Instead of the clock: by whether the variant has a choice reversed."""
    measure = Tuner.seconds_of
    return patch.object(
        Tuner, "seconds_of", lambda t, v: measure(t, v) * 0 + seconds[bool(v.artifact.choices.reversals)]
    )


def test_the_faster_schedule_serves_later_calls_and_processes(tmp_path, monkeypatch):
    monkeypatch.setenv("PRONG_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("PRONG_CACHE_MB", "100")
    compiled, a, b = prong.jit(smooth), np.ones((40, 50)), np.ones((40, 50))
    usual = compiled.explain(a, b).schedule
    with timed_as({False: 2, True: 1}):
        tuned = compiled.tune(a, b).schedule
    assert tuned != usual
    assert compiled.explain(a, b).schedule == prong.jit(smooth).explain(a, b).schedule == tuned
    compiled(a, b)
    assert (b == 3).all()


@pytest.mark.parametrize("other", [1, 0.97, 3])
def test_a_schedule_that_is_not_clearly_faster_is_dropped(other):
    compiled, a = prong.jit(smooth, cache=False), np.ones((40, 50))
    with timed_as({False: 1, True: other}):
        assert compiled.explain(a, a + 1).schedule == compiled.tune(a, a + 1).schedule


def test_neither_overlapping_arguments_nor_globals_are_written():
    memory, before = np.ones((41, 50)), CALLS.copy()
    prong.jit(smooth, cache=False).tune(memory[1:], memory[:-1, ::-1], seconds=1)
    prong.jit(smooth, cache=False).tune(memory.copy(), memory, seconds=1)
    assert (memory == 1).all() and before == CALLS


@pytest.mark.parametrize("seconds", [-1, "30", float("nan"), None])
def test_bad_seconds_are_named(seconds):
    with pytest.raises(ValueError, match="seconds must be"):
        prong.jit(smooth).tune(np.ones((2, 2)), np.ones((2, 2)), seconds=seconds)
