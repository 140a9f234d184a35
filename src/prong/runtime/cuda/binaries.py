"""Keep compiled device code on disk. A cache that is damaged or cannot be written costs only a compilation."""

from __future__ import annotations

import hashlib
import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from prong.folders import cache_folder

_DIGEST_BYTES = hashlib.sha256().digest_size


def cached(key: Sequence[str], build: Callable[[], bytes]) -> bytes:
    """What `build` gives, or gave for the same `key`."""
    folder = _private_folder()
    if folder is None:
        return build()
    path = folder / f"{hashlib.sha256(repr(tuple(key)).encode()).hexdigest()}.bin"
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:_DIGEST_BYTES] == _digest(path, stored[_DIGEST_BYTES:]):
            return stored[_DIGEST_BYTES:]
    binary = build()
    with suppress(OSError):
        _write_atomically(path, _digest(path, binary) + binary)
    return binary


def _digest(path: Path, binary: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + binary).digest()


def _private_folder() -> Path | None:
    """The cache's folder, unless it cannot be made or someone else could put code in it."""
    folder = cache_folder() / "cuda"
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.stat()
    except OSError:
        return None
    return folder if status.st_uid == os.geteuid() and not status.st_mode & 0o022 else None


def _write_atomically(path: Path, content: bytes) -> None:
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
