"""Rewrite the figures in docs/performance.md, and its chart, from saved results: `python -m benchmarks.publish`."""

import argparse
import json
import sys
from pathlib import Path

from benchmarks.chart import draw
from benchmarks.report import render

RESULTS = Path(__file__).parent / "results.json"
PAGE = Path(__file__).parent.parent / "docs/performance.md"
BEGIN = "<!-- Start of what `python -m benchmarks.publish` writes. -->"
END = "<!-- End of what `python -m benchmarks.publish` writes. -->"


def publish(results, page):
    if partial := [suite for suite, record in results.items() if record["is_partial"]]:
        raise ValueError(f"the run of {partial[0]} was partial, and only whole runs are published")
    before, _, rest = page.read_text().partition(BEGIN)
    if END not in rest:
        raise ValueError(f"{page} lacks the markers between which the figures go")
    blocks = [render(results, markdown=True)]
    if "workloads" in results:
        chart = page.with_suffix(".svg")
        chart.write_text(draw(results["workloads"]["rows"]))
        blocks.insert(0, f"![The speed of each program under each compiler, relative to its twin]({chart.name})")
    page.write_text("\n\n".join([before + BEGIN, *blocks, END + rest.partition(END)[2]]))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.publish", description=__doc__)
    parser.add_argument("results", nargs="?", type=Path, default=RESULTS, help="default: benchmarks/results.json")
    try:
        publish(json.loads(parser.parse_args().results.read_text()), PAGE)
    except (OSError, ValueError) as error:
        return f"error: {error}"


if __name__ == "__main__":
    sys.exit(main())
