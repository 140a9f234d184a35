"""Draw the picture that the demo uses when it is given none: a house below mountains, in the sun."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from prong.cli.demo.edges import Pixels

# Shapes are placed on a grid of this size and scaled to the picture.
GRID_WIDTH, GRID_HEIGHT = 300, 200
YELLOW, WHITE, GREEN, MAROON = "#ffff00", "#ffffff", "#9acd32", "#800000"
CREAM, BROWN, NAVY = "#fff8dc", "#8b4513", "#000080"


def draw_scene(width: int = 3000) -> Pixels:
    """An RGB picture, two thirds as high as it is wide."""
    scale = width / GRID_WIDTH
    height = round(GRID_HEIGHT * scale)
    sky = np.linspace((70, 130, 210), (160, 200, 240), height).astype(np.uint8)
    picture = np.repeat(sky[:, None], width, axis=1)

    def paint(colour: str, corners: Any, is_inside: Callable[[Any, Any], NDArray[np.bool_]]) -> None:
        """Within the box round the corners."""
        (left, top), (right, bottom) = (
            np.clip(end(corners, 0) * scale, 0, (width, height)) for end in (np.min, np.max)
        )
        rows, columns = np.ogrid[int(top) : int(bottom), int(left) : int(right)]
        part = picture[int(top) : int(bottom), int(left) : int(right)]
        part[is_inside((columns + 0.5) / scale, (rows + 0.5) / scale)] = tuple(bytes.fromhex(colour[1:]))

    def polygon(colour: str, *corners: tuple[float, float]) -> None:
        """A point is inside if a ray from it crosses an odd number of sides."""
        sides = [(a, b) for a, b in itertools.pairwise([*corners, corners[0]]) if a[1] != b[1]]

        def is_inside(x: Any, y: Any) -> Any:
            crossings = [((v < y) != (w < y)) & (x < s + (y - v) * (t - s) / (w - v)) for (s, v), (t, w) in sides]
            return np.logical_xor.reduce(crossings)

        paint(colour, corners, is_inside)

    def box(colour: str, x: float, y: float, across: float, down: float) -> None:
        polygon(colour, (x, y), (x + across, y), (x + across, y + down), (x, y + down))

    def disc(colour: str, x: float, y: float, radius: float) -> None:
        corners = (x - radius, y - radius), (x + radius, y + radius)
        paint(colour, corners, lambda across, down: np.hypot(across - x, down - y) < radius)

    disc(YELLOW, 255, 36, 14)
    for ray in range(12):
        angle = ray * math.tau / 12
        corners = (18, angle - 0.14), (28, angle), (18, angle + 0.14)
        polygon(YELLOW, *((255 + r * math.cos(a), 36 + r * math.sin(a)) for r, a in corners))
    for x, y, radius in (28, 32, 8), (40, 27, 11), (53, 32, 8), (170, 24, 6), (179, 20, 8), (189, 24, 6):
        disc(WHITE, x, y, radius)
    for x, y, colour in (40, 66, "#646e82"), (205, 70, "#646e82"), (118, 42, "#465064"):
        polygon(colour, (x - 140 + y, 140), (x, y), (x + 140 - y, 140))
        polygon(WHITE, (x, y), (x + 16, y + 16), (x + 7, y + 13), (x, y + 20), (x - 7, y + 13), (x - 16, y + 16))
    box(GREEN, 0, 140, GRID_WIDTH, 60)

    box(MAROON, 222, 100, 8, 22)
    box(CREAM, 170, 130, 70, 48)
    polygon(MAROON, (162, 130), (205, 98), (248, 130))
    box(BROWN, 198, 148, 14, 30)
    for x in 177, 185, 218, 226:
        for y in 140, 148:
            box(NAVY, x, y, 7, 7)

    for x, y in (28, 180), (64, 168), (102, 186), (276, 176):
        box(BROWN, x - 2, y - 8, 4, 8)
        for tier in range(3):
            foot, reach = y - 8 - 10 * tier, 15 - 3 * tier
            polygon("#052a0f", (x - reach, foot), (x, foot - 18), (x + reach, foot))
    return picture
