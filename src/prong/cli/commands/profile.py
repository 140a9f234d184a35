"""`prong profile`: run a script, and show the time of each line of the functions that it compiles."""

import argparse
import runpy
import sys
from html import escape

from prong.cli.commands import CommandError
from prong.dispatch import compiled
from prong.dispatch.profiling import sampling
from prong.errors import frames

_PAGE = '<!doctype html><meta charset="utf-8"><meta name="color-scheme" content="light dark">'


def run(options: argparse.Namespace) -> int:
    if not options.script.is_file():
        raise CommandError(f"there is no file {options.script}")
    sys.argv, sys.path[:0] = [str(options.script), *options.arguments], [str(options.script.resolve().parent)]
    status = 0
    with compiled.profiling_all() as functions, sampling() as seconds:
        try:
            runpy.run_path(str(options.script), run_name="__main__")
        except SystemExit as exit_:
            status = int(bool(exit_.code))
        except Exception as error:
            frames.hide_own_frames(error)
            sys.excepthook(type(error), error, error.__traceback__)
            status = 1
    reports = [
        report for function in functions if (report := function._report_with(seconds)) and report.to_dict()["seconds"]
    ]
    for report in sorted(reports, key=lambda report: -sum(line["seconds"] for line in report.to_dict()["seconds"])):
        report.show()
        print()
    if not reports:
        print(
            f"prong profile: {options.script} spent no time in a function that `prong.jit` was given", file=sys.stderr
        )
    if options.html:
        title = f"{_PAGE}<title>{escape(options.script.name)}</title>"
        options.html.write_text(title + "<hr>".join(report._repr_html_() for report in reports), encoding="utf-8")
    return status
