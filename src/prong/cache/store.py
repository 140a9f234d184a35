"""Read and write the cache's files. Nothing here fails: a cache that cannot be used costs one warning.

A file is a checksum and then its contents. The checksum covers the file's name too, so one that is cut short, damaged
or renamed is never used, and nothing need be flushed. Writers rename a finished file into place, so nothing is locked.
The contents are run as machine code, so the folder and each file must be this user's, and writable by nobody else.
"""

import hashlib
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from prong.cache import housekeeping
from prong.cache.location import cache_folder
from prong.target.systems import SYSTEM
from prong.target.systems.base import NotPrivate

_DEFAULT_MEGABYTES = 512
_MOST_IN_A_GROUP = 64  # a look-up may read them all
_WRITES_BETWEEN_TRIMS = 1 / 64  # of the limit
_CHECKSUM_BYTES = 32

_has_warned = False
_allowances: dict[Path, float] = {}  # by folder, the bytes that this process may write before it trims again


def size_limit() -> int:
    """In bytes. Zero turns the cache off."""
    text = os.environ.get("PRONG_CACHE_MB", "").strip() or str(_DEFAULT_MEGABYTES)
    if not text.isdecimal():
        raise ValueError(f"PRONG_CACHE_MB must be a whole number of megabytes, or 0 for no cache, not {text!r}")
    return int(text) * 10**6


def digest(description: object) -> str:
    """A name for a nest of tuples, strings, bytes and numbers."""
    return hashlib.sha256(ascii(description).encode()).hexdigest()[:40]


def obtain(name: str, build: Callable[[], bytes]) -> bytes:
    """What is stored under this name. If nothing is, `build` makes it."""
    if (contents := read(name)) is not None:
        mark_used(name)
        return contents
    write(name, contents := build())
    return contents


def read(name: str) -> bytes | None:
    """`name` is a subfolder, perhaps a group, and a digest, with slashes between."""
    with _tolerating("read"), suppress(FileNotFoundError):
        path = _private_folder() / name
        with SYSTEM.open_private(path) as file:
            checksum, contents = file.read(_CHECKSUM_BYTES), file.read()
        if checksum == _checksum(name, contents):
            return contents
        with suppress(OSError):
            path.unlink()
        _warn(f"{path} in Prong's cache is damaged, so its code is compiled again")
    return None


def names_in(group: str) -> list[str]:
    """The most recently used come first."""
    with _tolerating("read"), suppress(FileNotFoundError):
        return [f"{group}/{os.path.basename(file.path)}" for file in _members(_private_folder() / group)]
    return []


def mark_used(name: str) -> None:
    with suppress(OSError):
        os.utime(cache_folder() / name)


def write(name: str, contents: bytes) -> None:
    with _tolerating("write to"):
        cache_folder().mkdir(0o700, parents=True, exist_ok=True)
        folder = root = _private_folder()
        *subfolders, last = name.split("/")
        for subfolder in subfolders:
            (folder := folder / subfolder).mkdir(0o700, exist_ok=True)
        with suppress(FileNotFoundError):  # another process is clearing the cache
            _replace(folder / last, _checksum(name, contents) + contents)
        if len(subfolders) > 1:
            housekeeping.remove(_members(folder)[_MOST_IN_A_GROUP:])
        _make_room(root, len(contents) + _CHECKSUM_BYTES)


def _make_room(root: Path, written: int) -> None:
    """A process that has turned the cache off leaves the files of others alone."""
    _allowances[root] = _allowances.get(root, 0) - written
    if _allowances[root] < 0 and (limit := size_limit()):
        _allowances[root] = limit * _WRITES_BETWEEN_TRIMS
        housekeeping.trim(limit - int(_allowances[root]))


def _replace(path: Path, contents: bytes) -> None:
    unfinished = f"{path}.{os.urandom(6).hex()}{housekeeping.UNFINISHED}"
    try:
        with open(os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(contents)
        try:
            os.replace(unfinished, path)
        except PermissionError:
            if not path.is_file():  # Windows replaces no file that another process is reading
                raise
    finally:
        with suppress(OSError):
            os.unlink(unfinished)


def _members(group: Path) -> list[housekeeping.File]:
    files = housekeeping.files_under(str(group))
    return sorted((file for file in files if not file.path.endswith(housekeeping.UNFINISHED)), reverse=True)


def _checksum(name: str, contents: bytes) -> bytes:
    return hashlib.sha256(name.encode() + b"\0" + contents).digest()


def _private_folder() -> Path:
    folder = cache_folder()
    SYSTEM.require_private(folder)
    return folder


@contextmanager
def _tolerating(action: str) -> Iterator[None]:
    try:
        yield
    except NotPrivate as error:
        _warn(f"Prong does not use its cache, because {error}. PRONG_CACHE_DIR chooses another folder.")
    except (OSError, RuntimeError) as error:  # the second is raised if there is no home folder
        _warn(f"Prong cannot {action} its cache: {error}. PRONG_CACHE_DIR chooses another folder.")


def _warn(message: str) -> None:
    global _has_warned
    if not _has_warned:
        _has_warned = True
        warnings.warn(message, RuntimeWarning, stacklevel=1)
