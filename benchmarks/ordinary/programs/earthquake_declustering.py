"""Remove aftershocks from an earthquake catalogue with Gardner-Knopoff windows and estimate the b-value."""

import bisect
import math
import statistics
from collections import defaultdict
from dataclasses import dataclass

import numpy as np


@dataclass
class Quake:
    day: float
    latitude: float
    longitude: float
    magnitude: float
    mainshock: int | None = None

    def distance_to(self, other):
        lat1, lon1, lat2, lon2 = map(math.radians, (self.latitude, self.longitude, other.latitude, other.longitude))
        h = math.sin((lat2 - lat1) / 2) ** 2 + math.cos(lat1) * math.cos(lat2) * math.sin((lon2 - lon1) / 2) ** 2
        return 2 * 6371.0 * math.asin(math.sqrt(h))


def window(magnitude):
    days = 10 ** (0.032 * magnitude + 2.7389) if magnitude >= 6.5 else 10 ** (0.5409 * magnitude - 0.547)
    return 10 ** (0.1238 * magnitude + 0.983), days


def b_value(quakes, completeness):
    magnitudes = [q.magnitude for q in quakes if q.magnitude >= completeness]
    b = math.log10(math.e) / (statistics.fmean(magnitudes) - completeness + 0.05)
    return b, b / math.sqrt(len(magnitudes))


def kernel(catalogue, completeness):
    quakes = sorted((Quake(*row) for row in catalogue.tolist()), key=lambda q: q.day)
    days = [q.day for q in quakes]
    clusters = defaultdict(list)
    for i in sorted(range(len(quakes)), key=lambda i: -quakes[i].magnitude):
        main = quakes[i]
        if main.mainshock is not None:
            continue
        main.mainshock = i
        radius, duration = window(main.magnitude)
        first, last = bisect.bisect_left(days, main.day - duration), bisect.bisect_right(days, main.day + duration)
        for other in quakes[first:last]:
            if other.mainshock is None and main.distance_to(other) <= radius:
                other.mainshock = i
                clusters[i].append(other)
    independent = [q for i, q in enumerate(quakes) if q.mainshock == i]
    gaps = [quakes[i].magnitude - max(q.magnitude for q in members) for i, members in clusters.items()]
    for i, members in sorted(clusters.items(), key=lambda item: -len(item[1]))[:3]:
        print(f"M{quakes[i].magnitude:.1f} on day {quakes[i].day:.0f}: {len(members)} dependent events")
    intervals = np.diff([q.day for q in independent])
    variation = intervals.std() / intervals.mean()
    return b_value(quakes, completeness), b_value(independent, completeness), statistics.median(gaps), variation


def inputs(size):
    n = 250 if size == "small" else 14_000
    rng = np.random.default_rng(15)
    background = np.column_stack(
        [rng.uniform(0, 7300, n), rng.uniform(30, 46, n), rng.uniform(128, 146, n), 2.5 + rng.exponential(0.43, n)]
    )
    after = np.repeat(background, rng.poisson(0.15 * 10 ** (0.8 * (background[:, 3] - 2.5))), axis=0)
    after[:, 0] += 0.05 * rng.pareto(0.5, len(after))
    after[:, 1:3] += rng.normal(0, 0.06, (len(after), 2))
    after[:, 3] = 2.5 + rng.exponential(0.43, len(after))
    catalogue = np.vstack([background, after[after[:, 0] < 7300]])
    catalogue[:, 3] = catalogue[:, 3].round(1)
    return catalogue, 2.6
