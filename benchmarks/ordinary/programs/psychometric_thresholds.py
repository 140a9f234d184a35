"""Contrast thresholds from simulated up-down staircases and a Bayesian psychometric fit."""

from collections import defaultdict, deque

import numpy as np
from scipy.special import logsumexp, ndtr


def correct_rate(level, threshold, spread):
    return 0.5 + 0.48 * ndtr((level - threshold) / spread)


class Staircase:
    def __init__(self):
        self.level, self.direction, self.streak = 0, -1, 0
        self.reversals = deque(maxlen=8)

    def record(self, correct):
        self.streak = self.streak + 1 if correct else 0
        if correct and self.streak < 3:
            return
        move = -1 if correct else 1
        if move != self.direction:
            self.reversals.append(self.level)
        self.level += move * (1 if self.reversals else 3)
        self.direction, self.streak = move, 0


def posterior_mean(tally):
    threshold, spread = np.meshgrid(np.linspace(-25, 0, 50), np.linspace(1, 6, 20))
    log_like = np.zeros_like(threshold)
    for level, (wrong, right) in sorted(tally.items()):
        p = correct_rate(level, threshold, spread)
        log_like += right * np.log(p) + wrong * np.log1p(-p)
    return float(np.sum(threshold * np.exp(log_like - logsumexp(log_like))))


def kernel(thresholds, trials, seed):
    np.random.seed(seed)
    errors = []
    for truth in thresholds:
        stairs, tally = Staircase(), defaultdict(lambda: [0, 0])
        for _ in range(trials):
            correct = np.random.rand() < correct_rate(stairs.level, truth, 3.0)
            tally[stairs.level][int(correct)] += 1
            stairs.record(correct)
        classic = sum(stairs.reversals) / max(len(stairs.reversals), 1)
        errors.append((classic - truth, posterior_mean(tally) - truth))
    return np.mean(errors, axis=0), np.std(errors, axis=0)


def inputs(size):
    return np.linspace(-18, -7, 3 if size == "small" else 350), 150, 14
