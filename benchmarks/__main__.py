"""Time Prong on plain programs, beside NumPy, Numba on the same code, JAX, and a Numba twin that is tuned for speed."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

from benchmarks import limits
from benchmarks.process import Apart
from benchmarks.publish import RESULTS
from benchmarks.report import render
from benchmarks.suites import PEERS, SUITES

ROOT = Path(__file__).parent.parent
PARTIAL_RESULTS = ROOT / "build/partial-results.json"


def some_of(choices):
    """An argument type: a comma-separated list of `choices`."""

    def parse(text):
        names = list(filter(None, text.split(",")))
        if unknown := [name for name in names if name not in choices]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(choices)}")
        return [choice for choice in choices if choice in names]

    return parse


def parse_options():
    programs = list(dict.fromkeys(name.split()[0] for suite in SUITES.values() for name in suite.names))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="?", type=some_of([*SUITES, "all"]), default="workloads", help=f"of {','.join(SUITES)}, or all")
    add("-k", "--programs", type=some_of(programs), default=programs, help="NAME,NAME (default: all)")
    add("--peers", type=some_of(PEERS), default=PEERS, help=f"of {','.join(PEERS)} (default: all)")
    add("--rounds", type=int, default=5, help="keep the best of this many turns (default: 5)")
    add("--size", choices=["bench", "small"], default="bench", help="small only tries the runner out")
    add("--markdown", action="store_true", help="print the tables as Markdown")
    add("--out", type=Path, help="default: benchmarks/results.json, or for a partial run build/partial-results.json")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    options.is_partial = (options.programs, options.peers, options.size) != (programs, PEERS, "bench")
    options.out = options.out or (PARTIAL_RESULTS if options.is_partial else RESULTS)
    return options


def run(title, names, options):
    """A suite's rows, with the circumstances in which they were measured."""
    suite, start = SUITES[title], time.monotonic()
    compilers = ["prong", *(peer for peer in suite.peers if peer in options.peers)]
    record = {"machine": limits.describe(), "commit": commit(), "is_partial": options.is_partial, "rows": {}}
    if title == "workloads":
        with Apart(limits.Probe) as probe:
            record["limits"] = probe.ask("limits")
    for number, name in enumerate(names, 1):
        print(f"[{title} {number}/{len(names)}, {time.monotonic() - start:.0f} s] {name}", file=sys.stderr, flush=True)
        record["rows"][name] = suite.measure(name, compilers, options.rounds, options.size)
    return record | {"seconds": time.monotonic() - start}


def commit():
    try:
        return subprocess.run(["git", "describe", "--always"], cwd=ROOT, capture_output=True, text=True).stdout.strip()
    except OSError:
        return ""


def save(path, title, record):
    """Replace one suite in the file, and keep the others."""
    saved = json.loads(path.read_text()) if path.exists() else {}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(saved | {title: record}, indent=1) + "\n")


def main():
    options, results = parse_options(), {}
    for title in SUITES if "all" in options.suites else options.suites:
        if names := [name for name in SUITES[title].names if name.split()[0] in options.programs]:
            results[title] = run(title, names, options)
            save(options.out, title, results[title])
    if not results:
        return "nothing to run: no such program is in these suites"
    print(render(results, options.markdown))
    print(f"\nSaved in {options.out}", file=sys.stderr)
    # That a peer cannot run an unchanged program is a result, not a fault. So is another answer under fp="fast".
    runs = (item for record in results.values() for row in record["rows"].values() for item in row.items())
    failures = ((column, run["failed"]) for column, run in runs if "failed" in run and column not in ("numpy", "numba"))
    return int(any(column != "fast" or not why.startswith("differs") for column, why in failures))


if __name__ == "__main__":
    sys.exit(main())
