"""Image-source impulse responses of a rectangular room, with reverberation time and clarity in octave bands."""

import itertools
import math

import numpy as np
from scipy import fft

SPEED_OF_SOUND = 343.0
TAPS = 4


def axis_images(source, listener, width, low, high, reach):
    """Offsets from the listener along one axis, each with the gain left after its reflections."""
    order = math.ceil(reach / (2 * width))
    for n in range(-order, order + 1):
        for mirrored in (0, 1):
            position = (1 - 2 * mirrored) * source + 2 * n * width
            yield position - listener, low ** abs(n - mirrored) * high ** abs(n)


def sinc(x):
    return math.sin(math.pi * x) / (math.pi * x) if x else 1.0


def impulse_response(room, source, listener, fs, duration):
    h = np.zeros(int(fs * duration))
    reach = SPEED_OF_SOUND * duration
    axes = []
    for k, walls in enumerate([("left", "right"), ("front", "back"), ("floor", "ceiling")]):
        low, high = (-math.sqrt(1 - room["absorption"][wall]) for wall in walls)
        axes.append(axis_images(source[k], listener[k], room["size"][k], low, high, reach))
    for (dx, gx), (dy, gy), (dz, gz) in itertools.product(*axes):
        r = math.sqrt(dx * dx + dy * dy + dz * dz)
        if r >= reach:
            continue
        gain = gx * gy * gz * math.exp(-0.0006 * r) / (4 * math.pi * r)
        delay = r / SPEED_OF_SOUND * fs
        for n in range(max(0, int(delay) - TAPS + 1), min(len(h), int(delay) + TAPS + 1)):
            h[n] += gain * sinc(n - delay) * 0.5 * (1 + math.cos(math.pi * (n - delay) / TAPS))
    return h


def octave_band(h, fs, centre):
    n = fft.next_fast_len(2 * len(h))
    f = fft.rfftfreq(n, 1 / fs)[1:]
    response = np.r_[0.0, 1 / np.sqrt(1 + (math.sqrt(2) * (f / centre - centre / f)) ** 6)]
    return fft.irfft(fft.rfft(h, n) * response, n)[: len(h)]


def decay_parameters(h, fs):
    energy = np.cumsum(h[::-1] ** 2)[::-1]
    level = 10 * np.log10(energy / energy[0])
    (span,) = np.nonzero((level < -5) & (level > -25))
    slope = np.polynomial.polynomial.polyfit(span / fs, level[span], 1)[1]
    split = np.argmax(np.abs(h)) + int(0.05 * fs)
    late = energy[min(split, len(h) - 1)]
    return -60 / slope, 10 * math.log10((energy[0] - late) / late)


def kernel(room, source, seats, fs, duration, bands=(250, 500, 1000, 2000)):
    table = np.empty((len(seats), len(bands), 2))
    for i, seat in enumerate(seats):
        h = impulse_response(room, source, seat, fs, duration)
        for j, centre in enumerate(bands):
            table[i, j] = decay_parameters(octave_band(h, fs, centre), fs)
    t20, c50 = table.mean(axis=0).T
    return dict(zip(bands, t20.tolist())), c50, table


def inputs(size):
    absorption = {"left": 0.2, "right": 0.2, "front": 0.15, "back": 0.4, "floor": 0.12, "ceiling": 0.45}
    room = {"size": (9.1, 6.7, 3.3), "absorption": absorption}
    seats = [(4.2, 2.1, 1.2), (6.3, 4.9, 1.2), (8.0, 3.1, 1.2)]
    if size == "small":
        return room, (1.4, 3.6, 1.6), seats[:1], 8000, 0.08
    return room, (1.4, 3.6, 1.6), seats, 16000, 0.4
