"""Haralick texture features of overlapping tiles of a metallographic image, from grey-level co-occurrences."""

import math

import numpy as np

STYLE = "loops"

DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))


def cooccurrence(patch, di, dj, levels):
    counts = np.zeros((levels, levels), dtype=np.int64)
    rows, columns = patch.shape
    for i in range(rows - di):
        for j in range(max(0, -dj), min(columns, columns - dj)):
            a, b = int(patch[i, j]) * levels // 256, int(patch[i + di, j + dj]) * levels // 256
            counts[a, b] += 1
            counts[b, a] += 1
    return counts / counts.sum()


def describe(p):
    contrast = homogeneity = energy = entropy = 0.0
    for a in range(len(p)):
        for b in range(len(p)):
            if p[a, b] > 0:
                contrast += p[a, b] * (a - b) ** 2
                homogeneity += p[a, b] / (1 + (a - b) ** 2)
                energy += p[a, b] ** 2
                entropy -= p[a, b] * math.log2(p[a, b])
    return np.array([contrast, homogeneity, energy, entropy])


def kernel(image, tile, stride, levels):
    features = np.zeros(((image.shape[0] - tile) // stride + 1, (image.shape[1] - tile) // stride + 1, 4))
    for r in range(features.shape[0]):
        for c in range(features.shape[1]):
            patch = image[r * stride : r * stride + tile, c * stride : c * stride + tile]
            for di, dj in DIRECTIONS:
                features[r, c] += describe(cooccurrence(patch, di, dj, levels)) / len(DIRECTIONS)
    return features


def inputs(size):
    height, width = (71, 93) if size == "small" else (1733, 2351)
    rng = np.random.default_rng(410)
    y, x = np.ogrid[:height, :width]
    grains = 128 + 65 * np.sin(0.21 * x + 3 * np.sin(0.043 * y)) * np.cos(0.13 * y + 2 * np.sin(0.031 * x))
    return np.clip(grains + rng.normal(0, 21, grains.shape), 0, 255).astype(np.uint8), 33, 17, 24
