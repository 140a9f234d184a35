"""`prong explain`: compile a function for the arguments described, and print the report."""

import argparse
import inspect
import json
import sys
import traceback
from contextlib import redirect_stdout

import prong
from prong.cli.commands import CommandError
from prong.cli.commands.examples import examples_from
from prong.cli.commands.loading import compiled_function, describe_failure


def run(options: argparse.Namespace) -> int:
    positional, named = examples_from(options.arguments)
    compiled = compiled_function(options.target, device=options.device, fp=options.fp)
    signature = inspect.signature(compiled)
    try:
        signature.bind(*positional, **named)
    except TypeError as error:
        raise CommandError(f"the arguments do not fit {options.target}{signature}: {error}") from None
    try:
        with redirect_stdout(sys.stderr):
            report = compiled.explain(*positional, **named)
    except Exception as error:
        code = getattr(compiled._settings.schedule, "__code__", None)
        is_from_schedule = any(frame.f_code is code for frame, _ in traceback.walk_tb(error.__traceback__))
        if code and is_from_schedule and not isinstance(error, prong.CompileError):
            raise CommandError(f"the schedule failed: {describe_failure(error, code.co_filename)}") from None
        raise
    if options.json:
        print(json.dumps({**report.to_dict(), "schedule": report.schedule}, indent=2))
    else:
        report.show()
    return 0
