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


COMMANDS = (Command("demo", "Compile an edge detector and run it beside NumPy.", _add_demo_arguments, _run_demo),)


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
