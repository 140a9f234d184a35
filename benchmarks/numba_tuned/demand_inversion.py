"""Markets in parallel, each iterated in cache; the contraction runs on exp(delta), with no logarithm in the loop."""

import numpy as np
from numba import njit, prange

OPTIONS = {"fastmath": True, "error_model": "numpy"}


@njit(**OPTIONS)
def outside_shares(level, exp_mu, outside):
    products, consumers = exp_mu.shape
    outside[:] = 1.0
    for j in range(0, products - 2, 3):
        a, b, c = level[j], level[j + 1], level[j + 2]
        for i in range(consumers):
            outside[i] += a * exp_mu[j, i] + b * exp_mu[j + 1, i] + c * exp_mu[j + 2, i]
    for j in range(products - products % 3, products):
        a = level[j]
        for i in range(consumers):
            outside[i] += a * exp_mu[j, i]
    for i in range(consumers):
        outside[i] = 1.0 / outside[i]


@njit(**OPTIONS)
def market(attributes, shares, tastes, sigma, alpha, iterations, delta, elasticity):
    products, consumers = len(shares), len(tastes)
    draws = np.ascontiguousarray(tastes.T)
    exp_mu, outside = np.zeros((products, consumers)), np.empty(consumers)
    for j in range(products):
        for k in range(len(sigma)):
            a = attributes[j, k] * sigma[k]
            for i in range(consumers):
                exp_mu[j, i] += a * draws[k, i]
        for i in range(consumers):
            exp_mu[j, i] = np.exp(exp_mu[j, i])
    level = shares / (1.0 - shares.sum())
    for _ in range(iterations):
        outside_shares(level, exp_mu, outside)
        for j in range(products):
            total = 0.0
            for i in range(consumers):
                total += exp_mu[j, i] * outside[i]
            level[j] = shares[j] * consumers / total
    outside_shares(level, exp_mu, outside)
    for j in range(products):
        total = 0.0
        for i in range(consumers):
            p = level[j] * exp_mu[j, i] * outside[i]
            total += (alpha + sigma[0] * draws[0, i]) * p * (1.0 - p)
        delta[j] = np.log(level[j])
        elasticity[j] = attributes[j, 0] * total / (shares[j] * consumers)


@njit(parallel=True, **OPTIONS)
def kernel(attributes, shares, tastes, sigma, alpha, iterations):
    delta, elasticity = np.empty(shares.shape), np.empty(shares.shape)
    for m in prange(len(shares)):
        market(attributes[m], shares[m], tastes[m], sigma, alpha, iterations, delta[m], elasticity[m])
    return delta, elasticity
