"""Trial-to-trial reliability of recorded neurons: Victor-Purpura distances, stimulus decoding and correlograms."""

from bisect import bisect_left, bisect_right

import numpy as np
from scipy.special import xlogy


def victor_purpura(a, b, cost):
    """Cheapest way to turn one train into the other by adding, deleting and moving spikes."""
    table = np.zeros((len(a) + 1, len(b) + 1))
    table[:, 0] = np.arange(len(a) + 1)
    table[0, :] = np.arange(len(b) + 1)
    for i, ta in enumerate(a, 1):
        for j, tb in enumerate(b, 1):
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + cost * abs(ta - tb))
    return table[-1, -1]


def confusion_matrix(trains, labels, cost):
    n = len(trains)
    distance = np.full((n, n), np.nan)
    for i in range(n):
        for j in range(i):
            distance[i, j] = distance[j, i] = victor_purpura(trains[i], trains[j], cost)
    classes = np.unique(labels)
    confusion = np.zeros((len(classes), len(classes)))
    for i, label in enumerate(labels):
        guess = np.argmin([np.nanmean(distance[i, labels == c]) for c in classes])
        confusion[label, guess] += 1
    return confusion


def information(confusion):
    p = confusion / confusion.sum()
    rows, cols = p.sum(axis=1), p.sum(axis=0)
    return (xlogy(p, p).sum() - xlogy(rows, rows).sum() - xlogy(cols, cols).sum()) / np.log(2)


def correlogram(a, b, window=0.05, bins=25):
    lags = []
    for t in a:
        lags.extend(s - t for s in b[bisect_left(b, t - window) : bisect_right(b, t + window)])
    return np.histogram(lags, bins=bins, range=(-window, window))[0]


def kernel(trials, costs):
    trains = [trial["spikes"] for trial in trials]
    labels = np.array([trial["stimulus"] for trial in trials])
    bits = [information(confusion_matrix(trains, labels, q)) for q in costs]
    across = sum(
        correlogram(trains[i], trains[j]) for i in range(len(trains)) for j in range(i) if labels[i] == labels[j]
    )
    intervals = np.concatenate([np.diff(train) for train in trains])
    counts = np.array(list(map(len, trains)))
    return np.array(bits), across, intervals.std() / intervals.mean(), counts.var() / counts.mean()


def inputs(size):
    stimuli, repeats, duration, costs = (2, 3, 0.4, [20.0]) if size == "small" else (4, 9, 1.0, [2.0, 20.0, 200.0])
    np.random.seed(96)
    trials = []
    for stimulus in range(stimuli):
        for _ in range(repeats):
            t = np.sort(np.random.uniform(0, duration, np.random.poisson(50 * duration)))
            keep = np.random.rand(len(t)) < 0.5 + 0.45 * np.sin(2 * np.pi * (3 + stimulus) * t)
            trials.append({"stimulus": stimulus, "spikes": t[keep].tolist()})
    return trials, costs
