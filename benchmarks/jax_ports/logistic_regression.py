"""The descent is a `fori_loop`."""

from functools import partial

import jax
import jax.numpy as jnp


def sigmoid(z):
    return 1.0 / (1.0 + jnp.exp(-z))


@partial(jax.jit, static_argnames="iterations")
def kernel(x, y, rate, penalty, iterations):
    n, features = x.shape

    def step(_, model):
        weights, bias = model
        error = sigmoid(x @ weights + bias) - y
        return weights - rate * (x.T @ error / n + penalty * weights), bias - rate * error.mean()

    return jax.lax.fori_loop(0, iterations, step, (jnp.zeros(features), 0.0))
