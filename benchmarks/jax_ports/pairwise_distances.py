"""The program as it is, with `jax.numpy` for NumPy."""

import jax
import jax.numpy as jnp


@jax.jit
def kernel(a, b):
    return jnp.sqrt(((a[:, None, :] - b[None, :, :]) ** 2).sum(axis=-1))
