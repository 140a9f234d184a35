"""The echogram and clarity at each seat of a shoebox concert hall, in octave bands, by the image-source method."""

import math

import numpy as np

STYLE = "loops"

SOUND_SPEED = 343.0


def image(n, length, source):
    """Where the n-th image lies along one axis, and how often its path meets the near wall and the far wall."""
    position = n * length + (source if n % 2 == 0 else length - source)
    return position, abs(n // 2), abs((n + 1) // 2)


def listen(hall, reflectance, source, seat, bin_width, echogram):
    bins, bands = echogram.shape
    reach = (bins - 1) * bin_width * SOUND_SPEED
    nx, ny, nz = int(reach / hall[0]) + 1, int(reach / hall[1]) + 1, int(reach / hall[2]) + 1
    for i in range(-nx, nx + 1):
        x, front, back = image(i, hall[0], source[0])
        for j in range(-ny, ny + 1):
            y, left, right = image(j, hall[1], source[1])
            for k in range(-nz, nz + 1):
                z, floor, ceiling = image(k, hall[2], source[2])
                distance = math.sqrt((x - seat[0]) ** 2 + (y - seat[1]) ** 2 + (z - seat[2]) ** 2)
                arrival = distance / (SOUND_SPEED * bin_width)
                slot = int(arrival)
                if slot >= bins - 1:
                    continue
                late = arrival - slot
                for band in range(bands):
                    r = reflectance[band]
                    kept = r[0] ** front * r[1] ** back * r[2] ** left * r[3] ** right * r[4] ** floor * r[5] ** ceiling
                    energy = kept / (4 * math.pi * distance**2)
                    echogram[slot, band] += (1 - late) * energy
                    echogram[slot + 1, band] += late * energy


def kernel(hall, reflectance, source, seats, bin_width, bins):
    bands = len(reflectance)
    echograms = np.zeros((len(seats), bins, bands))
    clarity = np.empty((len(seats), bands))
    for s in range(len(seats)):
        listen(hall, reflectance, source, seats[s], bin_width, echograms[s])
        direct = math.sqrt(np.sum((seats[s] - source) ** 2)) / SOUND_SPEED
        split = int((direct + 0.08) / bin_width)
        for band in range(bands):
            clarity[s, band] = echograms[s, :split, band].sum() / echograms[s, split:, band].sum()
    return echograms, clarity


def inputs(size):
    count, bins = (3, 53) if size == "small" else (94, 381)
    rng = np.random.default_rng(510)
    hall = np.array([41.3, 22.7, 16.9])
    absorption = np.array([0.1, 0.22, 0.08, 0.09, 0.45, 0.07]) * np.linspace(0.7, 1.4, 6)[:, None]
    seats = rng.uniform([11, 1.5, 1.1], [39, 21, 3.5], (count, 3))
    return hall, 1 - absorption, np.array([4.9, 10.1, 2.3]), seats, 0.005, bins
