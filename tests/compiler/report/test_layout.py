"""The report as people read it: its words, and its text, colour and HTML."""

import io
import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from rich.console import Console

import prong
from prong.compiler.ir.function import Transfer
from prong.compiler.report.listing import listing_of
from prong.compiler.report.text import as_text
from prong.errors import NOWHERE

ESCAPE = "\x1b"


def mixed(a, b, steps):
    for i in range(1, len(a)):  # <img src=x> & [red]x[/nothing]
        a[i] = a[i - 1] * 0.5 if a[i] < 1 else 0.0
    for _ in range(steps):
        b = b[::-1] * 2.0 + 1.0
    return b


@pytest.fixture(scope="module")
def report():
    return prong.jit(mixed).explain(np.ones(5000), np.ones((300, 200)), 3)


def under(text, source):
    """The notes beneath the line that has `source`."""
    return re.search(rf"{re.escape(source)}.*\n((?: {{7,}}.*\n)*)", str(text))[1]


def retold(report, **changes):
    return as_text(listing_of(replace(report._facts, **changes)))


def test_a_nest_has_one_note_with_the_names_that_a_schedule_takes(report):
    (note,) = [row for row in under(report, "b = b[::-1]").splitlines() if "b[0]" in row]
    assert re.search(r"\^ b: threads share the work, \d+ at a time in SIMD lanes  \(loops b\[0\], b\[1\]\)", note)


def test_a_time_loop_round_threads_gets_no_advice(report):
    notes = under(report, "for _ in")
    assert "the work inside it is shared" in notes and "to free it" not in notes


def recurrence(a, order):
    t = 0.0
    for i in range(len(a)):
        t = t * 0.5 + a[i]
    return t


def chase(a, order):
    for i in range(len(a)):
        a[i] = a[order[i]]


def scatter(a, order):
    for i in range(len(a)):
        a[order[i]] = i


def search(a, order):
    for i in range(len(a)):
        if a[i] < 0:
            return i
    return -1


def halve(a, order):
    while a[0] > 1:
        a[0] /= 2


def total(a, order):
    t = 0.0
    for i in range(len(a)):
        t += a[i]
    return t


@pytest.mark.parametrize(
    ("function", "reason", "fix"),
    [
        (recurrence, "needs `t` from the one before", "compute `t` without its earlier value"),
        (chase, "may read the same element", "read `a` and write to another array"),
        (scatter, "may write the same element", "its own part of `a`"),
        (search, "left early", "without `break` or `return`"),
        (halve, "trip count", "use `for`"),
        (total, "the written order", 'fp="reorder"'),
    ],
)
def test_a_serial_loop_says_why_and_what_would_free_it(function, reason, fix):
    shown = str(prong.jit(function, fp="exact").explain(np.ones(5000), np.arange(5000)))
    assert re.search(rf"serial, because .*{reason}.*\n +to free it: .*{fix}", shown)


def test_the_step_that_is_advised_for_a_free_loop_frees_it():
    args, unscheduled = (np.ones(5000), np.arange(5000)), prong.jit(total, schedule="none", fp="reorder")
    step = re.search(r"to free it: `(.*)` in a schedule", str(unscheduled.explain(*args)))[1]
    assert "threads share" in str(prong.jit(total, schedule=eval(f"lambda s: {step}")).explain(*args))


def test_shows_loops_on_the_gpu_and_transfers(report):
    loops = [replace(loop, device="cuda") if loop.name.startswith("b[") else loop for loop in report._facts.loops]
    span = next(loop.span for loop in loops if loop.device == "cuda")
    transfers = [Transfer(NOWHERE, "a", "cuda", False, False), Transfer(span, "b", "cpu", True, False)]
    shown = retold(report, loops=loops, transfers=transfers, cooperations=2)
    assert "b: runs on the GPU" in under(shown, "b = b[::-1]") and "SIMD" not in shown
    assert "`b` is copied back from the GPU in each iteration" in under(shown, "b = b[::-1]")
    assert "transfer: `a` is copied to the GPU\n" in shown and "cooperative regions: 2" in shown
    rows = json.loads(json.dumps(replace(report._facts, transfers=transfers).to_dict()))["transfers"]
    assert rows[1] == {"array": "b", "to": "cpu", "in_loop": True, "line": span.line}


def test_every_note_of_a_pass_is_shown_once_unless_it_is_implied(report):
    span = report._facts.loops[0].span
    texts = ["not fused: keys differ", "not fused: keys differ", "i: kept here", "fused: computed where it is read"]
    shown = retold(report, notes=[*((span, text) for text in texts), (NOWHERE, "on no line")])
    notes = under(shown, "for i in")
    assert notes.count("keys differ") == 1 and "; kept here" in notes and "where it is read" not in notes
    assert "elsewhere: on no line" in shown


@pytest.mark.parametrize(
    ("environment", "is_terminal", "has_colour"),
    [({}, True, True), ({}, False, False), ({"NO_COLOR": "1"}, True, False), ({"TERM": "dumb"}, True, False)],
)
def test_show_uses_colour_only_where_it_is_wanted(report, monkeypatch, environment, is_terminal, has_colour):
    for name in "NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE":
        monkeypatch.delenv(name, raising=False)
    for name, value in {"TERM": "xterm", **environment}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("sys.stdout", screen := io.StringIO())
    screen.isatty = lambda: is_terminal
    report.show()
    assert f"{ESCAPE}[32m" in screen.getvalue() if has_colour else screen.getvalue() == f"{report}\n"
    assert ESCAPE not in str(report)


@pytest.mark.parametrize("width", [45, 200])
def test_colour_loses_no_text_at_any_width(report, width):
    console = Console(file=io.StringIO(), width=width)
    console.print(report)
    assert "".join(console.file.getvalue().split()) == "".join(str(report).split())


def test_control_characters_in_the_source_do_not_reach_the_terminal(report):
    source = report._facts.sources[0]
    lines = {number: f"{text.rstrip()}  # {ESCAPE}[2J" for number, text in source.lines.items()}
    assert ESCAPE not in retold(report, sources=[replace(source, file=f"{ESCAPE}.py", lines=lines)])


def test_html_keeps_the_users_text_as_text(report):
    tags, texts = set(), []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(report._repr_html_())
    assert tags == {"div", "span"}
    assert "for i in range(1, len(a)):  # <img src=x> & [red]x[/nothing]" in "".join(texts)
    assert "to free it" in "".join(texts)
