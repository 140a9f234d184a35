"""Refusals, warnings, tracebacks, debuggers and profiles."""

import cProfile
import functools
import json
import pstats
import subprocess
import sys
import time
import traceback
import warnings

import numpy as np
import pytest

import prong

jit = functools.partial(prong.jit, strict=False)


def obstacles(a, options):
    b = np.emath.sqrt(a).real
    c = np.sort(a, kind=options)
    for i in range(3):
        warnings.warn(f"{i} {b}", stacklevel=1)
        c = c + np.flip(a, wrong=1)
    return json.dumps(len(c))


def test_strict_lists_every_obstacle_in_a_short_error():
    with pytest.raises(prong.CompileError) as raised:
        prong.jit(obstacles, strict=True)(np.ones(3), "stable")
    first = obstacles.__code__.co_firstlineno
    assert [k for k in range(7) if f"line {first + k}" in str(raised.value)] == [1, 4, 5, 6]
    assert [frame.filename for frame in traceback.extract_tb(raised.tb)] == [__file__]


def test_a_long_call_in_the_interpreter_warns_once_and_names_the_line():
    def waits(seconds):
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            pass

    compiled = jit(waits)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        compiled(0.6)
        compiled(0.6)
    (warning,) = caught
    assert warning.category is prong.InterpreterWarning
    assert f"line {waits.__code__.co_firstlineno + 2}: `time.perf_counter`" in str(warning.message)


def recurrence(n):
    x = 0.5
    for _ in range(n):
        x = 3.9 * x * (1 - x)
    return x


def test_a_long_call_in_compiled_pieces_does_not_warn():
    def mostly_compiled(n):
        return json.dumps(recurrence(n))

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        compiled = jit(mostly_compiled)
        assert compiled(1) and compiled(2 * 10**8)


def element(a, i):
    return a[i]


def whole(a):
    for i in range(9):
        a[0] += element(a, i)


def in_pieces(a):
    note = json.dumps(len(a))
    for i in range(9):
        a[0] += element(a, i)
    return note


@pytest.mark.parametrize("function", [whole, in_pieces])
def test_a_traceback_is_pythons(function):
    def frames(callee):
        with pytest.raises(IndexError) as raised:
            callee(np.ones(4))
        return [(own.filename, own.lineno, own.name) for own in traceback.extract_tb(raised.tb)], str(raised.value)

    compiled = jit(function)
    assert frames(compiled) == frames(compiled) == frames(function)


def test_disabled_it_runs_the_original(monkeypatch):
    monkeypatch.setenv("PRONG_DISABLE", "1")
    compiled, seen = prong.jit(recurrence), []
    assert compiled.explain(3).to_dict()["loops"] and compiled.py_func is recurrence
    sys.settrace(lambda frame, *_: seen.append(frame.f_code))
    try:
        assert compiled(3) == recurrence(3)
    finally:
        sys.settrace(None)
    assert seen == [recurrence.__code__] * 2


def two_parts(n):
    time.sleep(0.05)
    start = json.loads(str(n))
    end = time.perf_counter() + 0.2
    while time.perf_counter() < end:
        pass
    return recurrence(start)


def test_a_profile_has_the_lines_of_both_kinds():
    report = jit(two_parts).profile(10**8)
    seconds = {(own["function"], own["line"]): own["seconds"] for own in report.to_dict()["seconds"]}
    assert seconds["recurrence", recurrence.__code__.co_firstlineno + 2] > 0
    assert sum(seconds.get(("two_parts", two_parts.__code__.co_firstlineno + k), 0) for k in (4, 5)) > 0
    assert str(report).startswith("What matters most") and " ms" in report._repr_html_()


def test_the_command_profiles_a_script(tmp_path):
    script, page = tmp_path / "a <b>.py", tmp_path / "out.html"
    script.write_text(
        "import sys, prong\n@prong.jit\ndef f(n):\n    x = 0.5\n    for _ in range(n):\n        x = 3.9 * x * (1 - x)\n"
        "    return x\nif __name__ == '__main__':\n    print(sys.argv[1:], f(10**8) < 1)\n"
    )
    command = [sys.executable, "-m", "prong", "profile", "--html", page, script, "--own", "-1"]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert out.startswith("['--own', '-1'] True\nWhat matters most\n  line 5 of f, ")
    assert "line 5 of f" in page.read_text() and "<b>" not in page.read_text()


def test_cprofile_sees_a_compiled_call():
    compiled = prong.jit(recurrence)
    compiled(1)
    with cProfile.Profile() as profile:
        compiled(5)
        compiled(6)
    assert pstats.Stats(profile).stats[__file__, recurrence.__code__.co_firstlineno, "recurrence (compiled)"][0] == 2


def test_a_reports_schedule_can_be_passed_back():
    def doubled(a):
        return a * 2

    a, first = np.ones(9999), prong.jit(doubled)
    assert prong.jit(doubled, schedule=first.explain(a).schedule).source(a) == first.source(a)


def test_the_repr_names_the_function_and_its_options():
    line = recurrence.__code__.co_firstlineno
    assert repr(jit(recurrence, fp="fast")) == f"<prong.jit(recurrence, fp='fast') at test_daily_work.py, line {line}>"


@pytest.mark.parametrize(("name", "advice"), [("fastmath", 'fp="fast"'), ("nopython", "strict=True"), ("colour", "fp")])
def test_an_unknown_option_gets_advice(name, advice):
    with pytest.raises(TypeError, match=f"no option `{name}`.*{advice}"):
        prong.jit(**{name: True})
    with pytest.raises(TypeError, match="takes no signature"):
        prong.jit("f8(f8)")


def test_the_report_leads_with_the_costly_lines_and_gives_no_advice_on_a_library():
    def fitted(x, y, grid):
        """A function that is long enough to need a lead.

        The fit is a library call with serial loops of its own.
        """
        slope = np.polyfit(x, y, 2)
        offset = x.mean()
        out = np.empty((len(grid), len(grid)))
        for i in range(len(grid)):
            for j in range(len(grid)):
                out[i, j] = np.exp(grid[i] * grid[j]) + offset
        scale = slope[0]
        shift = slope[1]
        return out, scale, shift

    text = str(prong.jit(fitted).explain(np.arange(20.0), np.ones(20), np.ones(2000)))
    assert text.startswith(f"What matters most\n  line {fitted.__code__.co_firstlineno + 8} of fitted, about ")
    assert "to free it" not in text
