"""`prong cache clear`."""

import argparse
from pathlib import Path

from prong import cache
from prong.cache.location import cache_folder
from prong.cli.commands import CommandError


def run(_: argparse.Namespace) -> int:
    place = folder()
    print(f"Removed {amount(*cache.clear())} from {place}")
    files, size = cache.usage()
    if files:
        raise CommandError(f"{amount(files, size)} could not be removed")
    return 0


def folder() -> Path:
    try:
        return cache_folder()
    except RuntimeError as error:  # from a `~name` that is nobody's
        raise CommandError(f"there is no cache folder, so set PRONG_CACHE_DIR to a full path: {error}") from None


def amount(files: int, size: int) -> str:
    return f"{files:,} file{'s' * (files != 1)} ({size / 1e6:,.1f} MB)"
