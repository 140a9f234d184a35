"""Echo cancellation on a bank of lines by normalised least-mean-squares filters, which are adapted in place."""

import numpy as np

STYLE = "loops"


def cancel(far, near, weights, rate, residual):
    taps = len(weights)
    for n in range(len(near)):
        newest = n + taps - 1  # the far signal starts with taps - 1 samples of history
        echo = power = 0.0
        for k in range(taps):
            echo += weights[k] * far[newest - k]
            power += far[newest - k] ** 2
        residual[n] = near[n] - echo
        gain = rate * residual[n] / (power + 1e-3)
        for k in range(taps):
            weights[k] += gain * far[newest - k]


def kernel(far, near, weights, rate):
    lines = len(near)
    residual = np.empty_like(near)
    enhancement = np.empty(lines)
    for line in range(lines):
        cancel(far[line], near[line], weights[line], rate, residual[line])
        enhancement[line] = 10 * np.log10(np.sum(near[line] ** 2) / np.sum(residual[line] ** 2))
    return residual, enhancement


def inputs(size):
    lines, samples, taps = (3, 403, 27) if size == "small" else (46, 24001, 301)
    rng = np.random.default_rng(105)
    white = rng.standard_normal((lines, samples + taps))
    far = white[:, 1:] + 0.6 * white[:, :-1]
    paths = rng.normal(0, 0.2, (lines, taps)) * np.exp(-4 * np.arange(taps) / taps)
    near = np.array([np.convolve(signal, path, "valid") for signal, path in zip(far, paths)])
    return far, near + rng.normal(0, 0.03, near.shape), np.zeros((lines, taps)), 0.5
