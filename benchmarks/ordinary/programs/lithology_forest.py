"""Classify rock type from well logs with a small random forest, judged on its out-of-bag votes."""

from collections import Counter
from itertools import pairwise

import numpy as np


class Leaf:
    def __init__(self, labels):
        self.label = Counter(labels).most_common(1)[0][0]

    def predict(self, row):
        return self.label

    def __len__(self):
        return 1


class Split:
    def __init__(self, log, threshold, low, high):
        self.log, self.threshold, self.low, self.high = log, threshold, low, high

    def predict(self, row):
        return (self.low if row[self.log] <= self.threshold else self.high).predict(row)

    def __len__(self):
        return len(self.low) + len(self.high)


def impurity(counts, n):
    return n - sum(c * c for c in counts.values()) / n


def kernel(logs, rocks, trees, max_depth, seed):
    np.random.seed(seed)
    n, n_logs = logs.shape
    importance = np.zeros(n_logs)

    def grow(rows, depth):
        labels = [rocks[i] for i in rows]
        if depth == max_depth or len(rows) < 8 or len(set(labels)) == 1:
            return Leaf(labels)
        parent = impurity(Counter(labels), len(rows))
        best_gain, best = 1e-9, None
        for log in np.random.choice(n_logs, 2, replace=False):
            ordered = sorted(rows, key=lambda i: logs[i, log])
            below, above = Counter(), Counter(labels)
            for k, (i, following) in enumerate(pairwise(ordered), 1):
                below[rocks[i]] += 1
                above[rocks[i]] -= 1
                if logs[i, log] < logs[following, log]:
                    gain = parent - impurity(below, k) - impurity(above, len(rows) - k)
                    if gain > best_gain + 1e-9:
                        best_gain, best = gain, (log, (logs[i, log] + logs[following, log]) / 2)
        if best is None:
            return Leaf(labels)
        log, threshold = best
        importance[log] += best_gain
        low = grow([i for i in rows if logs[i, log] <= threshold], depth + 1)
        return Split(log, threshold, low, grow([i for i in rows if logs[i, log] > threshold], depth + 1))

    votes, leaves = [Counter() for _ in range(n)], []
    for _ in range(trees):
        bag = np.random.randint(0, n, n).tolist()
        tree = grow(bag, 0)
        leaves.append(len(tree))
        for i in set(range(n)) - set(bag):
            votes[i][tree.predict(logs[i])] += 1
    confusion = Counter((rock, max(v, key=v.get)) for rock, v in zip(rocks, votes) if v)
    return dict(confusion), importance / importance.sum(), leaves


def inputs(size):
    n, trees = (60, 2) if size == "small" else (1200, 14)
    rng = np.random.default_rng(12)
    typical = {
        "sandstone": (45, 2.35, 0.18, 80, 1.9),
        "shale": (105, 2.45, 0.32, 100, 3.3),
        "limestone": (25, 2.60, 0.10, 58, 4.9),
        "dolomite": (30, 2.75, 0.12, 52, 3.2),
    }
    rocks = rng.choice(list(typical), n).tolist()
    return rng.normal([typical[rock] for rock in rocks], [22, 0.12, 0.07, 14, 0.9]), rocks, trees, 7, 12
