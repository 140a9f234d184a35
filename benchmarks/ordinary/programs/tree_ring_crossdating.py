"""Undated timbers slid along a master tree-ring chronology, which grows as each convincing match is added to it."""

from collections import defaultdict, namedtuple

import numpy as np

Match = namedtuple("Match", "t first_year overlap agreement")


def ring_indices(widths):
    """Baillie-Pilcher indices: the log of each ring over its five-year running mean."""
    smooth = np.convolve(widths, np.ones(5) / 5, mode="valid")
    return np.log(widths[2:-2] / smooth)


def matches(sample, master, start, min_overlap):
    for shift in range(min_overlap - len(sample), len(master) - min_overlap + 1):
        lo, hi = max(shift, 0), min(shift + len(sample), len(master))
        a, b = sample[lo - shift : hi - shift], master[lo:hi]
        r = np.corrcoef(a, b)[0, 1]
        if r > 0.2:
            agreement = np.mean(np.sign(np.diff(a)) == np.sign(np.diff(b)))
            yield Match(r * np.sqrt((len(a) - 2) / (1 - r * r)), start + shift, hi - lo, agreement)


def kernel(reference, reference_year, timbers, threshold=5.5, min_overlap=40):
    by_year = defaultdict(list)
    for year, value in enumerate(ring_indices(reference), start=reference_year + 2):
        by_year[year].append(value)
    pending = {name: ring_indices(widths) for name, widths in timbers.items()}
    felled, report = {}, []
    while pending:
        years = sorted(by_year)
        master = np.array([sum(by_year[y]) / len(by_year[y]) for y in years])
        before = len(pending)
        for name, sample in list(pending.items()):
            best = max(matches(sample, master, years[0], min_overlap), default=None)
            if best is None or best.t < threshold or best.agreement < 0.6:
                continue
            for year, value in enumerate(pending.pop(name), start=best.first_year):
                by_year[year].append(value)
            felled[name] = best.first_year + len(sample) + 1
            report.append(f"{name:<6} AD {felled[name]:4d}  t = {best.t:4.1f} over {best.overlap} rings")
        if len(pending) == before:
            break
    depth = np.array([len(by_year[y]) for y in sorted(by_year)])
    return felled, sorted(pending), report, depth


def inputs(size):
    span, living, count = (110, 80, 2) if size == "small" else (520, 220, 20)
    rng = np.random.default_rng(19)
    climate = rng.normal(0, 0.25, span)

    def tree(first, rings):
        trend = 1 + 2 * np.exp(-np.arange(rings) / 50)
        return np.round(trend * np.exp(climate[first : first + rings] + rng.normal(0, 0.15, rings)), 2)

    timbers = {}
    for i in range(count):
        rings = int(rng.integers(60, 70 if size == "small" else 190))
        timbers[f"OAK{i:02d}"] = tree(rng.integers(span - rings), rings)
    return tree(span - living, living), 2000 - living, timbers
