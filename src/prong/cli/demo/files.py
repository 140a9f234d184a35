"""Read and write the demo's pictures. Every failure is a `CommandError`."""

import os
import struct
import zlib
from pathlib import Path

import numpy as np

from prong.cli.commands import CommandError, reason_of
from prong.cli.demo.edges import SMALLEST_SIDE, Pixels


def read_image(path: Path) -> Pixels:
    from prong.cli.demo import formats

    return formats.read_image(path)


def check_output(path: Path, source: Path | None) -> None:
    """Refuse, before the slow work, an output that is the input or that plainly cannot be written."""
    if source is not None and os.path.exists(path) and os.path.exists(source) and path.samefile(source):
        raise CommandError(f"{path} is the input and will not be overwritten: choose another --out")
    if not os.path.isdir(path.parent):
        raise CommandError(f"cannot write {path}: there is no folder {path.parent}")
    if os.path.isdir(path):
        raise CommandError(f"cannot write {path}: it is a folder")
    _encode(np.zeros((SMALLEST_SIDE, SMALLEST_SIDE), np.uint8), path)


def write_image(pixels: Pixels, path: Path) -> None:
    """Write `pixels` in the format that the suffix of `path` names."""
    try:
        path.write_bytes(_encode(pixels, path))
    except OSError as error:
        raise CommandError(f"cannot write {path}: {reason_of(error)}") from error


def _encode(pixels: Pixels, path: Path) -> bytes:
    if path.suffix.lower() == ".png":
        return _as_png(pixels)
    from prong.cli.demo import formats

    return formats.encode(pixels, path)


def _as_png(greys: Pixels) -> bytes:
    height, width = greys.shape
    rows = np.pad(greys, ((0, 0), (1, 0)))  # each begins with its filter, which is none
    chunks = (
        b"IHDR" + struct.pack(">2I5B", width, height, 8, 0, 0, 0, 0),
        b"IDAT" + zlib.compress(rows.tobytes()),
        b"IEND",
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
