"""Formants of recorded vowels by linear prediction, and the nearest reference vowel on the Bark scale."""

import math

import numpy as np
from scipy.linalg import solve_toeplitz

VOWELS = {"heed": (270, 2290), "head": (530, 1840), "had": (660, 1720), "hod": (730, 1090), "hood": (440, 1020)}


def bark(f):
    return 26.81 * f / (1960 + f) - 0.53


def frames(signal, length, hop):
    window = np.hamming(length)
    for start in range(0, len(signal) - length + 1, hop):
        yield signal[start : start + length] * window


def formants(frame, rate, order):
    r = np.correlate(frame, frame, mode="full")[len(frame) - 1 :]
    a = solve_toeplitz(r[:order], r[1 : order + 1])
    poles = np.roots(np.r_[1, -a])
    poles = poles[poles.imag > 0]
    frequency = np.angle(poles) * rate / (2 * np.pi)
    bandwidth = -np.log(np.abs(poles)) * rate / np.pi
    return sorted(f for f, b in zip(frequency, bandwidth) if f > 150 and b < 400)


def kernel(recordings, rate, order=10):
    measured, heard = [], []
    for signal in recordings:
        signal = np.append(signal[0], signal[1:] - 0.95 * signal[:-1])
        floor = 0.1 * np.mean(signal**2)
        track = []
        for frame in frames(signal, int(0.025 * rate), int(0.01 * rate)):
            if np.mean(frame**2) > floor and len(found := formants(frame, rate, order)) >= 2:
                track.append(found[:2])
        if not track:
            measured.append((0.0, 0.0))
            heard.append("?")
            continue
        f1, f2 = np.median(track, axis=0)
        measured.append((f1, f2))
        heard.append(min(VOWELS, key=lambda word: math.dist(map(bark, VOWELS[word]), (bark(f1), bark(f2)))))
    return np.array(measured), heard


def inputs(size):
    from scipy.signal import lfilter

    count, samples = (3, 900) if size == "small" else (100, 5000)
    rng = np.random.default_rng(7)
    rate, recordings = 10_000, []
    for word in rng.choice(list(VOWELS), count):
        x = rng.normal(0, 0.01, samples)
        x[:: rng.integers(70, 110)] += 1
        x = lfilter([1], [1, -0.9], x)
        for f in np.array([*VOWELS[word], 2700, 3500]) * rng.normal(1, 0.03, 4):
            radius = np.exp(-np.pi * 90 / rate)
            x = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * f / rate), radius**2], x)
        recordings.append(x * np.hanning(samples) + rng.normal(0, 0.01, samples))
    return recordings, rate
