"""Turn results, {suite: record}, into tables with notes, for the terminal or for the manual."""

import textwrap

from benchmarks.catalog import LABELS, ROUNDS, TWIN
from benchmarks.table import Column, figures, layout
from benchmarks.targets import growth, speed, verdicts
from benchmarks.work import compulsory_bytes, least_seconds


def render(results, markdown=False):
    results = {suite: results[suite] for suite in SECTIONS if suite in results}
    blocks = []
    for suite, record in results.items():
        for heading, title, columns, note in SECTIONS[suite](record):
            blocks += [f"## {heading}", figures(title, record["rows"], columns, markdown), textwrap.fill(note, 120)]
        blocks.append("\n".join(f"- {line}" for line in _remarks(record["rows"], markdown)))
    circumstances = textwrap.fill(_circumstances(results), 120)
    if markdown:  # for the manual, which gives figures and no verdicts
        return "\n\n".join(filter(None, [circumstances, *blocks]))
    targets = layout([("target", "status", "measured"), *verdicts(results)], markdown, False)
    return "\n\n".join(filter(None, [*blocks, "## Targets", targets, circumstances]))


def _workloads(record):
    times = [_time(compiler) for compiler in LABELS]
    yield "The twenty programs", "program", [*times, _speed(TWIN), _speed(TWIN, "fast"), _speed("jax")], _STOPPED
    limits = record["limits"]
    flops = {precision: rate / 1e9 for precision, rate in limits["flops_per_second"].items()}
    note = (
        f"The machine moves {limits['bytes_per_second'] / 1e9:.0f} GB/s, and peaks at {flops['f32']:.0f} GFLOP/s in "
        f"float32 and {flops['f64']:.0f} in float64. A program's limit is the longer of the times that its compulsory "
        "bytes and operations need at those rates, as counted in `benchmarks/work.py`; the shares are of that speed."
    )
    yield "Share of the machine's limit", "program", _shares(limits), note
    firsts = [_figure(f"{LABELS[c]} s", c, "first", 1, "{:.2f}") for c in ("prong", "numba", "jax", TWIN)]
    yield "The first call", "program", firsts, "At the small size, with an empty cache. Prong's includes loading LLVM."


def _shares(limits):
    def of_work(value):
        return lambda row: value(row["prong"]["work"]) if "work" in row["prong"] else None

    def least(work):
        return max(least_seconds(work, limits).values())

    def bound(work):
        seconds = least_seconds(work, limits)
        return max(seconds, key=seconds.get)

    def share(compiler):
        def value(row):
            limit, seconds = of_work(least)(row), row.get(compiler, {}).get("seconds")
            return limit / seconds if limit and seconds else None

        return Column(LABELS[compiler], value, "{:.0%}")

    return [
        Column("MB", of_work(lambda work: compulsory_bytes(work, limits) / 1e6), has_mean=False),
        Column("GFLOP", of_work(lambda work: work["flops"] / 1e9), "{:.2f}", has_mean=False),
        Column("bound by", of_work(bound)),
        Column("limit ms", of_work(lambda work: least(work) * 1e3), has_mean=False),
        share("prong"),
        share(TWIN),
    ]


def _against_twins(heading, folder):
    def section(record):
        firsts = [_figure(f"first call of {LABELS[c]} s", c, "first", 1, "{:.2f}") for c in ("prong", TWIN)]
        yield heading, "program", [_time("prong"), _time(TWIN), _speed(TWIN), *firsts], f"In `benchmarks/{folder}`."

    return section


def _more(record):
    columns = [_time("prong"), _time("numpy"), _time("numba"), _speed("numpy"), _speed("numba")]
    yield "Further programs", "program", columns, f"These are in `benchmarks/more`. {_STOPPED}"


def _applications(record):
    columns = [_time("prong"), _time("numpy"), _speed("numpy"), _figure("first call s", "prong", "first", 1)]
    yield "Applications", "program", columns, "Whole programs in plain NumPy, in `benchmarks/applications`."


def _scale(record):
    times = [_time(compiler, form="{:.2f}") for compiler in ("prong", "numpy")]
    peaks = [_figure(f"{LABELS[c]} MB", c, "peak_bytes", 1e-6)._replace(has_mean=False) for c in ("prong", "numpy")]
    note = (
        "At ten times the data, time loops take a tenth of their steps. Memory is how far one call raises the resident "
        "set, results and scratch included, compilation not."
    )
    yield "Less and more data", "program", [*times, _speed("numpy"), *peaks], note


def _compile(record):
    counts = next(iter(record["rows"].values()))
    columns = [_figure(f"{count} statements s", count, "seconds", 1, "{:.2f}") for count in counts]
    ratio = Column("growth", lambda row: None if growth(row) == float("inf") else growth(row), "{:.1f}x")
    yield "Long functions", "statements", [*columns, ratio], "The first call, with the compiler already loaded."


def _call(record):
    columns = [_figure(f"{LABELS[c]} µs", c, "seconds", 1e6, "{:.2f}") for c in ("prong", "numba")]
    yield "The cost of a call", "function", [*columns, _speed("numba")], "Each takes two small float64 arrays."


def _figure(title, column, key, scale, form="{:.1f}"):
    def value(row):
        run = row.get(column, {})
        if "at_least" in run:
            return f"> {run['at_least'] * scale:.0f}"
        return "failed" if "failed" in run else run[key] * scale if key in run else None

    return Column(title, value, form)


def _time(compiler, form="{:.1f}"):
    return _figure(f"{LABELS[compiler]} ms", compiler, "seconds", 1e3, form)


def _speed(peer, own="prong"):
    def value(row):
        ratio = speed(row, peer, own=own)
        return f"> {ratio:.1f}x" if ratio and "at_least" in row[peer] else ratio or None

    return Column(f"over {LABELS[peer]}" if own == "prong" else f"{own} over {LABELS[peer]}", value, "{:.2f}x")


def _remarks(rows, markdown):
    for name, row in rows.items():
        for column, run in row.items():
            if "failed" in run:
                why = run["failed"].partition(":")[0] if markdown else run["failed"]
                yield f"{LABELS.get(column, column)} failed on `{name}`: {why}"
        if row.get("prong", {}).get("checked_against", "unsaid") is None:
            yield f"Prong's answer for `{name}` was checked at the small size only."


def _circumstances(results):
    suites = {}
    for suite, record in results.items():
        machine = record["machine"]
        versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
        setting = f"at commit {record['commit']} on {machine['cores']} cores of {machine['cpu']}, with {versions}"
        suites.setdefault(setting, []).append(suite)
    return " ".join(f"Measured {setting}: {', '.join(names)}." for setting, names in suites.items())


_STOPPED = (
    '"Over" is speed relative to that peer. ">" marks explicit loops that the interpreter had not finished by then.'
)
SECTIONS = {
    "workloads": _workloads,
    "harder": _against_twins("Harder programs", "harder"),
    **{folder: _against_twins(f"The {folder.replace('_', ' ')}", folder) for folder in ROUNDS},
    "more": _more,
    "applications": _applications,
    "scale": _scale,
    "compile": _compile,
    "call": _call,
}
