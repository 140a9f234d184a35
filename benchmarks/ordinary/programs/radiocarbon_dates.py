"""Calibration of radiocarbon dates from a laboratory sheet: highest-density ranges and summed probability by site."""

import csv
import io
from collections import defaultdict
from itertools import groupby

import numpy as np


def read_sheet(text):
    dates, rejected = [], []
    for row in csv.DictReader(io.StringIO(text)):
        try:
            age, error = map(float, row["age"].split("+/-"))
        except ValueError:
            rejected.append(row["lab"])
        else:
            dates.append((row["lab"], row["site"].strip().title(), age, error))
    return dates, rejected


def calibrate(age, error, curve, curve_error):
    variance = error**2 + curve_error**2
    density = np.exp(-0.5 * (age - curve) ** 2 / variance) / np.sqrt(variance)
    return density / density.sum()


def density_ranges(years, density, level=0.954):
    order = np.argsort(density)[::-1]
    count = np.searchsorted(np.cumsum(density[order]), level) + 1
    ranges = []
    for _, run in groupby(enumerate(np.sort(order[:count])), key=lambda pair: pair[1] - pair[0]):
        index = [i for _, i in run]
        ranges.append((years[index[-1]], years[index[0]], density[index].sum()))
    return ranges[::-1]


def kernel(sheet, years, curve, curve_error):
    dates, rejected = read_sheet(sheet)
    summed = defaultdict(lambda: np.zeros(len(years)))
    report = []
    for lab, site, age, error in dates:
        density = calibrate(age, error, curve, curve_error)
        summed[site] += density
        spans = ", ".join(f"{old}-{young} ({p:.0%})" for old, young, p in density_ranges(years, density))
        report.append(f"{lab:<10}{spans} cal BP")
    peaks = {site: int(years[total.argmax()]) for site, total in summed.items()}
    return report, rejected, peaks, sum(summed.values()) / len(dates)


def inputs(size):
    rng = np.random.default_rng(8)
    years = np.arange(2000, 8000, 5)
    curve = 0.9 * years + 35 * np.sin(years / 33) + np.cumsum(rng.normal(0, 3, len(years)))
    sites = [("long barrow", 5600), ("Mill Field", 4300), ("FEN EDGE ", 3100)]
    lines = ["lab,site,age"]
    for i in range(15 if size == "small" else 4000):
        site, centre = sites[i % 3]
        error = rng.integers(20, 70)
        age = rng.normal(np.interp(rng.normal(centre, 200), years, curve), error)
        lines.append(f"LAB-{i:04d},{site}," + ("failed" if i % 41 == 7 else f"{age:.0f} +/- {error}"))
    return "\n".join(lines), years, curve, 10 + years / 600
