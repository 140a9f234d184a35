"""A second-order recursive filter over each channel of a recording, one channel to a row."""

import numpy as np

STYLE = "loops"


def kernel(signal, b, a):
    channels, length = signal.shape
    out = np.empty_like(signal)
    for c in range(channels):
        z1 = z2 = 0.0
        for t in range(length):
            x = signal[c, t]
            y = b[c, 0] * x + z1
            z1 = b[c, 1] * x - a[c, 0] * y + z2
            z2 = b[c, 2] * x - a[c, 1] * y
            out[c, t] = y
    return out


def inputs(size):
    channels, length = (7, 101) if size == "small" else (61, 200_003)
    rng = np.random.default_rng(27)
    return rng.standard_normal((channels, length)), rng.random((channels, 3)), rng.uniform(-0.4, 0.4, (channels, 2))
