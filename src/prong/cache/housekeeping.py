"""Count the cache's files and remove them. The folder may be any, so a file is Prong's only by its place and name."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from prong.cache.location import cache_folder

UNFINISHED = ".tmp"  # ends the name of a file that is being written

_SUBFOLDER = re.compile(r"variants|entries|kernels|runtime|cuda")
_DIGEST = re.compile(r"[0-9a-f]{32}")
_ABANDONED_SECONDS = 3600


class File(NamedTuple):
    last_used: float
    path: str
    size: int


def usage() -> tuple[int, int]:
    """How many files the cache has, and how many bytes."""
    return _totals(list(_files()))


def clear() -> tuple[int, int]:
    """Empty the cache. Gives how many files were removed, and how many bytes."""
    return _totals(remove(list(_files())))


def trim(most_bytes: int) -> None:
    """Remove what killed writers left behind, and then the least recently used files until the rest fit."""
    long_ago, kept, doomed = time.time() - _ABANDONED_SECONDS, 0, []
    for file in sorted(_files(), reverse=True):
        is_abandoned = file.path.endswith(UNFINISHED) and file.last_used < long_ago
        kept += 0 if is_abandoned else file.size
        if is_abandoned or kept > most_bytes:
            doomed.append(file)
    remove(doomed)


def remove(files: Iterable[File]) -> list[File]:
    """Gives those that could be removed. A folder that is named by a digest goes with its last file."""
    removed = []
    for file in files:
        with suppress(OSError):
            os.unlink(file.path)
            removed.append(file)
            if _DIGEST.search(os.path.basename(folder := os.path.dirname(file.path))):
                os.rmdir(folder)
    return removed


def files_under(folder: str) -> Iterator[File]:
    """Links are not followed, and other processes may be removing files meanwhile."""
    for entry in _listing(folder):
        with suppress(OSError):
            if entry.is_dir(follow_symlinks=False):
                yield from files_under(entry.path)
            elif entry.is_file(follow_symlinks=False) and _DIGEST.search(entry.name):
                status = entry.stat(follow_symlinks=False)
                yield File(max(status.st_mtime, status.st_atime), entry.path, status.st_size)


def _files() -> Iterator[File]:
    for entry in _listing(str(cache_folder())):
        if _SUBFOLDER.fullmatch(entry.name) and not entry.is_symlink():
            yield from files_under(entry.path)


def _listing(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _totals(files: list[File]) -> tuple[int, int]:
    return len(files), sum(file.size for file in files)
