"""T2 and proton-density maps from multi-echo MRI, by a Gauss-Newton fit of an exponential decay in every voxel."""

import numpy as np

STYLE = "array"


def gauss_newton_step(signal, times, density, rate):
    decay = np.exp(-times * rate)
    slope = -times * density * decay
    residual = signal - density * decay
    a, b, c = (decay**2).sum(axis=0), (decay * slope).sum(axis=0), (slope**2).sum(axis=0)
    g, h = (decay * residual).sum(axis=0), (slope * residual).sum(axis=0)
    determinant = a * c - b**2
    return (c * g - b * h) / determinant, (a * h - b * g) / determinant


def kernel(echoes, echo_times, threshold, iterations):
    tissue = echoes[0] > threshold
    signal = echoes[:, tissue]
    rate = np.log(signal[0] / signal[3]) / (echo_times[3] - echo_times[0])
    rate = np.clip(rate, 0.001, 0.1)
    density = signal[0] * np.exp(echo_times[0] * rate)
    for _ in range(iterations):
        d_density, d_rate = gauss_newton_step(signal, echo_times[:, None], density, rate)
        density += d_density
        rate = np.clip(rate + d_rate, 0.001, 0.1)
    t2_map, density_map = np.zeros_like(echoes[0]), np.zeros_like(echoes[0])
    t2_map[tissue] = 1 / rate
    density_map[tissue] = density
    return t2_map, density_map


def inputs(size):
    shape = (5, 23, 19) if size == "small" else (59, 181, 157)
    rng = np.random.default_rng(405)
    echo_times = np.array([9, 17, 26, 38, 51, 67, 85, 107, 133, 164, 201], dtype=np.float32)
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape), indexing="ij")
    density = rng.uniform(600, 1100, shape) * (x**2 + y**2 + 0.5 * z**2 < 0.95)
    clean = density * np.exp(-echo_times[:, None, None, None] / rng.uniform(40, 160, shape))
    return np.abs(clean + rng.normal(0, 9, clean.shape)).astype(np.float32), echo_times, 150.0, 6
