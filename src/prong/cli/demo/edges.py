"""An edge detector in plain NumPy. Nothing here knows about the compiler."""

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Plane = NDArray[np.floating]

# The blur and the gradient each lose one pixel on every side.
SMALLEST_SIDE = 5


def grey(image: Pixels) -> Plane:
    red = image[:, :, 0].astype(np.float32)
    green = image[:, :, 1].astype(np.float32)
    blue = image[:, :, 2].astype(np.float32)
    luma: Plane = 0.299 * red + 0.587 * green + 0.114 * blue
    return luma


def blur(a: Plane) -> Plane:
    rows = a[:-2] + 2 * a[1:-1] + a[2:]
    return (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16


def sobel(a: Plane) -> Plane:
    dx = (a[:-2, 2:] - a[:-2, :-2]) + 2 * (a[1:-1, 2:] - a[1:-1, :-2]) + (a[2:, 2:] - a[2:, :-2])
    dy = (a[2:, :-2] - a[:-2, :-2]) + 2 * (a[2:, 1:-1] - a[:-2, 1:-1]) + (a[2:, 2:] - a[:-2, 2:])
    return np.sqrt(dx * dx + dy * dy)


def detect_edges(image: Pixels, threshold: float = 0.08) -> Pixels:
    """The edges of an RGB image, bright on black."""
    strength = sobel(blur(grey(image)))
    level = strength / (strength.max() + 1e-6)
    edges = np.zeros((image.shape[0], image.shape[1]), np.uint8)
    edges[2:-2, 2:-2] = np.where(level > threshold, np.clip(level * 640, 0, 255), 0).astype(np.uint8)
    return edges
