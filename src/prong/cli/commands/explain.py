"""`prong explain`: compile a function for the arguments described, and print the report."""

import argparse
import inspect
import json
import sys
import traceback
from contextlib import redirect_stdout
from typing import Any

import prong
from prong.cli.commands import CommandError
from prong.cli.commands.examples import examples_from
from prong.cli.commands.loading import describe_failure, load_function
from prong.dispatch import Compiled


def run(options: argparse.Namespace) -> int:
    positional, named = examples_from(options.arguments)
    function = load_function(options.target)
    settings = _settings_of(function) | {name: value for name in ("device", "fp") if (value := getattr(options, name))}
    try:
        compiled = prong.jit(function, **settings)
    except TypeError as error:
        raise CommandError(str(error)) from None
    signature = inspect.signature(compiled)
    try:
        signature.bind(*positional, **named)
    except TypeError as error:
        raise CommandError(f"the arguments do not fit {options.target}{signature}: {error}") from None
    try:
        with redirect_stdout(sys.stderr):
            report = compiled.explain(*positional, **named)
    except Exception as error:
        code = getattr(settings.get("schedule"), "__code__", None)
        is_from_schedule = any(frame.f_code is code for frame, _ in traceback.walk_tb(error.__traceback__))
        if code and is_from_schedule and not isinstance(error, prong.CompileError):
            raise CommandError(f"the schedule failed: {describe_failure(error, code.co_filename)}") from None
        raise
    if options.json:
        print(json.dumps({**report.to_dict(), "schedule": report.schedule}, indent=2))
    else:
        report.show()
    return 0


def _settings_of(function: object) -> dict[str, Any]:
    """The options that its decorator gave it, if it has one."""
    return function._settings._asdict() if isinstance(function, Compiled) else {}
