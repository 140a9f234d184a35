"""The time loop is a `scan`. Every buffer has the same edges, so two are carried in place of three."""

from functools import partial

import jax


def laplacian(u):
    return u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4.0 * u[1:-1, 1:-1]


@partial(jax.jit, static_argnames=("depth", "steps"))
def kernel(initial, speed, dt, dx, depth, steps):
    courant = (speed[1:-1, 1:-1] * dt / dx) ** 2

    def step(fields, _):
        previous, current = fields
        interior = 2.0 * current[1:-1, 1:-1] - previous[1:-1, 1:-1] + courant * laplacian(current)
        following = previous.at[1:-1, 1:-1].set(interior)
        return (current, following), following[depth]

    (_, current), record = jax.lax.scan(step, (initial, initial), length=steps)
    return current, record
