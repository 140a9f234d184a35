"""The benchmark runner checks answers, and reports misses as misses."""

import json
import threading
from xml.etree import ElementTree

import pytest

from benchmarks import publish, resize, work
from benchmarks.catalog import load_program, program_names
from benchmarks.contender import output_of
from benchmarks.measure import Plan, compare
from benchmarks.process import Apart, Failure, Overdue
from benchmarks.targets import verdicts

LIMITS = {"bytes_per_second": 1e9, "flops_per_second": {"f32": 2e9, "f64": 1e9}, "cache_bytes": 100}


def record(rows, is_partial=False):
    machine = {"cpu": "abacus", "cores": 2, "versions": {}}
    return {"rows": rows, "machine": machine, "commit": "0", "limits": LIMITS, "is_partial": is_partial}


def row(prong=1.0, twin=1.3, numpy=None):
    runs = {"prong": {"seconds": prong, "first": 1}, "twin": {"seconds": twin, "first": 4}}
    return runs | {"numpy": numpy or {"seconds": 9}, "numba": {"failed": "TypingError: no"}, "jax": {"seconds": 2}}


def misses(suite, rows):
    return {v.target: v.measured for v in verdicts({suite: record(rows)}) if v.status != "met"}


GOOD = {name: row() for name in "abcde"}


def test_a_good_run_meets_every_target_unless_it_is_partial():
    assert not misses("workloads", GOOD | {"bfs": row(twin=0.3), "loops": row(numpy={"at_least": 2})})
    assert {verdict.status for verdict in verdicts({"workloads": record(GOOD, is_partial=True)})} == {"partial"}


def test_a_miss_names_its_program():
    assert list(misses("workloads", GOOD | {"slow": row(twin=0.3)}).values()) == ["slow 0.30x"]


def test_an_interpreter_that_was_stopped_too_soon_proves_nothing():
    assert "None slower than NumPy" in misses("workloads", GOOD | {"loops": row(numpy={"at_least": 0.5})})


def test_a_failure_is_not_left_out_of_the_mean():
    missed = misses("workloads", GOOD | {"broken": row() | {"prong": {"failed": "crashed"}}})
    assert missed["At least 0.95x the twins' speed (geometric mean)"] == "0.00x over 6; lowest broken failed"


@pytest.mark.parametrize(
    ("suite", "runs", "measured"),
    [
        ("more", row(), "1"),
        ("compile", {"100": {"seconds": 1}, "1000": {"seconds": 16}}, "x 16.00x"),
        ("compile", {"100": {"seconds": 1}, "1000": {"at_least": 120}}, "x failed"),
        ("call", {"prong": {"seconds": 3}, "numba": {"seconds": 1}}, "x 3.00x"),
        ("scale", {"prong": {"seconds": 1, "peak_bytes": 3e6}, "numpy": {"seconds": 2, "peak_bytes": 0}}, "x +3.0 MB"),
    ],
)
def test_the_other_suites_can_miss(suite, runs, measured):
    assert list(misses(suite, {"x": runs}).values()) == [measured]


def test_publishing_rewrites_only_what_lies_between_the_markers(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"before\n{publish.BEGIN}\nstale\n{publish.END}\nafter\n")
    publish.publish({"workloads": record(GOOD)}, page)
    text = page.read_text()
    assert text.startswith("before\n") and text.endswith("\nafter\n") and "1.30x" in text and "stale" not in text
    assert "1.30x" in ElementTree.parse(page.with_suffix(".svg")).getroot().itertext()
    with pytest.raises(ValueError, match="partial"):
        publish.publish({"workloads": record(GOOD, is_partial=True)}, page)
    assert page.read_text() == text


def test_a_row_is_checked_and_can_be_saved():
    runs = compare("pairwise_distances", ["prong", "numpy"], Plan(size="small", rounds=1, counts_work=True))
    assert json.loads(json.dumps(runs))["prong"]["checked_against"] == "numpy"
    assert runs["prong"]["work"]["bytes_written"] == 53 * 71 * 8


def test_a_process_reports_errors_and_delays():
    with Apart(dict) as remote, pytest.raises(Failure, match="KeyError"):
        remote.ask("pop", "absent")
    with Apart(threading.Event) as remote, pytest.raises(Overdue):
        remote.ask("wait", patience=0.01)


def test_a_changed_argument_is_part_of_the_output():
    program = load_program("lattice_boltzmann")
    args = program.inputs("small")
    assert output_of(program.kernel(*args), program.inputs("small"), args) == (None, [(0, args[0])])


def test_every_program_has_its_count_and_every_array_style_one_its_port_and_sizes():
    array_style = [name for name in program_names() if load_program(name).STYLE == "array"]
    assert array_style == program_names("jax_ports") == list(resize.RESIZERS)
    assert set(program_names()) <= set(vars(work))


def test_later_passes_read_only_what_the_cache_cannot_hold():
    counted = {"bytes_read": 130, "bytes_written": 7, "passes": 3}
    assert work.compulsory_bytes(counted, LIMITS) == 130 + 7 + 2 * 30
