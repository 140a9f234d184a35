"""Train a small convolutional classifier by stochastic gradient descent with momentum, in single precision.

    convolution 3x3 -> batch norm -> ReLU -> max pool -> convolution 3x3 -> ReLU -> max pool -> dense -> ReLU -> dense

Images are laid out (batch, channel, height, width). The gradients are written out by hand, layer by layer.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

STYLE = "array"

EPSILON = 1e-5


class Parameters(NamedTuple):
    filters1: np.ndarray
    gain: np.ndarray
    shift: np.ndarray
    filters2: np.ndarray
    bias2: np.ndarray
    weights3: np.ndarray
    bias3: np.ndarray
    weights4: np.ndarray
    bias4: np.ndarray


def patches(x, size):
    """Every size x size window of the zero-padded images: (batch, channel, height, width, size, size)."""
    margin = size // 2
    padded = np.pad(x, ((0, 0), (0, 0), (margin, margin), (margin, margin)))
    return sliding_window_view(padded, (size, size), axis=(2, 3))


def convolve(x, filters):
    return np.tensordot(patches(x, filters.shape[-1]), filters, axes=([1, 4, 5], [1, 2, 3])).transpose(0, 3, 1, 2)


def filter_gradient(x, grad, size):
    return np.einsum("nchwij,nfhw->fcij", patches(x, size), grad, optimize=True)


def input_gradient(grad, filters):
    return convolve(grad, np.flip(filters, axis=(2, 3)).swapaxes(0, 1))


def per_channel(values):
    return values.reshape(1, -1, 1, 1)


def batch_norm(x, gain, shift):
    mean = x.mean(axis=(0, 2, 3), keepdims=True)
    variance = x.var(axis=(0, 2, 3), keepdims=True)
    scale = 1 / np.sqrt(variance + EPSILON)
    normal = (x - mean) * scale
    return per_channel(gain) * normal + per_channel(shift), (normal, scale)


def batch_norm_backward(grad, gain, cache):
    normal, scale = cache
    count = grad.size // grad.shape[1]
    d_gain = np.sum(grad * normal, axis=(0, 2, 3))
    d_shift = np.sum(grad, axis=(0, 2, 3))
    centred = grad - (per_channel(d_shift) + normal * per_channel(d_gain)) / count
    return per_channel(gain) * scale * centred, d_gain, d_shift


def relu(x):
    return np.maximum(x, 0)


def max_pool(x):
    n, c, h, w = x.shape
    return x.reshape(n, c, h // 2, 2, w // 2, 2).max(axis=(3, 5))


def upsample(x):
    return x.repeat(2, axis=2).repeat(2, axis=3)


def max_pool_backward(grad, x, pooled):
    return upsample(grad) * (x == upsample(pooled))


def log_softmax(logits):
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def cross_entropy(logits, labels):
    """The mean loss, and its gradient with respect to the logits."""
    n = len(labels)
    log_p = log_softmax(logits)
    grad = np.exp(log_p)
    grad[np.arange(n), labels] -= 1
    return -log_p[np.arange(n), labels].mean(), grad / n


def forward(p, images):
    normed, norm_cache = batch_norm(convolve(images, p.filters1), p.gain, p.shift)
    active1 = relu(normed)
    pooled1 = max_pool(active1)
    active2 = relu(convolve(pooled1, p.filters2) + per_channel(p.bias2))
    pooled2 = max_pool(active2)
    flat = pooled2.reshape(len(images), -1)
    hidden = relu(flat @ p.weights3 + p.bias3)
    return hidden @ p.weights4 + p.bias4, (norm_cache, active1, pooled1, active2, pooled2, flat, hidden)


def backward(p, images, d_logits, cache):
    norm_cache, active1, pooled1, active2, pooled2, flat, hidden = cache
    d_hidden = d_logits @ p.weights4.T
    d_hidden[hidden <= 0] = 0
    d_pooled2 = (d_hidden @ p.weights3.T).reshape(pooled2.shape)
    d_conv2 = max_pool_backward(d_pooled2, active2, pooled2) * (active2 > 0)
    d_normed = max_pool_backward(input_gradient(d_conv2, p.filters2), active1, pooled1) * (active1 > 0)
    d_conv1, d_gain, d_shift = batch_norm_backward(d_normed, p.gain, norm_cache)
    return Parameters(
        filters1=filter_gradient(images, d_conv1, p.filters1.shape[-1]),
        gain=d_gain,
        shift=d_shift,
        filters2=filter_gradient(pooled1, d_conv2, p.filters2.shape[-1]),
        bias2=d_conv2.sum(axis=(0, 2, 3)),
        weights3=flat.T @ d_hidden,
        bias3=d_hidden.sum(axis=0),
        weights4=hidden.T @ d_logits,
        bias4=d_logits.sum(axis=0),
    )


def descend(parameters, velocities, gradients, rate, momentum=0.9, decay=1e-4, longest=5.0):
    """Update the parameters and their velocities in place. A gradient of greater norm than `longest` is shortened."""
    norm = np.sqrt(sum(np.sum(g**2) for g in gradients))
    clip = min(1.0, longest / (norm + EPSILON))
    for value, velocity, gradient in zip(parameters, velocities, gradients, strict=True):
        velocity *= momentum
        velocity -= rate * (clip * gradient + decay * value)
        value += velocity


def standardize(pixels):
    x = pixels.astype(np.float32) / 255
    return (x - x.mean(axis=(1, 2, 3), keepdims=True)) / x.std(axis=(1, 2, 3), keepdims=True)


def evaluate(parameters, images, labels):
    logits, _ = forward(parameters, images)
    predictions = logits.argmax(axis=1)
    classes = logits.shape[1]
    confusion = np.zeros((classes, classes), dtype=int)
    np.add.at(confusion, (labels, predictions), 1)
    return np.trace(confusion) / len(labels), confusion


def kernel(initial, pixels, labels, order, batch_size, rate):
    """Train on the images that `order` lists, and test on the last batch of all."""
    parameters = Parameters(*(value.copy() for value in initial))
    velocities = [np.zeros_like(value) for value in parameters]
    images = standardize(pixels)
    steps = len(order) // batch_size
    losses = np.zeros(steps, dtype=np.float32)
    for step in range(steps):
        batch = order[step * batch_size : (step + 1) * batch_size]
        x, y = images[batch], labels[batch]
        logits, cache = forward(parameters, x)
        losses[step], d_logits = cross_entropy(logits, y)
        descend(parameters, velocities, backward(parameters, x, d_logits, cache), rate * (1 - step / steps))
    accuracy, confusion = evaluate(parameters, images[-batch_size:], labels[-batch_size:])
    return parameters, losses, accuracy, confusion


def inputs(size):
    side, first, second, hidden, batch_size, steps = (
        (12, 4, 6, 18, 5, 3) if size == "small" else (32, 16, 32, 64, 64, 8)
    )
    rng, classes, count = np.random.default_rng(22), 10, batch_size * (steps + 1)
    labels = rng.integers(0, classes, count)
    angles = np.pi * labels.reshape(-1, 1, 1, 1) / classes  # each class is stripes in one direction
    y, x = np.mgrid[:side, :side]
    stripes = np.sin(x * np.cos(angles) + y * np.sin(angles) + rng.uniform(0, 6, (count, 3, 1, 1)))
    pixels = (128 + 60 * stripes + rng.uniform(-60, 60, stripes.shape)).astype(np.uint8)

    def normal(deviation, *shape):
        return rng.normal(0, deviation, shape).astype(np.float32)

    features = second * (side // 4) ** 2
    initial = Parameters(
        *(normal(0.3, first, 3, 3, 3), 1 + normal(0.1, first), normal(0.1, first)),
        *(normal((9 * first) ** -0.5, second, first, 3, 3), normal(0.1, second)),
        *(normal(features**-0.5, features, hidden), normal(0.1, hidden)),
        *(normal(hidden**-0.5, hidden, classes), normal(0.1, classes)),
    )
    return initial, pixels, labels, rng.permutation(batch_size * steps), batch_size, 0.005
