"""Time Prong on plain programs, beside NumPy, Numba on the same code, and a hand-tuned Numba twin of each."""

import argparse
import json
import sys
from pathlib import Path

from benchmarks.catalog import TWIN, program_names
from benchmarks.measure import compare
from benchmarks.table import render

PEERS = ["numpy", "numba", TWIN]


def some_of(choices):
    """An argument type: a comma-separated list of `choices`."""

    def parse(text):
        names = text.split(",")
        if unknown := [name for name in names if name not in choices]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(choices)}")
        return [choice for choice in choices if choice in names]

    return parse


def parse_options():
    programs = program_names()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("-k", "--programs", type=some_of(programs), default=programs, help="NAME,NAME (default: all)")
    parser.add_argument("--peers", type=some_of(PEERS), default=PEERS, help="of numpy,numba,twin; the twin always runs")
    parser.add_argument("--rounds", type=int, default=1, help="keep the best of this many rounds (default: 1)")
    parser.add_argument("--markdown", action="store_true", help="print the table as Markdown")
    parser.add_argument("--out", type=Path, help="also write the figures to this JSON file")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def main():
    options = parse_options()
    compilers = list(dict.fromkeys(["prong", *options.peers, TWIN]))
    results = {}
    for number, name in enumerate(options.programs, 1):
        print(f"[{number}/{len(options.programs)}] {name}", file=sys.stderr, flush=True)
        results[name] = compare(name, compilers, options.rounds)
    print(render(results, compilers, options.markdown))
    if options.out:
        options.out.write_text(json.dumps(results, indent=1))
    # That Numba cannot compile an unchanged program is a result, not a fault.
    return int(any("failed" in row[compiler] for row in results.values() for compiler in ("prong", TWIN)))


if __name__ == "__main__":
    sys.exit(main())
