"""The `prong` command. A sub-command is one row of `COMMANDS`, and imports what it needs only when it runs."""

import argparse
import importlib
import io
import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from prong.cli.commands import CommandError, version_of
from prong.dispatch.settings import DEVICES, FP_MODES
from prong.errors import CompileError, DeviceError
from prong.target.systems import SYSTEM

_REFUSED, _MISUSED, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 130, 141  # the last two as a shell reports the signals


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    add_arguments: Callable[[argparse.ArgumentParser], None]
    module: str  # in this package; its `run` takes the options and gives the exit status


def _add_demo_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", nargs="?", type=Path, metavar="IMAGE", help="a picture (default: a drawn one)")
    parser.add_argument("--out", type=Path, default="edges.png", help="where the edges go (default: %(default)s)")


def _add_opt_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE.ir", help="text IR, as `f.ir(...)` gives it")
    parser.add_argument("-p", "--passes", default="", metavar="PASS,PASS", help="run these, in order")
    parser.add_argument("--run", nargs="*", metavar="ARGS", help="interpret the result on these Python literals")
    parser.add_argument("--dot", action="store_true", help="print a Graphviz drawing instead of the text")
    parser.add_argument("--list", action="store_true", help="name the passes")


def _add_explain_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="FILE.py:FUNCTION", help="the file is imported; the function is not run")
    parser.add_argument(
        "arguments",
        nargs="*",
        default=[],
        metavar="ARGUMENT",
        help="an array such as 'f64[512,512]', a typed number such as 'f32(0.5)', a Python literal, or NAME=any such",
    )
    parser.add_argument("--device", choices=DEVICES, help="default: as the function is decorated, or cpu")
    parser.add_argument("--fp", choices=FP_MODES, help="default: as it is decorated")
    parser.add_argument("--json", action="store_true", help="print the report's facts as JSON")


def _add_export_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="FILE.py:FUNCTION", help="the file is imported; the function is not run")
    parser.add_argument(
        "arguments", nargs="*", default=[], metavar="ARGUMENT", help="as for explain, with : for any extent: 'f64[:,3]'"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where the three files go")
    parser.add_argument("--fp", choices=FP_MODES, help="default: as the function is decorated")


def _add_profile_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write the reports as a page")
    parser.add_argument("script", type=Path, metavar="SCRIPT.py", help="it is run, as Python would run it")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, metavar="ARGUMENT", help="for the script")


def _add_cache_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("clear",), help="remove all the compiled code that is kept on disk")


COMMANDS = (
    Command("demo", "Compile an edge detector and run it beside NumPy.", _add_demo_arguments, "demo.runner"),
    Command("explain", "Show what becomes of each loop of a function.", _add_explain_arguments, "commands.explain"),
    Command("export", "Write a function as a library for C and Python.", _add_export_arguments, "commands.export"),
    Command("profile", "Run a script, and show the time of each line.", _add_profile_arguments, "commands.profile"),
    Command("opt", "Run passes on text IR; interpret it; draw it.", _add_opt_arguments, "commands.opt"),
    Command("info", "Show the CPU, threads, BLAS, GPU and cache in use.", lambda _: None, "commands.info"),
    Command("cache", "Empty the cache.", _add_cache_arguments, "commands.cache"),
)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and give its exit status. Only a bug in Prong ends in a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the user's names need not fit the locale
    try:
        try:
            return _run(_parse(sys.argv[1:] if argv is None else argv))
        finally:
            print(end="", flush=True)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        _abandon_output()
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        print(f"prong: {error}", file=sys.stderr)
        return _MISUSED


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="prong", description="Compile plain Python and NumPy to threaded SIMD code.")
    parser.add_argument("--version", action="version", version=f"prong {version_of('prong')}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        subparser = subparsers.add_parser(command.name, help=command.summary, description=command.summary)
        command.add_arguments(subparser)
        subparser.set_defaults(command=command)
    if not argv or argv[0] not in subparsers.choices or argv[0] == "profile":
        return parser.parse_args(argv)
    # argparse would take `-1e-3` for an option, and takes options among arguments only where there are no subparsers.
    words = [f" {word}" if re.fullmatch(r"-([\d.][\d.ej+-]*|inf)", word) else word for word in argv[1:]]
    return subparsers.choices[argv[0]].parse_intermixed_args(words)


def _run(options: argparse.Namespace) -> int:
    command: Command = options.command
    try:
        if command.name != "cache" and (why := SYSTEM.why_unsupported()):
            raise CompileError(why)
        return int(importlib.import_module(f"{__name__}.{command.module}").run(options))
    except (CompileError, DeviceError) as error:
        message, status = "\n".join([str(error), *getattr(error, "__notes__", ())]), _REFUSED
    except (CommandError, ValueError) as error:
        if isinstance(error, ValueError) and not str(error).startswith("PRONG_"):  # as for a bad environment value
            raise
        message, status = " ".join(str(error).splitlines()), _MISUSED
    print(f"prong {command.name}: {message}", file=sys.stderr)
    return status


def _abandon_output() -> None:
    """Python flushes it again at exit, and would report the same failure."""
    if sys.stdout is sys.__stdout__ and sys.stdout is not None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
