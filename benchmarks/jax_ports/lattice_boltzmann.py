"""The time loop is a `fori_loop`, and the new `f` is returned."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

REPLACES = 0

CX = np.array([0, 1, 0, -1, 0, 1, -1, -1, 1])
CY = np.array([0, 0, 1, 0, -1, 1, 1, -1, -1])
WEIGHTS = np.array([4 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 9, 1 / 36, 1 / 36, 1 / 36, 1 / 36])
OPPOSITE = np.array([0, 3, 4, 1, 2, 7, 8, 5, 6])


def equilibrium(rho, ux, uy):
    cu = 3.0 * (CX[:, None, None] * ux + CY[:, None, None] * uy)
    return WEIGHTS[:, None, None] * rho * (1.0 + cu + 0.5 * cu**2 - 1.5 * (ux**2 + uy**2))


@partial(jax.jit, static_argnames="steps")
def kernel(f, solid, omega, steps):
    def step(_, f):
        rho = f.sum(axis=0)
        ux = (f * CX[:, None, None]).sum(axis=0) / rho
        uy = (f * CY[:, None, None]).sum(axis=0) / rho
        relaxed = f + omega * (equilibrium(rho, ux, uy) - f)
        relaxed = jnp.where(solid, f[OPPOSITE], relaxed)
        return jnp.stack([jnp.roll(jnp.roll(relaxed[k], CX[k], axis=1), CY[k], axis=0) for k in range(9)])

    return jax.lax.fori_loop(0, steps, step, f)
