"""Linear-prediction cepstra of 16-bit speech: pre-emphasis, Hamming frames, autocorrelation and Levinson-Durbin."""

import math

import numpy as np

STYLE = "loops"


def autocorrelation(frame, order):
    r = np.zeros(order + 1)
    for lag in range(order + 1):
        for i in range(lag, len(frame)):
            r[lag] += frame[i] * frame[i - lag]
    return r


def levinson(r):
    a, error = np.zeros(len(r)), r[0] + 1e-9
    for i in range(1, len(r)):
        residual = r[i]
        for j in range(1, i):
            residual -= a[j] * r[i - j]
        reflection = residual / error
        previous = a.copy()
        for j in range(1, i):
            a[j] = previous[j] - reflection * previous[i - j]
        a[i] = reflection
        error *= 1 - reflection**2
    return a, error


def kernel(samples, width, hop, order, emphasis):
    window = 0.54 - 0.46 * np.cos(2 * np.pi * np.arange(width) / (width - 1))
    cepstra = np.zeros(((len(samples) - 1 - width) // hop + 1, order + 1))
    frame = np.empty(width)
    for f in range(len(cepstra)):
        for i in range(width):
            t = f * hop + i
            frame[i] = window[i] * (samples[t + 1] - emphasis * samples[t]) / 32768
        a, error = levinson(autocorrelation(frame, order))
        cepstra[f, 0] = math.log(error)
        for n in range(1, order + 1):
            total = a[n]
            for k in range(1, n):
                total += k / n * cepstra[f, k] * a[n - k]
            cepstra[f, n] = total
    return cepstra


def inputs(size):
    length = 4001 if size == "small" else 7_200_011
    rng = np.random.default_rng(110)
    t, lag = np.arange(length), np.arange(61)
    glottis = (t % 131 == 0) * (1 + np.sin(t / 900)) + rng.normal(0, 0.04, length)
    tract = sum(0.93**lag * np.sin(2 * np.pi * formant / 16000 * lag) for formant in (620, 1340, 2570))
    speech = 3000 * np.convolve(glottis, tract)[:length] + rng.normal(0, 60, length)
    return speech.astype(np.int16), 400, 160, 18, 0.97
