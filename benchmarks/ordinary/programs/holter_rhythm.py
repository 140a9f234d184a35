"""Heartbeats in an ambulatory ECG by adaptive thresholds, with premature beats flagged and heart rate variability."""

from collections import deque

import numpy as np

BANDS = {"low": (0.04, 0.15), "high": (0.15, 0.4)}


def bandpass(x, rate, low, high):
    f = np.fft.rfftfreq(x.size, 1 / rate)
    gain = f**4 / (f**4 + low**4) / (1 + (f / high) ** 6)
    return np.fft.irfft(np.fft.rfft(x) * gain, n=x.size)


def detect(ecg, rate):
    filtered = bandpass(ecg, rate, 5, 18)
    width = int(0.12 * rate)
    energy = np.convolve(np.gradient(filtered) ** 2, np.hanning(width), "same")
    signal, noise = 0.5 * energy[: 3 * rate].max(), energy[: 3 * rate].mean()
    beats = []
    for i in range(width, len(energy) - width):
        if not energy[i - 1] < energy[i] >= energy[i + 1]:
            continue
        if beats and i - beats[-1] < 0.25 * rate:
            continue
        if energy[i] > noise + 0.25 * (signal - noise):
            signal += (energy[i] - signal) / 8
            beats.append(i - width + np.argmax(filtered[i - width : i + width]))
        else:
            noise += (energy[i] - noise) / 8
    return np.array(beats)


def label_intervals(rr):
    recent, labels = deque([np.median(rr)], maxlen=8), ""
    for interval in rr:
        if interval < 0.8 * sum(recent) / len(recent):
            labels += "V"
        elif labels.endswith("V"):
            labels += "p"
        else:
            labels += "N"
            recent.append(interval)
    return labels


def kernel(counts, counts_per_mv, rate):
    times = detect(counts.astype(np.float64) / counts_per_mv, rate) / rate
    rr = 1000 * np.diff(times)
    labels = label_intervals(rr)
    normal = np.array([c == "N" for c in labels])
    successive = np.diff(rr)[normal[:-1] & normal[1:]]
    even = np.interp(np.arange(times[1], times[-1], 0.25), times[1:][normal], rr[normal])
    spectrum = np.abs(np.fft.rfft((even - even.mean()) * np.hanning(len(even)))) ** 2
    f = np.fft.rfftfreq(len(even), 0.25)
    power = {name: spectrum[(lo <= f) & (f < hi)].sum() for name, (lo, hi) in BANDS.items()}
    events = {"beats": len(times), "premature": labels.count("V"), "bigeminy": labels.count("VpV")}
    events["longest normal run"] = max(map(len, labels.replace("p", "V").split("V")))
    rmssd = np.sqrt(np.mean(np.square(successive)))
    return 60_000 / rr.mean(), rr[normal].std(), rmssd, power["low"] / power["high"], events


def inputs(size):
    seconds, rate = (30 if size == "small" else 5400), 200
    rng = np.random.default_rng(61)
    t = np.arange(seconds * rate) / rate
    ecg = 0.2 * np.sin(1.3 * t) + 0.04 * np.sin(2 * np.pi * 50 * t + 1) + rng.normal(0, 0.025, t.size)
    s = np.arange(-50, 90) / rate
    waves = [(0.12, -0.17, 0.03), (1.1, 0, 0.014), (-0.25, 0.035, 0.014), (0.3, 0.26, 0.055)]
    shape = sum(height * np.exp(-(((s - at) / width) ** 2)) for height, at, width in waves)
    now = 1.0
    while now < seconds - 1:
        k = int((now - 0.3 * (rng.random() < 0.04)) * rate)
        ecg[k - 50 : k + 90] += shape
        now += 0.85 + 0.04 * np.sin(0.6 * now) + 0.03 * np.sin(1.6 * now) + rng.normal(0, 0.01)
    return np.round(400 * ecg).astype(np.int16), 400, rate
