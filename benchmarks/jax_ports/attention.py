"""The program as it is, with `jax.numpy` for NumPy."""

import math

import jax
import jax.numpy as jnp


def softmax(x):
    e = jnp.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


@jax.jit
def kernel(q, k, v):
    scores = q @ k.transpose(0, 2, 1) / math.sqrt(q.shape[-1])
    return softmax(scores) @ v
