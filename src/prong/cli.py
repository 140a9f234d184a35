"""The `prong` command. A sub-command is one row of `COMMANDS`, and imports what it needs only when it runs."""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


class CommandError(Exception):
    """A fault in what the user asked for. It is shown as one line, with exit status 2."""


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    add_arguments: Callable[[argparse.ArgumentParser], None]
    run: Callable[[argparse.Namespace], int]


def _add_demo_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", nargs="?", type=Path, metavar="IMAGE", help="a picture (default: a drawn one)")
    parser.add_argument("--out", type=Path, default="edges.png", help="where the edges go (default: %(default)s)")


def _run_demo(options: argparse.Namespace) -> int:
    from prong.demo.runner import run

    return run(options.image, options.out)


def _add_opt_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE.ir", help="text IR, as `f.ir(...)` gives it")
    parser.add_argument("-p", "--passes", default="", metavar="PASS,PASS", help="run these, in order")
    parser.add_argument("--run", nargs="*", metavar="ARGS", help="interpret the result on these Python literals")
    parser.add_argument("--dot", action="store_true", help="print a Graphviz drawing instead of the text")
    parser.add_argument("--list", action="store_true", help="name the passes")


def _run_opt(options: argparse.Namespace) -> int:
    from prong.opt import run

    return run(options)


COMMANDS = (
    Command("demo", "Compile an edge detector and run it beside NumPy.", _add_demo_arguments, _run_demo),
    Command("opt", "Run passes on text IR; interpret it; draw it.", _add_opt_arguments, _run_opt),
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and give its exit status."""
    parser = argparse.ArgumentParser(prog="prong", description="Compile plain Python and NumPy to threaded SIMD code.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        subparser = subparsers.add_parser(command.name, help=command.summary, description=command.summary)
        command.add_arguments(subparser)
        subparser.set_defaults(command=command)
    options = parser.parse_args(argv)
    chosen: Command = options.command
    try:
        return chosen.run(options)
    except CommandError as error:
        print(f"prong {chosen.name}: {' '.join(str(error).splitlines())}", file=sys.stderr)
        return 2
