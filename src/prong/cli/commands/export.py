"""`prong export`: write a function as a shared library, a C header and a Python module."""

import argparse
import sys
from contextlib import redirect_stdout

from prong.cache import policy
from prong.cli.commands import CommandError
from prong.cli.commands.examples import types_from
from prong.cli.commands.loading import compiled_function
from prong.errors import ExportError
from prong.export import export


def run(options: argparse.Namespace) -> int:
    positional, named = types_from(options.arguments)
    function = compiled_function(options.target, fp=options.fp)
    name = options.target.rpartition(":")[2].rpartition(".")[2]
    try:
        with redirect_stdout(sys.stderr), policy.wanting(function._settings.cache):
            written, limits = export(function, name, positional, named, options.out)
    except ExportError as error:
        raise CommandError(str(error)) from None
    for limit in limits:
        print(
            f"prong export: warning: it will refuse some extents or layouts, since for those {limit}", file=sys.stderr
        )
    print("".join(f"Wrote {path}\n" for path in written), end="")
    return 0
