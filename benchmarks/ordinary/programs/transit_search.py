"""Box least squares search for transiting planets in a light curve, masking each detection before the next search."""

from collections import namedtuple

import numpy as np
from numpy.polynomial import Chebyshev

Candidate = namedtuple("Candidate", "power period epoch duration depth")


def detrend(time, flux, degree=6):
    keep = np.isfinite(flux)
    for _ in range(3):
        trend = Chebyshev.fit(time[keep], flux[keep], degree)
        residual = flux / trend(time) - 1
        sigma = 1.4826 * np.nanmedian(np.abs(residual))
        keep &= np.abs(residual) < 3 * sigma
    good = np.isfinite(flux) & (residual < 4 * sigma)  # drop flares, keep dips
    return time[good], residual[good]


def best_box(time, signal, period, n_bins):
    index = (time % period / period * n_bins).astype(int) % n_bins
    weight = np.bincount(index, minlength=n_bins) / len(time)
    summed = np.bincount(index, weights=signal, minlength=n_bins) / len(time)
    best = Candidate(0.0, period, 0.0, 0.0, 0.0)
    for start in range(n_bins):
        r = s = 0.0
        for width in range(1, n_bins // 12 + 1):
            j = (start + width - 1) % n_bins
            r += weight[j]
            s += summed[j]
            if s >= 0 or r < 0.005:
                continue
            power = s * s / (r * (1 - r))
            if power > best.power:
                step = period / n_bins
                best = Candidate(power, period, (start + width / 2) * step, width * step, -s / (r * (1 - r)))
    return best


def kernel(time, flux, n_periods, n_bins, max_planets=2):
    time, signal = detrend(time, flux)
    periods = 1 / np.linspace(1 / 9.0, 1 / 2.0, n_periods)
    found = []
    for letter in "bcdefg"[:max_planets]:
        signal = signal - signal.mean()
        trials = [best_box(time, signal, p, n_bins) for p in periods]
        spectrum = np.sqrt([c.power for c in trials])
        top = trials[np.argmax(spectrum)]
        sde = (spectrum.max() - spectrum.mean()) / spectrum.std()
        if sde < 3:
            print(f"nothing further (SDE {sde:.1f})")
            break
        print(f"planet {letter}: P = {top.period:.3f} d, depth = {1e6 * top.depth:.0f} ppm, SDE = {sde:.1f}")
        found.append((top.period, top.epoch, top.duration, top.depth))
        offset = (time - top.epoch + top.period / 2) % top.period - top.period / 2
        outside = np.abs(offset) > top.duration
        time, signal = time[outside], signal[outside]
    return np.array(found), spectrum


def inputs(size):
    n, n_periods, n_bins = (300, 16, 36) if size == "small" else (4000, 700, 120)
    rng = np.random.default_rng(2002)
    time = np.sort(rng.uniform(0, 27.4, n))
    flux = 5200 * (1 + 0.004 * np.sin(time / 5) + rng.normal(0, 4e-4, n))
    for period, epoch, duration, depth in [(3.52, 1.1, 0.12, 2.2e-3), (7.31, 4.0, 0.17, 1.3e-3)]:
        flux[(time - epoch) % period < duration] *= 1 - depth
    flux[rng.integers(n, size=n // 100)] = np.nan
    return time, flux, n_periods, n_bins
