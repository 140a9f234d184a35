"""Filtered backprojection of a noisy parallel-beam CT scan of an ellipse phantom, comparing reconstruction filters."""

from collections import namedtuple

import numpy as np

Ellipse = namedtuple("Ellipse", "density a b x y tilt")

PHANTOM = [
    Ellipse(2.0, 0.69, 0.92, 0.0, 0.0, 0.0),
    Ellipse(-1.0, 0.64, 0.86, 0.0, -0.02, 0.0),
    Ellipse(-0.3, 0.11, 0.31, 0.22, 0.0, -0.31),
    Ellipse(-0.3, 0.16, 0.41, -0.22, 0.0, 0.31),
    Ellipse(0.2, 0.21, 0.25, 0.0, 0.35, 0.0),
]


def project(angles, detector):
    theta = angles[:, None]
    sinogram = np.zeros((len(angles), len(detector)))
    for e in PHANTOM:
        width2 = (e.a * np.cos(theta - e.tilt)) ** 2 + (e.b * np.sin(theta - e.tilt)) ** 2
        offset = detector - e.x * np.cos(theta) - e.y * np.sin(theta)
        sinogram += 2 * e.density * e.a * e.b * np.sqrt(np.maximum(width2 - offset**2, 0)) / width2
    return sinogram


def ramp_filter(sinogram, spacing, window):
    n = sinogram.shape[1]
    padded = 1 << (2 * n - 1).bit_length()
    freq = np.fft.rfftfreq(padded)
    response = freq / spacing
    if window == "shepp-logan":
        response *= np.sinc(freq)
    elif window == "hann":
        response *= 0.5 + 0.5 * np.cos(2 * np.pi * freq)
    elif window != "ramp":
        raise ValueError(f"unknown window {window!r}")
    return np.fft.irfft(np.fft.rfft(sinogram, padded, axis=1) * response, axis=1)[:, :n]


def kernel(pixels, views, photons, windows, rng):
    detector, spacing = np.linspace(-1, 1, pixels, retstep=True)
    angles = np.linspace(0, np.pi, views, endpoint=False)
    counts = rng.poisson(photons * np.exp(-project(angles, detector)))
    sinogram = -np.log(counts.clip(min=1) / photons)
    x, y = np.meshgrid(detector, detector)
    flat_region = x**2 + (y + 0.6) ** 2 < 0.15**2
    images, noise = [], []
    for window in windows:
        image = np.zeros_like(x)
        for theta, row in zip(angles, ramp_filter(sinogram, spacing, window)):
            image += np.interp(x * np.cos(theta) + y * np.sin(theta), detector, row, left=0, right=0)
        image *= np.pi / views
        images.append(image)
        noise.append(image[flat_region].std(ddof=1))
    return windows[np.argmin(noise)], noise, np.stack(images)


def inputs(size):
    pixels, views = (32, 24) if size == "small" else (256, 300)
    return pixels, views, 2e4, ["ramp", "shepp-logan", "hann"], np.random.default_rng(2)
