"""Counting and measuring cell nuclei in fluorescence micrographs: flat-fielding, Otsu's threshold and labelling."""

import numpy as np
from scipy import ndimage


class UnionFind:
    def __init__(self):
        self.parent = [0]

    def new(self):
        self.parent.append(len(self.parent))
        return self.parent[-1]

    def find(self, a):
        if self.parent[a] != a:
            self.parent[a] = self.find(self.parent[a])
        return self.parent[a]

    def union(self, a, b):
        a, b = sorted((self.find(a), self.find(b)))
        self.parent[b] = a
        return a


def otsu(image):
    counts = np.bincount(image.ravel(), minlength=256)
    below, moment = counts.cumsum() / image.size, (counts * np.arange(256)).cumsum() / image.size
    with np.errstate(divide="ignore", invalid="ignore"):
        between = (moment[-1] * below - moment) ** 2 / (below * (1 - below))
    return int(np.argmax(np.where(np.isfinite(between), between, 0)))


def regions(mask):
    labels = np.zeros(mask.shape, dtype=np.int32)
    sets = UnionFind()
    for r in range(1, mask.shape[0]):
        for c in range(1, mask.shape[1]):
            if mask[r, c]:
                up, left = labels[r - 1, c], labels[r, c - 1]
                labels[r, c] = sets.union(up, left) if up and left else up or left or sets.new()
    pixels = {}
    for r, c in np.argwhere(labels):
        pixels.setdefault(sets.find(labels[r, c]), []).append((r, c))
    return [np.array(points) for points in pixels.values()]


def kernel(stack, min_area):
    counts, features = [], []
    for frame in stack:
        smooth = ndimage.gaussian_filter(frame.astype(float), 1.0)
        flat = np.clip(smooth - ndimage.minimum_filter(smooth, size=21), 0, None)
        scaled = np.rint(255 * flat / flat.max()).astype(np.uint8)
        nuclei = [p for p in regions(np.pad(scaled > otsu(scaled), 1)) if len(p) >= min_area]
        counts.append(len(nuclei))
        for points in nuclei:
            minor, major = np.linalg.eigvalsh(np.cov(points.T))
            rows, cols = (points - 1).T
            features.append([len(points), minor / major, flat[rows, cols].mean()])
    features = np.asarray(features)
    clumps = features[:, 0] > 1.7 * np.median(features[:, 0])
    return counts, int(clumps.sum()), features[~clumps]


def inputs(size):
    rng = np.random.default_rng(33)
    frames, side, cells = (1, 48, 4) if size == "small" else (10, 320, 110)
    y, x = np.ogrid[:side, :side]
    stack = np.empty((frames, side, side), dtype=np.uint16)
    for k in range(frames):
        light = 100.0 + 0.2 * x + 0.1 * y
        for cy, cx, a, b in rng.uniform([6, 6, 3, 3], [side - 6, side - 6, 6, 6], (cells, 4)):
            light += 300 * (((x - cx) / a) ** 2 + ((y - cy) / b) ** 2 < 1)
        stack[k] = rng.poisson(light)
    return stack, 12
