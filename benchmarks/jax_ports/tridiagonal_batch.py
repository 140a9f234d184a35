"""Each sweep is a `scan` over the columns."""

import jax
import jax.numpy as jnp


@jax.jit
def kernel(lower, diagonal, upper, rhs):
    def eliminate(before, column):
        (c, x), (low, middle, high, right) = before, column
        pivot = middle - low * c
        after = high / pivot, (right - low * x) / pivot
        return after, after

    def substitute(following, column):
        c, x = column
        x = x - c * following
        return x, x

    zeros = jnp.zeros(len(rhs))
    _, columns = jax.lax.scan(eliminate, (zeros, zeros), (lower.T, diagonal.T, upper.T, rhs.T))
    return jax.lax.scan(substitute, zeros, columns, reverse=True)[1].T
