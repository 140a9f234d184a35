"""Cut a birdsong recording into syllables, track their pitch and sort them into types by dynamic time warping."""

from collections import Counter
from itertools import groupby, pairwise
from string import ascii_uppercase

import numpy as np


def pitch_track(audio, rate, frame, hop):
    taper = np.hanning(frame)
    for start in range(0, len(audio) - frame, hop):
        chunk = audio[start : start + frame]
        if np.sqrt(np.mean(chunk**2)) < 0.15:
            yield None
            continue
        spectrum = np.log(np.abs(np.fft.rfft(chunk * taper)) + 1e-12)
        k = 1 + int(np.argmax(spectrum[1:-1]))
        left, peak, right = spectrum[k - 1 : k + 2]
        yield (k + 0.5 * (left - right) / (left - 2 * peak + right)) * rate / frame


def warp_distance(a, b):
    cost = np.full((len(a) + 1, len(b) + 1), np.inf)
    cost[0, 0] = 0.0
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            cost[i, j] = abs(a[i - 1] - b[j - 1]) + min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1])
    return cost[-1, -1] / (len(a) + len(b))


def kernel(audio, rate, threshold, frame=256, hop=96):
    templates, song, durations = {}, "", {}
    for silent, run in groupby(pitch_track(audio, rate, frame, hop), key=lambda f: f is None):
        pitches = list(run)
        if silent or len(pitches) < 5:
            continue
        semitones = 12 * np.log2(np.array(pitches) / 440)
        distances = [(warp_distance(semitones, template), name) for name, template in templates.items()]
        distance, name = min(distances, default=(np.inf, ""))
        if distance > threshold and len(templates) < len(ascii_uppercase):
            name = ascii_uppercase[len(templates)]
            templates[name] = semitones
        song += name
        durations.setdefault(name, []).append(len(pitches) * hop / rate)
    transitions = Counter(f"{a}>{b}" for a, b in pairwise(song))
    return song, dict(transitions), [(name, np.mean(d)) for name, d in durations.items()]


def inputs(size):
    syllables, rate = 3 if size == "small" else 170, 22050
    rng = np.random.default_rng(18)
    shapes = [(2000, 3000, 4500), (6000, 4000, 2500), (3000, 5500, 3000), (5000, 5100, 5000), (7000, 4500, 7000)]
    pieces, kind = [], 0
    for _ in range(syllables):
        kind = (kind + rng.choice([0, 1, 2], p=[0.2, 0.6, 0.2])) % len(shapes)
        t = np.linspace(0, 1, rng.integers(2200, 3600))
        frequency = np.interp(t, [0, 0.5, 1], shapes[kind]) * rng.normal(1, 0.015)
        pieces += [np.sin(2 * np.pi * np.cumsum(frequency) / rate) * np.sin(np.pi * t) ** 0.5, np.zeros(900)]
    audio = np.concatenate(pieces)
    return audio + rng.normal(0, 0.04, audio.size), rate, 0.7
