"""Schedules that reports of the first release gave must still open, and keep the answer."""

import importlib
import json
from pathlib import Path

import numpy as np
import pytest

import prong
from support import agrees

STORED = json.loads(Path(__file__).with_name("schedules.json").read_text(encoding="utf-8"))


def loaded(lines):
    namespace = {}
    exec("\n".join(lines), namespace)
    return namespace["schedule"]


@pytest.mark.filterwarnings("error", "ignore:the recorded schedule no longer fits .* there is no loop named")
@pytest.mark.parametrize("name", STORED)
def test_a_stored_schedule_gives_the_same_answer(name):
    program = importlib.import_module(f"benchmarks.programs.{name}")
    outcomes = []
    for schedule in (loaded(STORED[name]), "none"):
        arguments = program.inputs("small")
        result = prong.jit(program.kernel, schedule=schedule, fp="reorder")(*arguments)  # the default of that release
        results = result if isinstance(result, tuple) else [] if result is None else [result]
        outcomes.append([*results, *(argument for argument in arguments if isinstance(argument, np.ndarray))])
    for got, want in zip(*outcomes, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-4)


def test_a_recorded_schedule_is_no_request_to_reorder():
    def total(weights):
        s = 0
        for i in range(len(weights)):
            s += weights[i]
        return s

    text = prong.jit(total, fp="reorder").explain(weights := np.random.default_rng(0).random(100_000)).schedule
    with pytest.warns(UserWarning, match="no longer fits .*written order"):
        assert prong.jit(total, schedule=loaded(text.splitlines()))(weights) == total(weights)


def test_a_request_to_reorder_survives_the_report():
    def own(s):
        s.fuse_arrays()
        s.tile(s.loop(s.loop_names[0]), 100)

    total, a = lambda a: a.sum(), np.ones(1000)
    text = prong.jit(total, schedule=own).explain(a).schedule
    (remark,) = prong.jit(total, schedule=loaded(text.splitlines())).explain(a).to_dict()["remarks"]
    assert "reorders a float sum" in remark


def gradient(x, error):
    return x.T @ error


def test_a_recorded_schedule_may_name_a_loop_that_is_no_longer_made():
    def recorded(s):
        s.fuse_arrays()
        s.parallel(s.loop("return.tiles"))
        s.done()

    args = np.arange(6000.0).reshape(200, 30), np.ones(200)
    with pytest.warns(UserWarning, match="recorded schedule no longer fits `gradient`") as caught:
        report = prong.jit(gradient, schedule=recorded).explain(*args)
    assert len(caught) == 1 and "no loop named `return.tiles`" in str(report)
    agrees(gradient, *args, schedule=recorded)
    assert any(loop["parallel"] for loop in report.to_dict()["loops"])


def test_a_recorded_schedule_survives_a_change_of_numbering():
    def maybe_copied(a, flag):
        work = a
        if flag:
            work = a.copy()
        work += 5
        return work, a.sum()

    def recorded(s):
        s.fuse_arrays()
        s.parallel(s.loop("work[0]#1"))
        s.done()

    agrees(maybe_copied, np.arange(40.0), True, schedule=recorded)


def test_a_written_schedule_is_told_of_a_wrong_name():
    with pytest.raises(prong.ScheduleError, match="no loop named"):
        prong.jit(gradient, schedule=lambda s: s.parallel(s.loop("return.tiles")))(np.ones((20, 30)), np.ones(20))
