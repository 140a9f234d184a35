"""Ink dots for the four plates of a printed page, by Floyd-Steinberg error diffusion after a dot-gain correction."""

import numpy as np

STYLE = "loops"


def diffuse(plate, curve, dots):
    height, width = plate.shape
    # Errors are kept in sixteenths, with a spare cell at each end for what falls off the page.
    current = np.zeros(width + 2, dtype=np.int32)
    below = np.zeros(width + 2, dtype=np.int32)
    count = 0
    for y in range(height):
        for x in range(width):
            error = int(curve[plate[y, x]]) + (current[x + 1] + 8) // 16
            if error >= 128:
                dots[y, x] = 1
                count += 1
                error -= 255
            current[x + 2] += 7 * error
            below[x] += 3 * error
            below[x + 1] += 5 * error
            below[x + 2] += error
        current, below = below, current
        below[:] = 0
    return count


def kernel(plates, curves):
    dots = np.zeros(plates.shape, dtype=np.uint8)
    drops = np.zeros(len(plates), dtype=np.int64)
    for ink in range(len(plates)):
        drops[ink] = diffuse(plates[ink], curves[ink], dots[ink])
    return dots, drops


def inputs(size):
    height, width = (71, 45) if size == "small" else (2_923, 2_067)
    rng = np.random.default_rng(507)
    y, x = np.ogrid[:height, :width]
    plates = np.empty((4, height, width), dtype=np.uint8)
    for ink in range(4):
        picture = 120 + 140 * np.sin((5 + ink) * x / width + ink) * np.cos((9 - ink) * y / height)
        plates[ink] = np.clip(picture + rng.integers(-12, 13, (height, width)), 0, 255)
    gain = np.array([1.25, 1.3, 1.15, 1.4])[:, None]
    return plates, np.round(255 * np.linspace(0, 1, 256) ** gain).astype(np.uint8)
