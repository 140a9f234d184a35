"""The program as it is, with `jax.numpy` for NumPy."""

import jax
import jax.numpy as jnp


def normal_cdf(d):
    k = 1.0 / (1.0 + 0.2316419 * jnp.abs(d))
    series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    tail = jnp.exp(-0.5 * d * d) / jnp.sqrt(2.0 * jnp.pi) * series
    return jnp.where(d > 0, 1.0 - tail, tail)


@jax.jit
def kernel(spot, strike, years, rate, volatility):
    spread = volatility * jnp.sqrt(years)
    d1 = (jnp.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    d2 = d1 - spread
    discounted = strike * jnp.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d2)
    put = call - spot + discounted
    return call, put
