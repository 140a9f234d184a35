"""A convolution layer with a bias and a rectifier, over a batch of images with their channels last."""

import numpy as np

STYLE = "loops"


def kernel(images, weights, bias):
    batch, height, width, channels = images.shape
    size, filters = weights.shape[0], weights.shape[3]
    out = np.empty((batch, height - size + 1, width - size + 1, filters), np.float32)
    for n in range(batch):
        for y in range(height - size + 1):
            for x in range(width - size + 1):
                for f in range(filters):
                    total = bias[f]
                    for dy in range(size):
                        for dx in range(size):
                            for c in range(channels):
                                total += images[n, y + dy, x + dx, c] * weights[dy, dx, c, f]
                    out[n, y, x, f] = max(total, 0.0)
    return out


def inputs(size):
    batch, side, channels, filters = (2, 7, 5, 6) if size == "small" else (8, 45, 48, 72)
    rng = np.random.default_rng(26)
    shapes = (batch, side, side, channels), (3, 3, channels, filters), (filters,)
    return tuple(rng.standard_normal(shape, np.float32) for shape in shapes)
