"""Fixations in an eye tracker's record of reading, found by dispersion, with gaze duration and skipping by word."""

import bisect
import math
from collections import defaultdict, namedtuple

import numpy as np

Fixation = namedtuple("Fixation", "start duration x y")


def dispersion(xs, ys):
    return max(xs) - min(xs) + max(ys) - min(ys)


def fixations(xs, ys, rate, threshold=22.0, shortest=0.08):
    i, least = 0, int(shortest * rate)
    while i + least <= len(xs):
        j = i + least
        if any(math.isnan(x) for x in xs[i:j]) or dispersion(xs[i:j], ys[i:j]) > threshold:
            i += 1
            continue
        while j < len(xs) and not math.isnan(xs[j]) and dispersion(xs[i : j + 1], ys[i : j + 1]) <= threshold:
            j += 1
        yield Fixation(i / rate, 1000 * (j - i) / rate, sum(xs[i:j]) / (j - i), sum(ys[i:j]) / (j - i))
        i = j


def kernel(trials, edges, rate):
    gaze = defaultdict(list)
    regressions = 0
    for trial in trials:
        first_pass, furthest, last = {}, -1, -1
        for fixation in fixations(trial[:, 0].tolist(), trial[:, 1].tolist(), rate):
            word = bisect.bisect(edges, fixation.x) - 1
            if word > furthest:
                furthest = current = word
                first_pass[word] = fixation.duration
            elif word == last == current:
                first_pass[word] += fixation.duration
            else:
                current = -1
                regressions += word < last
            last = word
        for word, duration in first_pass.items():
            gaze[word].append(duration)
    words = range(len(edges) - 1)
    means = np.array([np.mean(gaze[w]) if gaze[w] else 0.0 for w in words])
    return means, [1 - len(gaze[w]) / len(trials) for w in words], regressions


def inputs(size):
    rng = np.random.default_rng(3)
    edges = np.cumsum([0, *(12 * rng.integers(3, 11, 16))]).tolist()
    trials = []
    for _ in range(2 if size == "small" else 90):
        stops = np.clip(20 + np.cumsum(rng.normal(75, 60, 16)), 10, edges[-1] - 10)
        x = np.convolve(np.repeat(stops, rng.integers(60, 160, 16)), np.ones(10) / 10, "valid")
        trial = np.column_stack([x, np.full(len(x), 300)]) + rng.normal(0, 1.2, (len(x), 2))
        blink = rng.integers(200, 900)
        trial[blink : blink + 50] = np.nan
        trials.append(trial)
    return trials, edges, 500
