"""What tells this Prong, Python and NumPy from any other, including an editable install that has been edited."""

import functools
import os
import sys
from collections.abc import Iterator

import numpy as np

from prong.cache.policy import IMPORTED_AT
from prong.target import libraries
from prong.target.systems import SYSTEM

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_SWITCHES = ("PRONG_", "NPY_")  # the second choose the loops of NumPy, whose bits compiled code follows
_WITHOUT_EFFECT_ON_CODE = ("PRONG_CACHE_DIR", "PRONG_CACHE_MB", "PRONG_NUM_THREADS")

Listing = tuple[tuple[str, int, int, int], ...]  # of each file: its path, size, and times of modification and change


def description() -> tuple[object, ...] | None:
    """None if Prong's files may not be the ones that are running."""
    if not _first_listing():
        return None
    names = [name for name in os.environ if name.startswith(_SWITCHES) and name not in _WITHOUT_EFFECT_ON_CODE]
    switches = sorted((name, os.environ[name]) for name in names)
    return sys.version, np.__version__, sorted(libraries.bindings()), _first_listing(), switches


def is_unchanged() -> bool:
    """The compiler is imported late, so it may come from files that were edited after `description` saw them."""
    return _listing() == _first_listing()


@functools.cache
def _first_listing() -> Listing:
    return _listing()


def _listing() -> Listing:
    try:
        files = tuple(sorted(_files_under(_PACKAGE)))
    except OSError:
        return ()
    return files if all(changed_at < IMPORTED_AT for *_, changed_at in files) else ()


def _files_under(folder: str) -> Iterator[tuple[str, int, int, int]]:
    for entry in list(os.scandir(folder)):
        if entry.name == "__pycache__" or entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _files_under(entry.path)
        else:
            status = entry.stat()
            yield entry.path, status.st_size, status.st_mtime_ns, SYSTEM.changed_at(status)
