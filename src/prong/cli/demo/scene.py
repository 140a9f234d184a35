"""Draw the picture that the demo uses when it is given none: a house below mountains, in the sun."""

import math

import numpy as np
from PIL import Image, ImageDraw

from prong.cli.demo.edges import Pixels

# Shapes are placed on a grid of this size and scaled to the picture.
GRID_WIDTH, GRID_HEIGHT = 300, 200


def draw_scene(width: int = 3000) -> Pixels:
    """An RGB picture, two thirds as high as it is wide."""
    scale = width / GRID_WIDTH
    height = round(GRID_HEIGHT * scale)
    sky = np.linspace((70, 130, 210), (160, 200, 240), height).astype(np.uint8)
    picture = Image.fromarray(np.repeat(sky[:, None], width, axis=1))
    pen = ImageDraw.Draw(picture)

    def polygon(colour: str, *corners: tuple[float, float]) -> None:
        pen.polygon([(x * scale, y * scale) for x, y in corners], colour)

    def box(colour: str, x: float, y: float, across: float, down: float) -> None:
        polygon(colour, (x, y), (x + across, y), (x + across, y + down), (x, y + down))

    def disc(colour: str, x: float, y: float, radius: float) -> None:
        pen.ellipse([(x - radius) * scale, (y - radius) * scale, (x + radius) * scale, (y + radius) * scale], colour)

    disc("yellow", 255, 36, 14)
    for ray in range(12):
        angle = ray * math.tau / 12
        corners = (18, angle - 0.14), (28, angle), (18, angle + 0.14)
        polygon("yellow", *((255 + r * math.cos(a), 36 + r * math.sin(a)) for r, a in corners))
    for x, y, radius in (28, 32, 8), (40, 27, 11), (53, 32, 8), (170, 24, 6), (179, 20, 8), (189, 24, 6):
        disc("white", x, y, radius)
    for x, y, colour in (40, 66, "#646e82"), (205, 70, "#646e82"), (118, 42, "#465064"):
        polygon(colour, (x - 140 + y, 140), (x, y), (x + 140 - y, 140))
        polygon("white", (x, y), (x + 16, y + 16), (x + 7, y + 13), (x, y + 20), (x - 7, y + 13), (x - 16, y + 16))
    box("yellowgreen", 0, 140, GRID_WIDTH, 60)

    box("maroon", 222, 100, 8, 22)
    box("cornsilk", 170, 130, 70, 48)
    polygon("maroon", (162, 130), (205, 98), (248, 130))
    box("saddlebrown", 198, 148, 14, 30)
    for x in 177, 185, 218, 226:
        for y in 140, 148:
            box("navy", x, y, 7, 7)

    for x, y in (28, 180), (64, 168), (102, 186), (276, 176):
        box("saddlebrown", x - 2, y - 8, 4, 8)
        for tier in range(3):
            foot, reach = y - 8 - 10 * tier, 15 - 3 * tier
            polygon("#052a0f", (x - reach, foot), (x, foot - 18), (x + reach, foot))
    return np.array(picture)
