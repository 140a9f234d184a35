"""Keys and modulations of melodies in text notation, by Krumhansl-Schmuckler profiles in a sliding window."""

from collections import Counter, deque
from itertools import groupby

import numpy as np

NAMES = "C C# D Eb E F F# G Ab A Bb B".split()
STEPS = dict(zip("CDEFGAB", (0, 2, 4, 5, 7, 9, 11)))
PROFILES = {
    "major": [6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88],
    "minor": [6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17],
}


def parse_bar(bar):
    weights = np.zeros(12)
    for token in bar.split():
        match token.split("/"):
            case ["r", _]:
                continue
            case [note, value]:
                pitch = STEPS[note[0]] + note.count("#") - note[1:].count("b")
                length = 4 / int(value.rstrip("."))
                weights[pitch % 12] += 1.5 * length if value.endswith(".") else length
            case _:
                raise ValueError(f"cannot read the note {token!r}")
    return weights


def local_keys(tune, labels, templates, width=6):
    window = deque(maxlen=width)
    for bar in tune.split("|"):
        window.append(parse_bar(bar))
        if len(window) == width:
            scores = np.corrcoef(sum(window), templates)[0, 1:]
            yield labels[np.argmax(scores.round(9))]


def kernel(tunes):
    labels = [f"{name} {mode}" for mode in PROFILES for name in NAMES]
    templates = np.array([np.roll(profile, tonic) for profile in PROFILES.values() for tonic in range(12)])
    plans, moves = [], Counter()
    for tune in tunes:
        held = [key for key, bars in groupby(local_keys(tune, labels, templates)) if sum(1 for _ in bars) >= 3]
        plan = [key for key, _ in groupby(held)]
        plans.append(" > ".join(plan))
        for before, after in zip(plan, plan[1:]):
            moves[(labels.index(after) - labels.index(before)) % 12] += 1
    return plans, dict(moves)


def inputs(size):
    rng = np.random.default_rng(10)
    tunes = []
    for _ in range(1 if size == "small" else 110):
        bars = []
        for tonic in np.cumsum(rng.choice([2, 5, 7, 7, 9], 4)):
            p = np.roll(PROFILES[rng.choice(["major", "minor"])], tonic) ** 3
            for notes in rng.choice(NAMES + ["r"], (12, 5), p=np.append(0.95 * p / p.sum(), 0.05)):
                bars.append(" ".join(f"{n}/{v}" for n, v in zip(notes, ["4.", "8", "4", "8", "8"])))
        tunes.append(" | ".join(bars))
    return (tunes,)
