"""The pictures that take Pillow: any that is read, and any but a PNG that is written."""

import io
import warnings
from pathlib import Path

import numpy as np

from prong.cli.commands import CommandError, reason_of
from prong.cli.demo.edges import SMALLEST_SIDE, Pixels

try:
    from PIL import Image, ImageOps, UnidentifiedImageError
except ImportError:
    raise CommandError("to read a picture, or to write any but a PNG, install Pillow: pip install pillow") from None


def read_image(path: Path) -> Pixels:
    """The picture at `path`, upright, as RGB."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as opened:
            pixels = _to_rgb(ImageOps.exif_transpose(opened) or opened)
    except UnidentifiedImageError:
        raise CommandError(f"cannot read {path}: not a picture in a known format") from None
    except Exception as error:  # Pillow's decoders meet damaged files with many kinds of exception.
        raise CommandError(f"cannot read {path}: {reason_of(error)}") from error
    height, width, _ = pixels.shape
    if min(height, width) < SMALLEST_SIDE:
        raise CommandError(f"{path} is too small: {width} x {height} pixels, and each side needs {SMALLEST_SIDE}")
    return pixels


def _to_rgb(picture: Image.Image) -> Pixels:
    if picture.mode.startswith(("I", "F")):
        # Pillow would clip deep grey levels to 255 and leave a white picture.
        levels = np.nan_to_num(np.asarray(picture, np.float64), posinf=0, neginf=0)
        levels = (levels - levels.min()) / (np.ptp(levels) or 1)
        picture = Image.fromarray((levels * 255).astype(np.uint8))
    return np.array(picture.convert("RGB"))


def encode(pixels: Pixels, path: Path) -> bytes:
    kind = Image.registered_extensions().get(path.suffix.lower())
    if kind not in Image.SAVE:
        raise CommandError(f"cannot write {path}: its name must end in a picture format, such as .png")
    encoded = io.BytesIO()
    try:
        Image.fromarray(pixels).save(encoded, kind)
    except (OSError, ValueError) as error:
        raise CommandError(f"cannot write {path}: {reason_of(error)}") from error
    return encoded.getvalue()
