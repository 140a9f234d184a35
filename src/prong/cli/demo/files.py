"""Read and write the demo's pictures. Every failure is a `CommandError`."""

import io
import os
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from prong.cli.commands import CommandError
from prong.cli.demo.edges import SMALLEST_SIDE, Pixels


def read_image(path: Path) -> Pixels:
    """The picture at `path`, upright, as RGB."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as opened:
            pixels = _to_rgb(ImageOps.exif_transpose(opened) or opened)
    except UnidentifiedImageError:
        raise CommandError(f"cannot read {path}: not a picture in a known format") from None
    except Exception as error:  # Pillow's decoders meet damaged files with many kinds of exception.
        raise CommandError(f"cannot read {path}: {_reason(error)}") from error
    height, width, _ = pixels.shape
    if min(height, width) < SMALLEST_SIDE:
        raise CommandError(f"{path} is too small: {width} x {height} pixels, and each side needs {SMALLEST_SIDE}")
    return pixels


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
        raise CommandError(f"cannot write {path}: {_reason(error)}") from error


def _to_rgb(picture: Image.Image) -> Pixels:
    if picture.mode.startswith(("I", "F")):
        # Pillow would clip deep grey levels to 255 and leave a white picture.
        levels = np.nan_to_num(np.asarray(picture, np.float64), posinf=0, neginf=0)
        levels = (levels - levels.min()) / (np.ptp(levels) or 1)
        picture = Image.fromarray((levels * 255).astype(np.uint8))
    return np.array(picture.convert("RGB"))


def _encode(pixels: Pixels, path: Path) -> bytes:
    kind = Image.registered_extensions().get(path.suffix.lower())
    if kind not in Image.SAVE:
        raise CommandError(f"cannot write {path}: its name must end in a picture format, such as .png")
    encoded = io.BytesIO()
    try:
        Image.fromarray(pixels).save(encoded, kind)
    except (OSError, ValueError) as error:
        raise CommandError(f"cannot write {path}: {_reason(error)}") from error
    return encoded.getvalue()


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
