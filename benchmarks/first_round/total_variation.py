"""Total-variation denoising of a single-precision image by Chambolle's dual projection."""

import numpy as np

STYLE = "array"


def gradient(u):
    down, right = np.zeros_like(u), np.zeros_like(u)
    down[:-1] = u[1:] - u[:-1]
    right[:, :-1] = u[:, 1:] - u[:, :-1]
    return down, right


def divergence(p, q):
    result = p + q
    result[1:] -= p[:-1]
    result[:, 1:] -= q[:, :-1]
    return result


def kernel(noisy, weight, tau, iterations):
    p, q = np.zeros_like(noisy), np.zeros_like(noisy)
    for _ in range(iterations):
        down, right = gradient(divergence(p, q) - noisy / weight)
        shrink = 1 + tau * np.sqrt(down**2 + right**2)
        p = (p + tau * down) / shrink
        q = (q + tau * right) / shrink
    return noisy - weight * divergence(p, q)


def inputs(size):
    height, width, iterations = (45, 59, 13) if size == "small" else (1013, 1351, 61)
    rng = np.random.default_rng(104)
    y, x = np.linspace(0, 1, height)[:, None], np.linspace(0, 1, width)
    image = 0.3 + 0.2 * x * y
    for cy, cx, radius in rng.uniform(0, 1, (9, 3)):
        image += 0.15 * (np.hypot(y - cy, x - cx) < 0.3 * radius)
    return (image + rng.normal(0, 0.08, image.shape)).astype(np.float32), 0.12, 0.125, iterations
