"""Seats in parallel; wall losses come from a table for each axis, and only images within earshot are visited."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}
SOUND_SPEED = 343.0


@njit(**OPTIONS)
def axis_images(length, source, near, far, reach):
    half = int(reach / length) + 1
    position, kept = np.empty(2 * half + 1), np.empty((2 * half + 1, len(near)))
    for n in range(-half, half + 1):
        position[n + half] = n * length + (source if n % 2 == 0 else length - source)
        for band in range(len(near)):
            kept[n + half, band] = near[band] ** abs(n // 2) * far[band] ** abs((n + 1) // 2)
    return position, kept


@njit(**OPTIONS)
def listen(x, y, z, kept_x, kept_y, kept_z, seat, bin_width, bins, band_tuple):
    # The length of a tuple is a constant, so that the loops over bands unroll.
    bands = len(band_tuple)
    rate, reach = 1 / (SOUND_SPEED * bin_width), (bins - 1) * bin_width * SOUND_SPEED
    echogram, kept = np.zeros((bins + 1) * bands), np.empty(bands)
    slots, early, late = np.empty(len(z), np.uint32), np.empty(len(z)), np.empty(len(z))
    height, vertical = (z - seat[2]) ** 2, kept_z.ravel()
    for i in range(len(x)):
        low = high = np.argmin(height)
        for j in range(len(y)):
            flat = (x[i] - seat[0]) ** 2 + (y[j] - seat[1]) ** 2
            room = reach * reach - flat
            if room <= 0:
                continue
            while low > 0 and height[low - 1] < room:
                low -= 1
            while high < len(z) and height[high] < room:
                high += 1
            while low < high and height[low] >= room and z[low] < seat[2]:
                low += 1
            while high > low and height[high - 1] >= room:
                high -= 1
            for k in range(np.uint64(low), np.uint64(high)):
                squared = flat + height[k]
                arrival, energy = np.sqrt(squared) * rate, 1 / (4 * np.pi * squared)
                slot = np.int32(arrival)
                share = (arrival - slot) * energy
                slots[k], early[k], late[k] = slot * bands, energy - share, share
            for band in range(bands):
                kept[band] = kept_x[i, band] * kept_y[j, band]
            for k in range(max(low, 0), high):
                at, first, second = slots[k], early[k], late[k]
                for band in range(bands):
                    gain = kept[band] * vertical[np.uint64(k * bands + band)]
                    echogram[at + band] += first * gain
                    echogram[at + bands + band] += second * gain
    return echogram[: bins * bands].reshape(bins, bands)


@njit(parallel=True, **OPTIONS)
def survey(hall, reflectance, source, seats, bin_width, bins, band_tuple):
    bands, reach = len(reflectance), (bins - 1) * bin_width * SOUND_SPEED
    x, kept_x = axis_images(hall[0], source[0], reflectance[:, 0], reflectance[:, 1], reach)
    y, kept_y = axis_images(hall[1], source[1], reflectance[:, 2], reflectance[:, 3], reach)
    z, kept_z = axis_images(hall[2], source[2], reflectance[:, 4], reflectance[:, 5], reach)
    echograms, clarity = np.empty((len(seats), bins, bands)), np.empty((len(seats), bands))
    for s in prange(len(seats)):
        echogram = listen(x, y, z, kept_x, kept_y, kept_z, seats[s], bin_width, bins, band_tuple)
        echograms[s] = echogram
        direct = np.sqrt(np.sum((seats[s] - source) ** 2)) / SOUND_SPEED
        split = int((direct + 0.08) / bin_width)
        for band in range(bands):
            clarity[s, band] = echogram[:split, band].sum() / echogram[split:, band].sum()
    return echograms, clarity


def kernel(hall, reflectance, source, seats, bin_width, bins):
    return survey(hall, reflectance, source, seats, bin_width, bins, tuple(range(len(reflectance))))
